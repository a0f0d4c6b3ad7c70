//! `ReversePurchase`: the goods go, and then the price comes back.

use itertools::Itertools;

use super::paying_back::{Extent, pay_back};
use super::{ReversalMark, Undone, actor, own_steps};
use crate::rules::items::Item;
use crate::rules::journal::{Change, Entry, Note, Step};
use crate::rules::kinds::items::ItemCause;
use crate::rules::loot::Thing;
use crate::rules::pieces::{Act, sockets};
use crate::rules::rewards::{self, Reward};
use crate::rules::{Draft, Name, Player, Reason, Refusal, RequestId, Ruling, Tag, currency, limits};

/// The operations of which a game server may put a purchase together, in place of an offer.
const PARTS_OF_A_PURCHASE: [&str; 8] = [
    "redeem_offer",
    "adjust_balance",
    "create_item",
    "take_items",
    "try_consume_action",
    "grant_uses",
    "require",
    "equip_item",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfGoodsAreGone {
    Refuse,
    /// For a chargeback. The store has returned the price, so nothing is paid back here.
    TakeWhatIsLeft,
}

pub fn reverse_purchase(
    draft: &mut Draft,
    player: &Player,
    request: &RequestId,
    indexes: &[usize],
    if_gone: IfGoodsAreGone,
    note: &mut Note,
) -> Ruling {
    let entry = draft.entry(&player.account, request)?;
    let mut steps = purchase_in(draft, entry, player, indexes, if_gone)?;
    let all = steps.len();
    let mut reversed = Vec::new();
    for step in &steps {
        let is_set = ReversalMark::new(entry, step, Undone::Whole).is_set(draft);
        if draft.keep_going(is_set)? == Some(true) {
            reversed.push(step.index);
        }
    }
    // Offers that were reversed one by one leave the others, which the rest of a request may have paid for.
    if !reversed.is_empty() && (reversed.len() == all || !indexes.is_empty() || !steps.iter().all(|it| is_sale(it))) {
        return Err(Refusal::new(Reason::AlreadyReversed, "this purchase was already reversed").into());
    }
    steps.retain(|step| !reversed.contains(&step.index));

    if if_gone == IfGoodsAreGone::TakeWhatIsLeft {
        note.shortfall = Some(Reward::default());
    }
    // The last comes first, since it may have been paid with the goods of an earlier one.
    for step in steps.into_iter().rev() {
        let ruling = reverse_step(draft, entry, step, note);
        draft.keep_going(ruling)?;
    }
    Ok(())
}

/// Whether it redeemed an offer that grants something.
fn is_sale(step: &Step) -> bool {
    step.note.offer.is_some() && !step.note.refundable
}

/// The steps to reverse: all of a request that is nothing but a purchase, and otherwise the player's offers.
/// A chargeback pays nothing back, so it may take any part.
fn purchase_in<'e>(
    draft: &Draft,
    entry: &'e Entry,
    player: &Player,
    indexes: &[usize],
    if_gone: IfGoodsAreGone,
) -> Ruling<Vec<&'e Step>> {
    let not_reversible = |message: &str| Err(Refusal::new(Reason::NotReversible, message).into());
    let mut steps = own_steps(entry, player, indexes)?;
    if let Some(why) = steps.iter().find_map(|step| why_it_stands(step)) {
        return not_reversible(why);
    }
    // With other accounts in it, a request may be a trade. To pay one side of that back would make something of nothing.
    let is_part = |step: &Step| PARTS_OF_A_PURCHASE.contains(&step.operation.as_str());
    let is_whole = entry.others.is_empty() && steps.len() == entry.steps.len() && steps.iter().all(|it| is_part(it));
    let can_be_reversed = |step: &Step| match if_gone {
        IfGoodsAreGone::Refuse => is_whole || is_sale(step),
        IfGoodsAreGone::TakeWhatIsLeft => is_part(step),
    };
    if !indexes.is_empty() && !steps.iter().all(|step| can_be_reversed(step)) {
        return not_reversible("only an offer that grants something can be reversed apart from its request");
    }
    steps.retain(|step| can_be_reversed(step));
    if steps.iter().all(|step| rewards::gained_in(step, draft.catalog).parts() == 0) {
        return not_reversible("the player bought nothing in this request; Refund returns uses and entry fees");
    }
    Ok(steps)
}

/// What makes a step one that can never be reversed, if anything does.
fn why_it_stands(step: &Step) -> Option<&'static str> {
    let has_rolls = |item: &Item| item.pieces.equipment.as_ref().is_some_and(|rolls| !rolls.stats.is_empty());
    let note = &step.note;
    if note.opened.is_some() || note.enhanced.is_some() || made_in(step).any(has_rolls) {
        return Some("this rolled loot, stats or an enhancement, and what rolled is never reversed");
    }
    made_in(step).any(|item| !item.pieces.sockets.is_empty()).then_some("this made an item with gems in it")
}

/// The stacks that it made or topped up.
fn made_in(step: &Step) -> impl Iterator<Item = &Item> {
    step.changes.iter().filter_map(Change::item).filter(|it| it.cause == ItemCause::Created).map(|it| &it.item)
}

fn reverse_step(draft: &mut Draft, entry: &Entry, step: &Step, note: &mut Note) -> Ruling {
    let buyer = actor(entry, step);
    for (thing, amount) in rewards::gained_in(step, draft.catalog).things() {
        let ruling = take_back(draft, &buyer, step, &thing, amount, note);
        draft.keep_going(ruling)?;
    }
    if note.shortfall.is_none() {
        pay_back(draft, entry, step, Extent::WholePrice, &mut note.unreturned)?;
    }
    for part in [Undone::Uses, Undone::Costs, Undone::Whole] {
        ReversalMark::new(entry, step, part).set(draft)?;
    }
    Ok(())
}

/// What is missing goes into the note's shortfall if it has one, and is otherwise a refusal.
fn take_back(draft: &mut Draft, buyer: &Player, step: &Step, thing: &Thing, amount: i64, note: &mut Note) -> Ruling {
    let (taken, reason) = match thing {
        Thing::Currency(id) => (currency::take_up_to(draft, buyer, id, amount)?, Reason::InsufficientBalance),
        Thing::Item(id) => (take_items(draft, buyer, step, id, amount)?, Reason::InsufficientItems),
        Thing::Uses(key) => {
            // Or a refund of this reversal would give them again.
            note.paid_uses.push(key.clone());
            (limits::take_back(draft, buyer, key, amount)?, Reason::LimitReached)
        }
    };
    let (id, missing) = (thing.id(draft.catalog), amount - taken);
    if missing == 0 {
        return Ok(());
    }
    let Some(shortfall) = &mut note.shortfall else {
        let message = format!("the purchase gave {amount} {id}, and the player has {taken} of them left");
        return Err(Refusal::new(reason, message).about(&id).missing(missing).into());
    };
    let sum = match thing {
        Thing::Currency(id) => shortfall.goods.currencies.entry(id.clone()).or_default(),
        Thing::Item(id) => shortfall.goods.items.entry(id.clone()).or_default(),
        Thing::Uses(_) => shortfall.uses.entry(Tag::trusted(id)).or_default(),
    };
    *sum = sum.saturating_add(missing);
    Ok(())
}

/// Takes the very items or, of what stacks, any units that last as long. Returns how many it found.
fn take_items(draft: &mut Draft, buyer: &Player, step: &Step, definition: &Name, count: i64) -> Ruling<i64> {
    let bought = made_in(step).filter(|item| item.definition == *definition).into_group_map_by(|item| item.id);
    let deadline = bought.values().flatten().next().map(|item| item.pieces.expiring);
    let stacks = draft.catalog.is_stackable(definition);
    let will_do = |item: &Item| bought.contains_key(&item.id) || (stacks && Some(item.pieces.expiring) == deadline);
    let mut held =
        draft.items_where(buyer, |item| item.definition == *definition && !item.is_sold() && will_do(item))?;
    held.retain(|item| draft.permit(buyer, item, Act::Handle).is_ok());
    held.sort_by_key(|item| (!bought.contains_key(&item.id), item.pieces.custom.len()));

    let mut left = count;
    for item in held {
        let Some(item) = item.at(draft.now_millis).filter(|_| left > 0) else { continue };
        let item = sockets::take_all_gems_out(draft, buyer, item)?;
        let units = left.min(item.count);
        left -= units;
        draft.lose(item, units, ItemCause::Reversed, None);
    }
    Ok(count - left)
}
