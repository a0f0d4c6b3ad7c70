//! Action limits: consuming, granting, resetting and overriding them.
//!
//! `limit` is what the catalog declares, and `usage` what is stored for a player. `refill`, `bank` and `schedule` say
//! what time does to that, `standing` what it amounts to, and `row` how a write changes it.

mod bank;
mod copying;
mod dates;
mod limit;
mod listing;
mod rates;
mod refill;
mod row;
mod schedule;
mod standing;
mod usage;

pub use bank::Banking;
pub use copying::CopiedCount;
pub(super) use copying::copy_count;
pub use dates::{Dates, Opening, Stretch, WallTime};
pub use limit::{Limit, MAX_REFILL_AMOUNT, MAX_REST_BONUSES, Renewal, link_rest_bonuses};
pub use listing::{standings, standings_among};
pub use rates::Rates;
pub use refill::Pace;
pub use schedule::{NEVER, Period, Schedule, WEEKDAYS, show_time_of_day};
pub use standing::{RefillSource, Standing};
pub use usage::{Extras, Override, Usage};

use super::{Amount, Draft, Player, Reason, Refusal, Ruling, Tag, TagKey, check_in_future, show_time};
use row::Row;
pub(super) use row::parts_to_change;

/// What to do with a gain that does not all fit under its cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtCap {
    Refuse,
    /// Add what fits, and report the rest.
    Stop,
}

pub fn standing(draft: &Draft, player: &Player, tag: &Tag) -> Ruling<Standing> {
    let row = Row::find(draft, player, tag)?;
    Ok(row.count.standing(&row.owner))
}

/// [`standing`] and [`obstacle`], from one look.
pub fn check(draft: &Draft, player: &Player, tag: &Tag, uses: i64) -> Ruling<(Standing, Option<Refusal>)> {
    let row = Row::find(draft, player, tag)?;
    Ok((row.count.standing(&row.owner), row.obstacle(uses)))
}

/// Why `uses` cannot be spent now, if they cannot.
pub fn obstacle(draft: &Draft, player: &Player, tag: &Tag, uses: i64) -> Ruling<Option<Refusal>> {
    Ok(Row::find(draft, player, tag)?.obstacle(uses))
}

impl Row<'_> {
    fn obstacle(&self, uses: i64) -> Option<Refusal> {
        let (limit, now_millis, remaining) = (self.count.limit, self.count.now_millis, self.count.remaining());
        let closed = limit.dates.refusal(&limit.tag, now_millis);
        let refusal = if uses <= remaining {
            closed?
        } else {
            let retry_at_millis = limit.dates.open_from(self.count.when_remaining(uses));
            Refusal { retry_at_millis, ..closed.unwrap_or_else(|| self.too_few(uses, retry_at_millis)) }
        };
        Some(Refusal { usage: Some(self.count.standing(&self.owner)), ..refusal })
    }

    fn too_few(&self, uses: i64, retry_at_millis: Option<i64>) -> Refusal {
        let (limit, remaining, max_uses) = (self.count.limit, self.count.remaining(), self.count.max_uses());
        let mut message = format!("{} has {remaining} of {max_uses} uses left, and this takes {uses}", limit.tag);
        if let Some(at) = retry_at_millis.map(show_time) {
            let just_resets = limit.renewal == Renewal::Reset && limit.dates.is_always_open();
            message += &if just_resets { format!("; it resets at {at}") } else { format!("; it has enough at {at}") };
        }
        Refusal::new(Reason::LimitReached, message).about(&limit.tag).missing(uses - remaining)
    }

    /// Refuses a grant that there is no room for.
    fn must_have_room(&self, uses: i64) -> Ruling {
        let (limit, room) = (self.count.limit, self.count.room());
        if uses <= room {
            return Ok(());
        }
        let message = format!("{} has room for {room} more uses, and this grants {uses}", limit.tag);
        let refusal = Refusal::new(Reason::OverfillExceeded, message).about(&limit.tag).missing(uses - room);
        Err(Refusal { usage: Some(self.count.standing(&self.owner)), ..refusal }.into())
    }
}

pub(super) fn consume(draft: &mut Draft, player: &Player, tag: &Tag, amount: Amount) -> Ruling {
    consume_up_to(draft, player, tag, amount.get(), AtCap::Refuse).map(drop)
}

/// Returns how many uses it spent.
pub(super) fn consume_up_to(draft: &mut Draft, player: &Player, tag: &Tag, uses: i64, at_cap: AtCap) -> Ruling<i64> {
    let row = Row::find_to_change(draft, player, tag)?;
    let uses = if at_cap == AtCap::Stop { uses.min(row.count.remaining()) } else { uses };
    if let Some(refusal) = row.obstacle(uses) {
        return Err(refusal.into());
    }
    if uses > 0 {
        row.spend(draft, uses)?;
    }
    Ok(uses)
}

/// Refuses as granting `uses` would, and grants nothing.
pub(super) fn must_have_room(draft: &Draft, player: &Player, tag: &Tag, uses: i64) -> Ruling {
    Row::find(draft, player, tag)?.must_have_room(uses)
}

/// Returns how many of the uses did not fit.
pub(super) fn grant(draft: &mut Draft, player: &Player, tag: &Tag, uses: i64, at_cap: AtCap) -> Ruling<i64> {
    let row = Row::find_to_change(draft, player, tag)?;
    let granted = if at_cap == AtCap::Stop { uses.min(row.count.room()) } else { uses };
    row.must_have_room(granted)?;
    row.add(draft, granted)?;
    Ok(uses - granted)
}

/// Gives up to `uses` back to the count named `count_id`, and returns how many that could still take.
pub(super) fn give_back(draft: &mut Draft, player: &Player, key: &TagKey, count_id: i64, uses: i64) -> Ruling<i64> {
    let Some(limit) = draft.catalog.limits.get(key) else { return Ok(0) };
    let row = Row::find_to_change(draft, player, &limit.tag)?;
    let returned = if row.count.usage.count_id == count_id { uses.min(row.count.usage.used) } else { 0 };
    if returned > 0 {
        row.unspend(draft, returned)?;
    }
    Ok(returned)
}

/// Takes back up to `uses` that were granted, whether or not the limit is open. Returns how many it had.
pub(super) fn take_back(draft: &mut Draft, player: &Player, key: &TagKey, uses: i64) -> Ruling<i64> {
    // The uses of a limit that is no more have gone with it.
    let Some(limit) = draft.catalog.limits.get(key) else { return Ok(uses) };
    let row = Row::find_to_change(draft, player, &limit.tag)?;
    let taken = uses.min(row.count.remaining());
    if taken > 0 {
        row.spend(draft, taken)?;
    }
    Ok(taken)
}

pub(super) fn reset(draft: &mut Draft, player: &Player, tag: &Tag) -> Ruling {
    let mut row = Row::find(draft, player, tag)?;
    let (limit, usage) = (row.count.limit, &mut row.count.usage);
    let delta = if limit.follows().is_some() { usage.extras.bank.held } else { usage.extras.granted - usage.used };
    usage.start_again(limit, draft.now_millis);
    row.write(draft, delta);
    Ok(())
}

pub(super) fn set_override(
    draft: &mut Draft,
    player: &Player,
    tag: &Tag,
    max_uses: Option<i64>,
    until_millis: Option<i64>,
) -> Ruling {
    let mut row = Row::find(draft, player, tag)?;
    let until_millis = until_millis.unwrap_or(NEVER);
    check_in_future(until_millis, draft.now_millis)?;
    // A rest bonus must first bank the past under the old maximum. Any other count stays as it was, in case the clock steps back.
    if row.count.limit.follows().is_none() {
        row.count.usage = row.stored;
    }
    row.count.usage.own_max = max_uses.map(|max_uses| Override { max_uses, until_millis });
    row.write(draft, 0);
    Ok(())
}

#[cfg(test)]
mod model_tests;
#[cfg(test)]
mod tests;
