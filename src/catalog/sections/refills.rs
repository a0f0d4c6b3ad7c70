//! A limit's `refill` and `carry_over`.

use std::collections::BTreeMap;

use super::{Fields, Node};
use crate::catalog::findings::Section;
use crate::rules::limits::{Banking, Limit, MAX_REFILL_AMOUNT, MAX_REST_BONUSES, Pace, Rates, Renewal, Schedule};
use crate::rules::{Tag, TagKey};

const LEAST_EVERY_MILLIS: i64 = 1000;

pub fn renewal(fields: &Fields, max_uses: i64, schedule: &Schedule) -> Renewal {
    match (fields.get("refill"), fields.get("carry_over")) {
        (None, None) => Renewal::Reset,
        (Some(refill), carry_over) => {
            for node in carry_over.into_iter().chain(fields.get("reset")) {
                node.error("cannot go with refill: a limit either resets or refills");
            }
            self::refill(&refill, max_uses)
        }
        (None, Some(node)) => {
            let cap = node.integer(0..=i64::MAX);
            if cap == 0 {
                return Renewal::Reset;
            }
            if *schedule == Schedule::Never && fields.get("reset").is_some_and(|reset| reset.is_sound()) {
                node.error("needs a limit that resets, since unused uses are banked then");
            }
            let banking = Banking { schedule: schedule.clone(), uses_per_window: max_uses, amount: 1, cap };
            Renewal::CarryOver(Rates::new(banking))
        }
    }
}

fn refill(node: &Node, max_uses: i64) -> Renewal {
    let (amount, every, followed) = node.fields(|fields| {
        let amount = fields.require("amount").map_or(1, |node| node.integer(1..=MAX_REFILL_AMOUNT));
        (amount, fields.get("every"), fields.get("for_each_unused"))
    });
    if every.is_some() == followed.is_some() {
        node.error("needs either `every` or `for_each_unused`");
    }
    if let Some(followed) = followed {
        // `link_rest_bonuses` fills in the terms of the limit that it follows.
        let banking = Banking { schedule: Schedule::Never, uses_per_window: 0, amount, cap: max_uses };
        return Renewal::RestBonus {
            follows: Tag::trusted(followed.text()),
            rates: Rates::new(banking),
            declared_in: 0,
        };
    }
    let every_millis = every.map_or(LEAST_EVERY_MILLIS, |node| {
        let millis = node.as_duration_millis().filter(|millis| *millis >= LEAST_EVERY_MILLIS);
        node.expect(millis, "a duration from 1s to 100 years, in lower case, like \"10m\"", LEAST_EVERY_MILLIS)
    });
    Renewal::Refill(Rates::new(Pace { amount, every_millis }))
}

/// Checks a rest bonus against the limit that it follows, once all are linked. `node` is its entry.
pub fn check_rest_bonus(bonus: &TagKey, node: &Node, limits: &BTreeMap<TagKey, Limit>) {
    let Some(bonus) = limits.get(bonus) else { return };
    let (Some(tag), Some(node)) = (bonus.follows(), node.field("refill").and_then(|it| it.field("for_each_unused")))
    else {
        return;
    };
    let Some(followed) = limits.get(&tag.key()) else {
        if !node.spot.is_incomplete(Section::Limits) {
            node.unknown("limit", tag.as_str(), limits.values().map(|limit| limit.tag.as_str()));
        }
        return;
    };
    if node.spot.is_incomplete(Section::TermsOfLimits) {
        return;
    }
    if followed.follows().is_some() {
        node.error(format!("names {tag}, which is a rest bonus itself; they cannot form a chain or a circle"));
    } else if followed.schedule == Schedule::Never {
        node.error(format!("names {tag}, which never resets, and so leaves no uses unused"));
    } else if followed.scope != bonus.scope {
        node.error(format!("names {tag}, whose scope is {}; the two must have the same", followed.scope));
    } else if followed.rest_bonuses.len() > MAX_REST_BONUSES {
        node.error(format!("names {tag}, which more than {MAX_REST_BONUSES} rest bonuses follow"));
    }
}
