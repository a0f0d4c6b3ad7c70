//! How much each person in support may grant in a day.
//!
//! What they have granted is counted in [an account of their own](AccountId::of_staff), which every grant locks. So
//! the count commits with the grant, whichever players and replicas it is spread over.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::costs::{Cost, Means};
use super::kinds::Part;
use super::kinds::tallies::{Tally, TallyKey};
use super::loot::Thing;
use super::request::Request;
use super::rewards::Reward;
use super::{AccountId, Draft, Mistake, Name, Player, Reason, Refusal, Ruling, Tag};

const DAY_MILLIS: i64 = 24 * 3_600_000;

/// The catalog's `support.daily_allowance`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowance {
    /// Under keys as in a cost. The things of one key share its amount.
    pub goods: Cost,
    pub uses: BTreeMap<Tag, i64>,
}

/// One key of the allowance.
struct Share {
    key: Name,
    daily: i64,
}

impl Allowance {
    /// The thing's own key or, failing that, the first that includes it.
    fn share_for(&self, thing: &Thing, catalog: &Catalog) -> Option<Share> {
        let own = match thing {
            Thing::Currency(id) => self.goods.fixed.currencies.get_key_value(id),
            Thing::Item(id) => self.goods.fixed.items.get_key_value(id),
            Thing::Uses(key) => {
                let (tag, daily) = self.uses.iter().find(|(tag, _)| tag.key() == *key)?;
                return Some(Share { key: Name::trusted(tag.key().as_str()), daily: *daily });
            }
        };
        let includes = |means: &Means| match (means, thing) {
            (Means::Currency(own), Thing::Currency(id)) => own == id,
            (Means::Items(sort), Thing::Item(id)) => sort.includes(id, catalog),
            _ => false,
        };
        let mut shared = self.goods.choices.iter().filter(|(_, choice)| choice.means.iter().any(includes));
        let (key, daily) = own.or_else(|| shared.next().map(|(key, choice)| (key, &choice.amount)))?;
        Some(Share { key: key.clone(), daily: *daily })
    }
}

/// Counts a grant against the allowance of whoever makes it, if they are held to one.
pub(super) fn spend(draft: &mut Draft, reward: &Reward) -> Ruling {
    let Some(Request { caller, reason, .. }) = draft.support_request else { return Ok(()) };
    if reason.trim().is_empty() {
        return Err(Mistake::invalid("reason", "is required when support grants").into());
    }
    if let Some(table) = &reward.loot {
        let message = "support cannot grant loot, since no allowance can count what has yet to drop";
        return Err(Refusal::new(Reason::AllowanceExceeded, message).about(table).into());
    }
    let person = Player::without_character(&AccountId::of_staff(caller));
    for (thing, amount) in reward.things() {
        let spent = spend_on(draft, &person, &thing, amount);
        draft.keep_going(spent)?;
    }
    Ok(())
}

fn spend_on(draft: &mut Draft, person: &Player, thing: &Thing, amount: i64) -> Ruling {
    let id = thing.id(draft.catalog);
    let Some(Share { key, daily }) = draft.catalog.allowance.share_for(thing, draft.catalog) else {
        let message = format!("the catalog's support.daily_allowance has no {id}, so support cannot grant it");
        return Err(Refusal::new(Reason::AllowanceExceeded, message).about(&id).missing(amount).into());
    };
    let owner = person.as_owner();
    let (granted_tally, day_tally) = (Tally::Granted(key.clone()), Tally::GrantDay(key.clone()));
    let parts = [&granted_tally, &day_tally].map(|tally| Part::Tally(TallyKey::new(&owner.holder, tally)));
    draft.require(&owner.account, parts)?;
    draft.involve(person)?;

    // A clock that steps back stays in the day that it had reached.
    let counted_day = draft.tally(&owner, &day_tally)?;
    let today = counted_day.max(draft.now_millis / DAY_MILLIS);
    let granted = if today == counted_day { draft.tally(&owner, &granted_tally)? } else { 0 };
    let left = (daily - granted).max(0);
    if amount > left {
        let message = format!("this grants {amount} {id}, and {left} of the daily allowance of {daily} {key} is left");
        let refusal = Refusal::new(Reason::AllowanceExceeded, message).about(&id).missing(amount - left);
        return Err(if amount <= daily { refusal.until((today + 1) * DAY_MILLIS) } else { refusal }.into());
    }
    draft.set_tally(&owner, day_tally, today)?;
    draft.set_tally(&owner, granted_tally, granted + amount)
}
