//! Taking the goods of a purchase back from a player.

use std::collections::BTreeSet;

use crate::rules::items::Item;
use crate::rules::journal::Note;
use crate::rules::kinds::items::ItemCause;
use crate::rules::loot::Thing;
use crate::rules::pieces::{Act, sockets};
use crate::rules::rewards::Reward;
use crate::rules::{Draft, Name, Player, Reason, Refusal, Ruling, Tag, currency, limits};

/// `bought` are the stacks that the items went into. With none, any item of a definition will do.
/// What is missing goes into the note's shortfall if it has one, and is otherwise a refusal.
pub fn take_all(draft: &mut Draft, buyer: &Player, goods: &Reward, bought: &[&Item], note: &mut Note) -> Ruling {
    for (thing, amount) in goods.things() {
        let ruling = take_back(draft, buyer, bought, &thing, amount, note);
        draft.keep_going(ruling)?;
    }
    Ok(())
}

fn take_back(
    draft: &mut Draft,
    buyer: &Player,
    bought: &[&Item],
    thing: &Thing,
    amount: i64,
    note: &mut Note,
) -> Ruling {
    let (taken, reason) = match thing {
        Thing::Currency(id) => (currency::take_up_to(draft, buyer, id, amount)?, Reason::InsufficientBalance),
        Thing::Item(id) => (take_items(draft, buyer, bought, id, amount)?, Reason::InsufficientItems),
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
fn take_items(draft: &mut Draft, buyer: &Player, bought: &[&Item], definition: &Name, count: i64) -> Ruling<i64> {
    let bought = Vec::from_iter(bought.iter().filter(|item| item.definition == *definition));
    let bought_ids = BTreeSet::from_iter(bought.iter().map(|item| item.id));
    let stacks = draft.catalog.is_stackable(definition);
    let will_do = |item: &Item| match bought.first() {
        Some(first) => bought_ids.contains(&item.id) || (stacks && item.pieces.expiring == first.pieces.expiring),
        None => true,
    };
    let mut held =
        draft.items_where(buyer, |item| item.definition == *definition && !item.is_sold() && will_do(item))?;
    held.retain(|item| draft.permit(buyer, item, Act::Handle).is_ok());
    held.sort_by_key(|item| {
        (!bought_ids.contains(&item.id), item.pieces.enhance.map(|it| it.level), item.pieces.custom.len())
    });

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
