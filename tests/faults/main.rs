//! The run that could disprove the guarantees: three replicas and real Postgres under a seeded mix of
//! every write, with faults, and a checker that shares no code with the rules.
//!
//! A seed fixes each caller's choices and the order of faults, but not the timing. `scripts/faults`
//! runs the long form, through `FAULT_SEED`, `FAULT_OPERATIONS` and `FAULT_COUNT`.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod callers;
mod checker;
mod citus;
mod faults;
mod feed;
mod game;
mod history;
mod journal;
mod letters;
mod partings;
mod shared;
mod spoiled;
mod time;
mod watchers;
mod workload;
mod world;

use std::sync::Arc;

use rand::prelude::*;

use checker::{Judged, check};
use faults::Fault;
use history::History;
use world::World;

/// A run wants the machine to itself.
static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

const FAULTS_PER_DAY: usize = 3;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Asserts that the checker finds nothing wrong, and that it had reads, refusals and uses to judge.
#[track_caller]
fn assert_sound(seed: u64, history: &History) -> Judged {
    let checker::Findings { violations, judged } = check(history);
    assert!(
        violations.is_empty(),
        "seed {seed}: {} violations\n{}",
        violations.len(),
        violations[..violations.len().min(20)].join("\n")
    );
    assert!(judged.reads > 0 && !judged.refusals_by_reason.is_empty(), "{judged:?}");
    assert!(judged.uses_under_a_catalog > 0 && judged.uses_under_an_override > 0, "{judged:?}");
    judged
}

/// A round's two histories, both found sound.
struct Round {
    before_restore: Arc<History>,
    /// `None` on Citus, where the run takes no backup.
    after_restore: Option<History>,
}

/// Judges what has happened, restores a backup, writes on, and judges that too.
async fn end_round(seed: u64, mut world: World) -> Round {
    let backup = if support::is_on_citus() { None } else { Some(world.back_up().await) };
    let before_restore = Arc::new(world.settle().await);
    let judged = assert_sound(seed, &before_restore);
    println!("seed {seed}: {judged:?}");
    assert!(judged.pruned_entries > 0, "{judged:?}");
    assert!(judged.movements_of_stocks > 0 && judged.conditions > 0, "{judged:?}");
    assert!(judged.groups_that_stood > 0 && judged.groups_skipped > 0, "{judged:?}");
    assert!(judged.draws > 0 && judged.gems_carried > 0, "{judged:?}");
    assert!(judged.letters_claimed > 0 && judged.letters_returned > 0 && judged.letters_expired > 0, "{judged:?}");
    assert!(judged.broadcasts_claimed > 0 && judged.partings > 0, "{judged:?}");
    assert!(judged.feed_entries > 0 && judged.erasures_in_the_feed > 0, "{judged:?}");
    assert!(judged.retries_on_the_next_day > 0 && judged.resumes_from_a_pruned_cursor > 0, "{judged:?}");

    let Some(backup) = backup else { return Round { before_restore, after_restore: None } };
    let after_restore = world.restore(backup, Arc::clone(&before_restore)).await;
    let judged = assert_sound(seed, &after_restore);
    assert!(judged.entries_lost_in_the_restore > 0, "{judged:?}");
    Round { before_restore, after_restore: Some(after_restore) }
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_duplicated_or_lost_under_faults() {
    let _turn = TURN.lock().await;
    let (least_operations, least_faults) = (setting("FAULT_OPERATIONS", 1), setting("FAULT_COUNT", 1));
    let writes_between_faults = (least_operations / least_faults / 3).max(100);
    let (mut seed, mut operations, mut committed, mut doubts, mut injected) = (setting("FAULT_SEED", 1), 0, 0, 0, 0);
    while operations < least_operations || injected < least_faults {
        let (mut world, mut dice, mut faults) =
            (World::start(seed).await, StdRng::seed_from_u64(seed), faults::of_a_round());
        faults.shuffle(&mut dice);
        for (number, fault) in faults.iter().enumerate() {
            if number > 0 && number % FAULTS_PER_DAY == 0 {
                world.progress(50, "at the end of a day").await;
                world.leap_to_next_day().await;
            }
            world.progress(writes_between_faults, &format!("before {fault:?}")).await;
            fault.inject(&mut world, &mut dice).await;
        }
        let round = end_round(seed, world).await;

        for call in &round.before_restore.calls {
            operations += call.operations.len() as u64;
            if call.acknowledged.is_some() {
                committed += call.operations.len();
            }
            if call.doubted {
                doubts += 1;
            }
        }
        injected += faults.len() as u64 + u64::from(round.after_restore.is_some());
        println!(
            "through seed {seed}: {operations} operations, {committed} committed, {doubts} calls in doubt, {injected} faults, no violation"
        );
        seed += 1;
    }
    assert!(doubts > 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn random_operations_conserve_everything_and_the_checker_would_notice_if_not() {
    let _turn = TURN.lock().await;
    let mut world = World::start(0).await;
    world.progress(700, "with no faults").await;
    for _ in 0..3 {
        world.leap_to_next_day().await;
        world.progress(100, "on a new day").await;
    }
    Fault::ChangeCatalog.inject(&mut world, &mut StdRng::seed_from_u64(0)).await;
    world.commit_every_kind().await;
    let round = end_round(0, world).await;

    spoiled::writes_and_goods(&round.before_restore);
    spoiled::streams(&round.before_restore);
    spoiled::limits(&round.before_restore);
    spoiled::groups_and_conditions(&round.before_restore);
    spoiled::loot_and_gems(&round.before_restore);
    spoiled::mail_and_support(&round.before_restore);
    spoiled::reads(&round.before_restore);
    spoiled::refusals(&round.before_restore);
    spoiled::retention(&round.before_restore);
    if let Some(after_restore) = &round.after_restore {
        spoiled::feed(&round.before_restore, after_restore);
        spoiled::restore(after_restore);
    }
}
