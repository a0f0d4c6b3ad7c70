//! The audit's searches through whole tables, of all shards together.
//!
//! On Citus each shard is read at an instant of its own, so a search may also find what was changing hands just then.

use itertools::Itertools;
use uuid::Uuid;

use super::connection::Connection;
use super::error::Result;
use super::statement::Statement;
use crate::rules::AccountId;
use crate::rules::kinds::Kind;

const LOOSE_STACKS: &str = "select item_id, account_id, version, pieces -> 'sockets' as gems from shard.items";
const MAILED_STACKS: &str = "
    select (item ->> 'id')::uuid, account_id, (item ->> 'version')::bigint, item -> 'pieces' -> 'sockets'
    from shard.mail, jsonb_array_elements(letter -> 'items') item where kind <> 'sent'";

const ENDS_OF_LETTERS: &str = "
    select mail_id, is_senders, account_id, letter -> 'other' ->> 'account' collate \"C\" as other_account_id,
           hashtextextended((letter -> 'items')::text || (letter -> 'currencies')::text, 0) as attachments
    from shard.mail
    where kind in ('sent', 'from_player') and (letter -> 'items' <> '[]' or letter -> 'currencies' <> '{}')";

#[derive(PartialEq, Eq, PartialOrd, Ord, sqlx::FromRow)]
pub struct SharedItem {
    pub item_id: Uuid,
    pub accounts: Vec<String>,
    /// Tells one sighting from a later one, of an item that goes back and forth.
    versions: Vec<i64>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, sqlx::FromRow)]
pub struct StrandedLetter {
    pub account_id: AccountId,
    pub mail_id: Uuid,
    pub is_senders: bool,
    pub other_account_id: Option<AccountId>,
}

impl Connection {
    /// The items that are in more than one place, loose, in a socket or in a letter, with the account of each.
    pub async fn items_held_twice(&mut self, kinds: &[Kind]) -> Result<Vec<SharedItem>> {
        let mailed = if kinds.contains(&Kind::Mail) { format!(" union all {MAILED_STACKS}") } else { String::new() };
        let places = self.of_every_shard(&format!(
            "select place.item_id, account_id, version from ({LOOSE_STACKS}{mailed}) stacks, lateral (
                 select stacks.item_id union all select (gem.value ->> 'id')::uuid from jsonb_each(gems) gem
             ) place"
        ));
        let mut statement = Statement::composed(format!(
            "select item_id, array_agg(account_id order by account_id) as accounts,
                    array_agg(coalesce(version, 0) order by version) as versions
             from ({places}) everywhere group by item_id having count(*) > 1"
        ));
        statement.fetch(self).await
    }

    /// The ends of letters on their way that have no other end with the same attachments.
    pub async fn letters_with_one_end(&mut self) -> Result<Vec<StrandedLetter>> {
        let ends = self.of_every_shard(ENDS_OF_LETTERS);
        let mut statement = Statement::composed(format!(
            "select min(account_id) as account_id, mail_id, bool_or(is_senders) as is_senders,
                    min(other_account_id) as other_account_id
             from ({ends}) everywhere
             group by mail_id, attachments, case when is_senders then account_id else other_account_id end,
                      case when is_senders then other_account_id else account_id end
             having count(*) = 1"
        ));
        statement.fetch(self).await
    }

    fn of_every_shard(&self, query: &str) -> String {
        self.layout().shards().iter().map(|shard| format!("({})", shard.qualify(query))).join(" union all ")
    }
}
