//! Writes journal entries, and the state that follows from them, in one statement.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::statement::Statement;
use super::{Connection, Result, accounts, items, journal, tallies, usages};
use crate::rules::journal::{Effect, Entry};

impl Connection {
    /// The entries' accounts must be locked, and each account's entries in order.
    pub async fn write(&mut self, entries: &[Arc<Entry>]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        // One statement may touch a row only once, so each key keeps its last value.
        let (mut usages, mut tallies, mut items, mut erased) =
            (BTreeMap::new(), BTreeMap::new(), BTreeMap::new(), Vec::new());
        let mut heads = BTreeMap::new();
        for entry in entries {
            heads.insert(entry.account.as_str(), entry.position);
            for change in entry.changes() {
                let (account, character) = (entry.account.as_str(), change.character.as_str());
                match &change.effect {
                    Effect::Usage { tag, usage, .. } => drop(usages.insert((account, character, tag.as_str()), usage)),
                    Effect::Tally { tally, value, .. } => drop(tallies.insert((account, character, tally), *value)),
                    Effect::Item(change) => drop(items.insert((account, change.item.id), &**change)),
                    Effect::Erased => erased.push(entry),
                }
            }
        }
        let mut statement = Statement::new("with ");
        accounts::write(&mut statement, &Vec::from_iter(heads));
        usages::write(&mut statement, &Vec::from_iter(usages));
        tallies::write(&mut statement, &Vec::from_iter(tallies));
        items::write(&mut statement, items.into_values())?;
        journal::write(&mut statement, entries)?;
        statement.sql(" select").execute(self).await?;
        for entry in erased {
            accounts::erase(self, entry).await?;
        }
        Ok(())
    }
}
