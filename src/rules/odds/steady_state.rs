//! How much of its time a Markov chain spends in each state, in the long run.
//!
//! This is the elimination of Grassmann, Taksar and Heyman. It takes a fixed number of steps, and never subtracts, so
//! very small chances keep their digits.

use std::collections::{BTreeMap, BTreeSet};

use super::{Intricate, Steps};

/// `moves` has, for each state, the chance of each state that may follow it.
pub fn steady_state(mut moves: Vec<BTreeMap<usize, f64>>, steps: &mut Steps) -> Result<Vec<f64>, Intricate> {
    let mut sources = vec![BTreeSet::new(); moves.len()];
    for (from, onward) in moves.iter().enumerate() {
        for to in onward.keys() {
            sources[*to].insert(from);
        }
    }

    // From the last, each state is taken out, and the moves into it lead straight to where it would have led.
    // `visits` keeps how many visits to it each visit to an earlier state brings about.
    let mut visits = vec![BTreeMap::new(); moves.len()];
    let mut anchor = 0;
    for state in (1..moves.len()).rev() {
        let mut onward = std::mem::take(&mut moves[state]);
        onward.remove(&state);
        if onward.is_empty() {
            // The chain never returns to the earlier states.
            anchor = state;
            break;
        }
        let leaving: f64 = onward.values().sum();
        for from in std::mem::take(&mut sources[state]).into_iter().filter(|from| *from < state) {
            steps.take(onward.len())?;
            let brought = moves[from].remove(&state).unwrap_or(0.0) / leaving;
            for (to, chance) in &onward {
                *moves[from].entry(*to).or_default() += brought * chance;
                sources[*to].insert(from);
            }
            visits[state].insert(from, brought);
        }
    }

    let mut times = vec![0.0; moves.len()];
    times[anchor] = 1.0;
    for state in anchor + 1..moves.len() {
        times[state] = visits[state].iter().map(|(from, brought)| times[*from] * brought).sum();
    }
    let total: f64 = times.iter().sum();
    Ok(times.into_iter().map(|time| time / total).collect())
}
