//! Action limits and their windows.

use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn a_limit_allows_its_maximum_and_then_says_when_it_resets() {
    let app = App::start().await;
    let ada = app.player("ada");
    for used in 1..=10 {
        like!(ada.consume(APPLE, 1).await, {"allowed": true, "sequence": used, "usage": {"remaining": 10 - used}});
    }
    like!(ada.consume(APPLE, 1).await, {
        "allowed": false,
        "sequence": 0,
        "refusals": [{"reason": "REFUSAL_REASON_LIMIT_REACHED", "missing": 1, "retry_at_unix_millis": T0 + 12 * HOUR}],
        "usage": {"used_count": 10, "max_uses": 10, "display_text": "0 / 10 remaining", "reset_key": T0 / DAY},
    });
}

#[tokio::test]
async fn checks_and_previews_change_nothing() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.consume(APPLE, 3).await;
    let check = async |amount| ada.call("CanUseAction", json!({"action_tag": APPLE, "amount": amount})).await;
    like!(check(7).await, {"allowed": true, "remaining_after": 0, "usage": {"remaining": 7}});
    like!(check(8).await, {"allowed": false, "remaining_after": 7, "refusals": [{"missing": 1}]});
    let preview = ada.must("TryConsumeAction", json!({"action_tag": APPLE, "amount": 2, "validate_only": true})).await;
    like!(preview, {"sequence": 0, "usage": {"used_count": 5}});
    like!(ada.call("GetUsage", json!({"action_tag": APPLE})).await, {"sequence": 1, "usage": {"used_count": 3}});
}

#[tokio::test]
async fn the_catalog_routes_each_tag_to_its_scope_in_any_letter_case() {
    let app = App::start().await;
    let (ranger, mage) = (app.player("ada/ranger"), app.player("ada/mage"));
    like!(ranger.consume(&APPLE.to_uppercase(), 4).await, {"usage": {"action_tag": APPLE, "scope": "SCOPE_CHARACTER"}});
    like!(ranger.consume(RAID, 1).await, {"usage": {"scope": "SCOPE_ACCOUNT", "owner": {"character_id": ""}}});
    assert_eq!([ranger.used(APPLE).await, mage.used(APPLE).await, mage.used(RAID).await], [4, 0, 1]);
    assert_eq!([app.player("ada/").used(RAID).await, app.player("bob").used(RAID).await], [1, 0]);
}

#[tokio::test]
async fn a_listing_has_every_limit_under_a_prefix_used_or_not() {
    let app = App::start().await;
    let ada = app.player("ada");
    assert_eq!(list(&ada.pages("ListUsage", json!({"page_size": 3}), "usages").await).len(), 15);
    let raids = ada.pages("ListUsage", json!({"tag_prefix": "actionlimit.raid"}), "usages").await;
    like!(raids, [{"action_tag": RAID, "display_text": "2 / 2 remaining"}]);
}

#[tokio::test]
async fn each_unreal_reset_type_rolls_over_at_its_boundary() {
    let app = App::start().await;
    let cases = [
        ("DailyUTC", "2026-03-03T00:00:00Z"),
        ("WeeklyUTC", "2026-03-09T00:00:00Z"),
        ("EveryNHoursUTC,IntervalHours=8", "2026-03-02T16:00:00Z"),
        ("EveryNMinutesUTC,IntervalMinutes=30", "2026-03-02T12:30:00Z"),
        ("EveryNSecondsUTC,IntervalSeconds=45", "2026-03-02T12:00:45Z"),
    ];
    for (number, (reset, boundary)) in cases.into_iter().enumerate() {
        let (tag, ada, first) = (format!("Case.N{number}"), app.player("ada"), "+DefaultActionLimitConfigs");
        let line = format!("{first}=((TagName=\"{tag}\"),(MaxUses=1,ResetType={reset}))\n{first}");
        app.publish("DefaultGame.ini", first, &line).await;
        app.set_clock(T0).await;
        like!(ada.consume(&tag, 1).await, {"allowed": true, "usage": {"next_reset_unix_seconds": at(boundary) / 1000}});
        app.set_clock(at(boundary) - 1).await;
        like!(ada.consume(&tag, 1).await, {"allowed": false});
        app.set_clock(at(boundary)).await;
        like!(ada.consume(&tag, 1).await, {"allowed": true});
    }
}

#[tokio::test]
async fn a_reset_that_passed_while_the_service_was_down_keeps_to_the_schedule() {
    let mut app = App::start().await;
    app.set_clock(at("2026-03-02T23:00:00Z")).await;
    like!(app.player("ada").consume(COLOSSEUM, 3).await, {"allowed": true});
    app.first.kill().await;
    app.database.execute(&format!("update service set clock_frozen_millis = {}", at("2026-03-03T02:00:00Z"))).await;
    app.first.restart().await;
    let next = at("2026-03-04T00:00:00Z") / 1000;
    like!(app.player("ada").usage(COLOSSEUM).await, {"remaining": 3, "next_reset_unix_seconds": next});
}

#[tokio::test]
async fn the_time_zones_of_replicas_and_database_do_not_move_a_reset() {
    // The tests' Postgres is in Asia/Tokyo.
    let app = App::start().await;
    app.set_clock(at("2026-03-29T12:00:00Z")).await;
    for zone in ["Europe/Berlin", "America/Argentina/Buenos_Aires"] {
        let arguments = ["serve", "--listen", "127.0.0.1:0", "--test-clock", "--database-url", &app.database.url];
        let mut serve = command(&arguments, &[]);
        serve.env("TZ", zone);
        let replica = Replica::start(serve).await;
        for tag in [COLOSSEUM, RAID] {
            like!(replica.player("ada").usage(tag).await, {"next_reset_unix_seconds": 1_774_828_800});
        }
    }
}

#[tokio::test]
async fn a_clock_that_steps_back_over_a_reset_hands_out_no_uses() {
    let app = App::with("[limits.Four]\nmax_uses = 4", &[]).await;
    let (ada, midnight) = (app.player("ada"), T0 + 12 * HOUR);
    app.set_clock(midnight + 2 * SECOND).await;
    like!(ada.consume("Four", 4).await, {"allowed": true});
    for call in 0..20 {
        app.set_clock(midnight + if call % 2 == 0 { -8 } else { 3 } * SECOND).await;
        like!(ada.consume("Four", 1).await, {"allowed": false});
    }
}

#[tokio::test]
async fn a_reset_at_half_past_two_in_berlin_fires_once_on_each_change_over_day() {
    let app = App::with("[limits.Night]\nmax_uses = 1\nat = \"02:30\"\ntime_zone = \"Europe/Berlin\"", &[]).await;
    let ada = app.player("ada");
    for (evening, reset) in
        [("2026-03-28T20:00:00Z", "2026-03-29T01:30:00Z"), ("2026-10-24T20:00:00Z", "2026-10-25T00:30:00Z")]
    {
        let mut allowed = Vec::new();
        for time in (0..96).map(|quarter| at(evening) + quarter * 15 * MINUTE) {
            app.set_clock(time).await;
            allowed.extend((ada.consume("Night", 1).await["allowed"] == true).then_some(time));
        }
        assert_eq!(allowed, [at(evening), at(reset)]);
    }
}

#[tokio::test]
async fn monthly_weekday_and_never_schedules_name_their_next_reset() {
    let extra = r#"
        limits.Month = { max_uses = 1, reset = "monthly", day = 31 }
        limits.Week = { max_uses = 1, reset = "weekly", weekday = "Thursday", at = "06:00", time_zone = "America/New_York" }
        limits.Once = { max_uses = 1, reset = "never" }"#;
    let app = App::with(extra, &[]).await;
    let ada = app.player("ada");
    app.set_clock(at("2026-02-10T00:00:00Z")).await;
    for (tag, next) in [("Month", at("2026-02-28T00:00:00Z")), ("Week", at("2026-02-12T11:00:00Z")), ("Once", 0)] {
        like!(ada.consume(tag, 1).await, {"usage": {"next_reset_unix_seconds": next / 1000}});
    }
    app.set_clock(at("2036-01-01T00:00:00Z")).await;
    assert_eq!([ada.used("Month").await, ada.used("Week").await, ada.used("Once").await], [0, 0, 1]);
}

#[tokio::test]
async fn an_override_gives_one_player_another_maximum_until_it_ends() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.must("SetLimitOverride", json!({"action_tag": COLOSSEUM, "max_uses": 5, "expires_unix_millis": T0 + HOUR}))
        .await;
    like!(ada.consume(COLOSSEUM, 4).await, {"allowed": true, "usage": {"remaining": 1, "overridden": true}});
    like!(app.player("bob").usage(COLOSSEUM).await, {"max_uses": 3});
    app.set_clock(T0 + HOUR).await;
    like!(ada.usage(COLOSSEUM).await, {"used_count": 4, "max_uses": 3, "remaining": 0, "overridden": false});
    ada.must("SetLimitOverride", json!({"action_tag": APPLE, "max_uses": 0})).await;
    like!(ada.consume(APPLE, 1).await, {"allowed": false});
    like!(ada.must("SetLimitOverride", json!({"action_tag": APPLE, "clear": true})).await, {"usage": {"max_uses": 10}});
}

#[tokio::test]
async fn racing_consumes_through_two_replicas_allow_exactly_the_maximum_and_watchers_see_each_once() {
    let app = App::with("[limits.Hundred]\nmax_uses = 100\nscope = \"account\"", &[]).await;
    let replicas = [&app.first, &app.replica(&[]).await];
    let watches = join_all(replicas.map(async |it| it.player("ada/").watch("WatchUsage", json!({})).await)).await;
    let calls =
        (0..500).map(async |call| replicas[call % 2].player(&format!("ada/c{}", call % 5)).consume("Hundred", 1).await);
    let mut allowed = join_all(calls).await;
    allowed.retain(|reply| reply["allowed"] == true);
    allowed.sort_by_key(|reply| int(&reply["sequence"]));
    assert_eq!(allowed.len(), 100);
    app.player("ada/").consume(RAID, 1).await;
    for mut watch in watches {
        like!(watch.next().await, {"snapshot": true, "sequence": 0});
        for (count, reply) in (1..).zip(&allowed) {
            like!(watch.next().await, {"sequence": count, "request_id": reply["request_id"], "usages": [{"used_count": count}]});
        }
        like!(watch.next().await, {"sequence": 101, "usages": [{"action_tag": RAID}]});
    }
}

#[tokio::test]
async fn races_for_a_balance_and_for_a_row_that_does_not_exist_yet_have_exact_winners() {
    let app = App::with("[limits.Three]\nmax_uses = 3\nscope = \"account\"", &[]).await;
    let replicas = [&app.first, &app.replica(&[]).await];
    let winners = |replies: Vec<Value>| replies.iter().filter(|reply| reply["allowed"] == true).count();
    app.player("ada").earn(100).await;
    let spend = json!({"currency_id": "gold", "amount": -10});
    let spends = (0..50).map(async |call| replicas[call % 2].player("ada").call("AdjustBalance", spend.clone()).await);
    assert_eq!((winners(join_all(spends).await), app.player("ada").gold().await), (10, 0));
    let consumes =
        (0..50).map(async |call| replicas[call % 2].player(["bob/a", "bob/b"][call / 25]).consume("Three", 1).await);
    assert_eq!(winners(join_all(consumes).await), 3);
}
