//! Comparing what the new shards have with what the former have.
//!
//! A digest is a sum of the hashes of rows. So it does not depend on their order, nor on which shard has which.

use super::resharding::Resharding;
use crate::store::connection::Connection;
use crate::store::economy::things::read_sum;
use crate::store::error::Result;
use crate::store::layout::{ACCOUNT_TABLES, Layout};
use crate::store::statement::Statement;

/// For tables whose rows are split or added up on the way: the name, and a query for the terms of its digest.
const SUMMARIES: [(&str, &str); 4] = [
    ("outbox", "select hashtextextended(outbox_id::text, 0) from shard.outbox"),
    (
        "feed",
        "select hashtextextended(account_id, sequence) from shard.feed, unnest(account_ids, sequences) entry (account_id, sequence)",
    ),
    (
        "totals",
        "select hashtext(key || 'came') * sources + hashtext(key || 'went') * sinks
         from shard.totals, concat_ws('/', granularity, start_millis, kind, thing, operation, offer, loot_table) key
         where granularity <> 'between_shards'",
    ),
    ("broadcast_claims", "select hashtext(mail_id::text)::numeric * claims from shard.broadcast_claims"),
];

impl Resharding {
    /// The tables that differ. It reads all of both layouts, and tells of each table that it has done.
    pub async fn tables_that_differ(&mut self, mut advance: impl FnMut()) -> Result<Vec<&'static str>> {
        let whole_rows =
            ACCOUNT_TABLES.map(|table| (table, format!("select hashtextextended(it::text, 0) from shard.{table} it")));
        let mut different = Vec::new();
        for (table, terms) in whole_rows.into_iter().chain(SUMMARIES.map(|(table, terms)| (table, terms.to_owned()))) {
            let former = digest(&mut self.connection, self.former.layout(), &terms).await?;
            if digest(&mut self.connection, &self.new, &terms).await? != former {
                different.push(table);
            }
            advance();
        }
        Ok(different)
    }

    pub const TABLES_COMPARED: usize = ACCOUNT_TABLES.len() + SUMMARIES.len();
}

/// Sums are taken modulo a prime, so that they fit.
async fn digest(connection: &mut Connection, layout: &Layout, terms: &str) -> Result<i128> {
    const PRIME: i128 = (1 << 61) - 1;
    let mut total = 0;
    for shard in layout.shards() {
        let sql =
            format!("select (coalesce(sum(term), 0) % {PRIME})::text from ({}) terms (term)", shard.qualify(terms));
        for (sum,) in Statement::composed(sql).fetch::<(String,)>(connection).await? {
            total = (total + read_sum(&sum)?).rem_euclid(PRIME);
        }
    }
    Ok(total)
}
