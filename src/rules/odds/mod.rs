//! The odds of loot, of rolled stats and of enhancing.
//!
//! They are sums over every case, from the same tables that the dice use. Nothing is sampled or cut short. The sums are
//! in floating point, which keeps more digits than are shown.

pub mod changes;
mod hands;
pub mod items;
mod pity_chain;
mod steady_state;
mod tables;
#[cfg(test)]
mod tests;

pub use tables::{Average, DropOdds, TableOdds};

/// For one table or pool. It is about a second of work.
pub const MAX_STEPS: usize = 5_000_000;
/// Of a figure in a reply.
pub const DIGITS: usize = 10;

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "takes more than {MAX_STEPS} steps to work out exactly; give it fewer different weights, fewer draws without \
     repeats, or fewer entries with pity"
)]
pub struct Intricate;

/// The work done so far.
#[derive(Default)]
struct Steps(usize);

impl Steps {
    fn take(&mut self, steps: usize) -> Result<(), Intricate> {
        self.0 += steps;
        if self.0 > MAX_STEPS { Err(Intricate) } else { Ok(()) }
    }
}

/// That at least one of two things happens, where neither has a bearing on the other.
fn either(chance: f64, other: f64) -> f64 {
    chance + other - chance * other
}

/// That something happens at least once in so many tries. It keeps the digits of a very small chance.
fn at_least_once(chance: f64, tries: f64) -> f64 {
    if tries == 0.0 { 0.0 } else { -(tries * (-chance.min(1.0)).ln_1p()).exp_m1() }
}

/// Rounded to so many significant digits. Only a number with very many zeros gets an exponent.
pub fn figure(number: f64, digits: usize) -> String {
    let rounded: f64 = format!("{number:.*e}", digits - 1).parse().unwrap_or(number);
    if rounded == 0.0 || (1e-20..1e20).contains(&rounded) { rounded.abs().to_string() } else { format!("{rounded:e}") }
}

/// For people.
pub fn percent(chance: f64) -> String {
    format!("{}%", figure(chance * 100.0, 6))
}
