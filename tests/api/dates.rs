//! Offers and limits that open and close, and items that expire on a date.

use crate::support::*;

const EVENT: &str = "
    offers.sale = { group = 'sale', opens = 2026-03-03T12:00:00Z, closes = 2026-03-04T12:00:00Z, grants.gold = 1, limits = ['Many'] }
    offers.bout = { group = 'arena', limits = ['Arena'] }
    limits.Many.max_uses = 99
    limits.Arena = { max_uses = 1, open_during = { from = 'saturday 00:00', until = 'monday 00:00' } }
    items.token = { stackable.max = 99, expiring = { at = 2026-03-04T13:00:00, time_zone = 'Europe/Berlin' } }";
const SATURDAY: i64 = T0 + 4 * DAY + 12 * HOUR;

#[tokio::test]
async fn an_offer_is_open_from_its_opening_until_its_close_and_says_when() {
    let app = App::with(EVENT, &[]).await;
    let (ada, buy) = (app.player("ada"), json!({"offer_id": "sale", "quantity": 1}));
    let listed = async || ada.call("ListOffers", json!({"group_id": "sale"})).await["offers"][0].take();
    app.set_clock(T0 + DAY - 1).await;
    let refusal = ada.refused("CLOSED", "RedeemOffer", buy.clone()).await;
    like!(refusal, {"subject_id": "sale", "retry_at_unix_millis": T0 + DAY});
    like!(listed().await, {"closed": true, "opens_unix_millis": T0 + DAY, "closes_unix_millis": T0 + 2 * DAY, "refusals": [{"message": refusal["message"]}]});
    app.set_clock(T0 + DAY).await;
    like!(listed().await, {"available": true, "closed": false, "opens_unix_millis": 0, "closes_unix_millis": T0 + 2 * DAY});
    let in_time = json!({"offer_id": "sale", "quantity": 1, "request_id": "in-time"});
    ada.must("RedeemOffer", in_time.clone()).await;
    app.set_clock(T0 + 2 * DAY).await;
    like!(ada.refused("CLOSED", "RedeemOffer", buy).await, {"retry_at_unix_millis": 0});
    like!(ada.must("RedeemOffer", in_time).await, {"replayed": true});
}

#[tokio::test]
async fn a_limit_opens_every_weekend_and_tells_watchers_who_never_used_it() {
    let app = App::with(EVENT, &[]).await;
    let (ada, bout) = (app.player("ada"), json!({"action_tag": "Arena", "amount": 1}));
    let mut frames = app.player("bob").watch("WatchUsage", json!({})).await;
    let cursor = frames.next().await["cursor"].take();
    for (rpc, request) in [("CanUseAction", bout.clone()), ("RedeemOffer", json!({"offer_id": "bout", "quantity": 1}))]
    {
        like!(ada.refused("CLOSED", rpc, request).await, {"retry_at_unix_millis": SATURDAY, "usage": {"closed": true}});
    }
    app.set_clock(SATURDAY + DAY).await;
    let opened =
        json!({"cause": "FRAME_CAUSE_CLOCK", "usages": [{"closed": false, "closes_unix_millis": SATURDAY + 2 * DAY}]});
    like!(frames.next().await, opened);
    like!(app.player("bob").watch("WatchUsage", json!({"cursor": cursor})).await.next().await, opened);

    // It resets on Monday, which is of no use until Saturday.
    ada.must("TryConsumeAction", bout.clone()).await;
    like!(ada.refused("LIMIT_REACHED", "TryConsumeAction", bout).await, {"retry_at_unix_millis": SATURDAY + 7 * DAY});
    app.set_clock(SATURDAY + 2 * DAY).await;
    like!(frames.next().await["usages"], [{"closed": true, "opens_unix_millis": SATURDAY + 7 * DAY}]);
}

#[tokio::test]
async fn tokens_of_different_days_stack_and_all_end_on_their_date() {
    let app = App::with(EVENT, &[]).await;
    let ada = app.player("ada");
    let tokens = ada.grant("token", 2).await;
    ada.must("DestroyItem", json!({"item_id": tokens, "count": 1, "request_id": "oops"})).await;
    app.set_clock(T0 + DAY).await;
    ada.grant("token", 3).await;
    like!(ada.items().await, [{"count": 4, "pieces": {"expiring": {"expires_unix_millis": T0 + 2 * DAY}}}]);
    like!(ada.call("GetDefinition", json!({"definition_id": "token"})).await["definition"]["expiring"], {"at_unix_millis": T0 + 2 * DAY});

    app.set_clock(T0 + 2 * DAY).await;
    like!(ada.items().await, []);
    ada.refused("DEFINITION_EXPIRED", "CreateItem", json!({"definition_id": "token", "count": 1})).await;
    let restore = json!({"original_request_id": "oops", "item_id": tokens});
    says!(ada.fails(Code::InvalidArgument, "RestoreItem", restore).await, "expires_unix_millis is required");
    let import = json!({"import_id": "old", "items": [{"character_id": "main", "definition_id": "token", "count": 5}]});
    like!(ada.must("ImportAccount", import).await, {"items": [], "ungranted_count": 5});
    ada.must("CreateItem", json!({"definition_id": "token", "count": 1, "expires_unix_millis": T0 + 3 * DAY})).await;
}

#[tokio::test]
async fn a_sheet_gives_dates_refills_and_choices_as_toml_does() {
    let toml = "currencies.gold = {}\ncurrencies.gems = {}\n";
    let whole = format!(
        "{toml}limits.'Energy.Life' = {{ max_uses = 9, refill = {{ amount = 1, every = '5m' }} }}
         [offers.a]
         opens = 2027-03-01T09:00:00Z
         open_during = {{ from = 'saturday 18:00', until = 'sunday 02:00' }}
         time_zone = 'Europe/Berlin'
         cost = {{ 'gold|gems' = 5 }}
         grants = {{ 'Energy.Life' = 2 }}"
    );
    let folder = folder_with(&[
        ("whole.toml", &whole),
        ("rest.toml", toml),
        ("limits.csv", "id,max_uses,refill.amount,refill.every\nEnergy.Life,9,1,5m\n"),
        (
            "offers.csv",
            "id;opens;open_during.from;open_during.until;time_zone;cost.gold|gems;grants.\"Energy.Life\"\n\
             a;2027-03-01 10:00;Saturday 6:00 PM;Sunday 02:00;Europe/Berlin;5;2\n",
        ),
    ]);
    let listing = async |files: &[&str]| {
        let paths = Vec::from_iter(files.iter().map(|file| folder.path().join(file).display().to_string()));
        let arguments =
            Vec::from_iter(["catalog", "check", "--all"].into_iter().chain(paths.iter().map(String::as_str)));
        let listing = run(&arguments, &[]).await.ok();
        Vec::from_iter(listing.lines().filter(|line| line.contains(" = ")).map(str::to_owned)).join("\n")
    };
    let from_toml = listing(&["whole.toml"]).await;
    says!(from_toml, "2027-03-01T09:00:00Z", "saturday 18:00 until sunday 02:00 Europe/Berlin", "\"gold|gems\" = 5");
    assert_eq!(listing(&["rest.toml", "limits.csv", "offers.csv"]).await, from_toml);
}
