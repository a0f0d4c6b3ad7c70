//! Which schemas hold the accounts, and which of them holds any one account.
//!
//! A shard is a schema with all of the [`shard_tables`]. The [`SHARED_TABLES`] stay in the base schema. With one
//! shard, that is the base schema too.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::rules::AccountId;

pub const MAX_SHARDS: usize = 128;

/// Those whose rows each belong to one account, and have its `account_id`.
pub(super) const ACCOUNT_TABLES: [&str; 10] =
    ["accounts", "usages", "tallies", "items", "mail", "journal", "purges", "characters", "gains", "staff_actions"];
/// Those about all of a shard's accounts together.
pub(super) const SUMMARY_TABLES: [&str; 7] =
    ["outbox", "feed", "feed_ends", "totals", "rankings", "top_lists", "broadcast_claims"];
pub(super) const SHARED_TABLES: [&str; 7] =
    ["service", "catalogs", "catalog_files", "startup_digests", "publish_requests", "broadcasts", "sessions"];

pub(super) fn shard_tables() -> impl Iterator<Item = &'static str> {
    ACCOUNT_TABLES.into_iter().chain(SUMMARY_TABLES)
}

/// A name as SQL writes it.
pub(super) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shard {
    /// From 0. A transaction locks shards in this order.
    pub number: usize,
    /// What goes before the name of one of its tables. It is empty for the base schema.
    prefix: Arc<str>,
    pub(super) is_distributed: bool,
}

impl Shard {
    pub(super) fn in_schema(number: usize, schema: &str, is_distributed: bool) -> Self {
        Self { number, prefix: format!("{}.", quoted(schema)).into(), is_distributed }
    }

    /// `sql` with this shard's table wherever it has one like `shard.accounts`.
    pub(super) fn qualify(&self, sql: &str) -> String {
        sql.replace("shard.", &self.prefix)
    }

    pub(super) fn table(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}

/// Tells one layout from those that a database had before and will have later. It is 0 until the first `reshard`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LayoutId(pub i64);

/// The shards that some accounts are in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// There are no accounts, and so no need of any of Citus's workers.
    NoShard,
    One(usize),
    Several,
}

pub struct Layout {
    pub id: LayoutId,
    /// At least one.
    shards: Vec<Shard>,
}

impl Layout {
    pub(super) fn unsharded(id: LayoutId) -> Self {
        Self { id, shards: vec![Shard { number: 0, prefix: "".into(), is_distributed: false }] }
    }

    /// A shard in each of the schemas, of which there must be at least one.
    pub(super) fn in_schemas(id: LayoutId, schemas: &[String], is_distributed: bool) -> Self {
        let shards = schemas.iter().enumerate().map(|(number, it)| Shard::in_schema(number, it, is_distributed));
        Self { id, shards: shards.collect() }
    }

    pub fn shards(&self) -> &[Shard] {
        &self.shards
    }

    /// It also holds the staff actions that concern the whole game.
    pub fn first_shard(&self) -> &Shard {
        &self.shards[0]
    }

    /// Whether the shards are on Citus.
    pub fn is_distributed(&self) -> bool {
        self.first_shard().is_distributed
    }

    /// Stored data depends on this hash, so it never changes.
    pub fn shard_of(&self, account: &AccountId) -> &Shard {
        if let [only] = &self.shards[..] {
            return only;
        }
        let [a, b, c, d, ..] = *blake3::hash(account.as_str().as_bytes()).as_bytes();
        &self.shards[u32::from_be_bytes([a, b, c, d]) as usize % self.shards.len()]
    }

    pub fn reach<'a>(&self, accounts: impl IntoIterator<Item = &'a AccountId>) -> Reach {
        if self.shards.len() == 1 {
            return Reach::One(0);
        }
        let mut numbers = accounts.into_iter().map(|account| self.shard_of(account).number);
        match numbers.next() {
            None => Reach::NoShard,
            Some(first) if numbers.all(|number| number == first) => Reach::One(first),
            Some(_) => Reach::Several,
        }
    }

    /// Each shard that has any of the items, in order, with its items in the order that they came.
    pub fn group<T>(&self, items: Vec<T>, account_of: impl Fn(&T) -> &AccountId) -> BTreeMap<&Shard, Vec<T>> {
        if self.shards.len() == 1 && !items.is_empty() {
            return BTreeMap::from([(self.first_shard(), items)]);
        }
        let mut groups = BTreeMap::<_, Vec<T>>::new();
        for item in items {
            groups.entry(self.shard_of(account_of(&item))).or_default().push(item);
        }
        groups
    }
}

/// The names of the schemas of a layout with so many shards.
pub(super) fn shard_schemas(base: &str, shards: usize) -> Vec<String> {
    (0..shards).map(|number| format!("{base}_shard_{number}_of_{shards}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_accounts_shard_is_fixed_and_accounts_spread_evenly() {
        let layout = Layout::in_schemas(LayoutId(1), &shard_schemas("public", 7), false);
        let shard_of = |id: &str| layout.shard_of(&AccountId::trusted(id)).number;
        // BLAKE3's published digests of these begin af1349b9 and 6437b3ac.
        assert_eq!([shard_of(""), shard_of("abc")], [0xaf13_49b9 % 7, 0x6437_b3ac % 7]);
        let mut counts = [0; 7];
        (0..7000).for_each(|number| counts[shard_of(&format!("player-{number}"))] += 1);
        assert!(counts.iter().all(|count| (900..1100).contains(count)), "{counts:?}");
    }
}
