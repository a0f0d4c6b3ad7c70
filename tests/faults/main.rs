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
mod faults;
mod history;
mod watchers;
mod workload;
mod world;

use rand::prelude::*;

use checker::check;
use faults::FAULTS;
use history::{History, Told};
use world::World;

/// A run wants the machine to itself.
static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[track_caller]
fn assert_sound(seed: u64, history: &History) {
    let violations = check(history);
    assert!(
        violations.is_empty(),
        "seed {seed}: {} violations\n{}",
        violations.len(),
        violations[..violations.len().min(20)].join("\n")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_duplicated_or_lost_under_faults() {
    let _turn = TURN.lock().await;
    let (least_operations, least_faults) = (setting("FAULT_OPERATIONS", 1), setting("FAULT_COUNT", 1));
    let writes_between_faults = (least_operations / least_faults / 3).max(100);
    let (mut seed, mut operations, mut committed, mut doubts, mut injected) = (setting("FAULT_SEED", 1), 0, 0, 0, 0);
    while operations < least_operations || injected < least_faults {
        let (mut world, mut dice, mut faults) = (World::start(seed).await, StdRng::seed_from_u64(seed), FAULTS);
        faults.shuffle(&mut dice);
        for fault in faults {
            world.progress(writes_between_faults, &format!("before {fault:?}")).await;
            fault.inject(&mut world, &mut dice).await;
        }
        let backup = tokio::task::block_in_place(|| world.primary.back_up(false));
        world.progress(100, "after the backup").await;
        let history = world.settle().await;
        assert_sound(seed, &history);
        world.restore(backup).await;

        let allowed = history.calls.iter().filter(|call| matches!(call.told.first(), Some(Told::Allowed { .. })));
        committed += allowed.map(|call| call.operations).sum::<u64>();
        operations += history.calls.iter().map(|call| call.operations).sum::<u64>();
        doubts += history.calls.iter().filter(|call| call.doubted).count();
        injected += faults.len() as u64 + 1;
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
    world.progress(1000, "with no faults").await;
    world.commit_every_kind().await;
    let sound = world.settle().await;
    assert_sound(0, &sound);

    let caught = |expected: &str, spoil: &dyn Fn(&mut History)| {
        let mut history = sound.clone();
        spoil(&mut history);
        says!(check(&history).join("\n"), expected);
    };
    // An acknowledged gain of gold, in the middle of the first account's journal.
    let is_told = |id: &str| sound.calls.iter().any(|call| call.id == id && !call.told.is_empty());
    let earned = |entry: &history::Entry| {
        entry.steps.first().is_some_and(|it| it.operation == "adjust_balance") && is_told(&entry.request_id)
    };
    let place = sound.accounts[0].journal.iter().position(earned).unwrap();
    let entry = &sound.accounts[0].journal[place];
    let call = sound.calls.iter().position(|call| call.id == entry.request_id).unwrap();

    caught("was acknowledged, and is not in", &|it| drop(it.accounts[0].journal.remove(place)));
    caught("took effect twice", &|it| it.accounts[0].journal.push(entry.clone()));
    caught("was refused or voided, and took effect", &|it| it.calls[call].told = vec![Told::Never]);
    caught("was to move", &|it| it.accounts[0].journal[place].steps[0].movements[0].delta += 1);
    caught("is in two places", &|it| {
        let holder = it.accounts.iter().position(|account| !account.items.is_empty()).unwrap();
        let (item, next) = (it.accounts[holder].items[0].clone(), (holder + 1) % it.accounts.len());
        it.accounts[next].items.push(item);
    });
    caught("and its journal adds up to", &|it| *it.accounts[0].holdings.values_mut().next().unwrap() += 1);
    caught("passes its limit", &|it| {
        let movements =
            it.accounts[0].journal.iter_mut().flat_map(|entry| &mut entry.steps).flat_map(|step| &mut step.movements);
        movements.filter(|it| it.subject == "Fixed").for_each(|it| it.delta *= 100);
    });
    caught("skipped", &|it| {
        let frames = &mut it.watches[0].frames;
        frames.remove(
            frames
                .windows(2)
                .position(|pair| pair.iter().all(|it| !it.snapshot && it.account == pair[0].account))
                .unwrap(),
        );
    });
    caught("differs from a listing", &|it| drop(it.watches[0].folded.held.pop_first()));
}
