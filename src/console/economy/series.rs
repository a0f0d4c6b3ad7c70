//! One currency's or item's supply, sources and sinks, over hours or days.

use crate::console::api::{FULL_PAGE, every_page};
use crate::console::fields::Fields;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::words::{Thing, ThingKind, time};
use crate::rules::{DAY_MILLIS, HOUR_MILLIS};
use crate::v1::{self, Granularity, Split};

/// The stretch of time that a chart shows, up to now.
#[derive(Clone, Copy)]
pub struct Range {
    pub granularity: Granularity,
    periods: i64,
}

impl Range {
    /// The values of the query's `range`, and their names.
    pub const CHOICES: [(&str, &str); 3] = [("hours", "48 hours"), ("", "14 days"), ("quarter", "90 days")];

    pub fn chosen_in(query: &Fields) -> Self {
        match query.text("range") {
            "hours" => Self { granularity: Granularity::Hour, periods: 48 },
            "quarter" => Self { granularity: Granularity::Day, periods: 90 },
            _ => Self { granularity: Granularity::Day, periods: 14 },
        }
    }

    pub fn period_millis(self) -> i64 {
        if self.granularity == Granularity::Hour { HOUR_MILLIS } else { DAY_MILLIS }
    }

    /// Of the hour or day that holds this instant.
    pub fn start_of(self, unix_millis: i64) -> i64 {
        unix_millis.saturating_sub(unix_millis.rem_euclid(self.period_millis()))
    }

    pub fn name_of(self, start_millis: i64) -> String {
        match self.granularity {
            Granularity::Hour => format!("{}, {}", time::day(start_millis), time::of_day(start_millis)),
            _ => time::day(start_millis),
        }
    }
}

pub struct Period {
    pub start_millis: i64,
    pub sources: i64,
    pub sinks: i64,
    /// At its end.
    pub supply: i64,
}

pub struct Series {
    pub range: Range,
    pub supply: i64,
    /// Oldest first, with none left out. The last holds now.
    pub periods: Vec<Period>,
}

/// `until_unix_millis` may be 0, for no end.
pub async fn flows(visit: &Visit, thing: &Thing, part: v1::ListFlowsRequest) -> Result<Vec<v1::Flow>, Problem> {
    let (currency_id, definition_id) = (thing.id_if(ThingKind::Currency), thing.id_if(ThingKind::Item));
    let request = &v1::ListFlowsRequest { currency_id, definition_id, page_size: FULL_PAGE, ..part };
    every_page(|page_token| async move {
        let page =
            visit.api.economy().list_flows(v1::ListFlowsRequest { page_token, ..request.clone() }).await?.into_inner();
        Ok((page.flows, page.next_page_token))
    })
    .await
}

impl Series {
    pub async fn of(visit: &Visit, thing: &Thing, range: Range) -> Result<Self, Problem> {
        let last_start = range.start_of(visit.now_millis());
        let first_start = (last_start - (range.periods - 1) * range.period_millis()).max(0);
        let (currency_id, definition_id) = (thing.id_if(ThingKind::Currency), thing.id_if(ThingKind::Item));
        let request = v1::ListSupplyRequest { currency_id, definition_id, ..Default::default() };
        let supply =
            visit.api.economy().list_supply(request).await?.into_inner().supplies.first().map_or(0, |it| it.amount);
        let (granularity, split) = (range.granularity.into(), Split::Unspecified.into());
        let part = v1::ListFlowsRequest { granularity, split, from_unix_millis: first_start, ..Default::default() };
        let flows = flows(visit, thing, part).await?;

        // The API gives today's supply. That of an earlier time is it, less all that has come and gone since.
        let period = |start_millis: i64| {
            let later = flows.iter().filter(|flow| flow.start_unix_millis > start_millis);
            let own = flows.iter().find(|flow| flow.start_unix_millis == start_millis);
            Period {
                start_millis,
                sources: own.map_or(0, |flow| flow.sources),
                sinks: own.map_or(0, |flow| flow.sinks),
                supply: later.fold(supply, |sum, flow| sum.saturating_sub(flow.sources).saturating_add(flow.sinks)),
            }
        };
        let starts = (first_start..=last_start).step_by(range.period_millis() as usize);
        Ok(Self { range, supply, periods: starts.map(period).collect() })
    }
}
