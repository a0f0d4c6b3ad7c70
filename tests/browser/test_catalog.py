"""A designer's work."""

import pytest
from playwright.sync_api import expect

from programs import ROOT, Player, dev
from steps import card, confirm, follow, photograph, press, sign_in


@pytest.fixture(scope="module")
def studio():
    """One of their own, since they change its catalog."""
    with dev(with_keys=True) as server:
        yield server


@pytest.fixture
def designer(page, studio):
    return sign_in(page, studio, "prices")


def upload(page, files):
    """`files` maps names to their text."""
    follow(page, "Publish")
    chosen = [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    page.get_by_label("Files or sheets").set_input_files(chosen)
    press(page, "Check and compare")


def publish(page):
    page.get_by_label("Reason").fill("the winter patch")
    press(page, "Publish to Development")
    expect(page.get_by_text("Live", exact=True)).to_be_visible()


def test_a_designer_sees_no_player(designer):
    menu = designer.get_by_role("navigation", name="Sections").get_by_role("link")
    expect(menu).to_have_text(["Switches", "Catalog", "Publish", "Versions"])


def test_errors_are_shown_by_cell(designer):
    upload(designer, {"items-new.csv": "id;name;stackable.max\r\nplum;Plum;20\r\npear;Pear;lots\r\n"})
    expect(card(designer, "Errors").get_by_role("row", name="items-new.csv")).to_contain_text("Cell C3")
    expect(designer.get_by_label("Reason")).to_have_count(0)
    photograph(designer, "errors")


def test_a_price_is_changed_published_and_rolled_back(designer, player):
    economy = (ROOT / "config/catalog/economy.toml").read_text().replace("{ gold = 5 }", "{ gold = 500 }")
    upload(designer, {"economy (1).toml": economy, "items-fruit.csv": 'id,name,tags\nfig,Fig,"fruit, sweet"\n'})
    changes = card(designer, "What will change")
    expect(changes.get_by_role("row", name="James Apple")).to_contain_text("Cost › Gold5 → 500 ×100")
    expect(changes.get_by_role("row", name="Fig")).to_contain_text("Tags: fruit, sweet")
    photograph(designer, "diff")
    publish(designer)
    expect(card(designer, "What it changed")).to_contain_text("5 → 500")
    photograph(designer, "published")
    player.earns(505)
    player.redeems("james_apple")
    assert player.gold() == 5

    follow(designer.get_by_role("navigation", name="Sections"), "Versions")
    expect(designer.get_by_role("row", name="Live")).to_contain_text("pricesthe winter patch")
    follow(designer, "Roll back")
    expect(card(designer, "What will happen")).to_contain_text("500 → 5")
    photograph(designer, "roll-back")
    confirm(designer, "Roll back")
    player.redeems("james_apple")
    assert player.gold() == 0


def test_a_reset_for_everybody_takes_more_than_a_click(designer, player):
    raid = {"action_tag": "ActionLimit.Raid.SunkenKeep", "amount": 2}
    player.does("ActionLimitService/TryConsumeAction", **raid)
    follow(designer, "Publish")
    designer.get_by_label("Limits to reset").fill("Raid › Sunken Keep")
    press(designer, "Check and compare")
    expect(designer.get_by_text("Every player's count starts again")).to_contain_text("Raid › Sunken Keep")
    designer.get_by_label("Reason").fill("the raid was broken")
    designer.get_by_label("To confirm, type").fill("yes")
    press(designer, "Publish to Development")
    expect(designer.get_by_role("alert")).to_contain_text("Nothing was done")
    designer.get_by_label("To confirm, type").fill("reset")
    publish(designer)
    player.does("ActionLimitService/TryConsumeAction", **raid)


def test_whoever_publishes_second_compares_again(designer, studio):
    support = (ROOT / "config/catalog/support.toml").read_text().replace("gold = 5000", "gold = 6000")
    upload(designer, {"support.toml": support})
    colleague = designer.context.new_page()
    colleague.goto(studio.console + "/action?do=switch&switch=selling")
    confirm(colleague, "Set the switch")

    designer.get_by_label("Reason").fill("more generous")
    press(designer, "Publish to Development")
    expect(designer.get_by_role("alert")).to_contain_text("Somebody else published first")
    expect(card(designer, "What will change").get_by_role("row").nth(1)).to_contain_text("SellingOff → On")
    photograph(designer, "conflict")
    publish(designer)


def test_a_switch_stops_trading(designer, studio, player):
    player.earns(5)
    gift = {"recipient": Player(studio, "friend").ids, "currency_id": "gold", "amount": 1}
    for state in ["off", "on"]:
        follow(designer.get_by_role("navigation", name="Sections"), "Switches")
        follow(designer, f"Switch trading {state}")
        confirm(designer, "Set the switch")
        assert player.call("InventoryService/TransferCurrency", **gift)["allowed"] == (state == "on")


def test_twenty_five_thousand_items_are_published_paged_and_searched(designer):
    rows = "".join(f"relic_{number},Relic No. {number},relic\n" for number in range(25_000))
    upload(designer, {"items-relics.csv": "id,name,tags\n" + rows})
    expect(card(designer, "What will change")).to_contain_text("25000 entries")
    publish(designer)

    follow(designer, "Catalog")
    expect(designer.get_by_role("row")).to_have_count(51)
    designer.get_by_label("Find an item").fill("relic 24999")
    designer.keyboard.press("Enter")
    expect(designer.get_by_role("row")).to_have_count(2)
    follow(designer, "Relic No. 24999")
    expect(card(designer, "Terms")).to_contain_text("Tagsrelic")
