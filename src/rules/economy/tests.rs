use rand::prelude::*;

use super::ranking::{ListKey, Measure, PLACES, TopLists};
use super::*;
use crate::rules::AccountId;

#[test]
fn a_top_list_equals_the_start_of_a_full_sort() {
    let mut dice = StdRng::seed_from_u64(1);
    let key = ListKey { thing: ThingKind::Currency.thing("gold"), measure: Measure::Net };
    for accounts in [0, 1, PLACES, 3 * PLACES, 20 * PLACES] {
        let mut all = Vec::from_iter((0..accounts).map(|number| (dice.random_range(-20..60), format!("a{number}"))));
        let mut lists = TopLists::replacing(vec![key.clone()]);
        for (amount, account) in &all {
            lists.offer(key.clone(), &AccountId::trusted(account), Turnover::of(*amount));
        }
        all.retain(|(amount, _)| *amount > 0);
        all.sort_by_key(|(amount, account)| (-amount, account.clone()));
        all.truncate(PLACES);
        let (_, places) = lists.into_lists().remove(0);
        assert_eq!(Vec::from_iter(places.iter().map(|it| (it.turnover.net(), it.account.to_string()))), all);
    }
}

#[test]
fn a_bucket_has_its_first_instant_and_not_its_last() {
    for (granularity, millis, start_millis, end_millis) in [
        (Granularity::Hour, HOUR_MILLIS - 1, 0, HOUR_MILLIS),
        (Granularity::Hour, HOUR_MILLIS, HOUR_MILLIS, 2 * HOUR_MILLIS),
        (Granularity::Day, 3 * DAY_MILLIS - 1, 2 * DAY_MILLIS, 3 * DAY_MILLIS),
        (Granularity::AllTime, DAY_MILLIS, 0, i64::MAX),
    ] {
        let bucket = Bucket::at(granularity, millis);
        assert_eq!((bucket.start_millis, bucket.end_millis()), (start_millis, end_millis));
    }
}
