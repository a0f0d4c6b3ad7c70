//! What the console's pages say, and what its forms do. `tests/browser` drives it as a person does.

use std::collections::BTreeSet;

use http::StatusCode;

use crate::access::{ADMIN, KEYS, SERVER, SUPPORT, guarded};
use crate::every_write::{EXTRA, play_every_write};
use crate::support::*;

/// Of a list, following its "Next page".
async fn all_pages(browser: &Browser, first: &str) -> Vec<WebPage> {
    let (mut pages, mut next) = (Vec::new(), Some(first.to_owned()));
    while let Some(path) = next {
        let page = browser.open(&path).await;
        next = page.link("page=");
        pages.push(page);
    }
    pages
}

#[tokio::test]
async fn every_write_is_told_in_the_games_words() {
    let app = App::with(EXTRA, &[CONSOLE]).await;
    play_every_write(&app).await;
    let browser = Browser::at(&app.first.address);
    let mut pages = all_pages(&browser, "/console/player/history?account=ada").await;
    pages.extend(all_pages(&browser, "/console/player/history?account=bob").await);
    let history = String::from_iter(pages.iter().map(WebPage::text));
    says!(history, "Sold Iron Sword to James for 50 gold", "Sold 4 × Arrow to James for 12 gold");
    says!(history, "Gave 7 gold to bob", "Received 2 × Arrow from ada", "Took Ember Ruby out of its socket");
    says!(history, "Destroyed 3 × Arrow | Undone", "Spent 2 uses of Raid › Sunken Keep | Undone");
    says!(history, "Bought 2 × Apple for 10 gold | Reverse", "The character was deleted | Undone");
    assert!(!history.contains("nothing"), "{history}");

    let is_below = |link: &String| ["/transaction?", "/item?", "/action?"].iter().any(|part| link.contains(part));
    for link in BTreeSet::from_iter(pages.iter().flat_map(WebPage::links).filter(is_below)) {
        pages.push(browser.open(&link).await);
    }
    pages.push(browser.open("/console/staff-log").await);
    for text in pages.iter().map(WebPage::text) {
        let raw = text.split(' ').find(|word| word.contains(['_', '{']) && !word.starts_with('“'));
        assert_eq!(raw, None, "{text}");
    }
}

#[tokio::test]
async fn a_form_that_is_sent_twice_acts_once_under_the_persons_name() {
    let app = guarded(&[CONSOLE]).await;
    let second = app.replica(&[&KEYS[..], &[CONSOLE]].concat()).await;
    let browser = Browser::signed_in(&app.first.address, SUPPORT).await;
    let action = "/console/action?do=compensate&account=ada&character=main&subject=Sorry&gift.1=Gold&gift.1.amount=50";
    let address_of_preview = browser.get(action).await.header("location").to_owned();
    let preview = browser.open(&address_of_preview).await;
    says!(preview.text(), "gets the letter “Sorry”, which holds 50 gold");
    let ada = app.key(SERVER).player("ada");
    assert_eq!(ada.mail().await, json!([]));

    let request_id = preview.value_of("request_id");
    assert_eq!(browser.open(&address_of_preview).await.value_of("request_id"), request_id);
    let unexplained = browser.post(action, &[("request_id", &request_id), ("reason", " ")]).await;
    says!(unexplained.text(), "Give a reason");
    assert_eq!(unexplained.value_of("request_id"), request_id);

    let (form, elsewhere) =
        ([("request_id", request_id.as_str()), ("reason", "ticket 7")], browser.moved_to(&second.address));
    let (once, twice) = tokio::join!(browser.post(action, &form), elsewhere.post(action, &form));
    assert_eq!((once.status, once.header("location")), (StatusCode::SEE_OTHER, twice.header("location")));
    let history = app.key(ADMIN).player("ada").call("ListHistory", json!({})).await;
    like!(history, {"transactions": [{"caller": "desk", "reason": "ticket 7", "request_id": request_id}]});
    assert_eq!(list(&ada.mail().await).len(), 1);
    says!(browser.open(&address_of_preview).await.text(), "This has been done already");
}

#[tokio::test]
async fn a_preview_leaves_out_nothing_that_matters() {
    let app = App::with("", &[CONSOLE]).await;
    let entry = operation("try_consume_action", "ada", json!({"action_tag": RAID, "amount": 1}));
    let draw = operation("draw_loot", "ada", json!({"loot_id": "sunken_king", "times": 1}));
    app.must("Execute", json!({"request_id": "raid", "operations": [entry, draw]})).await;
    let browser = Browser::at(&app.first.address);
    let preview = async |query: &str| browser.open(&format!("/console/action?do={query}")).await.text();

    let refund = preview("refund&account=ada&character=main&request=raid&operation=0").await;
    says!(refund, "will not be undone: | Looted");
    let maximum = preview(&format!("override-limit&account=ada&limit={RAID}&maximum=2&until=2026-04-01T10:00")).await;
    says!(maximum, "Their maximum will be 2, until 1 Apr 2026, 10:00 UTC");
    let gifts = ["gold", "gems", "apple", "arrow", "iron_ore", "oak_wood", "whetstone", "Energy.Life"];
    let gifts = String::from_iter((1..).zip(gifts).map(|(row, gift)| format!("&gift.{row}={gift}")));
    let broadcast = preview(&format!("broadcast&subject=Hello{gifts}")).await;
    says!(broadcast, "until 1 Apr 2026, 12:00 UTC", "Oak Wood, Whetstone and 1 use of Energy › Life");
}

#[tokio::test]
async fn an_items_page_finds_its_owner_at_the_end_of_a_long_trail() {
    let app =
        App::with("[items.rod]\nname = \"Canne a\u{300} pe\u{302}che\"\ndurability = { max = 99 }", &[CONSOLE]).await;
    let ada = app.player("ada");
    let rod = ada.grant("rod", 1).await;
    for _ in 0..55 {
        ada.must("WearItems", json!({"wear": [{"item_id": rod, "amount": 1}]})).await;
    }
    ada.must("TransferItem", json!({"item_id": rod, "count": 1, "recipient": player("bob")})).await;
    let browser = Browser::at(&app.first.address);
    let pages = all_pages(&browser, &format!("/console/item?account=ada&item={rod}")).await;
    says!(pages[0].text(), "As it is now", "Owner | main (bob)", "44 of 99");
    assert_eq!(pages.len(), 2);
    says!(
        browser.open("/console/catalog/entry?section=items&id=rod").await.text(),
        "Name | Canne a\u{300} pe\u{302}che"
    );
}

#[tokio::test]
async fn a_form_that_met_an_outage_can_be_sent_again() {
    let app = App::start().await;
    let proxy = Proxy::start(&app.database).await;
    let replica = Replica::serve(&proxy.url, &[CONSOLE, ("database_timeout", "2s")]).await;
    let browser = Browser::at(&replica.address);
    let action = "/console/action?do=grant&account=ada&character=main&thing=gold&amount=5";
    let request_id = browser.open(action).await.value_of("request_id");
    let form = [("request_id", request_id.as_str()), ("reason", "a test")];

    proxy.silence(true);
    let page = browser.post(action, &form).await;
    assert_eq!(page.status, StatusCode::SERVICE_UNAVAILABLE);
    says!(page.text(), "The database did not answer");

    proxy.silence(false);
    until("a reload gets through", async || browser.post(action, &form).await.status == StatusCode::SEE_OTHER).await;
    assert_eq!(app.player("ada").gold().await, 5);
}

#[tokio::test]
async fn what_cannot_be_undone_needs_its_words_typed() {
    let app = App::with("", &[CONSOLE]).await;
    app.player("ada").earn(5).await;
    let (browser, erase) = (Browser::at(&app.first.address), "/console/action?do=erase&account=ada");
    let confirm =
        async |typed| browser.post(erase, &[("request_id", "form-1"), ("reason", "asked"), ("typed", typed)]).await;
    for typed in ["", "bob"] {
        says!(confirm(typed).await.text(), "Nothing was done");
    }
    assert_eq!(app.player("ada").gold().await, 5);
    assert_eq!(confirm("ada").await.status, StatusCode::SEE_OTHER);
    says!(browser.open("/console/player?account=ada").await.text(), "This account was erased");
}

#[tokio::test]
async fn a_switch_is_set_only_on_the_catalog_that_was_previewed() {
    let app = App::with("", &[CONSOLE]).await;
    let (browser, action) = (Browser::at(&app.first.address), "/console/action?do=switch&switch=selling");
    let confirm = async |preview: &WebPage| {
        let [id, version] = ["request_id", "catalog_version"].map(|input| preview.value_of(input));
        browser.post(action, &[("request_id", &id), ("catalog_version", &version), ("reason", "exploit")]).await
    };
    let stale = browser.open(action).await;
    app.publish("economy.toml", "cost = { gold = 5 }", "cost = { gold = 6 }").await;
    assert_eq!(confirm(&stale).await.status, StatusCode::CONFLICT);

    let preview = browser.open(action).await;
    for _ in 0..2 {
        assert_eq!(confirm(&preview).await.status, StatusCode::SEE_OTHER);
    }
    let status = app.call("GetGameStatus", json!({})).await;
    like!(status, {"catalog_version": 3, "clock_frozen": true, "server_time_unix_millis": T0});
    let changes = async |version: i64| app.call("GetCatalogChanges", json!({"version": version})).await;
    like!(changes(3).await, {"changes": ["~ switches.selling: true -> false"]});
    like!(changes(2).await, {"changes": ["~ offers.james_apple.cost.gold: 5 -> 6"]});
    says!(changes(1).await, "+ currencies.gold");
    like!(changes(0).await, {"version": 3, "changes": ["~ switches.selling: true -> false"], "next_page_token": ""});
    let from_the_second = app.call("GetCatalogChanges", json!({"version": 1, "page_token": "1"})).await;
    assert_eq!(list(&from_the_second["changes"]), &list(&changes(1).await["changes"])[1..]);
    app.fails(Code::NotFound, "GetCatalogChanges", json!({"version": 4})).await;
    says!(browser.open("/console/catalog?section=offers").await.text(), "6 gold");
    let file = browser.open("/console/catalog/file?name=support.toml").await.html;
    says!(
        file,
        "# To stop an exploit, set one to false and publish.\n[switches]\ntrading = true\nmail = true\nselling = false\n"
    );
}

#[tokio::test]
async fn the_charts_figures_add_up_and_download_as_text() {
    let app = App::with("", &[CONSOLE, ("ranking_interval", "50ms")]).await;
    app.player("=1+1").earn(100).await;
    app.set_clock(T0 + 2 * DAY).await;
    app.player("=1+1").earn(-30).await;
    let browser = Browser::at(&app.first.address);
    let csv = async |table| browser.open(&format!("/console/economy/flows?currency=gold&csv={table}")).await.html;
    until("it is ranked", async || csv("holders").await == "account,amount\n'=1+1,70\n").await;
    let last_days = "2026-03-01T00:00:00Z,0,0,0\n2026-03-02T00:00:00Z,100,0,100\n\
                     2026-03-03T00:00:00Z,0,0,100\n2026-03-04T00:00:00Z,0,30,70\n";
    until("it is counted", async || csv("flows").await.ends_with(last_days)).await;
}

#[tokio::test]
async fn a_long_history_is_paged_and_filtered_with_nothing_lost() {
    let app = App::with("", &[CONSOLE]).await;
    let ada = app.player("ada");
    ada.must("AdjustBalance", json!({"currency_id": "gems", "amount": 3})).await;
    ada.earn_each((1..=150).map(|amount| ("ada".to_owned(), amount))).await;
    let browser = Browser::at(&app.first.address);
    let pages = all_pages(&browser, "/console/player/history?account=ada").await;
    let transactions = pages.iter().flat_map(WebPage::links).filter(|link| link.contains("/transaction?"));
    assert_eq!((pages.len(), BTreeSet::from_iter(transactions).len()), (4, 151));

    let gems = browser.open("/console/player/history?account=ada&thing=Gems").await.text();
    assert!(gems.contains("Earned 3 gems") && gems.matches("Earned").count() == 1, "{gems}");
}

#[tokio::test]
async fn no_address_however_mangled_is_an_internal_error() {
    let app = App::with("", &[CONSOLE]).await;
    app.player("ada").grant("iron_sword", 1).await;
    let browser = Browser::at(&app.first.address);
    let pages = [
        "players?q=a&page=",
        "player?account=ada&character=main&slot.bag=1&mail=&pity=",
        "player/limits?account=ada&page=0",
        "player/history?account=ada&thing=gold&from=2026-01-01&until=2027-01-01",
        "transaction?account=ada&request=none",
        "item?account=ada&item=none",
        "economy/flows?currency=gold&at=0&range=hours",
        "catalog?q=a&page=0&section=items",
        "catalog/entry?section=items&id=arrow",
        "catalog/version?version=1",
        "action?do=roll-back&version=1",
        "action?do=refund&account=ada&request=none&operation=0",
        "action?do=grant&account=ada&character=main&thing=arrow&amount=1",
        "action?do=broadcast&subject=a&gift.1=gold&gift.1.amount=1&until=2027-01-01",
    ];
    let odd =
        ["", "-1", "9223372036854775807", "-9223372036854775808", "2147483647", "%00", "%FF", "9999-12-31", "..%2F"];
    for page in pages {
        let (path, query) = page.split_once('?').unwrap();
        for field in query.split('&') {
            for value in odd {
                let changed = query.replace(field, &format!("{}={value}", field.split_once('=').unwrap().0));
                let answer = browser.visit(&format!("/console/{path}?{changed}")).await;
                assert!(
                    answer.status.as_u16() < 500 && answer.html.contains("<main"),
                    "{path}?{changed}: {}",
                    answer.html
                );
            }
        }
    }
}

#[tokio::test]
async fn a_buyback_shows_its_item_and_an_entry_all_that_pay_or_drop_it() {
    let app = App::with("", &[CONSOLE]).await;
    let ada = app.player("ada");
    let arrows = ada.grant("arrow", 7).await;
    ada.must("SellItem", json!({"item_id": arrows, "count": 7, "vendor_id": "james"})).await;
    ada.must("BuyBackItem", json!({"item_id": arrows})).await;
    let browser = Browser::at(&app.first.address);
    let history = browser.open("/console/player/history?account=ada").await.text();
    assert_eq!(history.matches("+7").count(), 2, "{history}");
    for (entry, link) in [("currencies&id=free_gems", "Weekend Chest"), ("currencies&id=gold", "Sunken King")] {
        says!(browser.open(&format!("/console/catalog/entry?section={entry}")).await.text(), link);
    }
}
