//! Each lazy count against a model that lives through every second.
//!
//! The rules see the clock only at a read or a write, and those come at random times.

mod lazy;
mod models;
mod steps;

use proptest::prelude::*;

use self::lazy::{Lazy, SECOND};
use self::models::{DungeonModel, EnergyModel, REST_OVERFILL};
use self::steps::{Step, steps};
use crate::rules::testing::{catalog_of, seeded};

fn energy(max_uses: i64, amount: i64, every: i64) -> String {
    format!("[limits.Main]\nmax_uses = {max_uses}\nrefill = {{ amount = {amount}, every = '{every}s' }}\n")
}

fn dungeon(max_uses: i64, window: i64, carry_over: i64, rest_max: i64, rest_amount: i64) -> String {
    let refill = format!("{{ amount = {rest_amount}, for_each_unused = 'Main' }}");
    let rest = format!("limits.Rest = {{ max_uses = {rest_max}, overfill = {REST_OVERFILL}, refill = {refill} }}");
    format!("{rest}\n[limits.Main]\nmax_uses = {max_uses}\nreset = '{window}s'\ncarry_over = {carry_over}\n")
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn energy_equals_the_model(
        (max_uses, amount, every, overfill) in (1..20i64, 1..6i64, 1..15i64, 0..8i64),
        steps in steps(),
    ) {
        let mut lazy = Lazy::new(&format!("{}overfill = {overfill}", energy(max_uses, amount, every)));
        let mut model = EnergyModel::new(max_uses, amount, every, overfill);
        for step in steps {
            prop_assert_eq!(model.take(step, lazy.seconds()), lazy.take(step), "{:?}", step);
            prop_assert_eq!(lazy.remaining("Main"), model.remaining(lazy.seconds()), "after {:?}", step);
            lazy.check_forecast("Main");
        }
    }

    #[test]
    fn carry_over_and_a_rest_bonus_equal_the_model(
        (max_uses, window, carry_over, overfill) in (1..8i64, 2..15i64, 0..20i64, 0..4i64),
        (rest_max, rest_amount) in (1..80i64, 1..5i64),
        steps in steps(),
    ) {
        let toml = dungeon(max_uses, window, carry_over, rest_max, rest_amount);
        let mut lazy = Lazy::new(&format!("{toml}overfill = {overfill}"));
        let mut model = DungeonModel::new(max_uses, window, carry_over, overfill, rest_max, rest_amount);
        for step in steps {
            prop_assert_eq!(model.take(step, lazy.seconds()), lazy.take(step), "{:?}", step);
            let now = lazy.seconds();
            prop_assert_eq!(lazy.remaining("Main"), model.remaining(now), "after {:?}", step);
            prop_assert_eq!(lazy.remaining("Rest"), model.rest_remaining(now), "the rest bonus after {:?}", step);
            lazy.check_forecast("Rest");
        }
    }

    /// The player drains it now and then, while the clock jumps both ways and the rate is edited.
    #[test]
    fn energy_never_gives_more_than_time_has_earned(
        steps in prop::collection::vec((-30..60i64, prop::option::weighted(0.5, (1..9i64, 1..12i64)), any::<bool>()), 1..40),
    ) {
        let (mut lazy, mut pace) = (Lazy::new(&energy(100_000, 1, 5)), (1, 5));
        lazy.take(Step::Spend(100_000));
        let mut was_cut = false;
        let (mut latest, mut earned, mut taken) = (lazy.seconds(), 0.0, 0);
        for (wait, edit, drains) in steps {
            lazy.take(Step::Wait(wait));
            earned += ((lazy.seconds() - latest).max(0) * pace.0) as f64 / pace.1 as f64;
            latest = latest.max(lazy.seconds());
            if let Some((amount, every)) = edit.filter(|_| lazy.seconds() == latest) {
                let before = lazy.remaining("Main");
                lazy.publish(catalog_of(&energy(100_000, amount, every)), &[]);
                // After a cut, a raise gives back what the cut hid.
                was_cut |= amount * pace.1 < pace.0 * every;
                prop_assert!(was_cut || lazy.remaining("Main") <= before, "a raise handed out uses");
                pace = (amount, every);
            }
            let remaining = lazy.remaining("Main");
            prop_assert!((taken + remaining) as f64 <= earned + 1e-6, "{} + {} of {}", taken, remaining, earned);
            if drains && remaining > 0 {
                prop_assert!(lazy.take(Step::Spend(remaining)));
                taken += remaining;
            }
        }
    }

    #[test]
    fn no_edit_and_no_step_back_adds_to_a_bank(
        steps in prop::collection::vec((1..60i64, (1..5i64, 2..15i64, 1..90i64, 1..400i64, 0..2i64), 0..3i64, 1..30i64), 1..20),
    ) {
        let mut rest_amount = 1;
        let mut lazy = Lazy::new(&dungeon(2, 5, 10, 100, rest_amount));
        let banked = |lazy: &Lazy, at_millis| ["Main", "Rest"].map(|tag| lazy.standing_at(tag, at_millis).banked);
        for (wait, (max_uses, window, carry_over, rest_max, raise), uses, back) in steps {
            rest_amount += raise;
            if uses > 0 {
                lazy.take(Step::Spend(uses));
            }
            lazy.take(Step::Wait(wait));
            let now_millis = lazy.game.state.now_millis;
            let before = banked(&lazy, now_millis);
            let earlier = banked(&lazy, now_millis - back * SECOND);
            lazy.publish(catalog_of(&dungeon(max_uses, window, carry_over, rest_max, rest_amount)), &[]);
            for after in [earlier, banked(&lazy, now_millis)] {
                prop_assert!(after[0] <= before[0] && after[1] <= before[1], "{:?} became {:?}", before, after);
            }
        }
    }
}
