//! What an offer or a used item gives: currency, items and uses of limits.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::catalog::is_default;
use super::currency::{self, Bundle, times};
use super::items::{self, Grant, WhenFull};
use super::limits::{self, AtCap};
use super::{Draft, Player, Ruling, Tag};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reward {
    #[serde(flatten)]
    pub goods: Bundle,
    #[serde(default, skip_serializing_if = "is_default")]
    pub uses: BTreeMap<Tag, i64>,
}

impl Reward {
    pub fn parts(&self) -> usize {
        self.goods.currencies.len() + self.goods.items.len() + self.uses.len()
    }

    pub fn times(&self, factor: i64) -> Ruling<Self> {
        let mut uses = self.uses.clone();
        for (tag, amount) in &mut uses {
            *amount = times(tag, *amount, factor)?;
        }
        Ok(Self { goods: self.goods.times(factor)?, uses })
    }
}

impl fmt::Display for Reward {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe(&self.goods, &self.uses))
    }
}

/// Like "5 gold + 20 Energy".
pub(super) fn describe(goods: &Bundle, uses: &BTreeMap<Tag, i64>) -> String {
    let mut parts = Vec::from_iter((!goods.is_empty() || uses.is_empty()).then(|| goods.to_string()));
    parts.extend(uses.iter().map(|(tag, uses)| format!("{uses} {tag}")));
    parts.join(" + ")
}

/// Gives all of it, noting everything that does not fit. Items go into the bag.
pub(super) fn give(draft: &mut Draft, player: &Player, reward: &Reward, when_full: WhenFull) -> Ruling {
    currency::credit(draft, player, &reward.goods.currencies)?;
    for (definition, count) in &reward.goods.items {
        let granted = items::grant(draft, player, &Grant::plain(definition, *count, &items::bag(), when_full));
        draft.keep_going(granted)?;
    }
    for (tag, uses) in &reward.uses {
        let granted = limits::grant(draft, player, tag, *uses, AtCap::Refuse);
        draft.keep_going(granted)?;
    }
    Ok(())
}
