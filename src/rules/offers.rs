//! Offers: action limits, costs and grants that happen together.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::currency::{self, Bundle};
use super::decide::run_all;
use super::items::{self, Grant, WhenFull};
use super::journal::Note;
use super::limits::{self, Standing};
use super::request::Operation;
use super::verb::Verb;
use super::{Amount, Draft, Name, Player, Reason, Refusal, Ruling, Stop, Tag};

/// Trying offers stops once they have made this many changes and refusals between them.
const MAX_TRIED_WORK: usize = 20_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    /// Where the offer is shown: a vendor, a dungeon gate. `ListOffers` can filter by it.
    pub group: Option<Name>,
    pub limits: Vec<Tag>,
    pub cost: Bundle,
    pub grants: Bundle,
}

impl Offer {
    /// How many limits, costs and grants it has.
    pub fn size(&self) -> usize {
        let size_of = |bundle: &Bundle| bundle.currencies.len() + bundle.items.len();
        self.limits.len() + size_of(&self.cost) + size_of(&self.grants)
    }
}

pub(super) fn redeem(
    draft: &mut Draft,
    player: &Player,
    id: &Name,
    quantity: Amount,
    expected_price: Option<&Bundle>,
    when_full: WhenFull,
) -> Ruling<Note> {
    let offer = draft.catalog.offer(id)?;
    if let Some(expected) = expected_price.filter(|expected| **expected != offer.cost) {
        let message = format!("{id} costs {}, not {expected}", offer.cost);
        return Err(Refusal::new(Reason::PriceChanged, message).about(id).into());
    }
    for tag in &offer.limits {
        let consumed = limits::consume(draft, player, tag, quantity);
        draft.keep_going(consumed)?;
    }
    currency::charge(draft, player, &offer.cost.times(quantity.get())?, None)?;
    let grants = offer.grants.times(quantity.get())?;
    currency::credit(draft, player, &grants.currencies)?;
    for (definition, count) in &grants.items {
        let granted = items::grant(draft, player, &Grant::plain(definition, *count, &items::bag(), when_full));
        draft.keep_going(granted)?;
    }
    Ok(Note { offer: Some(id.clone()), refundable: grants.is_empty(), ..Note::default() })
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
        };
        let mut draft = Draft::new(view.base, view.catalog, None);
        run_all(&mut draft, &[Operation { name: "redeem_offer", player: player.clone(), claim: None, verb }])?;
        work += draft.changes.len() + draft.refusals.len();
        if is_erased {
            draft.refusals = vec![Refusal::account_erased(&player.account)];
        }
        if draft.needs.is_empty() {
            let usages = view.catalog.offer(id)?.limits.iter().map(|tag| limits::standing(view, player, tag));
            found.push(Availability { refusals: draft.refusals, usages: usages.collect::<Ruling<_>>()? });
        }
        needs.extend(draft.needs);
    }
    if needs.is_empty() { Ok(found) } else { Err(Stop::Needs(Vec::from_iter(needs))) }
}
