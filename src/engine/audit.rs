//! Audits a live database, a few accounts to a snapshot, without holding up any write.

use std::collections::{BTreeMap, BTreeSet};

use crate::rules::audit::Audit;
use crate::rules::economy::Turnover;
use crate::rules::kinds::{Kind, Part};
use crate::rules::loot::Thing;
use crate::rules::state::{Need, State};
use crate::rules::{AccountId, Viewer};
use crate::store::{Connection, Result, Shard, Store};

const ACCOUNTS_PER_SNAPSHOT: i64 = 100;

pub enum Event {
    Checked {
        accounts: u64,
        entries: u64,
    },
    Finding(String),
    /// What could not be checked, and why.
    Skipped(&'static str),
}

pub async fn run(store: &Store, mut report: impl FnMut(Event)) -> Result<()> {
    let mut connection = store.find_layout().await?.connection();
    let mut state = State::default();
    connection.load(&mut state, Vec::new()).await?;
    // Until its upgrade is finished a database has no mail and no totals, and perhaps no tables for them.
    let kinds = Vec::from_iter(Kind::all().filter(|kind| *kind != Kind::Mail || state.upgrade_is_finished));
    let layout = connection.layout();
    for shard in layout.shards() {
        check_accounts(&mut connection, shard, &kinds, &mut report).await?;
    }
    for item in lasting(&mut connection, async |connection| connection.items_held_twice(&kinds).await).await? {
        report(Event::Finding(format!("item {} is held by each of the accounts {:?}", item.item_id, item.accounts)));
    }
    if state.upgrade_is_finished {
        check_letters(&mut connection, &mut report).await?;
        for shard in layout.shards() {
            check_supplies(&mut connection, shard, &mut report).await?;
        }
        check_between_shards(&mut connection, &mut report).await?;
    }
    Ok(())
}

async fn check_accounts(
    connection: &mut Connection,
    shard: &Shard,
    kinds: &[Kind],
    report: &mut impl FnMut(Event),
) -> Result<()> {
    let (layout, mut after) = (connection.layout(), None);
    loop {
        let mut accounts = connection.accounts_after(shard, after.as_ref(), ACCOUNTS_PER_SNAPSHOT).await?;
        let Some(last) = accounts.last() else { return Ok(()) };
        after = Some(last.clone());
        for stray in accounts.extract_if(.., |account| layout.shard_of(account) != shard) {
            report(Event::Finding(format!(
                "account {:?}: it is in shard {}, which is not its own",
                stray.as_str(),
                shard.number
            )));
        }
        let mut snapshot = connection.begin_snapshot().await?;
        let checked = check(&mut snapshot, &accounts, kinds, report).await;
        snapshot.end(checked).await?;
    }
}

/// What a search of all shards finds. Citus has no snapshot across its workers, so there it must be found twice.
async fn lasting<T: Ord>(
    connection: &mut Connection,
    search: impl AsyncFn(&mut Connection) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let mut found = search(connection).await?;
    if !found.is_empty() && connection.layout().is_distributed() {
        let again = BTreeSet::from_iter(search(connection).await?);
        found.retain(|it| again.contains(it));
    }
    Ok(found)
}

async fn check_letters(connection: &mut Connection, report: &mut impl FnMut(Event)) -> Result<()> {
    let letters = lasting(connection, async |connection| connection.letters_with_one_end().await).await?;
    let others = letters.iter().filter_map(|letter| letter.other_account_id.as_ref());
    let mut state = State::default();
    connection.load(&mut state, others.map(|account| Need::new(account, Part::Head)).collect()).await?;
    for letter in letters {
        let other_is_erased = letter.other_account_id.is_some_and(|other| state.account_mut(&other).erased);
        if letter.is_senders || !other_is_erased {
            let (account, id) = (letter.account_id.as_str(), letter.mail_id);
            report(Event::Finding(format!("account {account:?}: letter {id} differs from its other end, or has none")));
        }
    }
    Ok(())
}

fn name_of(thing: &Thing) -> String {
    format!("{} {:?}", <&str>::from(thing.kind()), thing.stored_id())
}

/// What a shard holds of each thing must be its opening supply, plus its sources and what came from other shards, less its sinks.
async fn check_supplies(connection: &mut Connection, shard: &Shard, report: &mut impl FnMut(Event)) -> Result<()> {
    if !connection.feed_ends(shard).await?.has_opening {
        report(Event::Skipped("the supply, whose opening is still being counted"));
        return Ok(());
    }
    let place =
        if connection.layout().shards().len() > 1 { format!("shard {}: ", shard.number) } else { String::new() };
    for (thing, supply) in connection.supplies(shard).await? {
        let (name, held) = (name_of(&thing), supply.held);
        for (totals, net) in [("hourly", supply.by_hour), ("daily", supply.by_day), ("all-time", supply.of_all_time)] {
            let expected = supply.opening + net + supply.between_shards + supply.waiting;
            if expected != held {
                report(Event::Finding(format!(
                    "{place}{name}: the supply is {held}, and the {totals} sources less sinks come to {expected}"
                )));
                break;
            }
        }
    }
    Ok(())
}

/// What has left one shard for another must have arrived there. If not, half of a request has been lost.
async fn check_between_shards(connection: &mut Connection, report: &mut impl FnMut(Event)) -> Result<()> {
    let mut snapshot = connection.begin_snapshot().await?;
    let first = between_all_shards(&mut snapshot).await;
    let first = snapshot.end(first).await?;
    let again =
        if connection.layout().is_distributed() { between_all_shards(connection).await? } else { first.clone() };
    let mut was_moving = false;
    for (thing, Turnover { came, went }) in first.into_iter().filter(|(_, turnover)| turnover.net() != 0) {
        if again.get(&thing) == Some(&Turnover { came, went }) {
            let name = name_of(&thing);
            report(Event::Finding(format!("{name}: {went} have left a shard for another, and {came} have arrived")));
        } else {
            was_moving = true;
        }
    }
    if was_moving {
        report(Event::Skipped(
            "whether all that left a shard arrived at another, for things that were moving just then",
        ));
    }
    Ok(())
}

async fn between_all_shards(connection: &mut Connection) -> Result<BTreeMap<Thing, Turnover>> {
    let mut sums = BTreeMap::<Thing, Turnover>::new();
    for shard in connection.layout().shards() {
        for (thing, turnover) in connection.between_shards(shard).await? {
            sums.entry(thing).or_default().add(turnover);
        }
    }
    Ok(sums)
}

/// Replays the accounts' journals side by side, a bounded run of each for each load.
async fn check(
    connection: &mut Connection,
    accounts: &[AccountId],
    kinds: &[Kind],
    report: &mut impl FnMut(Event),
) -> Result<()> {
    let mut state = State::default();
    let all_of = |id| kinds.iter().map(move |kind| Need::new(id, Part::All(*kind, Viewer::WholeAccount)));
    connection.load(&mut state, accounts.iter().flat_map(all_of).collect()).await?;
    let mut unfinished: BTreeMap<_, _> = accounts.iter().map(|id| (id, Audit::new(state.account_mut(id)))).collect();
    while !unfinished.is_empty() {
        let next_runs = unfinished.iter().map(|(id, audit)| Need::new(id, Part::EntriesFrom(audit.sequence() + 1)));
        connection.load_more(&mut state, next_runs.collect()).await?;
        for (id, mut audit) in std::mem::take(&mut unfinished) {
            let stored = state.account_mut(id);
            let entries = std::mem::take(&mut stored.entries);
            for entry in entries.values() {
                audit.replay(entry);
            }
            let finished = entries.is_empty() || audit.sequence() >= stored.head.sequence;
            report(Event::Checked { accounts: finished.into(), entries: entries.len() as u64 });
            if !finished {
                unfinished.insert(id, audit);
                continue;
            }
            for finding in audit.finish(stored) {
                report(Event::Finding(format!("account {:?}: {finding}", id.as_str())));
            }
        }
    }
    Ok(())
}
