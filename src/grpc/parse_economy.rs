//! The fields that `EconomyService`'s requests share.

use super::paging::{Page, foreign};
use crate::engine::economy::{ActionKey, Split, TotalKey};
use crate::messages::parse::{self, Parsed};
use crate::rules::economy::ranking::{Measure, PLACES};
use crate::rules::economy::{Granularity, ThingKind};
use crate::rules::loot::Thing;
use crate::rules::{Mistake, Name};
use crate::v1;

/// One thing, or every thing of a kind.
pub struct Things {
    pub kind: ThingKind,
    pub only: Option<Thing>,
}

pub fn things(currency_id: &str, definition_id: &str, every_item: bool) -> Parsed<Things> {
    let currency = parse::optional("currency_id", currency_id, Name::parse)?;
    let definition = parse::optional("definition_id", definition_id, Name::parse)?;
    match (currency, definition, every_item) {
        (currency, None, false) => Ok(Things { kind: ThingKind::Currency, only: currency.map(Thing::Currency) }),
        (None, Some(id), false) => Ok(Things { kind: ThingKind::Item, only: Some(Thing::Item(id)) }),
        (None, None, true) => Ok(Things { kind: ThingKind::Item, only: None }),
        (Some(_), Some(_), _) => Err(Mistake::invalid("definition_id", "cannot go with currency_id; give one of them")),
        (_, _, true) => Err(Mistake::invalid("every_item", "cannot go with currency_id or definition_id")),
    }
}

pub fn thing(currency_id: &str, definition_id: &str) -> Parsed<Thing> {
    let only = things(currency_id, definition_id, false)?.only;
    only.ok_or_else(|| Mistake::invalid("currency_id", "or definition_id is required"))
}

fn known<T: TryFrom<i32>>(field: &str, value: i32) -> Parsed<T> {
    T::try_from(value).map_err(|_| Mistake::invalid(field, format!("has the unknown value {value}")))
}

pub fn granularity(value: i32) -> Parsed<Granularity> {
    Ok(match known("granularity", value)? {
        v1::Granularity::Hour => Granularity::Hour,
        v1::Granularity::Day | v1::Granularity::Unspecified => Granularity::Day,
    })
}

pub fn split(value: i32) -> Parsed<Split> {
    Ok(match known("split", value)? {
        v1::Split::Unspecified => Split::None,
        v1::Split::Operation => Split::Operation,
        v1::Split::Offer => Split::Offer,
        v1::Split::LootTable => Split::LootTable,
    })
}

pub fn measure(order: i32) -> Parsed<Measure> {
    Ok(match known("order", order)? {
        v1::GainOrder::Unspecified | v1::GainOrder::Net => Measure::Net,
        v1::GainOrder::Gained => Measure::Gained,
        v1::GainOrder::Lost => Measure::Lost,
    })
}

pub fn places(count: i32) -> Parsed<usize> {
    Ok(parse::up_to("count", count, PLACES as i64)?.map_or(PLACES, |count| count.unsigned_abs() as usize))
}

pub fn times_millis(from_millis: i64, until_millis: i64) -> Parsed<std::ops::Range<i64>> {
    let start = parse::instant("from_unix_millis", from_millis)?.unwrap_or(0);
    let end = parse::instant("until_unix_millis", until_millis)?.unwrap_or(i64::MAX);
    if end < start {
        return Err(Mistake::invalid("until_unix_millis", "is before from_unix_millis"));
    }
    Ok(start..end)
}

pub fn total_token(key: &TotalKey) -> String {
    format!("{}\n{}\n{}", key.start_millis, key.thing, key.part)
}

pub fn last_total(page: &Page) -> Parsed<Option<TotalKey>> {
    let Some([start_millis, thing, part]) = page.after_ids()? else { return Ok(None) };
    Ok(Some(TotalKey { start_millis: start_millis.parse().map_err(|_| foreign())?, thing, part }))
}

pub fn action_token(key: ActionKey) -> String {
    format!("{}\n{}", key.time_millis, key.action_id)
}

pub fn last_action(page: &Page) -> Parsed<Option<ActionKey>> {
    let Some([time_millis, action_id]) = page.after_ids()? else { return Ok(None) };
    let time_millis = time_millis.parse().map_err(|_| foreign())?;
    Ok(Some(ActionKey { time_millis, action_id: action_id.parse().map_err(|_| foreign())? }))
}
