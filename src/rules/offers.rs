//! Offers: action limits, costs and grants that happen together.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::catalog::is_default;
use super::conditions::{self, Condition};
use super::costs::{self, Cost, Payment, Terms};
use super::currency::{Bundle, times};
use super::decide::run_all;
use super::items::WhenFull;
use super::journal::Note;
use super::limits::{self, AtCap, Dates, Standing};
use super::request::Operation;
use super::rewards::{self, Reward};
use super::verb::Verb;
use super::{Amount, Draft, Name, Player, Reason, Refusal, Ruling, Stop, Tag};

/// Trying offers stops once they have made this many changes and refusals between them.
const MAX_TRIED_WORK: usize = 20_000;
/// Looking at this many piles or stacks is as much work as a change.
const SEARCHED_PER_CHANGE: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    /// Where the offer is shown: a vendor, a dungeon gate. `ListOffers` can filter by it.
    pub group: Option<Name>,
    pub limits: Vec<Tag>,
    pub cost: Cost,
    /// The uses that it costs, beside one of each of `limits`.
    #[serde(skip_serializing_if = "is_default")]
    pub cost_uses: BTreeMap<Tag, i64>,
    pub grants: Reward,
    /// The containers that the cost's items come out of. Empty means the bag.
    #[serde(skip_serializing_if = "is_default")]
    pub pay_from: Vec<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub requires: Condition,
    #[serde(skip_serializing_if = "is_default")]
    pub dates: Dates,
}

impl Offer {
    /// How many limits, requirements, costs and grants it has.
    pub fn size(&self) -> usize {
        self.spent_uses().count() + self.requires.parts() + self.cost.parts() + self.grants.parts()
    }

    /// Of one, as callers are shown it.
    pub fn price(&self) -> Price {
        Price { goods: self.cost.shown(), uses: self.cost_uses.clone() }
    }

    /// Each limit that it consumes, with how many uses.
    pub fn spent_uses(&self) -> impl Iterator<Item = (&Tag, i64)> {
        self.limits.iter().map(|tag| (tag, 1)).chain(self.cost_uses.iter().map(|(tag, uses)| (tag, *uses)))
    }
}

#[derive(Clone, Debug)]
pub struct Price {
    pub goods: Bundle,
    pub uses: BTreeMap<Tag, i64>,
}

impl Price {
    /// Tags match in any letter case.
    fn equals(&self, other: &Self) -> bool {
        let uses = |price: &Self| BTreeMap::from_iter(price.uses.iter().map(|(tag, uses)| (tag.key(), *uses)));
        self.goods == other.goods && uses(self) == uses(other)
    }
}

impl fmt::Display for Price {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&rewards::describe(&self.goods, &self.uses))
    }
}

pub(super) fn redeem(
    draft: &mut Draft,
    player: &Player,
    id: &Name,
    quantity: Amount,
    expected_price: Option<&Price>,
    when_full: WhenFull,
    payment: &Payment,
) -> Ruling<Note> {
    let offer = draft.catalog.offer(id)?;
    if let Some(closed) = offer.dates.refusal(id, draft.now_millis) {
        draft.keep_going::<()>(Err(closed.into()))?;
    }
    if let Some(expected) = expected_price.filter(|expected| !expected.equals(&offer.price())) {
        let message = format!("{id} costs {}, not {expected}", offer.price());
        return Err(Refusal::new(Reason::PriceChanged, message).about(id).into());
    }
    conditions::check(draft, player, &offer.requires, &[])?;
    for (tag, uses) in offer.spent_uses() {
        let consumed = limits::consume_up_to(draft, player, tag, times(tag, uses, quantity.get())?, AtCap::Refuse);
        draft.keep_going(consumed)?;
    }
    let terms = Terms { containers: &offer.pay_from, spared: None };
    costs::charge(draft, player, &offer.cost.times(quantity.get())?, terms, payment)?;
    let opened = rewards::give(draft, player, &offer.grants, quantity, when_full)?;
    let refundable = offer.grants.parts() == 0;
    let paid_uses = offer.cost_uses.keys().filter(|_| !refundable).map(Tag::key).collect();
    Ok(Note { offer: Some(id.clone()), refundable, paid_uses, opened, ..Note::default() })
}

/// Whether a player could redeem an offer once, right now.
pub struct Availability {
    pub refusals: Vec<Refusal>,
    pub usages: Vec<Standing>,
}

/// Tries each offer on a draft of its own, and asks for what all of them need at once. Where offers
/// take or give very many stacks, it answers for only the first few.
pub fn availability(view: &Draft, player: &Player, ids: &[&Name]) -> Ruling<Vec<Availability>> {
    let is_erased = view.account(&player.account).is_ok_and(|account| account.erased);
    let (mut found, mut needs, mut work) = (Vec::new(), BTreeSet::new(), 0);
    for id in ids {
        if work > MAX_TRIED_WORK {
            break;
        }
        let verb = Verb::Redeem {
            offer: (*id).clone(),
            quantity: Amount::ONE,
            expected_price: None,
            when_full: WhenFull::Refuse,
            payment: Payment::default(),
        };
        let mut draft = Draft::new(view.base, view.catalog, None);
        run_all(&mut draft, &[Operation { name: "redeem_offer", player: player.clone(), claim: None, verb }], &[])?;
        work += draft.changes.len() + draft.refusals.len() + draft.handling.work.searched / SEARCHED_PER_CHANGE;
        if is_erased {
            draft.refusals = vec![Refusal::account_erased(&player.account)];
        }
        if draft.needs.is_empty() {
            let usages = view.catalog.offer(id)?.spent_uses().map(|(tag, _)| limits::standing(view, player, tag));
            found.push(Availability { refusals: draft.refusals, usages: usages.collect::<Ruling<_>>()? });
        }
        needs.extend(draft.needs);
    }
    if needs.is_empty() { Ok(found) } else { Err(Stop::Needs(Vec::from_iter(needs))) }
}
