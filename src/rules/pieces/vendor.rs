//! Sold to vendor: for a while, the seller can have the very same item back for the very same price.

use serde::{Deserialize, Serialize};

use super::{Act, fees};
use crate::rules::costs::{self, Payment, Terms};
use crate::rules::currency::{self, Bundle};
use crate::rules::items::{self, ContainerKind, Location, Place, Target, WhenFull};
use crate::rules::kinds::items::ItemCause;
use crate::rules::stops::{self, Switch};
use crate::rules::{Amount, Draft, Name, Player, Reason, Ruling};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vendor {
    /// With 0, sales are final.
    pub buyback_millis: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sold {
    pub vendor: Name,
    /// What was paid for the whole stack.
    pub price: Bundle,
    pub deadline_millis: i64,
}

pub(in crate::rules) fn sell(draft: &mut Draft, player: &Player, target: Target, count: Amount, id: &Name) -> Ruling {
    let vendor = draft.catalog.vendor(id)?;
    stops::must_be_on(draft, Switch::Selling)?;
    let item = draft.held(player, target)?;
    draft.must_be_in(&item, &[ContainerKind::Storage])?;
    draft.permit(player, &item, Act::Handle)?;
    let price = fees::of(draft.catalog, draft.statics(&item)?, |fees| &fees.sell_price).times(item.enough(count)?)?;
    if price.is_empty() {
        return Err(item.refusal(Reason::NotApplicable, "has no sell price").into());
    }
    currency::credit(draft, player, &price.currencies)?;
    if vendor.buyback_millis == 0 {
        draft.lose(item, count.get(), ItemCause::Sold, None);
        return Ok(());
    }
    let mut units = draft.detach(item, count, ItemCause::Sold)?;
    let deadline_millis = draft.now_millis + vendor.buyback_millis;
    units.stack.pieces.sold_to_vendor = Some(Sold { vendor: id.clone(), price, deadline_millis });
    draft.put_down(units, Place { owner: player.as_owner(), location: Location::Outside }, ItemCause::Sold);
    Ok(())
}

pub(in crate::rules) fn buy_back(draft: &mut Draft, player: &Player, target: Target) -> Ruling {
    let mut item = draft.sold(player, target)?;
    let price = item.pieces.sold_to_vendor.take().map(|sold| sold.price).unwrap_or_default();
    costs::charge(draft, player, &price.into(), Terms::default(), &Payment::default())?;
    let place = draft.next_place(player, &items::bag(), WhenFull::Refuse)?;
    draft.relocate(item, place, ItemCause::BoughtBack);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Reason::*;
    use crate::rules::testing::{Game, amount, name};
    use crate::rules::verb::Verb;

    #[test]
    fn buyback_lasts_until_the_first_deadline() {
        for (definition, age_millis, vendor, wait_millis, spend, outcome) in [
            ("arrow", 0, "james", 599_999, 0, Ok(vec![3, 2])),
            ("arrow", 0, "james", 600_000, 0, Err(ItemNotHeld)),
            ("arrow", 0, "james", 0, 1, Err(InsufficientBalance)),
            ("arrow", 0, "fence", 0, 0, Err(ItemNotHeld)),
            ("apple", 3_500_000, "james", 100_000, 0, Err(ItemNotHeld)),
        ] {
            let mut game = Game::with_toml("[vendors.fence]");
            let held = game.create(definition, 5);
            game.wait(age_millis);
            let sold =
                game.run(Verb::Sell { target: held, count: amount(2), vendor: name(vendor) }).unwrap().sold_items;
            game.wait(wait_millis);
            game.adjust_gold(-spend);
            let target = sold.first().map_or(held, |item| Target::of(item.id));
            assert_eq!(game.run(Verb::BuyBack { target }).map(|_| game.counts(definition)), outcome);
        }
    }

    #[test]
    fn some_things_cannot_be_sold() {
        let mut game = Game::new();
        let (stone, sword) = (game.create("hearthstone", 1), game.create("iron_sword", 1));
        game.run(Verb::Equip { target: sword, qualities: Default::default(), slot: None }).unwrap();
        for (target, reason) in [(stone, NotApplicable), (sword, ItemEquipped)] {
            assert_eq!(game.run(Verb::Sell { target, count: amount(1), vendor: name("james") }), Err(reason));
        }
    }
}
