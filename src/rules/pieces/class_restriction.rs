//! Class restriction: an allow-list, checked on equip and use against the class that the caller sends.

use serde::{Deserialize, Serialize};

use super::{Act, StaticPieces};
use crate::rules::items::Item;
use crate::rules::{Name, Reason, Ruling};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Static {
    pub allow: Vec<Name>,
}

pub(super) fn permit(statics: &StaticPieces, item: &Item, act: Act) -> Ruling {
    let (Some(Static { allow }), Act::Employ(qualities)) = (&statics.class_restriction, act) else { return Ok(()) };
    let class = qualities.class.as_ref();
    if class.is_some_and(|class| allow.contains(class)) {
        return Ok(());
    }
    let allowed = allow.iter().map(Name::as_str).collect::<Vec<_>>().join(", ");
    let sent = class.map_or("not given", Name::as_str);
    Err(item.refusal(Reason::ClassNotAllowed, &format!("is only for {allowed}, and character_class is {sent}")).into())
}

#[cfg(test)]
mod tests {
    use crate::rules::Reason::ClassNotAllowed;
    use crate::rules::testing::{Game, of_class, use_of};
    use crate::rules::verb::Verb;

    #[test]
    fn only_listed_classes_equip_or_use() {
        for (class, outcome) in
            [(Some("ranger"), Ok(())), (Some("mage"), Err(ClassNotAllowed)), (None, Err(ClassNotAllowed))]
        {
            let mut game =
                Game::with_toml("[items.horn]\nusable = {}\nclass_restriction = { allow = ['bard', 'ranger'] }");
            let (bow, horn) = (game.create("ranger_bow", 1), game.create("horn", 1));
            assert_eq!(
                game.run(Verb::Equip { target: bow, qualities: of_class(class), slot: None }).map(drop),
                outcome
            );
            assert_eq!(game.run(use_of(horn, of_class(class))).map(drop), outcome);
        }
    }
}
