"""Looking at players."""

import json

from playwright.sync_api import expect

from programs import MIDDAY, Player
from steps import card, confirm, follow, photograph, press

APPLE = "ActionLimit.Vendor.James.Apple"
COLOSSEUM = "ActionLimit.Dungeon.EndlessColosseum"


def test_a_players_page_follows_the_game_without_a_reload(support, player):
    player.earns(20)
    support.goto(player.page())
    expect(support.get_by_text("Up to date")).to_be_visible()
    support.evaluate("window.neverReloaded = true")

    player.redeems("james_apple", 3)
    expect(card(support, "Bag")).to_contain_text("×3")
    expect(card(support, "Limits")).to_contain_text("7 of 10 left")
    expect(card(support, "Balances")).to_contain_text("Gold5")
    player.does("InventoryService/SellItem", item_id=player.gets("iron_sword"), count=1, vendor_id="james")
    expect(card(support, "Recently")).to_contain_text("Sold Iron Sword to James for 50 gold")
    assert support.evaluate("window.neverReloaded")


def test_countdowns_run_by_the_games_clock(admin, studio, player):
    admin.goto(studio.console + "/clock")
    admin.get_by_label("Time (UTC)").fill("2031-01-01T23:00")
    admin.get_by_label("Stop it there").check()
    press(admin, "Set the clock")
    expect(admin.get_by_text("Stopped", exact=True)).to_be_visible()
    try:
        player.does("ActionLimitService/TryConsumeAction", action_tag=COLOSSEUM, amount=3)
        press(admin, "+ 10 minutes")
        expect(admin.locator("main")).to_contain_text("1 Jan 2031, 23:10")
        admin.goto(player.page())
        entries = card(admin, "Limits").get_by_role("listitem").filter(has_text="Colosseum")
        expect(entries).to_contain_text("0 of 3 left")
        expect(entries).to_contain_text("Resets in 50m")

        studio.set_clock("2031-01-01T23:55Z")
        admin.reload()
        expect(entries).not_to_contain_text(entries.locator("time").inner_text())
        studio.set_clock("2031-01-02T00:00Z")
        expect(entries).to_contain_text("3 of 3 left")

        admin.goto(studio.console + "/clock")
        press(admin, "Back to real time")
        expect(admin.locator("main")).not_to_contain_text("2 Jan 2031")
    finally:
        studio.set_clock(MIDDAY)


def test_an_items_trail_crosses_owners_and_a_trade_shows_both_sides(support, studio, player):
    buyer = Player(studio, "buyer")
    sword = player.gets("iron_sword")
    buyer.earns(70)
    goods = {"player": player.ids, "recipient": buyer.ids, "item_id": sword, "count": 1}
    price = {"player": buyer.ids, "recipient": player.ids, "currency_id": "gold", "amount": 70}
    studio.call("TransactionService/Execute", operations=[{"transfer_item": goods}, {"transfer_currency": price}])

    support.goto(player.page())
    follow(support, "Gave Iron Sword to buyer")
    expect(card(support, "buyer").get_by_role("row", name="Gold")).to_contain_text("−70")
    expect(card(support, player.ids["account_id"]).get_by_role("row", name="Gold")).to_contain_text("+70")
    photograph(support, "trade")
    follow(card(support, player.ids["account_id"]), "Iron Sword")
    expect(card(support, "As it is now")).to_contain_text("hero (buyer)")
    expect(card(support, "Its trail, oldest first")).to_contain_text("Received Iron Sword from")
    photograph(support, "trail")


def test_a_bag_of_ten_thousand_slots_is_paged(support, player):
    player.does("InventoryService/ResizeContainer", container_id="bag", capacity=10_000)
    player.gets("copper_ring", 9_999)
    player.gets("hearthstone")
    support.goto(player.page())
    bag = card(support, "Bag")
    expect(bag).to_contain_text("10,000 of 10,000 slots")
    expect(bag.get_by_role("listitem")).to_have_count(100)
    follow(bag, "Last")
    expect(bag).to_contain_text("Slots 9,901 to 10,000")
    expect(bag.get_by_role("listitem").last).to_contain_text("Hearthstone")
    photograph(support, "large-bag")

    # What is being typed outlasts a change to the page.
    support.get_by_label("Find among their items").fill("hearth")
    player.earns(77)
    expect(card(support, "Balances")).to_contain_text("77")
    support.keyboard.press("Enter")
    expect(bag.get_by_role("listitem")).to_have_count(1)


def test_players_text_stays_text(support, studio):
    markup = '"><img src=x onerror=alert(1)>&amp;</title><script>alert(1)</script>'
    writer, reader = Player(studio, markup, ".."), Player(studio, "..", markup)
    writer.earns(5)
    gold = [{"currency_id": "gold", "amount": 5}]
    writer.does(
        "MailService/SendMail", recipient=reader.ids, subject=markup, text=markup, currencies=gold, reason=markup
    )

    support.get_by_label("Find a player").fill(markup[:8])
    support.keyboard.press("Enter")
    follow(support, "..")
    expect(card(support, "Mail").get_by_text(markup, exact=True)).to_have_count(3)
    for link in [f".. ({markup})", "History", "Mailed 5 gold to .."]:
        assert support.locator("main img, main script").count() == 0
        with support.expect_navigation():
            follow(support, link)
    expect(card(support, "Record")).to_contain_text(markup)


def test_an_export_downloads_with_the_history(support, player):
    player.earns(5)
    support.goto(player.page())
    support.get_by_text("More", exact=True).click()
    with support.expect_download() as download:
        follow(support, "Export all data")
    assert download.value.suggested_filename == f"{player.ids['account_id']}.json"
    assert len(json.loads(download.value.path().read_text())["transactions"]) == 1


def test_a_developer_grants_consumes_and_redeems_for_a_new_test_player(admin, studio):
    admin.goto(studio.console + "/players")
    press(admin, "Open")
    for action, label, choice, amount in [
        ("Grant", "Item, currency or limit", "Gold", "12"),
        ("Grant", "Item, currency or limit", "Ranger's Bow", ""),
        ("Consume", "Limit", APPLE, "4"),
        ("Redeem", "Offer", "James Apple", "2"),
    ]:
        follow(admin, action)
        admin.get_by_label(label, exact=True).fill(choice)
        admin.get_by_label("or empty for 1").fill(amount)
        press(admin, "Preview")
        confirm(admin, action)
    expect(card(admin, "Limits")).to_contain_text("4 of 10 left")
    tester = Player(studio, "tester")
    assert (tester.gold(), tester.items()) == (2, ["apple", "ranger_bow"])
