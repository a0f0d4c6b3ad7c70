//! Top holders and top gainers.

use crate::support::*;

#[tokio::test]
async fn holders_are_ranked_over_characters_sockets_and_mailboxes() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.earn(60).await;
    app.player("ada/mage").earn(30).await;
    app.player("bob").earn(70).await;
    ada.send("cy", json!({"currencies": gold(15)})).await;
    let (blade, rubies) = (ada.grant("runed_blade", 1).await, ada.grant("ember_ruby", 4).await);
    ada.must("SocketGem", json!({"item_id": blade, "gem_item_id": rubies})).await;
    ada.must("SellItem", json!({"item_id": rubies, "count": 1, "vendor_id": "james"})).await;
    app.database.counted().await;
    like!(app.call("ListTopHolders", json!({"currency_id": "gold"})).await, {"as_of_unix_millis": T0, "holders": [
        {"account_id": "ada", "amount": 95}, {"account_id": "bob", "amount": 70}, {"account_id": "cy", "amount": 15}
    ]});
    let rubies_held = json!({"definition_id": "ember_ruby"});
    like!(app.call("ListTopHolders", rubies_held.clone()).await, {"holders": [{"account_id": "ada", "amount": 3}]});

    ada.must("DeleteCharacter", json!({})).await;
    app.database.counted().await;
    like!(app.call("ListTopHolders", rubies_held).await, {"holders": []});
}

#[tokio::test]
async fn the_top_hundred_are_found_among_more_accounts_than_one_step_reads() {
    let app = App::with("", PROMPT_RANKING).await;
    let earn = async |amounts: &[(usize, i64)]| {
        app.earn_each(amounts.iter().map(|(number, gold)| (format!("p{number}"), *gold))).await;
    };
    // A busy hour takes two steps, and a quiet one lies across them.
    let busy_hour = Vec::from_iter((0..2503).map(|number| (number, number as i64 * 389 % 2503 + 1)));
    let quiet_hour = Vec::from_iter((0..2503).step_by(40).map(|number| (number, 3000)));
    earn(&busy_hour).await;
    app.set_clock(T0 + HOUR).await;
    earn(&quiet_hour).await;
    app.database.counted().await;

    let mut sums = vec![0; 2503];
    for (number, amount) in busy_hour.into_iter().chain(quiet_hour) {
        sums[number] += amount;
    }
    sums.sort_by(|a, b| b.cmp(a));
    let request = json!({"currency_id": "gold"});
    assert_eq!(each(&app.call("ListTopHolders", request.clone()).await["holders"], "amount"), json!(sums[..100]));
    assert_eq!(each(&app.call("ListTopGainers", request).await["gainers"], "net"), json!(sums[..100]));
    let request = json!({"currency_id": "gold", "granularity": "GRANULARITY_HOUR", "at_unix_millis": T0});
    let highest = Value::from_iter((2404..=2503).rev());
    assert_eq!(each(&app.call("ListTopGainers", request).await["gainers"], "net"), highest);
    like!(app.call("ListTopHolders", json!({"currency_id": "gold", "count": 1})).await, {"holders": [{"amount": sums[0]}]});
}

#[tokio::test]
async fn gainers_are_of_an_hour_or_a_day_and_by_net_gain_or_loss() {
    let app = App::start().await;
    let ada = app.player("ada");
    let give = |recipient, amount| json!({"currency_id": "gold", "amount": amount, "recipient": player(recipient)});
    ada.earn(1000).await;
    ada.must("TransferCurrency", give("mule", 900)).await;
    ada.must("TransferCurrency", give("ada/mage", 50)).await;
    app.set_clock(T0 + HOUR).await;
    app.player("bob").earn(300).await;
    app.player("mule").earn(-850).await;
    app.database.counted().await;

    let gainers = async |mut request: Value| {
        request["currency_id"] = "gold".into();
        app.call("ListTopGainers", request).await
    };
    like!(gainers(json!({"granularity": "GRANULARITY_HOUR", "at_unix_millis": T0 + MINUTE})).await, {
        "start_unix_millis": T0,
        "gainers": [{"account_id": "mule", "net": 900}, {"account_id": "ada", "net": 100, "gained": 1000, "lost": 900}]
    });
    like!(gainers(json!({"granularity": "GRANULARITY_HOUR"})).await, {"gainers": [{"account_id": "bob"}]});
    for (order, accounts) in [
        ("GAIN_ORDER_UNSPECIFIED", json!(["bob", "ada", "mule"])),
        ("GAIN_ORDER_NET", json!(["bob", "ada", "mule"])),
        ("GAIN_ORDER_GAINED", json!(["ada", "mule", "bob"])),
        ("GAIN_ORDER_LOST", json!(["ada", "mule"])),
    ] {
        assert_eq!(each(&gainers(json!({"order": order})).await["gainers"], "account_id"), accounts);
    }
    like!(gainers(json!({"at_unix_millis": T0 - DAY})).await, {"gainers": [], "as_of_unix_millis": T0 + HOUR});
}

#[tokio::test]
async fn a_stale_list_says_how_old_it_is_and_loses_an_erased_account_at_once() {
    let app = App::start().await;
    app.player("leaver").earn(9).await;
    app.player("bob").earn(1).await;
    app.database.counted().await;

    // As if a replica had died in the middle of its walks.
    app.database.in_each_shard("update rankings set resting_until = 'infinity'").await;
    app.set_clock(T0 + MINUTE).await;
    let cy = beside("bob", "cy");
    app.player(&cy).earn(5).await;
    app.must("EraseAccount", json!({"account_id": "leaver"})).await;
    app.feed("").await;
    let gold = json!({"currency_id": "gold"});
    like!(app.call("ListTopHolders", gold.clone()).await, {"holders": [{"account_id": "bob"}], "as_of_unix_millis": T0});
    like!(app.call("ListTopGainers", gold.clone()).await, {"gainers": [{"account_id": "bob"}], "as_of_unix_millis": T0});

    app.database.in_each_shard("update rankings set resting_until = now()").await;
    app.database.counted().await;
    like!(app.call("ListTopHolders", gold).await,
        {"holders": [{"account_id": cy}, {"account_id": "bob"}], "as_of_unix_millis": T0 + MINUTE});
}

#[tokio::test]
async fn a_days_gains_are_kept_until_it_has_been_ranked_and_its_lists_outlive_them() {
    let app = App::with("", &[("retention_interval", "20ms")]).await;
    let rows_of =
        async |account| app.database.total(&format!("select count(*) from gains where account_id = '{account}'")).await;
    app.player("ada").earn(1).await;
    app.set_clock(T0 + DAY).await;
    app.player("bob").earn(2).await;
    app.database.counted().await;
    app.database.in_each_shard("update rankings set resting_until = 'infinity' where granularity = 'day'").await;
    app.player("bob").earn(3).await;

    app.set_clock(T0 + 9 * DAY).await;
    until("the day that was ranked is pruned", async || rows_of("ada").await == 0).await;
    assert_eq!(rows_of("bob").await, 2);
    app.database.in_each_shard("update rankings set resting_until = now()").await;
    until("the other day is pruned", async || rows_of("bob").await == 0).await;
    for (at_unix_millis, net) in [(T0, 1), (T0 + DAY, 5)] {
        let request = json!({"currency_id": "gold", "at_unix_millis": at_unix_millis});
        like!(app.call("ListTopGainers", request).await, {"gainers": [{"net": net}]});
    }
}

#[tokio::test]
async fn gains_are_pruned_though_the_journal_is_kept_for_ever() {
    let app = App::with("", &[("retention_interval", "20ms"), ("journal_retention", "0s")]).await;
    app.player("ada").earn(1).await;
    app.database.counted().await;
    assert_eq!(app.database.total("select count(*) from gains").await, 1);
    app.set_clock(T0 + 9 * DAY).await;
    until("the gains are pruned", async || app.database.total("select count(*) from gains").await == 0).await;
    assert_eq!(app.database.total("select count(*) from journal").await, 1);
}
