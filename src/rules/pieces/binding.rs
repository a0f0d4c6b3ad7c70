//! Binding: from pickup or from first being equipped, an item stays with one character or account.

use serde::{Deserialize, Serialize};

use super::{Act, StaticPieces};
use crate::rules::items::Item;
use crate::rules::{Holder, Mistake, Player, Reason, Ruling, Scope};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Static {
    pub on: Moment,
    pub to: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    Pickup,
    Equip,
}

/// A bound item never leaves its account, so only the holder needs keeping. A narrower bond is the greater.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Bound {
    #[serde(rename = "character")]
    pub to: Holder,
}

/// The bond that forms at this moment, if the definition has one.
pub(super) fn bind(statics: &StaticPieces, moment: Moment, player: &Player) -> Result<Option<Bound>, Mistake> {
    match &statics.binding {
        Some(binding) if binding.on == moment => {
            Ok(Some(Bound { to: player.owner(binding.to, &"this item's binding")?.holder }))
        }
        _ => Ok(None),
    }
}

/// Whether a player of the item's own account may have it.
pub(in crate::rules) fn allows(bond: &Bound, player: &Player) -> bool {
    bond.to == Holder::Account || bond.to == player.as_owner().holder
}

pub(super) fn permit(player: &Player, item: &Item, act: Act, now_millis: i64) -> Ruling {
    let Some(bond) = item.pieces.bond_at(now_millis) else { return Ok(()) };
    let may_have = |who: &Player| who.account == item.owner.account && allows(bond, who);
    let next_holder = if let Act::Give(recipient) = act { recipient } else { player };
    if may_have(player) && may_have(next_holder) {
        return Ok(());
    }
    let is = if item.pieces.binding.as_ref() == Some(bond) { "is" } else { "holds a gem that is" };
    let predicate = match &bond.to {
        Holder::Account => format!("{is} bound to its account"),
        Holder::Character(character) => format!("{is} bound to the character {character}"),
    };
    Err(item.refusal(Reason::ItemBound, &predicate).into())
}

#[cfg(test)]
mod tests {
    use crate::rules::Reason::ItemBound;
    use crate::rules::items::{Destination, Stacking, bag};
    use crate::rules::testing::{Game, amount, name, of_class, player};
    use crate::rules::verb::Verb;

    #[test]
    fn a_bound_item_goes_only_where_its_bond_allows() {
        for (definition, equip, account, outcome) in [
            ("sealed_letter", false, "ada", Err(ItemBound)),
            ("hearthstone", false, "ada", Ok(())),
            ("hearthstone", false, "bob", Err(ItemBound)),
            ("ranger_bow", false, "bob", Ok(())),
            ("ranger_bow", true, "ada", Err(ItemBound)),
        ] {
            let mut game = Game::new();
            let target = game.create(definition, 1);
            if equip {
                game.run(Verb::Equip { target, qualities: of_class(Some("ranger")), slot: None }).unwrap();
                game.run(Verb::Unequip { target, to: Destination { container: bag(), slot: None } }).unwrap();
            }
            let transfer = Verb::Transfer {
                target,
                count: amount(1),
                recipient: player(account, "mage"),
                container: bag(),
                stacking: Stacking::Apart,
            };
            assert_eq!(game.run(transfer).map(drop), outcome, "{definition} to {account}");
        }
    }

    #[test]
    fn the_shared_bank_is_no_way_around_it() {
        let mut game = Game::new();
        let target = game.create("sealed_letter", 1);
        let move_to = |container| Verb::Move { target, to: Destination { container: name(container), slot: None } };
        game.run(move_to("bank")).unwrap();
        for (character, outcome) in [("mage", Err(ItemBound)), ("ranger", Ok(()))] {
            game.player = player("ada", character);
            assert_eq!(game.run(move_to("bag")).map(drop), outcome);
        }
    }
}
