//! Copying the rows that belong to one account.

use super::resharding::{Resharding, copy};
use crate::rules::AccountId;
use crate::store::accounts::ids;
use crate::store::connection::Connection;
use crate::store::error::Result;
use crate::store::layout::{ACCOUNT_TABLES, Shard};
use crate::store::statement::Statement;

/// About how many accounts one transaction copies.
const ACCOUNTS_PER_COPY: usize = 1000;

impl Resharding {
    pub async fn count_accounts(&mut self) -> Result<usize> {
        let mut total = 0;
        for shard in self.former.layout().shards() {
            let rows: Vec<(i64,)> =
                Statement::on(shard, "select count(*) from shard.accounts").fetch(&mut self.connection).await?;
            total += rows.iter().map(|(count,)| *count as usize).sum::<usize>();
        }
        Ok(total)
    }

    /// Copies a former shard's accounts, and tells how many it has done after each step.
    pub async fn copy_accounts(&mut self, former: &Shard, mut advance: impl FnMut(usize)) -> Result<()> {
        // All the other tables can be read by account as they are.
        self.run(former.qualify("create index if not exists gains_by_account on shard.gains (account_id)")).await?;
        let accounts_per_step = (ACCOUNTS_PER_COPY * self.new.shards().len()) as i64;
        let mut after = None;
        loop {
            let accounts = self.connection.accounts_after(former, after.as_ref(), accounts_per_step).await?;
            let Some(last) = accounts.last() else { return Ok(()) };
            after = Some(last.clone());
            for (new, accounts) in self.new.group(accounts, |account| account) {
                copy_missing(&mut self.connection, former, new, &accounts).await?;
                advance(accounts.len());
            }
        }
    }
}

/// An account is copied whole or not at all, so one that the new shard has was copied by an earlier run.
async fn copy_missing(connection: &mut Connection, former: &Shard, new: &Shard, accounts: &[AccountId]) -> Result<()> {
    let sql = "select account_id from unnest(?::text[]) wanted (account_id)
               where not exists (select from shard.accounts where account_id = wanted.account_id)";
    let missing = ids(Statement::on(new, sql).column(accounts, AccountId::as_str).fetch(connection).await?);
    if missing.is_empty() {
        return Ok(());
    }
    let mut transaction = connection.begin(None).await?;
    let copied = async {
        for table in ACCOUNT_TABLES {
            let mut statement = copy(table, former, new, "where account_id = any($1)");
            statement.column(&missing, AccountId::as_str).execute(&mut transaction).await?;
        }
        Ok(())
    }
    .await;
    transaction.end(copied).await
}
