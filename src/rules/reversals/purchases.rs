//! `ReversePurchase`: the goods go, and then the price comes back.

use super::paying_back::{Extent, pay_back};
use super::{ReversalMark, Undone, actor, own_steps, taking_back};
use crate::rules::items::Item;
use crate::rules::journal::{Change, Entry, Note, Step};
use crate::rules::kinds::items::ItemCause;
use crate::rules::rewards::{self, Reward};
use crate::rules::{Draft, Mistake, Player, Reason, Refusal, RequestId, Ruling};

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
    if if_gone == IfGoodsAreGone::TakeWhatIsLeft {
        note.shortfall = Some(Reward::default());
        let is_chosen = |step: &&Step| indexes.is_empty() || indexes.contains(&step.index);
        let chargebacks = entry.steps.iter().filter(is_chosen).filter(|step| step.note.shortfall.is_some());
        match Vec::from_iter(chargebacks)[..] {
            [] => {}
            [chargeback] => return collect_shortfall(draft, player, entry, chargeback, note),
            _ => {
                return Err(Mistake::invalid(
                    "operation_indexes",
                    "must name one chargeback, since that request has several",
                )
                .into());
            }
        }
    }
    let (mut steps, mut reversed) = (Vec::new(), Vec::new());
    for step in purchase_in(draft, entry, player, indexes, if_gone)? {
        let is_set = ReversalMark::new(entry, step, Undone::Whole).is_set(draft);
        if draft.keep_going(is_set)? == Some(true) { reversed.push(step) } else { steps.push(step) }
    }
    if steps.is_empty() {
        return Err(Refusal::new(Reason::AlreadyReversed, "this purchase was already reversed").into());
    }
    // Offers stand alone. Any other operation may have paid for one that is already reversed.
    let can_go_on = indexes.is_empty() && steps.iter().chain(&reversed).all(|step| is_sale(step));
    if let Some(step) = reversed.first().filter(|_| !can_go_on) {
        let message = format!("operation {} was already reversed; name the offers that are left", step.index);
        return Err(Refusal::new(Reason::AlreadyReversed, message).into());
    }
    // The last comes first, since it may have been paid with the goods of an earlier one.
    for step in steps.into_iter().rev() {
        let ruling = reverse_step(draft, entry, step, if_gone, note);
        draft.keep_going(ruling)?;
    }
    Ok(())
}

/// Takes what an earlier chargeback found gone, from whichever of the account's characters the caller names.
fn collect_shortfall(draft: &mut Draft, player: &Player, entry: &Entry, chargeback: &Step, note: &mut Note) -> Ruling {
    let mark = ReversalMark::new(entry, chargeback, Undone::Whole);
    if mark.is_set(draft)? {
        let message = "this shortfall was already collected; what is left of it is in that later request";
        return Err(Refusal::new(Reason::AlreadyReversed, message).into());
    }
    let Some(owed) = chargeback.note.shortfall.as_ref().filter(|owed| owed.parts() > 0) else {
        return Err(Refusal::new(Reason::NothingToDo, "that chargeback had no shortfall").into());
    };
    taking_back::take_all(draft, player, owed, &[], note)?;
    mark.set(draft)
}

/// Whether it redeemed an offer that grants something.
fn is_sale(step: &Step) -> bool {
    step.note.offer.is_some() && !step.note.refundable
}

/// The steps to reverse: all of a request that is nothing but a purchase, and otherwise only offers.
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
    steps.retain(|step| !step.note.skipped);
    if let Some(why) = steps.iter().find_map(|step| why_it_stands(step)) {
        return not_reversible(why);
    }
    // With other accounts in it, a request may be a trade. To pay one side of that back would make something of nothing.
    let is_part = |step: &Step| PARTS_OF_A_PURCHASE.contains(&step.operation.as_str());
    let steps_done = entry.steps.iter().filter(|step| !step.note.skipped).count();
    let is_whole = entry.others.is_empty() && steps.len() == steps_done && steps.iter().all(|it| is_part(it));
    let can_be_reversed = |step: &Step| match if_gone {
        IfGoodsAreGone::Refuse => is_whole || is_sale(step),
        IfGoodsAreGone::TakeWhatIsLeft => is_part(step),
    };
    if let Some(step) = steps.iter().find(|step| !is_part(step)).or(steps.iter().find(|step| !can_be_reversed(step))) {
        let (index, name) = (step.index, &step.operation);
        let problem = if is_part(step) {
            "can be reversed only with the whole of a one-player request"
        } else {
            "is no part of a purchase"
        };
        return not_reversible(&format!(
            "operation {index}, {name}, {problem}; operation_indexes can name an offer alone"
        ));
    }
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

fn reverse_step(draft: &mut Draft, entry: &Entry, step: &Step, if_gone: IfGoodsAreGone, note: &mut Note) -> Ruling {
    let goods = rewards::gained_in(step, draft.catalog);
    taking_back::take_all(draft, &actor(entry, step), &goods, &Vec::from_iter(made_in(step)), note)?;
    if if_gone == IfGoodsAreGone::Refuse {
        pay_back(draft, entry, step, Extent::WholePrice, &mut note.unreturned)?;
    }
    for part in [Undone::Uses, Undone::Costs, Undone::Whole] {
        ReversalMark::new(entry, step, part).set(draft)?;
    }
    Ok(())
}
