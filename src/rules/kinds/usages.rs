//! Usages: counts against action limits. Their rules are in `limits`.

use super::{Effect, KindRules, Part, Rows, Topic};
use crate::rules::audit::{Comparison, CountChange};
use crate::rules::journal::Change;
use crate::rules::limits::{self, Extras, Usage};
use crate::rules::state::Account;
use crate::rules::view::{Context, LastOfEach, View};
use crate::rules::{Draft, Holder, Owner, Ruling, TagKey, Viewer};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UsageKey {
    pub holder: Holder,
    pub tag: TagKey,
}

impl UsageKey {
    pub fn new(holder: &Holder, tag: &TagKey) -> Self {
        Self { holder: holder.clone(), tag: tag.clone() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct UsageChange {
    pub tag: TagKey,
    pub usage: Usage,
    /// How many uses were consumed or, if negative, given.
    pub delta: i64,
}

impl Draft<'_> {
    pub(in crate::rules) fn usage(&self, owner: &Owner, tag: &TagKey) -> Ruling<Usage> {
        self.may_touch_usage(owner, tag)?;
        let key = UsageKey::new(&owner.holder, tag);
        let loaded = &self.base.get(&owner.account, Part::Usage(key.clone()))?.rows;
        let drafted = self.overlay.get(&owner.account).and_then(|rows| rows.usages.get(&key));
        Ok(drafted.or_else(|| loaded.usages.get(&key)).copied().unwrap_or_default())
    }
}

pub(super) struct Usages;

impl KindRules for Usages {
    fn topic(&self) -> Topic {
        Topic::Limits
    }

    fn apply(&self, change: &Change, rows: &mut Rows) {
        if let Effect::Usage(UsageChange { tag, usage, .. }) = &change.effect {
            rows.usages.insert(UsageKey::new(&change.holder, tag), *usage);
        }
    }

    fn effect_that_undoes(&self, change: &Change, layers: &[&Rows]) -> Option<Effect> {
        let Effect::Usage(UsageChange { tag, delta, .. }) = &change.effect else { return None };
        let key = UsageKey::new(&change.holder, tag);
        let usage = layers.iter().find_map(|rows| rows.usages.get(&key)).copied().unwrap_or_default();
        Some(Effect::Usage(UsageChange { tag: tag.clone(), usage, delta: -delta }))
    }

    fn show_changes(&self, changes: &[&Change], context: &Context, view: &mut View) {
        let mut standings = LastOfEach::default();
        for change in changes {
            if let Effect::Usage(UsageChange { tag, usage, .. }) = &change.effect
                && let Some(limit) = context.catalog.limits.get(tag)
            {
                let standing = usage.standing(&context.owner(&change.holder), limit, context.time_millis);
                standings.insert((&change.holder, tag), standing);
            }
        }
        view.usages.extend(standings.into_values());
    }

    fn show_all(&self, rows: &Rows, viewer: &Viewer, context: &Context, view: &mut View) {
        view.usages.extend(limits::standings(rows, viewer, context));
    }

    fn delete_character(&self, draft: &mut Draft, rows: &Rows, character: &Owner) -> Ruling {
        for (key, usage) in &rows.usages {
            if *usage != Usage::default() {
                // A restore needs the whole row, and the entry that last wrote it may be pruned by then.
                draft.record(character, Effect::Usage(UsageChange { tag: key.tag.clone(), usage: *usage, delta: 0 }));
                let cleared = UsageChange { tag: key.tag.clone(), usage: Usage::default(), delta: -usage.used };
                draft.record(character, Effect::Usage(cleared));
            }
        }
        Ok(())
    }

    fn audit_change<'a>(&self, change: &'a Change, before: &Rows) -> Option<CountChange<'a>> {
        let Effect::Usage(UsageChange { tag, usage, delta }) = &change.effect else { return None };
        // A count that starts afresh does not follow from the one before.
        if usage.used == (*delta).max(0) {
            return None;
        }
        let before = before.usages.get(&UsageKey::new(&change.holder, tag));
        // Only the catalog could say what refills, grants and banks did in between.
        if before.into_iter().chain([usage]).any(|usage| usage.extras != Extras::default()) {
            return None;
        }
        Some(CountChange { subject: tag, before: before.map(|usage| usage.used), delta: *delta, after: usage.used })
    }

    fn audit_rows(&self, replayed: &Rows, stored: &Account, comparison: &mut Comparison) {
        comparison.compare(replayed.usages.iter().map(|(key, usage)| (key, Some(usage))), &stored.rows.usages);
    }
}
