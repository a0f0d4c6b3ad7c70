//! What a new catalog changes for watchers. It is worked out once for a publish, however many watch.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::Catalog;
use super::pieces::Pieces;
use super::{Name, TagKey};

#[derive(Debug, Default)]
pub struct CatalogChange {
    /// Whether a limit is gone, which no delta can say.
    pub removes_limits: bool,
    /// Those that are new or different.
    pub limits: BTreeSet<TagKey>,
    /// Whether there are other currencies or containers, which every inventory lists.
    pub changes_every_inventory: bool,
    /// Whether anything that `ListDefinitions` shows may differ.
    pub changes_definitions: bool,
    /// Those that were there before, and whose items may look different now.
    pub edited_definitions: BTreeSet<Name>,
    pub edited_pieces: BTreeSet<Name>,
    /// Whether some of the edited definitions are gems, which items of any definition may hold.
    pub edits_gems: bool,
}

impl CatalogChange {
    pub fn between(old: &Catalog, new: &Catalog) -> Self {
        let edited_pieces = BTreeSet::from_iter(differing(&old.pieces, &new.pieces).cloned());
        let mut edited_definitions = BTreeSet::from_iter(differing(&old.items, &new.items).cloned());
        for (id, definition) in &new.items {
            if definition.pieces.custom.keys().any(|piece| edited_pieces.contains(piece)) {
                edited_definitions.insert(id.clone());
            }
        }
        let is_gem = |catalog: &Catalog, id: &Name| catalog.items.get(id).is_some_and(|it| it.pieces.gem.is_some());
        Self {
            removes_limits: old.limits.keys().any(|tag| !new.limits.contains_key(tag)),
            limits: differing(&new.limits, &old.limits).cloned().collect(),
            changes_every_inventory: !old.currencies.keys().eq(new.currencies.keys())
                || old.containers != new.containers,
            changes_definitions: !edited_definitions.is_empty()
                || old.items.len() != new.items.len()
                || old.fees != new.fees,
            edits_gems: edited_definitions.iter().any(|id| is_gem(old, id) || is_gem(new, id)),
            edited_definitions,
            edited_pieces,
        }
    }

    /// Whether an item may look different now.
    pub fn affects(&self, definition: &Name, pieces: &Pieces) -> bool {
        let mut definitions = pieces.sockets.values().map(|gem| &gem.definition).chain([definition]);
        let mut custom = pieces.with_gems().flat_map(|pieces| pieces.custom.keys());
        definitions.any(|id| self.edited_definitions.contains(id)) || custom.any(|id| self.edited_pieces.contains(id))
    }
}

/// The keys of `these` whose values `those` lacks, or has otherwise.
fn differing<'a, K: Ord, V: PartialEq>(
    these: &'a BTreeMap<K, V>,
    those: &BTreeMap<K, V>,
) -> impl Iterator<Item = &'a K> {
    these.iter().filter(|(key, value)| those.get(key) != Some(value)).map(|(key, _)| key)
}
