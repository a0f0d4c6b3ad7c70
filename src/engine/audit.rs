//! Audits a live database, a few accounts to a snapshot, without holding up any write.

use crate::rules::AccountId;
use crate::rules::audit::Audit;
use crate::rules::state::{Need, Part, State};
use crate::store::{Connection, Result, Store};

const ACCOUNTS_PER_SNAPSHOT: i64 = 100;

pub enum Event {
    Checked { accounts: u64, entries: u64 },
    Finding(String),
}

pub async fn run(store: &Store, mut report: impl FnMut(Event)) -> Result<()> {
    let mut connection = store.connection();
    let mut after = AccountId::default();
    loop {
        let accounts = connection.accounts_after(&after, ACCOUNTS_PER_SNAPSHOT).await?;
        let Some(last) = accounts.last() else { break };
        after = last.clone();
        connection.begin_snapshot().await?;
        check(&mut connection, &accounts, &mut report).await?;
        connection.commit().await?;
    }
    for (item, accounts) in connection.items_held_twice().await? {
        report(Event::Finding(format!("item {item} is held by each of the accounts {accounts:?}")));
    }
    Ok(())
}

async fn check(connection: &mut Connection, accounts: &[AccountId], report: &mut impl FnMut(Event)) -> Result<()> {
    let parts = Part::everything();
    let mut state = State::default();
    connection
        .load(&mut state, accounts.iter().flat_map(|id| parts.clone().map(|part| Need::new(id, part))).collect())
        .await?;
    let mut audits: Vec<_> = accounts.iter().filter_map(|id| Some((id, Audit::new(state.accounts.get(id)?)))).collect();
    while !audits.is_empty() {
        connection
            .load(
                &mut state,
                audits.iter().map(|(id, audit)| Need::new(id, Part::Since(audit.sequence() + 1))).collect(),
            )
            .await?;
        for (id, mut audit) in std::mem::take(&mut audits) {
            let Some(stored) = state.accounts.get_mut(id) else { continue };
            let entries = std::mem::take(&mut stored.entries);
            entries.values().for_each(|entry| audit.replay(entry));
            let finished = entries.is_empty() || audit.sequence() >= stored.head.sequence;
            report(Event::Checked { accounts: finished.into(), entries: entries.len() as u64 });
            if finished {
                audit
                    .finish(stored)
                    .into_iter()
                    .for_each(|finding| report(Event::Finding(format!("account {:?}: {finding}", id.as_str()))));
            } else {
                audits.push((id, audit));
            }
        }
    }
    Ok(())
}
