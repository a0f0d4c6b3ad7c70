//! An upgrade from the first release, under load: forward, back, forward again, and the finish.
//! `scripts/bench upgrade` builds that release and runs this.
//!
//! It fails if anything is lost or published again, or if a write waits longer than the target.

#[macro_use]
#[path = "../../tests/support/mod.rs"]
mod support;

mod fleet;
mod keepsakes;
mod traders;

use std::process::ExitCode;
use std::time::Duration;

use fleet::{Fleet, Release};
use keepsakes::Keepsakes;
use support::*;
use tokio::time::Instant;
use traders::Traders;

const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// For how long the load goes on after each step.
const PAUSE: Duration = Duration::from_secs(3);

/// Each step restarts one of the two replicas.
const STEPS: [(&str, usize, Release); 7] = [
    ("This build migrates, beside the first release", 0, Release::This),
    ("The first release restarts beside it", 1, Release::First),
    ("Both replicas run this build", 1, Release::This),
    ("One goes back", 0, Release::First),
    ("Both have gone back", 1, Release::First),
    ("One goes forward again", 0, Release::This),
    ("Both have gone forward", 1, Release::This),
];

#[tokio::main]
async fn main() -> ExitCode {
    let accounts = std::env::var("UPGRADE_ACCOUNTS").unwrap_or_else(|_| "1000000".to_owned());
    let mut fleet = Fleet::of_the_first_release().await;
    fleet.fill(&accounts).await;
    fleet.publish_dearer_apples().await;
    let keepsakes = Keepsakes::take(&fleet.replicas[0]).await;
    let traders = Traders::start(&fleet).await;

    let mut longest_waits = Vec::new();
    let mut look_back = async |step: &str, fleet: &Fleet| {
        tokio::time::sleep(PAUSE).await;
        for replica in &fleet.replicas {
            keepsakes.check(replica).await;
            fleet.run_first_example(replica).await;
        }
        let waits = traders.take_waits();
        println!("{step:<48} {} trades, the longest {} ms", waits.count, waits.longest.as_millis());
        assert!(waits.count > 0, "no trade was made");
        longest_waits.push(waits.longest);
    };
    look_back(&format!("The first release alone, with {accounts} accounts"), &fleet).await;
    for (step, replica, release) in STEPS {
        fleet.restart(replica, release).await;
        look_back(step, &fleet).await;
    }
    let opening_time = finish(&fleet).await;
    look_back(&format!("The finish, and {} s to count the supply", opening_time.as_secs()), &fleet).await;

    traders.finish(&fleet.replicas[0]).await;
    println!("{}", fleet.audit().await.trim_end());
    if longest_waits.iter().any(|wait| *wait > LONGEST_WAIT) {
        println!("  MISSED its target");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Finishes the upgrade beside a forgotten replica of the first release. Returns how long the economy took to open.
async fn finish(fleet: &Fleet) -> Duration {
    let forgotten = Replica::start(fleet.serve_command(Release::First, "127.0.0.1:0")).await;
    let began = Instant::now();
    fleet.replicas[0].cli(&["upgrade", "finish"]).await.ok();
    let earning = json!({"currency_id": "gold", "amount": 1});
    assert!(
        forgotten.player("late").attempt("AdjustBalance", earning).await.is_err(),
        "the first release still writes"
    );
    let started_again = fleet.serve_command(Release::First, "127.0.0.1:0").output().await.unwrap();
    assert!(!started_again.status.success(), "the first release still starts");

    while let Err(status) = fleet.replicas[0].attempt("ListSupply", json!({"currency_id": "gold"})).await {
        assert_eq!(error_info(&status).reason, "ECONOMY_OPENING");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    began.elapsed()
}
