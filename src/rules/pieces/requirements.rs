//! Requirements: the least level or the like, checked on equip and use against what the caller sends.

use std::collections::BTreeMap;

use super::{Act, StaticPieces};
use crate::rules::items::Item;
use crate::rules::{Name, Reason, Ruling};

pub type Attributes = BTreeMap<Name, i64>;

pub(super) fn permit(statics: &StaticPieces, item: &Item, act: Act) -> Ruling {
    let Act::Employ(qualities) = act else { return Ok(()) };
    for (name, least) in &statics.requires {
        let (found, missing) = match qualities.attributes.get(name) {
            Some(value) if value >= least => continue,
            Some(value) => (format!("the character has {value}"), least.saturating_sub(*value)),
            None => ("character_attributes lacks it".to_owned(), *least),
        };
        let refusal = item.refusal(Reason::AttributeTooLow, &format!("requires {name} {least}, and {found}"));
        return Err(refusal.about(name).missing(missing).into());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::rules::Reason::AttributeTooLow;
    use crate::rules::pieces::Qualities;
    use crate::rules::testing::{Game, name, use_of};
    use crate::rules::verb::Verb;

    #[test]
    fn every_requirement_must_be_sent_and_met() {
        for (sent, outcome) in [
            (vec![("level", 10), ("wisdom", 0), ("other", 1)], Ok(())),
            (vec![("level", 9), ("wisdom", 99)], Err(AttributeTooLow)),
            (vec![("level", i64::MIN), ("wisdom", 0)], Err(AttributeTooLow)),
            (vec![("level", 10)], Err(AttributeTooLow)),
        ] {
            let mut game = Game::with_toml(
                "[items.wand]\nusable = {}\nequipment.gear_slot = 'ring'\nrequires = { level = 10, wisdom = 0 }",
            );
            let target = game.create("wand", 1);
            let attributes = sent.into_iter().map(|(attribute, value)| (name(attribute), value)).collect();
            let qualities = Qualities { class: None, attributes };
            assert_eq!(game.run(use_of(target, qualities.clone())).map(drop), outcome);
            assert_eq!(game.run(Verb::Equip { target, qualities, slot: None }).map(drop), outcome);
        }
    }
}
