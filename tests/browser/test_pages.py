"""What every page must do, on the demo's data."""

import re

import pytest
from playwright.sync_api import expect

from steps import card, follow, photograph

ADA = "account=ada&character=ranger"
# Each is an address, and the links to follow from it.
PAGES = {
    "players": ["/players"],
    "no-players": ["/players?q=nobody"],
    "player": [f"/player?{ADA}"],
    "new-player": ["/player?account=nobody&character=yet"],
    "limits": [f"/player/limits?{ADA}"],
    "history": ["/player/history?account=ada"],
    "transaction": [f"/player/history?{ADA}&kind=shops", "Bought 4 × Apple for 20 gold"],
    "item": [f"/player/history?{ADA}", "−1 Steel Shield"],
    "restore": [f"/player/history?{ADA}&kind=losses", "Restore"],
    "gift": [f"/action?do=compensate&{ADA}&subject=Sorry&gift.1=gold&gift.1.amount=50"],
    "refusal": [f"/action?do=unfreeze&{ADA}"],
    "erase": [f"/action?do=erase&{ADA}"],
    "economy": ["/economy"],
    "flows": ["/economy/flows?currency=gold"],
    "hours": ["/economy/flows?item=arrow&range=hours"],
    "broadcasts": ["/broadcasts"],
    "switches": ["/switches"],
    "staff-log": ["/staff-log"],
    "clock": ["/clock"],
    "catalog": ["/catalog"],
    "offers": ["/catalog?section=offers"],
    "entry": ["/catalog", "Iron Sword"],
    "odds": ["/catalog?section=loot", "Sunken King"],
    "publish": ["/catalog/upload"],
    "versions": ["/catalog/versions"],
    "version": ["/catalog/versions", "Version 1"],
    "not-found": ["/no-such-page"],
}

UNNAMED_CONTROLS = """() => [...document.querySelectorAll("input:not([type=hidden]), select, textarea, button, a, progress")]
    .filter((it) => !(it.labels?.length || it.ariaLabel || it.textContent.trim()))
    .map((it) => it.outerHTML)"""


def brightness(page):
    colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
    return int(re.findall(r"\d+", colour)[0])


@pytest.mark.parametrize("name", PAGES)
def test_a_page_can_be_shared_and_read_anywhere(page, demo, name):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    address, *links = PAGES[name]
    page.goto(demo.console + address)
    for link in links:
        with page.expect_navigation():
            follow(page, link)
    title = page.get_by_role("heading", level=1).inner_text()
    assert page.goto(page.url).status == (404 if name == "not-found" else 200)
    assert page.get_by_role("alert").count() == (name in ["not-found", "refusal"])
    expect(page).to_have_title(f"{title} · Development · Tallykeep")
    assert page.evaluate(UNNAMED_CONTROLS) == []
    assert not re.search(r"[A-Z]+_[A-Z]+|\{", page.locator("main").inner_text()), "an enum's name, or JSON"
    assert all(url.startswith(demo.console) for url in requested)
    assert brightness(page) > 200
    photograph(page, name)

    page.emulate_media(color_scheme="dark")
    assert brightness(page) < 50
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    photograph(page, f"{name}-narrow")


def test_dev_says_first_where_the_console_is(demo):
    assert demo.greeting[0] == f"The console is at {demo.console}"


def test_the_choice_of_dark_is_kept(page, demo):
    page.goto(demo.console)
    page.get_by_role("button", name="Light or dark").click()
    follow(page, "Economy")
    expect(page.get_by_role("heading", name="Economy")).to_be_visible()
    assert brightness(page) < 50
    photograph(page, "dark")


def test_the_keyboard_alone_reaches_an_items_pieces(page, demo):
    def tab_to(text):
        for _ in range(80):
            page.keyboard.press("Tab")
            if text in page.evaluate("document.activeElement.href ? document.activeElement.innerText : ''"):
                return
        pytest.fail(f"Tab never reached {text}")

    page.goto(demo.console)
    page.keyboard.press("/")
    page.keyboard.type("ada")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    tab_to("Skip to the content")
    page.keyboard.press("Enter")
    tab_to("ada")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    tab_to("Socketed")
    expect(page.get_by_role("tooltip")).to_contain_text("Ember Ruby (Attack 4)")
    photograph(page, "pieces")


def test_a_spike_in_a_chart_leads_to_the_account_behind_it(page, demo):
    page.goto(demo.console + "/economy")
    follow(page, "Gold")
    columns = page.get_by_role("group", name="Sources and sinks").get_by_role("link")
    expect(columns).to_have_count(14)
    sources = [int(re.search(r": ([\d,]+) in", text)[1].replace(",", "")) for text in columns.all_text_contents()]
    with page.expect_navigation():
        columns.nth(sources.index(max(sources))).click()

    first = page.get_by_role("region", name="Top gainers").get_by_role("row").nth(1)
    expect(first).to_contain_text("dusk")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download gainers").click()
    assert download.value.path().read_text().startswith("account,gained,lost,net\ndusk,")
    follow(first, "How")
    expect(page.get_by_role("link", name="from Sunken King").nth(5)).to_be_visible()
    follow(page, "dusk")
    expect(card(page, "Recently")).to_be_visible()
    expect(page.get_by_text("Frozen", exact=True)).to_be_visible()
