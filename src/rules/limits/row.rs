//! Changing one player's count: the arithmetic that every write to a limit shares.

use super::standing::Count;
use super::{Limit, Renewal, Usage};
use crate::rules::kinds::Effect;
use crate::rules::kinds::Part;
use crate::rules::kinds::usages::{UsageChange, UsageKey};
use crate::rules::request::MAX_OPERATIONS;
use crate::rules::{Draft, Mistake, Owner, Player, Reason, Refusal, Ruling, Tag, TagKey};

/// A limit's row for a player, routed by the catalog's scope.
pub(super) struct Row<'a> {
    key: &'a TagKey,
    pub owner: Owner,
    /// As it was last written.
    pub stored: Usage,
    pub count: Count<'a>,
}

/// What a write to a limit needs loaded: its row, and those of its rest bonuses.
pub fn parts_to_change(draft: &Draft, player: &Player, tag: &Tag) -> Result<Vec<Part>, Mistake> {
    let (key, limit) = draft.catalog.limit(tag)?;
    let owner = player.owner(limit.scope, &limit.tag)?;
    Ok(limit.rest_bonuses.iter().chain([key]).map(|key| Part::Usage(UsageKey::new(&owner.holder, key))).collect())
}

impl<'a> Row<'a> {
    pub fn find(draft: &Draft<'a>, player: &Player, tag: &Tag) -> Ruling<Self> {
        let (key, limit) = draft.catalog.limit(tag)?;
        Self::of(draft, player.owner(limit.scope, &limit.tag)?, key, limit)
    }

    /// The same, with the rows of its rest bonuses loaded in the same round.
    pub fn find_to_change(draft: &Draft<'a>, player: &Player, tag: &Tag) -> Ruling<Self> {
        let (key, limit) = draft.catalog.limit(tag)?;
        let owner = player.owner(limit.scope, &limit.tag)?;
        if !limit.rest_bonuses.is_empty() {
            draft.require(&owner.account, parts_to_change(draft, player, tag)?)?;
        }
        Self::of(draft, owner, key, limit)
    }

    fn of(draft: &Draft, owner: Owner, key: &'a TagKey, limit: &'a Limit) -> Ruling<Self> {
        let stored = draft.usage(&owner, key)?;
        Ok(Self { key, owner, stored, count: Count::new(stored, limit, draft.now_millis) })
    }

    /// Takes the count's own uses first, and then the bank's. Any that both lack are counted all the same.
    pub fn spend(mut self, draft: &mut Draft, uses: i64) -> Ruling {
        let from_bank = (uses - self.count.own_uses()).clamp(0, self.count.usage.extras.bank.held);
        self.count.usage.extras.bank.held -= from_bank;
        self.spend_with_drawn(draft, uses, from_bank)
    }

    /// Counts uses, `from_bank` of which have been taken out of the bank already.
    pub fn spend_with_drawn(mut self, draft: &mut Draft, uses: i64, from_bank: i64) -> Ruling {
        let Count { mut usage, limit, .. } = self.count;
        if usage.used == 0 {
            let sequence = draft.sequence(&self.owner.account)? + 1;
            usage.count_id = sequence * MAX_OPERATIONS as i64 + draft.operation_index() as i64;
        }
        let too_many = || Refusal::new(Reason::AmountTooLarge, "that is more uses than can be counted");
        usage.used = usage.used.checked_add(uses).ok_or_else(|| too_many().about(&limit.tag))?;
        usage.extras.drawn += from_bank;
        usage.last_used_millis = usage.last_used_millis.max(draft.now_millis);
        self.count.usage = usage;
        self.write_moving(draft, uses, from_bank)
    }

    /// Undoes some of the count's uses, of which it must have as many. The bank gets its own back first.
    pub fn unspend(mut self, draft: &mut Draft, uses: i64) -> Ruling {
        let usage = &mut self.count.usage;
        let to_bank = uses.min(usage.extras.drawn);
        usage.used -= uses;
        usage.extras.drawn -= to_bank;
        usage.extras.bank.held = usage.extras.bank.held.saturating_add(to_bank);
        self.write_moving(draft, -uses, -to_bank)
    }

    /// Gives uses, whether or not there is [room](Count::room) for them.
    pub fn add(mut self, draft: &mut Draft, uses: i64) -> Ruling {
        let max_uses = self.count.max_uses();
        let usage = &mut self.count.usage;
        if self.count.limit.follows().is_some() {
            usage.extras.bank.held = usage.extras.bank.held.saturating_add(uses);
            usage.leave_no_refund_above(max_uses);
        } else if uses < usage.shortage() {
            usage.used -= uses;
        } else {
            usage.extras.granted = uses.saturating_sub(usage.shortage());
            usage.used = usage.extras.drawn;
        }
        usage.last_used_millis = usage.last_used_millis.max(draft.now_millis);
        self.write_moving(draft, -uses, 0)
    }

    /// Writes a count that has lost `delta` uses, `from_bank` of them out of its bank. It tells the banks that count its unused ones.
    fn write_moving(mut self, draft: &mut Draft, delta: i64, from_bank: i64) -> Ruling {
        let Count { usage, limit, now_millis } = &mut self.count;
        let spent_before = usage.used.saturating_sub(usage.extras.granted).saturating_sub(delta);
        let tell_bank = |usage: &mut Usage, limit: &Limit, spent: i64| {
            if let Some(rates) = limit.banking().filter(|_| delta > 0) {
                usage.extras.bank.begin(rates, spent_before, *now_millis);
            }
            usage.extras.bank.note(spent, *now_millis);
        };
        match &limit.renewal {
            Renewal::CarryOver(_) => tell_bank(usage, limit, delta - from_bank),
            Renewal::Refill(rates) => {
                usage.last_used_millis = usage.last_used_millis.max(*now_millis);
                usage.extras.progress = usage.progress(rates);
            }
            Renewal::Reset | Renewal::RestBonus { .. } => {}
        }
        let mut bonuses = Vec::new();
        for (key, bonus) in limit.rest_bonuses.iter().filter_map(|key| draft.catalog.limits.get_key_value(key)) {
            let mut row = Row::of(draft, self.owner.clone(), key, bonus)?;
            tell_bank(&mut row.count.usage, bonus, delta);
            bonuses.push(row);
        }
        self.write(draft, delta);
        bonuses.into_iter().for_each(|row| row.write(draft, 0));
        Ok(())
    }

    pub fn write(self, draft: &mut Draft, delta: i64) {
        draft.record(&self.owner, Effect::Usage(UsageChange { tag: self.key.clone(), usage: self.count.usage, delta }));
    }
}
