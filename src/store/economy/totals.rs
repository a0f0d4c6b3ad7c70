//! The `totals` table: sources and sinks, by hour, by day and for all time.

use std::collections::BTreeMap;

use strum::IntoStaticStr;

use super::holdings::HOLDINGS;
use super::things::{kind_of, read_sum, read_thing};
use crate::rules::economy::{Granularity, ThingKind, Turnover};
use crate::rules::loot::Thing;
use crate::store::connection::Connection;
use crate::store::error::Result;
use crate::store::layout::Shard;
use crate::store::statement::Statement;

/// The column by which a thing's total is split.
#[derive(Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Split {
    None,
    Operation,
    Offer,
    LootTable,
}

/// The order of a listing.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TotalKey {
    pub start_millis: i64,
    pub thing: String,
    /// The value of the column that it is split by.
    pub part: String,
}

pub struct TotalsQuery {
    pub granularity: Granularity,
    pub kind: ThingKind,
    /// `None` for every thing of the kind.
    pub thing: Option<Thing>,
    pub split: Split,
    /// No thing's id is empty, so a key with only a time comes before all of that time's totals.
    pub after: TotalKey,
    pub until_millis: i64,
    pub limit: usize,
}

pub struct Total {
    pub key: TotalKey,
    pub turnover: Turnover,
    /// How much of the sources is the opening supply.
    pub opening: i128,
}

#[derive(sqlx::FromRow)]
struct TotalRow {
    start_millis: i64,
    thing: String,
    part: String,
    sources: String,
    sinks: String,
    opening: String,
}

/// One thing's supply in one shard at one instant, by each way of finding it.
#[derive(Default)]
pub struct Supply {
    pub held: i128,
    pub opening: i128,
    /// What came from other shards, less what went to them, as far as it has left the outbox.
    pub between_shards: i128,
    /// The rest are sources less sinks: of the outbox, and of the totals at each granularity.
    pub waiting: i128,
    pub by_hour: i128,
    pub by_day: i128,
    pub of_all_time: i128,
}

/// Which field of [`Supply`] a row is.
#[derive(sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
enum Way {
    Held,
    Waiting,
    Opening,
    BetweenShards,
    Hour,
    Day,
    AllTime,
}

#[derive(sqlx::FromRow)]
struct SupplyRow {
    way: Way,
    kind: String,
    thing: String,
    amount: String,
}

impl Connection {
    /// A page of the whole game's. Each of its keys is within the page of every shard that has it.
    pub async fn totals(&mut self, query: &TotalsQuery) -> Result<Vec<Total>> {
        let mut sums = BTreeMap::<TotalKey, Total>::new();
        for shard in self.layout().shards() {
            for Total { key, turnover, opening } in self.totals_of(shard, query).await? {
                let sum = sums.entry(key.clone()).or_insert(Total { key, turnover: Turnover::default(), opening: 0 });
                sum.turnover.add(turnover);
                sum.opening += opening;
            }
        }
        Ok(sums.into_values().take(query.limit).collect())
    }

    /// It first picks the times and things of one page from an index, so that its cost does not grow with the range.
    async fn totals_of(&mut self, shard: &Shard, query: &TotalsQuery) -> Result<Vec<Total>> {
        let mut statement = Statement::on(
            shard,
            match query.thing {
                Some(_) => {
                    "with page as (
                     select distinct on (start_millis) start_millis, thing from shard.totals
                     where granularity = $1 and kind = $2 and thing = $3 and start_millis >= $4 and start_millis < $7
                     order by start_millis limit $9 + 1
                 )"
                }
                None => {
                    "with page as (
                     select distinct on (start_millis, thing) start_millis, thing from shard.totals
                     where granularity = $1 and kind = $2 and (start_millis, thing) >= ($4, $5) and start_millis < $7
                     order by start_millis, thing limit $9 + 1
                 )"
                }
            },
        );
        statement.sql(
            " select start_millis, thing, part, sources::text, sinks::text, opening::text from page, lateral (
                  select case $8 when 'operation' then operation when 'offer' then offer when 'loot_table' then loot_table
                                 else '' end as part,
                         sum(sources) as sources, sum(sinks) as sinks,
                         coalesce(sum(sources) filter (where operation = 'opening'), 0) as opening
                  from shard.totals
                  where granularity = $1 and kind = $2 and thing = page.thing and start_millis = page.start_millis
                  group by part
              ) parts
              where (start_millis, thing, part) > ($4, $5, $6) order by start_millis, thing, part limit $9",
        );
        let TotalKey { start_millis, thing, part } = &query.after;
        statement.bind(<&str>::from(query.granularity)).bind(<&str>::from(query.kind));
        statement.bind(query.thing.as_ref().map(Thing::stored_id)).bind(start_millis).bind(thing).bind(part);
        statement.bind(query.until_millis).bind(<&str>::from(query.split)).bind(query.limit as i64);

        let mut totals = Vec::new();
        for TotalRow { start_millis, thing, part, sources, sinks, opening } in statement.fetch(self).await? {
            let turnover = Turnover { came: read_sum(&sources)?, went: read_sum(&sinks)? };
            totals.push(Total { key: TotalKey { start_millis, thing, part }, turnover, opening: read_sum(&opening)? });
        }
        Ok(totals)
    }

    /// Of every currency and item. It reads whole tables, in one statement and so at one instant.
    pub async fn supplies(&mut self, shard: &Shard) -> Result<BTreeMap<Thing, Supply>> {
        let mut statement = Statement::on(shard, "with holdings as (");
        statement.sql(HOLDINGS).sql(
            ") select 'held' as way, kind, thing, sum(amount)::text as amount from holdings group by kind, thing
               union all
               select 'waiting', kind, thing, sum(source - sink)::text
               from shard.outbox, unnest(kinds, things, sources, sinks) flow (kind, thing, source, sink)
               where kind <> 'uses' group by kind, thing
               union all
               select case operation when 'opening' then 'opening' else granularity end, kind, thing, sum(sources - sinks)::text
               from shard.totals where kind <> 'uses' group by 1, kind, thing",
        );
        let mut supplies = BTreeMap::<Thing, Supply>::new();
        for SupplyRow { way, kind, thing, amount } in statement.fetch(self).await? {
            let (supply, amount) = (supplies.entry(read_thing(&kind, &thing)?).or_default(), read_sum(&amount)?);
            match way {
                Way::Held => supply.held = amount,
                Way::Waiting => supply.waiting = amount,
                Way::Opening => supply.opening = amount,
                Way::BetweenShards => supply.between_shards = amount,
                Way::Hour => supply.by_hour = amount,
                Way::Day => supply.by_day = amount,
                Way::AllTime => supply.of_all_time = amount,
            }
        }
        Ok(supplies)
    }

    /// All that has ever come to the shard from others, and gone to them. Both only grow.
    pub async fn between_shards(&mut self, shard: &Shard) -> Result<BTreeMap<Thing, Turnover>> {
        let mut statement = Statement::on(
            shard,
            "select kind, thing, sum(sources)::text, sum(sinks)::text from (
                 select kind, thing, sources, sinks from shard.totals where granularity = 'between_shards'
                 union all
                 select kind, thing, source, sink
                 from shard.outbox, unnest(kinds, things, operations, sources, sinks) flow (kind, thing, operation, source, sink)
                 where operation = 'between_shards'
             ) flows
             group by kind, thing",
        );
        let mut turnovers = BTreeMap::new();
        for (kind, thing, came, went) in statement.fetch::<(String, String, String, String)>(self).await? {
            turnovers.insert(read_thing(&kind, &thing)?, Turnover { came: read_sum(&came)?, went: read_sum(&went)? });
        }
        Ok(turnovers)
    }

    /// Records what was held before the feed began, unless somebody else has.
    pub async fn save_opening(&mut self, shard: &Shard, opening: &[(Thing, i128)]) -> Result<()> {
        self.check_commits_finish().await?;
        Statement::on(shard,
            "with first_time as (update shard.feed_ends set has_opening = true where not has_opening returning true)
             insert into shard.totals (granularity, start_millis, operation, offer, loot_table, sinks, kind, thing, sources)
             select 'all_time', 0, 'opening', '', '', 0, * from unnest(?::text[], ?::text[], ?::text[]::numeric[])
             where exists (table first_time)",
        )
        .column(opening, |(thing, _)| kind_of(thing))
        .column(opening, |(thing, _)| thing.stored_id())
        .column(opening, |(_, amount)| amount.to_string())
        .execute(self)
        .await
    }
}
