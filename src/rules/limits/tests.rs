use proptest::prelude::*;

use super::*;
use crate::rules::testing::{Game, amount, at, seeded};
use crate::rules::verb::Verb;

const TAG: &str = "Test.Limit";

fn game(seconds: i64) -> Game {
    Game::with_toml(&format!("[limits.'{TAG}']\nmax_uses = 3\nreset = '{seconds}s'"))
}

fn consume(game: &mut Game, uses: i64) -> Result<Standing, Reason> {
    game.run(Verb::Consume { tag: Tag::trusted(TAG), amount: amount(uses) }).map(|mut view| view.usages.remove(0))
}

fn reschedule(game: &mut Game, seconds: i64) {
    game.catalog.limits.get_mut(&Tag::trusted(TAG).key()).unwrap().schedule = Schedule::Every { seconds };
}

#[test]
fn a_count_stands_until_both_its_own_window_and_that_of_its_last_use_have_ended() {
    for (seconds, edited_seconds, now, allowed) in [
        (3600, 3600, "12:59:59", false),
        (3600, 3600, "13:00:00", true),
        (3600, 3600, "11:00:00", false),
        (3600, 60, "12:59:59", false),
        (3600, 60, "13:00:00", true),
        (60, 3600, "12:59:59", false),
        (60, 3600, "13:00:00", true),
    ] {
        let mut game = game(seconds);
        consume(&mut game, 3).unwrap();
        reschedule(&mut game, edited_seconds);
        game.state.now_millis = at(&format!("2026-03-02T{now}Z"));
        assert_eq!(consume(&mut game, 1).is_ok(), allowed, "{seconds} s, then {edited_seconds} s, at {now}");
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    /// With a clock that only runs forward and no edits, the rule is the plugin's: a new key clears the count.
    #[test]
    fn steady_time_gives_the_plugins_answers(seconds in 1..100i64, steps in prop::collection::vec((0..60_000i64, 1..5i64), 1..40)) {
        let (mut game, mut key, mut used) = (game(seconds), -1, 0);
        for (wait_millis, uses) in steps {
            game.wait(wait_millis);
            let key_now = game.state.now_millis / 1000 / seconds;
            if key_now != key {
                (key, used) = (key_now, 0);
            }
            let expected = (used + uses <= 3).then(|| { used += uses; (used, key, (key + 1) * seconds * 1000) });
            prop_assert_eq!(consume(&mut game, uses).ok().map(|it| (it.used, it.reset_key, it.next_reset_millis)), expected);
        }
    }

    #[test]
    fn no_clock_step_or_edit_brings_a_promised_reset_forward(steps in prop::collection::vec((-90_000..90_000i64, 1..100i64), 1..40)) {
        let (mut game, mut promised_millis) = (game(60), 0);
        for (wait_millis, seconds) in steps {
            game.wait(wait_millis);
            reschedule(&mut game, seconds);
            if let Ok(standing) = consume(&mut game, 3) {
                prop_assert!(game.state.now_millis >= promised_millis);
                promised_millis = standing.next_reset_millis;
            }
        }
    }
}
