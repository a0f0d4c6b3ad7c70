//! Enhance: paid attempts at the next level. A failed roll is a committed result, not a refusal.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::equipment::Stats;
use super::{Act, StaticPieces, fees};
use crate::rules::catalog::Catalog;
use crate::rules::costs::{self, Cost, Payment, Terms};
use crate::rules::items::{Item, Target};
use crate::rules::{Draft, Player, Reason, Ruling};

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
}

impl Level {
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
}

/// The item's own enhancement or, if its definition gained the piece later, level 0.
pub fn of(statics: &StaticPieces, item: &Item) -> Option<Enhancement> {
    item.pieces.enhance.or_else(|| statics.enhance.as_ref().map(|_| Enhancement::default()))
}

pub(super) fn bonuses<'a>(statics: &'a StaticPieces, item: &Item) -> impl Iterator<Item = &'a Stats> + use<'a> {
    let reached = item.pieces.enhance.unwrap_or_default().level;
    statics.enhance.iter().flat_map(|it| &it.levels).take(reached).map(|level| &level.bonus)
}

/// Makes one attempt. A preview charges for it and has no outcome.
pub(in crate::rules) fn enhance(
    draft: &mut Draft,
    player: &Player,
    target: Target,
    payment: &Payment,
) -> Ruling<Option<Outcome>> {
    let mut item = draft.held(player, target)?;
    let statics = draft.statics(&item)?;
    let levels =
        &statics.enhance.as_ref().ok_or_else(|| item.refusal(Reason::NotApplicable, "cannot be enhanced"))?.levels;
    let Enhancement { level, failures } = item.pieces.enhance.unwrap_or_default();
    let next = levels.get(level).ok_or_else(|| item.refusal(Reason::MaxLevel, "is at its highest level"))?;
    draft.permit(player, &item, Act::Handle)?;
    costs::charge(draft, player, &next.cost_in(draft.catalog, statics), Terms::sparing(item.id), payment)?;
    draft.mark_rolled(item.id);

    let outcome = draft.dice().map(|dice| {
        let pitied = next.pity.is_some_and(|pity| failures >= pity);
        if pitied || dice.random_range(0..CERTAIN) < next.chance_ppm {
            Outcome::Succeeded
        } else {
            Outcome::Failed(next.on_failure)
        }
    });
    let failed = |level| Enhancement { level, failures: failures.saturating_add(1) };
    item.pieces.enhance = Some(match outcome {
        None => Enhancement { level, failures },
        Some(Outcome::Succeeded) => Enhancement { level: level + 1, failures: 0 },
        Some(Outcome::Failed(Failure::Stay)) => failed(level),
        Some(Outcome::Failed(Failure::Drop)) => failed(level.saturating_sub(1)),
        Some(Outcome::Failed(Failure::Destroy)) => {
            draft.shatter(item);
            return Ok(outcome);
        }
    });
    draft.update(item);
    Ok(outcome)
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
            (0..attempts).for_each(|_| drop(game.run(Verb::Enhance { target, payment: Payment::default() }).unwrap()));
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
        game.run(Verb::Enhance { target, payment: Payment::default() }).unwrap();
        assert_eq!(
            (game.run(Verb::Enhance { target, payment: Payment::default() }), game.gold()),
            (Err(Reason::MaxLevel), 999_993)
        );
    }

    #[test]
    fn successes_match_the_chance() {
        let (mut game, target) = game(&"{ chance = 0.3 },".repeat(2000));
        (0..2000).for_each(|_| drop(game.run(Verb::Enhance { target, payment: Payment::default() }).unwrap()));
        assert!((540..=660).contains(&game.item(target).pieces.enhance.unwrap().level));
    }
}
