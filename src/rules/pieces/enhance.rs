//! Enhance: paid attempts at the next level. A failed roll is a committed result, not a refusal.

use std::collections::BTreeMap;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::equipment::Stats;
use super::{Act, Pieces, StaticPieces, fees};
use crate::rules::catalog::{Catalog, is_default};
use crate::rules::costs::{self, Cost, Payment, Terms};
use crate::rules::currency::Bundle;
use crate::rules::items::{Item, Target};
use crate::rules::{Draft, Name, Player, Reason, Ruling};

/// A chance of 1, in the parts per million that chances are kept in.
pub const CERTAIN: u32 = 1_000_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Static {
    /// The first entry leads from level 0 to level 1.
    pub levels: Vec<Level>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Level {
    /// With none, an attempt costs the enhance fee.
    pub cost: Option<Cost>,
    pub chance_ppm: u32,
    pub bonus: Stats,
    pub on_failure: Failure,
    /// After this many failures in a row, the next attempt succeeds.
    pub pity: Option<u32>,
    /// What each of those failures adds to the chance.
    #[serde(default, skip_serializing_if = "is_default")]
    pub chance_per_failure_ppm: u32,
    /// By the id of the item or the currency.
    #[serde(default, skip_serializing_if = "is_default")]
    pub boosters: BTreeMap<Name, Booster>,
    /// What it costs, on top, to have a failure neither drop nor destroy the item.
    #[serde(default, skip_serializing_if = "is_default")]
    pub protection: Option<Cost>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Booster {
    /// For each unit.
    pub chance_ppm: u32,
    /// The most units in one attempt.
    pub max: i64,
}

/// What a player chooses to spend on an attempt, beyond its cost. It is spent whatever the outcome.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Aids {
    pub boosters: Bundle,
    pub protect: bool,
}

pub struct Attempt {
    pub chance_ppm: u32,
    /// `None` in a preview.
    pub outcome: Option<Outcome>,
}

impl Level {
    /// After so many failures, with no booster.
    pub fn chance_after(&self, failures: u32) -> u32 {
        if self.pity.is_some_and(|pity| failures >= pity) {
            return CERTAIN;
        }
        self.chance_ppm.saturating_add(self.chance_per_failure_ppm.saturating_mul(failures)).min(CERTAIN)
    }

    /// Refuses aids that this level does not take, or that would be wasted.
    fn chance_with(&self, aids: &Aids, item: &Item, failures: u32) -> Ruling<u32> {
        let mut chance_ppm = self.chance_after(failures);
        let needless = |aid| item.refusal(Reason::NothingToDo, &format!("is certain to succeed, and needs no {aid}"));
        if chance_ppm == CERTAIN && aids.boosters != Bundle::default() {
            return Err(needless("booster").into());
        }
        for (id, count) in aids.boosters.currencies.iter().chain(&aids.boosters.items) {
            let refusal = |amount: &str| {
                item.refusal(Reason::NotApplicable, &format!("takes {amount} {id} as a booster at this level"))
                    .about(id)
            };
            let booster = self.boosters.get(id).ok_or_else(|| refusal("no"))?;
            if *count > booster.max {
                return Err(refusal(&format!("at most {}", booster.max)).into());
            }
            let added_ppm = booster.chance_ppm.saturating_mul(u32::try_from(*count).unwrap_or(u32::MAX));
            chance_ppm = chance_ppm.saturating_add(added_ppm).min(CERTAIN);
        }
        if aids.protect && chance_ppm == CERTAIN {
            return Err(needless("protection").into());
        }
        if aids.protect && self.protection.is_none() {
            return Err(item.refusal(Reason::NotApplicable, "cannot be protected at this level").into());
        }
        Ok(chance_ppm)
    }

    /// Whether a player can fail again and again at this level.
    pub fn can_be_retried(&self) -> bool {
        self.on_failure == Failure::Stay || self.protection.is_some()
    }

    pub fn cost_in(&self, catalog: &Catalog, statics: &StaticPieces) -> Cost {
        self.cost.clone().unwrap_or_else(|| fees::of(catalog, statics, |fees| &fees.enhance))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    #[default]
    Stay,
    Drop,
    Destroy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enhancement {
    pub level: usize,
    /// Failures since the last success.
    pub failures: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    Failed(Failure),
    /// It failed, and stayed only because it was protected.
    Protected,
}

/// The item's own enhancement or, if its definition gained the piece later, level 0.
pub fn of(statics: &StaticPieces, item: &Item) -> Option<Enhancement> {
    item.pieces.enhance.or_else(|| statics.enhance.as_ref().map(|_| Enhancement::default()))
}

pub(super) fn bonuses<'a>(statics: &'a StaticPieces, pieces: &Pieces) -> impl Iterator<Item = &'a Stats> + use<'a> {
    let reached = pieces.enhance.unwrap_or_default().level;
    statics.enhance.iter().flat_map(|it| &it.levels).take(reached).map(|level| &level.bonus)
}

/// Makes one attempt. A preview charges for it and has no outcome.
pub(in crate::rules) fn enhance(
    draft: &mut Draft,
    player: &Player,
    target: Target,
    payment: &Payment,
    aids: &Aids,
) -> Ruling<Attempt> {
    aids.boosters.check_ids(draft.catalog)?;
    let mut item = draft.held(player, target)?;
    let statics = draft.statics(&item)?;
    let levels =
        &statics.enhance.as_ref().ok_or_else(|| item.refusal(Reason::NotApplicable, "cannot be enhanced"))?.levels;
    let Enhancement { level, failures } = item.pieces.enhance.unwrap_or_default();
    let next = levels.get(level).ok_or_else(|| item.refusal(Reason::MaxLevel, "is at its highest level"))?;
    draft.permit(player, &item, Act::Handle)?;
    let chance_ppm = next.chance_with(aids, &item, failures)?;
    let mut cost = next.cost_in(draft.catalog, statics).plus(&aids.boosters.clone().into())?;
    if let Some(protection) = next.protection.as_ref().filter(|_| aids.protect) {
        cost = cost.plus(protection)?;
    }
    costs::charge(draft, player, &cost, Terms::sparing(item.id), payment)?;
    draft.mark_rolled(item.id);

    let outcome = draft.dice().map(|dice| {
        if dice.random_range(0..CERTAIN) < chance_ppm {
            Outcome::Succeeded
        } else if aids.protect {
            Outcome::Protected
        } else {
            Outcome::Failed(next.on_failure)
        }
    });
    let failed = |level| Enhancement { level, failures: failures.saturating_add(1) };
    item.pieces.enhance = Some(match outcome {
        None => Enhancement { level, failures },
        Some(Outcome::Succeeded) => Enhancement { level: level + 1, failures: 0 },
        Some(Outcome::Failed(Failure::Stay) | Outcome::Protected) => failed(level),
        Some(Outcome::Failed(Failure::Drop)) => failed(level.saturating_sub(1)),
        Some(Outcome::Failed(Failure::Destroy)) => {
            draft.shatter(item);
            return Ok(Attempt { chance_ppm, outcome });
        }
    });
    draft.update(item);
    Ok(Attempt { chance_ppm, outcome })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::Game;
    use crate::rules::verb::Verb;

    fn game(levels: &str) -> (Game, Target) {
        let mut game = Game::with_toml(&format!("[items.charm]\nenhance = {{ levels = [{levels}] }}"));
        game.adjust_gold(1_000_000);
        let target = game.create("charm", 1);
        (game, target)
    }

    fn attempt(target: Target) -> Verb {
        Verb::Enhance { target, payment: Payment::default(), aids: Aids::default() }
    }

    #[test]
    fn a_failure_does_what_its_level_says() {
        for (levels, attempts, after) in [
            ("{}, { chance = 0 }", 3, Some((1, 2))),
            ("{}, { chance = 0, on_failure = 'drop' }", 2, Some((0, 1))),
            ("{ chance = 0, on_failure = 'drop' }", 1, Some((0, 1))),
            ("{ chance = 0, on_failure = 'destroy' }", 1, None),
            ("{ chance = 0, pity = 2 }", 2, Some((0, 2))),
            ("{ chance = 0, pity = 2 }", 3, Some((1, 0))),
        ] {
            let (mut game, target) = game(levels);
            (0..attempts).for_each(|_| drop(game.run(attempt(target)).unwrap()));
            assert_eq!(
                game.find(target).and_then(|it| it.pieces.enhance).map(|it| (it.level, it.failures)),
                after,
                "{levels}"
            );
            assert_eq!(game.gold(), 1_000_000 - 25 * attempts);
        }
    }

    #[test]
    fn the_last_level_is_the_last() {
        let (mut game, target) = game("{ cost = { gold = 7 } }");
        game.run(attempt(target)).unwrap();
        assert_eq!((game.run(attempt(target)), game.gold()), (Err(Reason::MaxLevel), 999_993));
    }

    #[test]
    fn successes_match_the_chance() {
        let (mut game, target) = game(&"{ chance = 0.3 },".repeat(2000));
        (0..2000).for_each(|_| drop(game.run(attempt(target)).unwrap()));
        assert!((540..=660).contains(&game.item(target).pieces.enhance.unwrap().level));
    }
}
