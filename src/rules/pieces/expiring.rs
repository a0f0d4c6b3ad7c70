//! Expiring: at its deadline the item is gone and its slot is free, swept or not.

use serde::{Deserialize, Serialize};

use crate::rules::items::Target;
use crate::rules::{Draft, LATEST_MILLIS, Mistake, Player, Ruling, check_in_future};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Static {
    /// It has this, `at_millis` or both, and the earlier counts.
    pub after_millis: Option<i64>,
    /// Deadlines are rounded up to a multiple of this, so that purchases made close together stack.
    pub step_millis: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at_millis: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deadline {
    pub deadline_millis: i64,
}

pub(in crate::rules) fn spawn(statics: &Static, now_millis: i64) -> Deadline {
    let exact_millis = statics.after_millis.map(|after_millis| now_millis + after_millis);
    let rounded_millis = exact_millis.map(|millis| millis + (-millis).rem_euclid(statics.step_millis));
    Deadline { deadline_millis: rounded_millis.into_iter().chain(statics.at_millis).min().unwrap_or(LATEST_MILLIS) }
}

/// A deadline of the caller's choosing, which is not rounded.
pub(in crate::rules) fn until(deadline_millis: i64, now_millis: i64) -> Result<Deadline, Mistake> {
    check_in_future(deadline_millis, now_millis)?;
    Ok(Deadline { deadline_millis })
}

pub(in crate::rules) fn set_deadline(
    draft: &mut Draft,
    player: &Player,
    target: Target,
    deadline_millis: Option<i64>,
) -> Ruling {
    let mut item = draft.held(player, target)?;
    item.pieces.expiring =
        deadline_millis.map(|deadline_millis| until(deadline_millis, draft.now_millis)).transpose()?;
    draft.update(item);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Reason;
    use crate::rules::testing::{Game, use_of};

    #[test]
    fn deadlines_round_up_to_the_step() {
        for (now_millis, step_millis, deadline_millis) in
            [(0, 300, 1200), (200, 300, 1200), (201, 300, 1500), (7, 1, 1007)]
        {
            let statics = Static { after_millis: Some(1000), step_millis, at_millis: None };
            assert_eq!(spawn(&statics, now_millis), Deadline { deadline_millis });
            let dated = Static { at_millis: Some(1300), ..statics };
            assert_eq!(spawn(&dated, now_millis).deadline_millis, deadline_millis.min(1300));
        }
    }

    #[test]
    fn an_item_is_gone_at_its_deadline_and_its_slot_is_free() {
        for (wait_millis, used, next_slot) in [(3_599_999, Ok(()), 2), (3_600_000, Err(Reason::ItemNotHeld), 1)] {
            let mut game = Game::new();
            let target = game.create("apple", 2);
            game.wait(wait_millis);
            assert_eq!(game.run(use_of(target, Default::default())).map(drop), used);
            let sword = game.create("iron_sword", 1);
            assert_eq!(game.item(sword).location.slot(), Some(next_slot));
        }
    }
}
