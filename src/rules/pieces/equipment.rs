//! Equipment: a gear slot, fixed stats, and stats rolled once from a weighted pool.

use std::collections::{BTreeMap, BTreeSet};

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::sockets::Gem;
use super::{Act, Pieces, StaticPieces, enhance, fees};
use crate::rules::catalog::{Catalog, Derived};
use crate::rules::costs::{self, Payment, Terms};
use crate::rules::items::{Item, Target};
use crate::rules::odds::Intricate;
use crate::rules::{Dice, Draft, Name, Player, Reason, Ruling};

/// Stats are integers. A stat with 2 decimals shows 1250 as 12.50.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    pub decimals: u8,
}

pub type Stats = BTreeMap<Name, i64>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Static {
    pub gear_slot: Name,
    pub stats: Stats,
    /// How many entries of the pool are drawn, each at most once.
    pub rolls: usize,
    pub pool: Vec<PoolEntry>,
    /// The kinds of slot that must stay empty while it is worn.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub blocks: BTreeSet<Name>,
    /// For each entry of the pool.
    #[serde(skip)]
    pub chances: Derived<Result<Vec<f64>, Intricate>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PoolEntry {
    pub stat: Name,
    pub min: i64,
    pub max: i64,
    pub weight: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rolls {
    pub stats: Stats,
}

pub(super) fn spawn(statics: &Static, dice: Option<&mut Dice>) -> Rolls {
    let mut rolls = Rolls::default();
    let Some(dice) = dice else { return rolls };
    let mut pool: Vec<_> = statics.pool.iter().enumerate().collect();
    for _ in 0..statics.rolls {
        let Ok(&(drawn, entry)) = pool.choose_weighted(dice, |(_, entry)| entry.weight) else { break };
        add(&mut rolls.stats, &entry.stat, dice.random_range(entry.min..=entry.max));
        pool.retain(|(index, _)| *index != drawn);
    }
    rolls
}

fn add(stats: &mut Stats, stat: &Name, value: i64) {
    let total = stats.entry(stat.clone()).or_default();
    *total = total.saturating_add(value);
}

/// Fixed stats, rolled stats, the bonuses of every enhancement level reached and what gems add, added up.
pub fn effective_stats(catalog: &Catalog, statics: &StaticPieces, pieces: &Pieces) -> Stats {
    let of_gems = Vec::from_iter(pieces.sockets.values().map(|gem| added_by(catalog, gem)));
    let fixed = statics.equipment.iter().map(|equipment| &equipment.stats);
    let rolled = pieces.equipment.iter().map(|rolls| &rolls.stats);
    let mut total = Stats::new();
    for (stat, value) in fixed.chain(rolled).chain(enhance::bonuses(statics, pieces)).chain(&of_gems).flatten() {
        add(&mut total, stat, *value);
    }
    total
}

/// Its stats as a gem, and any that it would have by itself.
pub fn added_by(catalog: &Catalog, gem: &Gem) -> Stats {
    let Some(statics) = catalog.items.get(&gem.definition).map(|it| &it.pieces) else { return Stats::new() };
    let mut total = effective_stats(catalog, statics, &gem.pieces);
    for (stat, value) in statics.gem.iter().flat_map(|it| &it.stats) {
        add(&mut total, stat, *value);
    }
    total
}

pub(super) fn gear<'a>(draft: &Draft<'a>, player: &Player, target: Target) -> Ruling<(Item, &'a Static)> {
    let item = draft.held(player, target)?;
    let statics = draft.statics(&item)?.equipment.as_ref();
    let statics = statics.ok_or_else(|| item.refusal(Reason::NotApplicable, "is not equipment"))?;
    Ok((item, statics))
}

pub(in crate::rules) fn reforge(draft: &mut Draft, player: &Player, target: Target, payment: &Payment) -> Ruling {
    let (mut item, statics) = gear(draft, player, target)?;
    if statics.rolls == 0 {
        return Err(item.refusal(Reason::NotApplicable, "has no rolled stats").into());
    }
    draft.permit(player, &item, Act::Handle)?;
    let siblings = draft.statics(&item)?;
    costs::charge(
        draft,
        player,
        &fees::of(draft.catalog, siblings, |fees| &fees.reforge),
        Terms::sparing(item.id),
        payment,
    )?;
    draft.mark_rolled(item.id);
    if let Some(dice) = draft.dice() {
        item.pieces.equipment = Some(spawn(statics, Some(dice)));
        super::finish(siblings, &mut item.pieces);
    }
    draft.update(item);
    Ok(())
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::rules::testing::name;

    #[test]
    fn rolls_match_the_weights_and_cover_their_ranges() {
        let entry = |stat, weight| PoolEntry { stat: name(stat), min: 1, max: 4, weight };
        let statics = Static {
            gear_slot: name("ring"),
            rolls: 2,
            pool: vec![entry("a", 3), entry("b", 2), entry("c", 1)],
            ..Static::default()
        };
        let (mut dice, mut drawn, mut values) = (Dice::seed_from_u64(1), Stats::new(), [0i64; 4]);
        for _ in 0..12_000 {
            let rolls = spawn(&statics, Some(&mut dice));
            assert_eq!(rolls.stats.len(), 2);
            for (stat, value) in rolls.stats {
                add(&mut drawn, &stat, 1);
                values[value as usize - 1] += 1;
            }
        }
        // Two draws without replacement include a, b and c in 51, 44 and 25 of 60 cases.
        for (found, expected) in drawn.into_values().zip([10_200, 8800, 5000]).chain(values.map(|found| (found, 6000)))
        {
            assert!((found - expected).abs() < 250, "{found} is far from {expected}");
        }
    }
}
