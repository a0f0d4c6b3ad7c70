//! A sword keeps its gem from owner to owner, until a caller takes that out or it expires.

use std::collections::BTreeMap;

use super::Findings;
use crate::history::History;
use crate::journal::Item;

/// A sword, as one operation left it.
struct Sighting<'a> {
    sword: &'a Item,
    operation: &'a str,
    time_millis: i64,
}

pub fn judge(history: &History, findings: &mut Findings) {
    let mut sightings = BTreeMap::<&str, Vec<Sighting>>::new();
    for entry in history.accounts.iter().flat_map(|account| &account.journal) {
        for step in &entry.steps {
            for sword in step.items.iter().filter(|item| item.definition == "sword") {
                let sighting = Sighting { sword, operation: &step.operation, time_millis: entry.time_millis };
                sightings.entry(&sword.id).or_default().push(sighting);
            }
        }
    }
    for (id, mut sightings) in sightings {
        sightings.sort_by_key(|it| it.sword.version);
        let mut last_seen = None;
        for Sighting { sword, operation, time_millis } in sightings {
            let before = last_seen.replace(sword).and_then(|sword| sword.gem_at(time_millis));
            let is_explained = match operation {
                "socket_gem" => before.is_none() && sword.gem.is_some(),
                "unsocket_gem" => before.is_some() && sword.gem.is_none(),
                _ => before == sword.gem,
            };
            require!(findings, is_explained, "{operation} took the gem of {id} from {before:?} to {:?}", sword.gem);
            findings.judged.gems_carried += usize::from(before.is_some() && sword.gem.is_some());
        }
    }
}
