//! What a player, support or the clock may do next.

use proptest::prelude::*;

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Wait(i64),
    Spend(i64),
    Grant(i64),
    RefundLast,
    Reset,
    ResetEverybody,
    /// A maximum, for so many seconds.
    Override(i64, i64),
    /// Of the rest bonus, where the other steps are about the limit that it follows.
    SpendRest(i64),
    GrantRest(i64),
    OverrideRest(i64, i64),
}

pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        6 => (1..12i64).prop_map(Step::Wait),
        2 => (1..200i64).prop_map(Step::Wait),
        6 => (1..9i64).prop_map(Step::Spend),
        2 => (1..9i64).prop_map(Step::Grant),
        2 => Just(Step::RefundLast),
        1 => Just(Step::Reset),
        1 => Just(Step::ResetEverybody),
        1 => (0..15i64, 1..40i64).prop_map(|(max, seconds)| Step::Override(max, seconds)),
        2 => (1..20i64).prop_map(Step::SpendRest),
        1 => (1..20i64).prop_map(Step::GrantRest),
        1 => (0..60i64, 1..40i64).prop_map(|(max, seconds)| Step::OverrideRest(max, seconds)),
    ];
    prop::collection::vec(step, 1..60)
}
