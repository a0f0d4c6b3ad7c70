//! Audits a live database, a few accounts to a snapshot, without holding up any write.

use std::collections::BTreeMap;

use crate::rules::audit::Audit;
use crate::rules::kinds::{Kind, Part};
use crate::rules::state::{Need, State};
use crate::rules::{AccountId, Viewer};
use crate::store::{Connection, Result, Store};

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
    let mut connection = store.connection();
    let mut state = State::default();
    connection.load(&mut state, Vec::new()).await?;
    // Until its upgrade is finished a database has no mail and no totals, and perhaps no tables for them.
    let kinds = Vec::from_iter(Kind::all().filter(|kind| *kind != Kind::Mail || state.upgrade_is_finished));
    let mut after = None;
    loop {
        let mut accounts = connection.accounts_after(after.as_ref(), ACCOUNTS_PER_SNAPSHOT).await?;
        if accounts.is_empty() {
            break;
        }
        let mut snapshot = connection.begin_snapshot().await?;
        let checked = check(&mut snapshot, &accounts, &kinds, &mut report).await;
        snapshot.end(checked).await?;
        after = accounts.pop();
    }
    for item in connection.items_held_twice(&kinds).await? {
        report(Event::Finding(format!("item {} is held by each of the accounts {:?}", item.item_id, item.accounts)));
    }
    if state.upgrade_is_finished {
        for letter in connection.letters_with_one_end().await? {
            let (account, id) = (letter.account_id, letter.mail_id);
            report(Event::Finding(format!("account {account:?}: letter {id} differs from its other end, or has none")));
        }
        check_supplies(&mut connection, &mut report).await?;
    }
    Ok(())
}

/// What is held of each thing must be its opening supply, plus its sources, less its sinks.
async fn check_supplies(connection: &mut Connection, report: &mut impl FnMut(Event)) -> Result<()> {
    if !connection.feed_ends().await?.has_opening {
        report(Event::Skipped("the supply, whose opening is still being counted"));
        return Ok(());
    }
    for (thing, supply) in connection.supplies().await? {
        let (kind, id, held) = (<&str>::from(thing.kind()), thing.stored_id(), supply.held);
        for (totals, net) in [("hourly", supply.by_hour), ("daily", supply.by_day), ("all-time", supply.of_all_time)] {
            let expected = supply.opening + net + supply.waiting;
            if expected != held {
                report(Event::Finding(format!(
                    "{kind} {id:?}: the supply is {held}, and the {totals} sources less sinks come to {expected}"
                )));
                break;
            }
        }
    }
    Ok(())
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
