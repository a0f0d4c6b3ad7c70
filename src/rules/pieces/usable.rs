//! Usable: using an item may use it up, consume an action limit, start a cooldown and give a reward.
//!
//! The cooldown belongs to the character and a group, not to the stack, so that splitting, moving
//! or trading does not dodge it.

use serde::{Deserialize, Serialize};

use super::{Act, Qualities, StaticPieces};
use crate::rules::catalog::is_default;
use crate::rules::items::{ContainerKind, Target, WhenFull};
use crate::rules::kinds::Rows;
use crate::rules::kinds::items::ItemCause;
use crate::rules::kinds::tallies::{Tally, TallyKey};
use crate::rules::loot::Opened;
use crate::rules::rewards::{self, Reward};
use crate::rules::view::{Numbers, OwnedNumber};
use crate::rules::{
    Amount, Draft, Mistake, Name, Owner, Player, Reason, Ruling, Scope, Tag, Viewer, limits, show_time,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Static {
    pub used_up: bool,
    pub cooldown_millis: i64,
    pub cooldown_group: Name,
    pub limit: Option<Tag>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub grants: Reward,
}

pub(in crate::rules) fn use_item(
    draft: &mut Draft,
    player: &Player,
    target: Target,
    qualities: &Qualities,
    when_full: WhenFull,
) -> Ruling<Option<Opened>> {
    let character = player.owner(Scope::Character, &"using an item")?;
    let item = draft.held(player, target)?;
    let usable =
        draft.statics(&item)?.usable.as_ref().ok_or_else(|| item.refusal(Reason::NotApplicable, "cannot be used"))?;
    draft.must_be_in(&item, &[ContainerKind::Storage, ContainerKind::Equipment])?;
    draft.permit(player, &item, Act::Employ(qualities))?;
    let cooldown = Tally::Cooldown(usable.cooldown_group.clone());
    let ready_millis = draft.tally(&character, &cooldown)?;
    if draft.now_millis < ready_millis {
        let refusal = item.refusal(Reason::OnCooldown, &format!("is on cooldown until {}", show_time(ready_millis)));
        return Err(refusal.about(&usable.cooldown_group).until(ready_millis).into());
    }
    if let Some(tag) = &usable.limit {
        limits::consume(draft, player, tag, Amount::ONE)?;
    }
    if usable.cooldown_millis > 0 {
        draft.set_tally(&character, cooldown, draft.now_millis + usable.cooldown_millis)?;
    }
    if usable.used_up {
        draft.lose(item, 1, ItemCause::Used, None);
    }
    rewards::give(draft, player, &usable.grants, Amount::ONE, when_full)
}

pub(in crate::rules) fn clear_cooldown(draft: &mut Draft, player: &Player, group: &Name) -> Ruling {
    let mut usables = draft.catalog.items.values().filter_map(|definition| definition.pieces.usable.as_ref());
    if !usables.any(|usable| usable.cooldown_group == *group) {
        return Err(Mistake::unknown("cooldown group", group).into());
    }
    draft.set_tally(&player.owner(Scope::Character, &"a cooldown")?, Tally::Cooldown(group.clone()), 0)
}

/// When each running cooldown that `viewer` sees will end.
pub fn running_cooldowns(rows: &Rows, viewer: &Viewer, now_millis: i64) -> Numbers {
    let mut running = Numbers::default();
    for (key, ready_millis) in &rows.tallies {
        if let Tally::Cooldown(group) = &key.tally
            && viewer.sees(&key.holder)
            && now_millis < *ready_millis
        {
            running.set(group, &key.holder, *ready_millis);
        }
    }
    running
}

/// The running cooldown that keeps `user` from using an item with these pieces.
pub fn blocking_cooldown(statics: &StaticPieces, rows: &Rows, user: Owner, now_millis: i64) -> Option<OwnedNumber> {
    let group = &statics.usable.as_ref()?.cooldown_group;
    let ready_millis = *rows.tallies.get(&TallyKey::new(&user.holder, &Tally::Cooldown(group.clone())))?;
    (now_millis < ready_millis).then(|| OwnedNumber { owner: user, id: group.clone(), value: ready_millis })
}

#[cfg(test)]
mod tests {
    use crate::rules::Reason::*;
    use crate::rules::testing::{Game, name, use_of};
    use crate::rules::verb::Verb;

    #[test]
    fn a_second_use_waits_for_the_cooldown() {
        for (definition, wait_millis, clear, outcome) in [
            ("health_potion", 29_999, None, Err(OnCooldown)),
            ("health_potion", 30_000, None, Ok(vec![])),
            ("health_potion", 0, Some("potions"), Ok(vec![])),
            ("health_potion", 0, Some("hearthstone"), Err(OnCooldown)),
            ("apple", 0, None, Ok(vec![])),
            ("hearthstone", 600_000, None, Ok(vec![1, 1])),
        ] {
            let mut game = Game::new();
            let target = game.create(definition, 2);
            game.run(use_of(target, Default::default())).unwrap();
            game.wait(wait_millis);
            clear.into_iter().for_each(|group| drop(game.run(Verb::ClearCooldown { group: name(group) }).unwrap()));
            assert_eq!(
                game.run(use_of(target, Default::default())).map(|_| game.counts(definition)),
                outcome,
                "{definition}"
            );
        }
    }

    #[test]
    fn a_use_consumes_its_limit() {
        let mut game = Game::with_toml("[items.bell]\nusable = { limit = 'ActionLimit.Gift.Welcome' }");
        let (target, ore) = (game.create("bell", 1), game.create("iron_ore", 1));
        assert_eq!(game.run(use_of(target, Default::default())).unwrap().usages[0].remaining, 0);
        assert_eq!(game.run(use_of(target, Default::default())), Err(LimitReached));
        assert_eq!(game.run(use_of(ore, Default::default())), Err(NotApplicable));
    }
}
