//! What a player must have, without spending it: `Require`, and an offer's `requires`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::costs::{self, Choice, Cost, Means};
use super::currency::{self, Bundle};
use super::items::{Purse, Sort, Target};
use super::{Draft, Name, Player, Ruling, Tag, limits};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Condition {
    /// Each part is judged by itself, so one item may count for two.
    pub goods: Cost,
    pub uses: BTreeMap<Tag, i64>,
}

impl Condition {
    pub fn parts(&self) -> usize {
        self.goods.parts() + self.uses.len()
    }
}

/// A condition as a caller gives it.
#[derive(Clone, Debug, Default)]
pub struct Requirement {
    /// By keys as in a cost, which only the catalog can tell the meaning of.
    pub goods: Bundle,
    pub uses: BTreeMap<Tag, i64>,
    /// Where the goods must be. Empty means anywhere.
    pub containers: Vec<Name>,
    /// The very items that the player must hold.
    pub items: Vec<Target>,
}

pub(super) fn require(draft: &mut Draft, player: &Player, requirement: &Requirement) -> Ruling {
    let Requirement { goods, uses, containers, items } = requirement;
    let mut condition = Condition { goods: Cost::default(), uses: uses.clone() };
    for (key, amount) in goods.currencies.iter().chain(&goods.items) {
        condition.goods.add(key, *amount, draft.catalog).map_err(costs::unknown_means)?;
    }
    for id in containers {
        draft.catalog.container(id)?;
    }
    for target in items {
        let held = draft.held(player, *target);
        draft.keep_going(held)?;
    }
    check(draft, player, &condition, containers)
}

/// Notes everything that is lacking. With no `containers`, items count wherever the player has them.
pub(super) fn check(draft: &mut Draft, player: &Player, condition: &Condition, containers: &[Name]) -> Ruling {
    let Cost { fixed, choices } = &condition.goods;
    let mut containers = containers.to_vec();
    if containers.is_empty() && !(fixed.items.is_empty() && choices.is_empty()) {
        let own = draft.catalog.containers.iter().filter(|(_, it)| player.viewer().holder_in(it.scope).is_some());
        containers.extend(own.map(|(id, _)| id.clone()));
    }
    let purse = Purse::of_any_containers(player, &containers);
    let currencies = fixed.currencies.iter().map(|(id, amount)| (id, Means::Currency(id.clone()), amount));
    let items = fixed.items.iter().map(|(id, amount)| (id, Means::Items(Sort::Definition(id.clone())), amount));
    for (id, means, amount) in currencies.chain(items) {
        let checked = check_part(draft, &purse, id, &Choice { means: vec![means], amount: *amount });
        draft.keep_going(checked)?;
    }
    for (key, choice) in choices {
        let checked = check_part(draft, &purse, key, choice);
        draft.keep_going(checked)?;
    }
    for (tag, uses) in &condition.uses {
        let checked = check_uses(draft, player, tag, *uses);
        draft.keep_going(checked)?;
    }
    Ok(())
}

fn check_part(draft: &mut Draft, purse: &Purse, key: &Name, choice: &Choice) -> Ruling {
    costs::ask_for_means(draft, purse.player, choice)?;
    let mut held = purse.count(draft, &Vec::from_iter(choice.sorts()), choice.amount)?;
    for id in choice.currencies() {
        held = held.saturating_add(currency::balance(draft, purse.player, id)?);
    }
    if held < choice.amount {
        let message = format!("this requires {} {key}, and the player has {held}", choice.amount);
        return Err(choice.shortfall(key, message, held).into());
    }
    Ok(())
}

fn check_uses(draft: &Draft, player: &Player, tag: &Tag, uses: i64) -> Ruling {
    limits::obstacle(draft, player, tag, uses)?.map_or(Ok(()), |refusal| Err(refusal.into()))
}
