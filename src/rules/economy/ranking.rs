//! Keeps the top accounts of many, for each currency and item, in memory that does not grow with the accounts.

use std::collections::BTreeMap;

use strum::{EnumString, IntoStaticStr};

use super::Turnover;
use crate::rules::AccountId;
use crate::rules::loot::Thing;

/// How many accounts a top list has.
pub const PLACES: usize = 100;

/// What a list is ordered by. The names are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Measure {
    Held,
    Net,
    Gained,
    Lost,
}

impl Measure {
    /// A holding is a turnover in which all of it came.
    fn of(self, turnover: Turnover) -> i128 {
        match self {
            Self::Held | Self::Net => turnover.net(),
            Self::Gained => turnover.came,
            Self::Lost => turnover.went,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListKey {
    pub thing: Thing,
    pub measure: Measure,
}

#[derive(Clone, Debug)]
pub struct Rank {
    pub account: AccountId,
    pub turnover: Turnover,
}

/// In each list the larger amount comes first, and then the lower id.
#[derive(Default)]
pub struct TopLists(BTreeMap<ListKey, Vec<Rank>>);

impl TopLists {
    /// `earlier` are the lists that there were. Each ends up empty unless somebody earns a place in it again.
    pub fn replacing(earlier: Vec<ListKey>) -> Self {
        Self(earlier.into_iter().map(|key| (key, Vec::new())).collect())
    }

    /// An account is offered at most once for a list. Only amounts above 0 earn a place.
    pub fn offer(&mut self, key: ListKey, account: &AccountId, turnover: Turnover) {
        let measure = key.measure;
        let amount = measure.of(turnover);
        if amount <= 0 {
            return;
        }
        let list = self.0.entry(key).or_default();
        let index = list.partition_point(|it| (-measure.of(it.turnover), &it.account) < (-amount, account));
        if index < PLACES {
            list.truncate(PLACES - 1);
            list.insert(index, Rank { account: account.clone(), turnover });
        }
    }

    pub fn into_lists(self) -> Vec<(ListKey, Vec<Rank>)> {
        self.0.into_iter().collect()
    }
}
