//! What accounts hold, read from their state. `rules/economy/turnover.rs` says what counts.

use std::ops::RangeInclusive;

use super::things::{read_sum, read_thing};
use crate::rules::AccountId;
use crate::rules::economy::{AccountThing, Turnover};
use crate::store::connection::Connection;
use crate::store::error::Result;
use crate::store::layout::Shard;
use crate::store::statement::Statement;

/// `(account_id, kind, thing, amount)`, with a row for each balance, stack and gem. A statement that names it once,
/// in a `with`, has its conditions on `account_id` pushed down to each table's index.
pub(super) const HOLDINGS: &str = "
    select account_id, 'currency' as kind, name as thing, value as amount
    from shard.tallies where kind = 'balance' and value > 0
    union all
    select account_id, 'currency', attached.key, attached.value::bigint
    from shard.mail, jsonb_each_text(letter -> 'currencies') attached where kind <> 'sent'
    union all
    select account_id, 'item', units.definition_id, units.count
    from (
        select account_id, definition_id, count, pieces -> 'sockets' as gems from shard.items where container_id <> ''
        union all
        select account_id, item ->> 'definition', (item ->> 'count')::bigint, item -> 'pieces' -> 'sockets'
        from shard.mail, jsonb_array_elements(letter -> 'items') item where kind <> 'sent'
    ) stacks, lateral (
        select stacks.definition_id, stacks.count
        union all
        select gem.value ->> 'definition', 1 from jsonb_each(gems) gem where gems is not null
    ) units";

/// What an account gained and lost of a thing. Of a holding, all was gained.
#[derive(sqlx::FromRow)]
pub(super) struct TurnoverRow {
    account_id: String,
    kind: String,
    thing: String,
    gained: String,
    lost: String,
}

impl TurnoverRow {
    pub fn read(self) -> Result<(AccountThing, Turnover)> {
        let whose =
            AccountThing { account: AccountId::trusted(&self.account_id), thing: read_thing(&self.kind, &self.thing)? };
        Ok((whose, Turnover { came: read_sum(&self.gained)?, went: read_sum(&self.lost)? }))
    }
}

impl Connection {
    pub async fn holdings(
        &mut self,
        shard: &Shard,
        accounts: &RangeInclusive<AccountId>,
    ) -> Result<Vec<(AccountThing, Turnover)>> {
        let mut statement = Statement::on(shard, "with holdings as (");
        statement.sql(HOLDINGS).sql(
            ") select account_id, kind, thing, sum(amount)::text as gained, '0' as lost
               from holdings where account_id between ? and ? group by account_id, kind, thing",
        );
        let rows = statement.bind(accounts.start().as_str()).bind(accounts.end().as_str()).fetch(self).await?;
        rows.into_iter().map(TurnoverRow::read).collect()
    }
}
