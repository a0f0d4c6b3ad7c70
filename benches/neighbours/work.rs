//! Legal requests, catalogs and accounts that take much work.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::stage::{Figure, HEAVY_TIME, Stage, repeat};
use crate::support::heavy;
use crate::support::*;

/// Ten times the slots should cost "about ten times" the time.
const MAX_TIME_RATIO: f64 = 12.0;
const MAX_MEMORY_RATIO: f64 = 3.0;

pub async fn smelting() -> Vec<Figure> {
    let stage = Stage::with(heavy::SMELTING).await;
    heavy::fill_bag(&stage.admin.player("ada"), "ore", 19_980).await;
    let mut preview = heavy::smelting("ada");
    preview["validate_only"] = true.into();
    let previews = repeat(async || drop(stage.admin.must("Execute", preview.clone()).await));
    let commits = async {
        for _ in 0..15 {
            stage.admin.must("Execute", heavy::smelting("ada")).await;
        }
    };
    let mut figures = vec![
        stage.judge("500 redemptions on 9,990 stacks: preview", previews).await,
        stage.judge("  committed", commits).await,
    ];
    let ratio = time_to_smelt(&stage, 9990).await.div_duration_f64(time_to_smelt(&stage, 999).await);
    figures.push(Figure {
        name: "  their own time",
        measured: format!("{ratio:.1} x that on 999 stacks"),
        meets_target: ratio <= MAX_TIME_RATIO,
    });
    figures
}

/// The median of five players.
async fn time_to_smelt(stage: &Stage, stacks: i64) -> Duration {
    let mut times = Vec::new();
    for number in 0..5 {
        let name = format!("smith-{stacks}-{number}");
        heavy::fill_bag(&stage.admin.player(&name), "ore", 2 * stacks).await;
        let began = Instant::now();
        stage.admin.must("Execute", heavy::smelting(&name)).await;
        times.push(began.elapsed());
    }
    times.sort();
    times[2]
}

/// Neither the request nor the item is heavy. What they write together is just under the limit.
pub async fn wearing() -> Vec<Figure> {
    let stage = Stage::with(&heavy::scrolls()).await;
    let scroll = heavy::inscribed_scroll(&stage.admin.player("ada"), 24).await;
    let writes = async {
        for _ in 0..5 {
            stage.admin.must("WearItems", heavy::wearing("ada", &scroll, 170)).await;
        }
    };
    vec![stage.judge("Small requests that each write 32 MiB", writes).await]
}

pub async fn publishing() -> Vec<Figure> {
    let stage = Stage::with(&heavy::items(50_000)).await;
    let mut watches = Vec::new();
    for number in 0..2000 {
        let mut watch = stage.admin.watch("WatchPlayers", json!({"players": [player(&number.to_string())]})).await;
        watch.next().await;
        watches.push(watch);
    }
    let watched = async {
        stage.publish_limit("Watched").await;
        for mut watch in watches {
            while watch.next().await["cause"] != "FRAME_CAUSE_CATALOG" {}
        }
    };
    vec![stage.judge("Publish 50,000 items to 2,000 streams", watched).await]
}

pub async fn publishing_often() -> Vec<Figure> {
    let stage = Stage::with(&heavy::items(50_000)).await;
    #[cfg(target_os = "linux")]
    let fresh = stage.app.kib("VmHWM");
    let input = async {
        for number in 0..11 {
            stage.publish_limit(&format!("New{number}")).await;
        }
    };
    let mut figures = vec![stage.judge("Publish 50,000 items 11 times", input).await];
    #[cfg(target_os = "linux")]
    figures.push({
        let peak = stage.app.kib("VmHWM");
        let ratio = peak as f64 / fresh as f64;
        Figure {
            name: "  peak memory",
            measured: format!("{} MiB, {ratio:.1} x a fresh start's", peak / 1024),
            meets_target: ratio <= MAX_MEMORY_RATIO,
        }
    });
    figures
}

pub async fn locked_account() -> Vec<Figure> {
    let stage = Stage::with("").await;
    let (ada, database) = (stage.admin.player("ada"), &stage.app.database);
    let expiring = |count, at| json!({"definition_id": "copper_ring", "count": count, "expires_unix_millis": at});
    ada.must("ResizeContainer", json!({"capacity": 300})).await;
    ada.must("CreateItem", expiring(300, T0 + SECOND)).await;
    stage.admin.player("bob").must("CreateItem", expiring(1, T0 + MINUTE)).await;
    let locked = async {
        let _holder = database.execute("begin; select from accounts where account_id = 'ada' for update").await;
        stage.admin.set_clock(T0 + HOUR).await;
        sleep(HEAVY_TIME).await;
        assert_eq!(database.number("select count(*) from items where account_id = 'bob'").await, 0);
    };
    let busy = async {
        let _others = heavy::keep_busy(database, "ada");
        repeat(async || ada.earn(1).await).await;
    };
    vec![
        stage.judge("A locked account with 300 items due", locked).await,
        stage.judge("An account that others keep busy", busy).await,
    ]
}

pub async fn long_journals() -> Vec<Figure> {
    let stage = Stage::with("").await;
    let (ada, database) = (stage.admin.player("ada"), &stage.app.database);
    let ring = ada.grant("copper_ring", 1).await;
    heavy::lengthen_journal(database, "ada", 100_000).await;
    stage.admin.player("bob").earn(1).await;
    heavy::lengthen_journal(database, "bob", 2_000_000).await;
    database.execute("vacuum analyze").await;
    let export = async {
        assert_eq!(list(&stage.admin.export("ada").await["transactions"]).len(), 100_000);
        ada.call("ListItemHistory", json!({"item_id": ring})).await;
    };
    let erase = async {
        stage.admin.must("EraseAccount", json!({"account_id": "bob"})).await;
        while database.number("select count(*) from purges").await > 0 {
            sleep(Duration::from_secs(1)).await;
        }
    };
    vec![stage.judge("Export 100,000 entries", export).await, stage.judge("Erase 2,000,000 entries", erase).await]
}
