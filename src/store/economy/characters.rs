//! The `characters` table, and finding accounts by their own ids or their characters'.

use crate::rules::AccountId;
use crate::rules::economy::Books;
use crate::store::connection::Connection;
use crate::store::error::Result;
use crate::store::layout::Shard;
use crate::store::statement::Statement;
use crate::store::write_statement::Write;

pub(super) fn save(time_millis: i64, books: &Books, write: &mut Write) {
    let characters = Vec::from_iter(&books.characters);
    write
        .query(
            "saved_characters",
            "insert into shard.characters (created_millis, account_id, character_id)
             select ?, * from unnest(?::text[], ?::text[]) where exists (table may_write)
             on conflict (account_id, character_id) do nothing",
        )
        .bind(time_millis)
        .column(&characters, |(account, _)| account.as_str())
        .column(&characters, |(_, character)| character.as_str());
}

pub(super) fn erase(account: &AccountId, write: &mut Write) {
    write.query("erased_characters", "delete from shard.characters where account_id = ?").bind(account.as_str());
}

/// An account, found by its own id or by a character's.
#[derive(sqlx::FromRow)]
pub struct FoundAccount {
    /// The id that it was found by.
    pub matched_id: String,
    /// The account's id if `matched_id` is a character's, and otherwise empty. The two are the order of a listing.
    pub characters_account_id: String,
    pub account_id: String,
    pub sequence: i64,
    pub created_millis: i64,
    pub is_frozen: bool,
}

impl FoundAccount {
    fn place(&self) -> [&str; 2] {
        [&self.matched_id, &self.characters_account_id]
    }
}

pub struct AccountSearch<'a> {
    /// With an empty one, each account is listed once, by its own id.
    pub prefix: &'a str,
    /// The last `matched_id` and `characters_account_id` of the page before.
    pub after: Option<&'a [String; 2]>,
    pub limit: usize,
}

#[derive(sqlx::FromRow)]
pub struct Character {
    pub character_id: String,
    pub created_millis: i64,
    pub holds_anything: bool,
}

impl Connection {
    pub async fn find_accounts(&mut self, search: &AccountSearch<'_>) -> Result<Vec<FoundAccount>> {
        let mut found = Vec::new();
        for shard in self.layout().shards() {
            found.extend(self.find_accounts_in(shard, search).await?);
            found.sort_by(|a, b| a.place().cmp(&b.place()));
            found.truncate(search.limit);
        }
        Ok(found)
    }

    /// Ids sort as bytes, so those with a prefix lie together from the prefix on. A refused request leaves a row with no
    /// sequence, and staff's accounts sort before a space.
    async fn find_accounts_in(&mut self, shard: &Shard, search: &AccountSearch<'_>) -> Result<Vec<FoundAccount>> {
        let mut statement = Statement::on(shard,
            "select matched_id, characters_account_id, account_id, sequence, created_millis, exists (
                 select from shard.tallies
                 where account_id = found.account_id and character_id = '' and kind = 'frozen' and name = '' and value = 1
             ) as is_frozen
             from (
                 (select account_id as matched_id, '' as characters_account_id, account_id, sequence, created_millis
                  from shard.accounts
                  where account_id >= $1 and account_id >= ' ' and account_id > $2 and sequence > 0 and not erased
                  order by account_id limit $4)
                 union all
                 select character_id, account_id, account_id, sequence, created_millis from (
                     select character_id, account_id from shard.characters
                     where $1 <> '' and (character_id, account_id) > (greatest($1 collate \"C\", $2), $3)
                     order by character_id, account_id limit $4
                 ) matched, lateral (select sequence, created_millis from shard.accounts where account_id = matched.account_id offset 0) own
             ) found
             where starts_with(matched_id, $1) order by matched_id, characters_account_id limit $4",
        );
        let (matched_id, account_id) = search.after.map_or(("", ""), |[matched, account]| (matched, account));
        statement.bind(search.prefix).bind(matched_id).bind(account_id).bind(search.limit as i64).fetch(self).await
    }

    /// A claim outlives its character, and a deletion leaves rows of zeros, so neither is state.
    pub async fn characters(&mut self, account: &AccountId, after: &str, limit: usize) -> Result<Vec<Character>> {
        Statement::on(
            self.layout().shard_of(account),
            "select character_id, created_millis,
                 exists (select from shard.items where account_id = $1 and character_id = own.character_id)
                 or exists (select from shard.tallies
                            where account_id = $1 and character_id = own.character_id and kind <> 'claim' and value > 0)
                 or exists (select from shard.usages where account_id = $1 and character_id = own.character_id
                            and (used_count > 0 or override_max_uses is not null or extras is not null))
                 or exists (select from shard.mail where account_id = $1 and character_id = own.character_id) as holds_anything
             from shard.characters own where account_id = $1 and character_id > $2 order by character_id limit $3",
        )
        .bind(account.as_str())
        .bind(after)
        .bind(limit as i64)
        .fetch(self)
        .await
    }

    /// Adds the characters that have state from before the feed began. The accounts must be locked, or an erasure could
    /// pass it by.
    pub async fn add_older_characters(&mut self, shard: &Shard, accounts: &[AccountId]) -> Result<()> {
        Statement::on(
            shard,
            "insert into shard.characters (account_id, character_id, created_millis)
             select account_id, character_id, 0 from (
                 select account_id, character_id from shard.usages where account_id = any($1)
                 union select account_id, character_id from shard.tallies where account_id = any($1)
                 union select account_id, character_id from shard.items where account_id = any($1)
             ) found
             where character_id <> '' on conflict (account_id, character_id) do nothing",
        )
        .column(accounts, AccountId::as_str)
        .execute(self)
        .await
    }
}
