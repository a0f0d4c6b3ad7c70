//! The odds of rolled stats and of enhancing.

use super::hands::Hands;
use super::{Intricate, Steps, at_least_once};
use crate::rules::pieces::enhance::{CERTAIN, Level};
use crate::rules::pieces::equipment;

impl equipment::Static {
    /// For each entry of the pool, the chance that it is among those rolled.
    pub fn pool_chances(&self) -> Result<&[f64], Intricate> {
        let chances = self.chances.get_or_init(|| {
            let weights = Vec::from_iter(self.pool.iter().map(|entry| entry.weight));
            Ok(Hands::deal(&weights, self.rolls, &mut Steps::default())?.chances_of_entries())
        });
        chances.as_deref().map_err(|intricate| *intricate)
    }
}

pub fn from_ppm(chance_ppm: u32) -> f64 {
    f64::from(chance_ppm) / f64::from(CERTAIN)
}

impl Level {
    /// After how many failures an attempt with no booster is certain, if ever.
    pub fn certain_after(&self) -> Option<u32> {
        let by_growth = match CERTAIN - self.chance_ppm {
            0 => Some(0),
            lacking => (self.chance_per_failure_ppm > 0).then(|| lacking.div_ceil(self.chance_per_failure_ppm)),
        };
        by_growth.into_iter().chain(self.pity).min().filter(|failures| *failures == 0 || self.can_be_retried())
    }

    /// The share of attempts that succeed, if failures can leave the item at its level.
    pub fn chance_with_pity(&self) -> Option<f64> {
        if !self.can_be_retried() {
            return None;
        }
        let chance = from_ppm(self.chance_ppm);
        let Some(most_failures) = self.certain_after() else { return Some(chance) };
        let most_attempts = f64::from(most_failures) + 1.0;
        if self.chance_per_failure_ppm == 0 {
            return Some(if chance == 0.0 {
                1.0 / most_attempts
            } else {
                chance / at_least_once(chance, most_attempts)
            });
        }
        let (mut average_attempts, mut gets_this_far) = (0.0, 1.0);
        for failures in 0..=most_failures {
            average_attempts += gets_this_far;
            gets_this_far *= 1.0 - from_ppm(self.chance_after(failures));
            // The rest is too small for the sum to hold.
            if gets_this_far < f64::EPSILON / f64::from(CERTAIN) {
                break;
            }
        }
        Some(1.0 / average_attempts)
    }
}
