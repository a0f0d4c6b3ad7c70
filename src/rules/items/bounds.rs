//! The bounds on what one request may do with items, and the ids of the stacks that it makes.

use rand::RngExt;

use crate::rules::{Draft, ItemId, Mistake};

/// The most stacks that one request may bring into being.
pub(super) const MAX_NEW_STACKS: usize = 10_000;
/// The journal holds the whole item for each change, so a small request could write a great deal.
const MAX_PIECE_MIB: usize = 32;
/// How many items one request's claims, deletions, conditions, loot and costs by tag may look through, counted again for each.
const MAX_SEARCHED: usize = 500_000;

/// What a request has done so far.
#[derive(Default)]
pub struct Work {
    new_stacks: usize,
    pub(super) piece_bytes: usize,
    pub searched: usize,
    has_only_loot_left: bool,
}

impl Draft<'_> {
    /// Notes that a rule has looked through this many items. It stops a request that had passed the limit before.
    pub(in crate::rules) fn count_searched(&mut self, items: usize) -> Result<(), Mistake> {
        if self.handling.work.searched > MAX_SEARCHED {
            let problem =
                format!("look through more than {MAX_SEARCHED} items or entries of loot, the limit for one request");
            return Err(Mistake::invalid("operations", problem));
        }
        self.handling.work.searched += items;
        Ok(())
    }

    /// Stops a request that has changed too much already.
    pub(super) fn allow_more_changes(&self) -> Result<(), Mistake> {
        if self.handling.work.piece_bytes > MAX_PIECE_MIB << 20 && !self.handling.work.has_only_loot_left {
            let problem =
                format!("change items with more than {MAX_PIECE_MIB} MiB of pieces, the limit for one request");
            return Err(Mistake::invalid("operations", problem));
        }
        Ok(())
    }

    /// Refuses, before any of the work is done, a request that would make too many stacks.
    pub(super) fn allow_new_stacks(&self, stacks: usize) -> Result<(), Mistake> {
        let total = self.handling.work.new_stacks.saturating_add(stacks);
        if total > MAX_NEW_STACKS {
            let problem = format!("would create {total} or more; the limit for one request is {MAX_NEW_STACKS} stacks");
            return Err(Mistake::invalid("operations", problem));
        }
        self.allow_more_changes()
    }

    /// Judges the worst that promised loot can add. What really drops is then not judged again.
    pub(in crate::rules) fn allow_drops(&mut self, stacks: usize, piece_bytes: usize) -> Result<(), Mistake> {
        self.handling.work.piece_bytes = self.handling.work.piece_bytes.saturating_add(piece_bytes);
        self.allow_new_stacks(stacks)?;
        self.handling.work.has_only_loot_left = true;
        Ok(())
    }

    fn count_new_stack(&mut self) -> Result<(), Mistake> {
        self.allow_new_stacks(1)?;
        self.handling.work.new_stacks += 1;
        Ok(())
    }

    /// For a new stack whose id the rule has worked out. A preview shows none.
    pub(in crate::rules) fn derived_item_id(&mut self, id: ItemId) -> Result<ItemId, Mistake> {
        self.count_new_stack()?;
        Ok(if self.seed.is_some() { id } else { ItemId::placeholder(self.handling.work.new_stacks) })
    }

    pub(in crate::rules) fn new_item_id(&mut self) -> Result<ItemId, Mistake> {
        self.count_new_stack()?;
        let Some(random) = self.dice().map(|dice| dice.random()) else {
            return Ok(ItemId::placeholder(self.handling.work.new_stacks));
        };
        Ok(ItemId::new(self.now_millis, self.handling.work.new_stacks, random))
    }
}
