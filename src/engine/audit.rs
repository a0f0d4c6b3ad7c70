//! Audits a live database, a few accounts to a snapshot, without holding up any write.

use std::collections::BTreeMap;

use crate::rules::audit::Audit;
use crate::rules::kinds::{Kind, Part};
use crate::rules::state::{Need, State};
use crate::rules::{AccountId, Viewer};
use crate::store::{Connection, Result, Store};

const ACCOUNTS_PER_SNAPSHOT: i64 = 100;

pub enum Event {
    Checked { accounts: u64, entries: u64 },
    Finding(String),
}

pub async fn run(store: &Store, mut report: impl FnMut(Event)) -> Result<()> {
    let mut connection = store.connection();
    let kinds = kinds_in_use(&mut connection).await?;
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
    if kinds.contains(&Kind::Mail) {
        for letter in connection.letters_with_one_end().await? {
            let (account, id) = (letter.account_id, letter.mail_id);
            report(Event::Finding(format!("account {account:?}: letter {id} differs from its other end, or has none")));
        }
    }
    Ok(())
}

/// Until its upgrade is finished a database has no mail, and perhaps no table for it.
async fn kinds_in_use(connection: &mut Connection) -> Result<Vec<Kind>> {
    let mut state = State::default();
    connection.load(&mut state, Vec::new()).await?;
    Ok(Kind::all().filter(|kind| *kind != Kind::Mail || state.upgrade_is_finished).collect())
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
        connection.load(&mut state, next_runs.collect()).await?;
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
