//! Giving a player the count that they have in another system.

use super::refill::Progress;
use super::row::Row;
use super::{Renewal, standing::Count};
use crate::rules::import::Fidelity;
use crate::rules::{Draft, Mistake, Player, Ruling, Tag};

#[derive(Clone, Copy, Debug, Default)]
pub struct CopiedCount {
    pub used: i64,
    /// How many of `used` came out of the bank.
    pub drawn: i64,
    pub granted: i64,
    pub banked: i64,
    /// Set if it was refilling.
    pub next_refill_millis: Option<i64>,
}

/// It takes no notice of the limit's dates. An exact copy may pass the maximum, as after a limit was lowered.
pub fn copy_count(draft: &mut Draft, player: &Player, tag: &Tag, copied: CopiedCount, fidelity: Fidelity) -> Ruling {
    let is_checked = fidelity == Fidelity::ByCatalog;
    if copied.used > 0 {
        let row = Row::find_to_change(draft, player, tag)?;
        if row.count.limit.follows().is_some() {
            let problem = "must be 0 for a rest bonus; give the uses that the player has as banked_count";
            return Err(Mistake::invalid("used_count", problem).into());
        }
        let drawn = copied.drawn.min(copied.used);
        if is_checked {
            check_bank(&row.count, "used_from_bank_count", drawn)?;
            let own = copied.used - drawn;
            if own > row.count.remaining() {
                return Err(row.obstacle(own).unwrap_or_else(|| row.too_few(own, None)).into());
            }
        }
        row.spend_with_drawn(draft, copied.used, drawn)?;
    }
    if copied.granted > 0 {
        let row = Row::find_to_change(draft, player, tag)?;
        if is_checked {
            row.must_have_room(copied.granted)?;
        }
        row.add(draft, copied.granted)?;
    }
    if copied.banked > 0 || copied.next_refill_millis.is_some() {
        let mut row = Row::find(draft, player, tag)?;
        if is_checked {
            check_bank(&row.count, "banked_count", copied.banked)?;
        }
        copy_accrual(&mut row.count, copied);
        row.write(draft, -copied.banked);
    }
    Ok(())
}

fn check_bank(count: &Count, field: &str, banked: i64) -> Result<(), Mistake> {
    let room = match &count.limit.renewal {
        Renewal::Reset | Renewal::Refill(_) => 0,
        Renewal::CarryOver(rates) => (rates.live.cap - count.usage.extras.bank.held).max(0),
        Renewal::RestBonus { .. } => count.room(),
    };
    if banked > room {
        return Err(Mistake::invalid(field, format!("is {banked}, and {} can bank {room}", count.limit.tag)));
    }
    Ok(())
}

fn copy_accrual(Count { usage, limit, now_millis }: &mut Count, copied: CopiedCount) {
    if let Some(rates) = limit.banking() {
        let bank = &mut usage.extras.bank;
        bank.held = bank.held.saturating_add(copied.banked);
        bank.begin(rates, 0, *now_millis);
    }
    if let Renewal::Refill(rates) = &limit.renewal
        && let Some(next_millis) = copied.next_refill_millis.filter(|_| usage.shortage() > 0)
    {
        let began_millis = (next_millis - rates.live.every_millis).min(*now_millis);
        usage.extras.progress = Some(Progress::starting(rates, began_millis));
    }
}
