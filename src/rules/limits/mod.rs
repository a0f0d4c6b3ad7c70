//! Action limits: consuming, resetting, overriding and listing them.

mod schedule;
mod usage;

pub use schedule::{NEVER, Period, Schedule, WEEKDAYS};
pub use usage::{Limit, Override, Standing, Usage};

use std::collections::BTreeSet;

use super::kinds::usages::{UsageChange, UsageKey};
use super::kinds::{Effect, Rows};
use super::request::MAX_OPERATIONS;
use super::view::Context;
use super::{Amount, Draft, Holder, Player, Reason, Refusal, Ruling, Tag, TagKey, Viewer, check_in_future, show_time};

/// A limit's row for a player, routed by the catalog's scope.
struct Row<'a> {
    key: &'a TagKey,
    limit: &'a Limit,
    usage: Usage,
    standing: Standing,
}

impl<'a> Row<'a> {
    fn find(draft: &Draft<'a>, player: &Player, tag: &Tag) -> Ruling<Self> {
        let (key, limit) = draft.catalog.limit(tag)?;
        let owner = player.owner(limit.scope, &limit.tag)?;
        let usage = draft.usage(&owner, key)?;
        Ok(Self { key, limit, usage, standing: usage.standing(&owner, limit, draft.now_millis) })
    }

    fn write(self, draft: &mut Draft, usage: Usage, delta: i64) {
        draft.record(&self.standing.owner, Effect::Usage(UsageChange { tag: self.key.clone(), usage, delta }));
    }
}

pub fn standing(draft: &Draft, player: &Player, tag: &Tag) -> Ruling<Standing> {
    Ok(Row::find(draft, player, tag)?.standing)
}

/// Why `amount` more uses are not to be had, if they are not.
pub fn shortfall(standing: &Standing, amount: Amount) -> Option<Refusal> {
    let (tag, remaining, amount) = (&standing.tag, standing.remaining(), amount.get());
    if amount <= remaining {
        return None;
    }
    let waiting_helps = amount <= standing.max_uses && standing.next_reset_millis != NEVER;
    let mut message = format!("{tag} has {remaining} of {} uses left, and this takes {amount}", standing.max_uses);
    if waiting_helps {
        message += &format!("; it resets at {}", show_time(standing.next_reset_millis));
    }
    let refusal = Refusal::new(Reason::LimitReached, message).about(tag).missing(amount - remaining);
    let retry_at_millis = waiting_helps.then_some(standing.next_reset_millis);
    Some(Refusal { usage: Some(standing.clone()), retry_at_millis, ..refusal })
}

pub(super) fn consume(draft: &mut Draft, player: &Player, tag: &Tag, amount: Amount) -> Ruling {
    let row = Row::find(draft, player, tag)?;
    if let Some(refusal) = shortfall(&row.standing, amount) {
        return Err(refusal.into());
    }
    add_uses(draft, row, amount)
}

/// Counts uses even past the maximum, as a copy of a player whose limit was lowered needs.
pub(super) fn consume_regardless(draft: &mut Draft, player: &Player, tag: &Tag, amount: Amount) -> Ruling {
    add_uses(draft, Row::find(draft, player, tag)?, amount)
}

fn add_uses(draft: &mut Draft, row: Row, amount: Amount) -> Ruling {
    let mut usage = row.usage;
    if row.standing.used == 0 {
        let sequence = draft.sequence(&row.standing.owner.account)? + 1;
        usage.count_id = sequence * MAX_OPERATIONS as i64 + draft.operation_index() as i64;
        usage.reset_key = row.standing.reset_key;
        usage.window_end_millis = row.standing.next_reset_millis;
        usage.epoch = row.limit.epoch;
    }
    let too_many =
        || Refusal::new(Reason::AmountTooLarge, "that is more uses than can be counted").about(&row.limit.tag);
    usage.used = row.standing.used.checked_add(amount.get()).ok_or_else(too_many)?;
    usage.last_used_millis = row.usage.latest_millis(row.limit, draft.now_millis);
    row.write(draft, usage, amount.get());
    Ok(())
}

/// Gives `amount` uses back to the count named `count_id`, and says whether that still stood.
pub(super) fn give_back(draft: &mut Draft, player: &Player, key: &TagKey, count_id: i64, amount: i64) -> Ruling<bool> {
    let Some(limit) = draft.catalog.limits.get(key) else { return Ok(false) };
    let row = Row::find(draft, player, &limit.tag)?;
    let stands = row.usage.count_id == count_id && row.standing.used >= amount;
    if stands {
        let usage = Usage { used: row.standing.used - amount, ..row.usage };
        row.write(draft, usage, -amount);
    }
    Ok(stands)
}

pub(super) fn reset(draft: &mut Draft, player: &Player, tag: &Tag) -> Ruling {
    let row = Row::find(draft, player, tag)?;
    // A last use that a wrong clock put in the future would hold the next count there too.
    let last_used_millis = row.usage.last_used_millis.min(draft.now_millis);
    let (usage, delta) = (Usage { used: 0, last_used_millis, ..row.usage }, -row.standing.used);
    row.write(draft, usage, delta);
    Ok(())
}

pub(super) fn set_override(
    draft: &mut Draft,
    player: &Player,
    tag: &Tag,
    max_uses: Option<i64>,
    until_millis: Option<i64>,
) -> Ruling {
    let row = Row::find(draft, player, tag)?;
    let until_millis = until_millis.unwrap_or(NEVER);
    check_in_future(until_millis, draft.now_millis)?;
    let usage = Usage { own_max: max_uses.map(|max_uses| Override { max_uses, until_millis }), ..row.usage };
    row.write(draft, usage, 0);
    Ok(())
}

/// Every limit as `viewer` sees it, used or not, ordered by tag and character. With no character,
/// a character-scoped limit appears once for each character that has a row for it.
pub fn standings<'a>(rows: &'a Rows, viewer: &'a Viewer, context: &'a Context) -> impl Iterator<Item = Standing> + 'a {
    standings_among(context.catalog.limits.iter(), rows, viewer, context)
}

/// The same for only these limits.
pub fn standings_among<'a>(
    limits: impl Iterator<Item = (&'a TagKey, &'a Limit)> + 'a,
    rows: &'a Rows,
    viewer: &'a Viewer,
    context: &'a Context,
) -> impl Iterator<Item = Standing> + 'a {
    let characters: BTreeSet<_> =
        rows.usages.keys().map(|key| &key.holder).filter(|holder| **holder != Holder::Account).collect();
    limits.flat_map(move |(tag, limit)| {
        let usage_of = |holder: &Holder| rows.usages.get(&UsageKey::new(holder, tag)).copied().unwrap_or_default();
        let standing_of =
            |holder: &Holder| usage_of(holder).standing(&context.owner(holder), limit, context.time_millis);
        if let Some(holder) = viewer.holder_in(limit.scope) {
            return vec![standing_of(&holder)];
        }
        characters.iter().copied().filter(|holder| usage_of(holder) != Usage::default()).map(standing_of).collect()
    })
}

#[cfg(test)]
mod tests;
