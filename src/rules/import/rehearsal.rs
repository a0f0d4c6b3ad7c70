//! Trying imports in memory, so that a tool can report every flaw before it sends anything.

use rand::SeedableRng;

use super::{Flaw, Import, Importer, first_item_id};
use crate::rules::catalog::Catalog;
use crate::rules::kinds::Part;
use crate::rules::state::State;
use crate::rules::{AccountId, Dice, Draft, Seed, Viewer};

/// The flaws of each of `parts`, were they imported in turn into an account that has nothing.
pub fn rehearse(account: &AccountId, parts: &[Import], catalog: &Catalog, now_millis: i64) -> Vec<Vec<Flaw>> {
    let mut state = State { now_millis, ..State::default() };
    state.account_mut(account).loaded.extend(Part::all_seen_by(Viewer::WholeAccount));
    let mut dice = Dice::seed_from_u64(0);
    let mut flaws = Vec::new();
    for part in parts {
        let seed = Seed::draw(&mut dice);
        let mut draft = Draft::new(&state, catalog, Some(&seed));
        let mut importer = Importer { draft: &mut draft, account, fidelity: part.fidelity, flaws: Vec::new() };
        importer.import(part, first_item_id(account, &part.id, now_millis));
        flaws.push(importer.flaws);
        if flaws.len() < parts.len() {
            let changes = draft.changes;
            let rows = &mut state.account_mut(account).rows;
            changes.iter().for_each(|recorded| rows.apply(&recorded.change));
        }
    }
    flaws
}
