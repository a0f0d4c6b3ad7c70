"""Working tickets."""

from playwright.sync_api import expect

from programs import Player
from steps import card, confirm, follow, photograph, press


def more(page, name):
    page.get_by_text("More", exact=True).click()
    follow(page, name)


def preview_gift(page, player, gift, amount):
    page.goto(player.page())
    follow(page, "Send a gift")
    page.get_by_label("Subject").fill("Sorry")
    page.get_by_label("Gift 1").fill(gift)
    page.get_by_label("Amount 1").fill(amount)
    press(page, "Preview")


def test_a_double_click_and_a_reload_send_one_gift(support, player):
    preview_gift(support, player, "Health Potion", "2")
    expect(card(support, "What will happen")).to_contain_text("holds 2 × Health Potion")
    assert player.mail() == []
    support.get_by_label("Reason").fill("ticket 7")
    support.get_by_role("button", name="Send a gift").dblclick()
    expect(support.get_by_text("The letter was sent.")).to_be_visible()
    photograph(support, "done")
    support.reload()
    expect(support.get_by_text("The letter was sent.")).to_be_hidden()
    support.go_back()
    support.reload()
    expect(support.get_by_text("This has been done already")).to_be_visible()
    follow(support, "Go back")
    assert [(it["caller"], it["reason"]) for it in player.history()] == [("desk", "ticket 7")]

    follow(support, "Withdraw")
    expect(support.get_by_text("The letter “Sorry”, which holds 2 × Health Potion")).to_be_visible()
    confirm(support, "Send the letter back")
    assert player.mail() == []
    more(support, "What staff did here")
    expect(support.get_by_role("row", name="Gift by mail")).to_contain_text("2 Health Potion")


def test_a_preview_goes_when_its_inputs_change(support, player):
    preview_gift(support, player, "gold", "5")
    expect(support.get_by_role("button", name="Send a gift")).to_be_visible()
    support.get_by_label("Gift 2").fill("ruby")
    expect(support.get_by_role("button", name="Send a gift")).to_be_hidden()
    expect(support.locator("datalist").nth(1).locator("option")).to_have_text(["Ember Ruby"])


def test_a_refusal_is_in_words(support, player):
    preview_gift(support, player, "Runed Blade", "1")
    expect(support.get_by_role("alert")).to_contain_text("Runed Blade than your daily allowance has left")
    expect(support.get_by_label("Reason")).to_have_count(0)
    photograph(support, "refused-gift")
    preview_gift(support, player, "Excalibur", "1")
    expect(support.get_by_role("alert")).to_contain_text('no item, currency or limit "Excalibur"')


def test_a_purchase_is_reversed_once(support, player):
    player.earns(20)
    player.redeems("james_apple", 2)
    support.goto(player.page())
    same_ticket = support.get_by_role("link", name="Reverse").evaluate("(link) => link.href")
    follow(support, "Reverse")
    expect(card(support, "What will happen").get_by_role("row", name="Gold")).to_have_text("Gold1020")
    photograph(support, "reverse")
    confirm(support, "Reverse the purchase")
    assert (player.gold(), player.items()) == (20, [])
    follow(support, "Undone")
    expect(support.get_by_text("by desk · “ticket 7”")).to_be_visible()
    support.goto(same_ticket)
    expect(support.get_by_role("alert")).to_contain_text("already refunded, reversed or restored")


def test_a_chargeback_takes_what_is_left_and_the_rest_later(support, player):
    player.earns(100)
    player.earns(-60)
    support.goto(player.page())
    follow(support, "Earned 100 gold")
    follow(support, "Charge back")
    expect(card(support, "What will happen")).to_contain_text("recorded as owed: 60 gold")
    confirm(support, "Charge back", typed="chargeback")
    player.earns(75)
    follow(support, "Collect what is owed")
    confirm(support, "Collect what is owed", typed="chargeback")
    assert player.gold() == 15


def test_an_entry_is_refunded_and_a_limit_reset_and_overridden(support, player):
    player.earns(30)
    for _ in range(2):
        player.redeems("colosseum_entry")
    support.goto(player.page())
    colosseum = card(support, "Limits").get_by_role("listitem").filter(has_text="Colosseum")
    follow(support, "Refund")
    confirm(support, "Refund")
    expect(colosseum).to_contain_text("2 of 3 left")
    assert player.gold() == 20
    follow(colosseum, "Reset")
    confirm(support, "Reset the limit")
    expect(colosseum).to_contain_text("3 of 3 left")
    follow(colosseum, "Change maximum")
    support.get_by_label("Maximum").fill("9")
    press(support, "Preview")
    confirm(support, "Change the maximum")
    expect(colosseum).to_contain_text("9 of 9 left")
    photograph(support, "override")
    follow(colosseum, "Return to the usual")
    confirm(support, "Return to the usual maximum")
    expect(colosseum).to_contain_text("3 of 3 left")


def test_lost_and_spent_items_come_back(support, player):
    player.does("InventoryService/DestroyItem", item_id=player.gets("runed_blade"), count=1)
    player.gets("iron_ore", 3)
    player.does("InventoryService/TakeItems", definition_id="iron_ore", count=3)
    support.goto(player.page())
    follow(support, "Restore")
    confirm(support, "Restore the item")
    follow(support, "Handed in 3 × Iron Ore")
    follow(support, "Grant again")
    confirm(support, "Grant it again")
    assert player.items() == ["iron_ore", "runed_blade"]


def test_an_account_is_frozen_and_a_character_deleted_and_restored(support, player):
    player.gets("iron_sword")
    support.goto(player.page())
    for action in ["Freeze", "Unfreeze"]:
        follow(support, action)
        confirm(support, action)
        expect(support.get_by_text("Frozen", exact=True)).to_be_visible(visible=action == "Freeze")
    more(support, "Delete the character")
    confirm(support, "Delete the character", typed="hero")
    assert player.items() == []
    follow(support, "Restore")
    confirm(support, "Restore the character")
    assert player.items() == ["iron_sword"]


def test_erasing_takes_more_than_a_click(admin, player):
    player.earns(5)
    admin.goto(player.page())
    more(admin, "Erase the account")
    admin.get_by_label("Reason").fill("a data request")
    admin.get_by_label("To confirm, type").fill("yes")
    press(admin, "Erase the account")
    expect(admin.get_by_role("alert")).to_contain_text("Nothing was done")
    assert player.gold() == 5
    confirm(admin, "Erase the account", typed=player.ids["account_id"])
    assert player.gold() == 0


def test_a_broadcast_is_sent_and_cancelled(admin, studio):
    anybody = Player(studio, "anybody")
    follow(admin, "Broadcasts")
    follow(admin, "Send a broadcast")
    admin.get_by_label("Subject").fill("Happy new year")
    admin.get_by_label("Gift 1").fill("gems")
    press(admin, "Preview")
    confirm(admin, "Send a broadcast", typed="everybody")
    assert [letter["subject"] for letter in anybody.mail()] == ["Happy new year"]
    follow(admin, "Cancel")
    confirm(admin, "Cancel the broadcast", typed="cancel")
    assert anybody.mail() == []
