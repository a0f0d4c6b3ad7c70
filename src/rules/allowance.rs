//! How much each person in support may grant in a day.
//!
//! What they have granted is counted in [an account of their own](AccountId::of_staff), which every grant locks. So
//! the count commits with the grant, whichever players and replicas it is spread over.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::costs::{Cost, Means};
use super::kinds::tallies::Tally;
use super::kinds::{Kind, Part};
use super::loot::Thing;
use super::request::Request;
use super::rewards::Reward;
use super::{AccountId, DAY_MILLIS, Draft, Mistake, Name, Player, Reason, Refusal, Ruling, Tag, Viewer};

/// The catalog's `support.daily_allowance`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowance {
    /// Under keys as in a cost. The things of one key share its amount.
    pub goods: Cost,
    pub uses: BTreeMap<Tag, i64>,
}

/// One key of the allowance.
#[derive(PartialEq)]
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
                return Some(Share { key: Name::trusted(tag.as_str()), daily: *daily });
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
    if !reason.contains(char::is_alphanumeric) {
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
    let (catalog, owner, id) = (draft.catalog, person.as_owner(), thing.id(draft.catalog));
    let Some(share) = catalog.allowance.share_for(thing, catalog) else {
        let message = format!("the catalog's support.daily_allowance has no {id}, so support cannot grant it");
        return Err(Refusal::new(Reason::AllowanceExceeded, message).about(&id).missing(amount).into());
    };
    let Day { number, granted } = today(draft, person)?;
    // Things are counted, and not keys, so that an edit of the allowance hands out nothing.
    let is_of_share =
        |id: &Name| catalog.allowance.share_for(&thing_named(id, catalog), catalog).as_ref() == Some(&share);
    let used =
        granted.iter().filter(|(id, _)| is_of_share(id)).fold(0, |sum: i64, (_, amount)| sum.saturating_add(*amount));
    let (Share { key, daily }, left) = (&share, (share.daily - used).max(0));
    if amount > left {
        let message = format!("this grants {amount} {id}, and {left} of the daily allowance of {daily} {key} is left");
        let refusal = Refusal::new(Reason::AllowanceExceeded, message).about(&id).missing(amount - left);
        return Err(if amount <= *daily { refusal.until((number + 1) * DAY_MILLIS) } else { refusal }.into());
    }
    let id = Name::trusted(id);
    let before = granted.get(&id).copied().unwrap_or(0);
    draft.set_tally(&owner, Tally::Granted(id), before + amount)
}

/// What one person has granted so far on a day.
struct Day {
    /// From the epoch.
    number: i64,
    granted: BTreeMap<Name, i64>,
}

/// Begins a new day if it is time. A clock that steps back stays in the day that it had reached.
fn today(draft: &mut Draft, person: &Player) -> Ruling<Day> {
    let owner = person.as_owner();
    let loaded = &draft.require(&owner.account, [Part::All(Kind::Tallies, Viewer::WholeAccount)])?.rows;
    draft.involve(person)?;
    let mut granted = BTreeMap::new();
    for (key, amount) in [loaded].into_iter().chain(draft.overlay.get(&owner.account)).flat_map(|rows| &rows.tallies) {
        if let Tally::Granted(id) = &key.tally {
            granted.insert(id.clone(), *amount);
        }
    }
    let (counted, number) = (draft.tally(&owner, &Tally::GrantDay)?, draft.now_millis / DAY_MILLIS);
    if number <= counted {
        return Ok(Day { number: counted, granted });
    }
    for (id, _) in granted.into_iter().filter(|(_, amount)| *amount > 0) {
        draft.set_tally(&owner, Tally::Granted(id), 0)?;
    }
    draft.set_tally(&owner, Tally::GrantDay, number)?;
    Ok(Day { number, granted: BTreeMap::new() })
}

/// As a key of a grant is read.
fn thing_named(id: &Name, catalog: &Catalog) -> Thing {
    if catalog.currencies.contains_key(id) {
        Thing::Currency(id.clone())
    } else if catalog.items.contains_key(id) {
        Thing::Item(id.clone())
    } else {
        Thing::Uses(Tag::trusted(id.as_str()).key())
    }
}
