//! Keeps later operations off whatever a promised opening may change.
//!
//! They would not see the drops, which come last. "Draw, then require the sword" would always be refused, and a later
//! change to the same row would be journalled out of order. An error says so more plainly.

use std::fmt::Display;

use super::{Promise, Thing};
use crate::rules::items::{Item, Sort};
use crate::rules::kinds::tallies::Tally;
use crate::rules::{AccountId, Draft, Mistake, Name, Owner, Tag, TagKey};

impl Draft<'_> {
    /// An error if some promise to this account `may_change` it.
    fn must_not_be_promised(
        &self,
        account: &AccountId,
        what: &dyn Display,
        may_change: impl Fn(&Promise) -> bool,
    ) -> Result<(), Mistake> {
        let Some(promise) = self.promises.iter().find(|it| it.player.account == *account && may_change(it)) else {
            return Ok(());
        };
        let (table, index) = (promise.id, promise.operation_index);
        let problem = format!(
            "touch {what} after operation {index} draws from {table}, which could change that; \
             do it before the draw, or in a later request"
        );
        Err(Mistake::invalid("operations", problem))
    }

    pub(in crate::rules) fn may_touch_tally(&self, owner: &Owner, tally: &Tally) -> Result<(), Mistake> {
        let is_own = |promise: &Promise| promise.player.viewer().sees(&owner.holder);
        match tally {
            Tally::Balance(id) => self
                .must_not_be_promised(&owner.account, id, |it| is_own(it) && it.may_give(&Thing::Currency(id.clone()))),
            Tally::Pity(id) => {
                self.must_not_be_promised(&owner.account, id, |it| is_own(it) && it.reach.counters.contains(id))
            }
            _ => Ok(()),
        }
    }

    /// A grant of uses writes the limit's rest bonuses too.
    pub(in crate::rules) fn may_touch_usage(&self, owner: &Owner, tag: &TagKey) -> Result<(), Mistake> {
        self.must_not_be_promised(&owner.account, tag, |promise| {
            let followed = self.catalog.limits.get(tag).and_then(|limit| limit.follows()).map(Tag::key);
            let mut tags = followed.into_iter().chain([tag.clone()]);
            promise.player.viewer().sees(&owner.holder) && tags.any(|tag| promise.may_give(&Thing::Uses(tag)))
        })
    }

    /// For a rule that fills or resizes a container.
    pub(in crate::rules) fn may_touch_slots(&self, owner: &Owner, container: &Name) -> Result<(), Mistake> {
        self.must_not_be_promised(&owner.account, &format_args!("the slots of {container}"), |it| {
            self.may_fill(it, owner, container)
        })
    }

    /// For a rule that counts or spends what a container holds of this sort.
    pub(in crate::rules) fn may_touch_sort(&self, owner: &Owner, container: &Name, sort: &Sort) -> Result<(), Mistake> {
        self.must_not_be_promised(&owner.account, sort, |promise| {
            let may_give = || match sort {
                Sort::Definition(id) => promise.may_give(&Thing::Item(id.clone())),
                Sort::Tag(_) => promise.things().filter_map(Thing::as_item).any(|id| sort.includes(id, self.catalog)),
            };
            self.may_fill(promise, owner, container) && may_give()
        })
    }

    /// A stack could be topped up, wherever the rule would leave it.
    pub(in crate::rules) fn may_touch_item(&self, item: &Item) -> Result<(), Mistake> {
        let id = &item.definition;
        self.must_not_be_promised(&item.owner.account, id, |it| {
            it.may_give(&Thing::Item(id.clone())) && self.catalog.is_stackable(id)
        })
    }

    pub(in crate::rules) fn may_touch_everything(&self, account: &AccountId) -> Result<(), Mistake> {
        self.must_not_be_promised(account, &"all that the player has", |_| true)
    }

    fn may_fill(&self, promise: &Promise, owner: &Owner, container: &Name) -> bool {
        promise.room.as_ref().is_some_and(|room| room.is_in(owner, container, self.catalog))
    }
}
