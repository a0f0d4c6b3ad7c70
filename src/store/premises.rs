//! What a batch that holds no locks took to be so. Its write checks all of that, and does nothing if any is not.

use super::circumstances::Circumstances;
use super::connection::Connection;
use super::layout::Shard;
use super::service;
use super::statement::Statement;
use crate::rules::AccountId;
use crate::rules::journal::{Link, Position};
use crate::rules::state::State;

/// How long after the instant that it was decided at a batch may be written. Past that, the clock may have stepped.
const MAX_DELAY_MILLIS: i64 = 250;

/// The rows stay locked until the commit. It waits for no account's lock, so it needs no order.
///
/// A lock brings the row's newest version, so a commit that came after this statement began is noticed too.
const MAY_WRITE: &str = "
    , may_write as materialized (
        select from clock
        where now_millis between ? and ? and clock_frozen_millis is not distinct from ? and clock_offset_millis = ?
          and catalog_id = ? and finished_release = ? and layout_id = ?
          and not exists (
              select from unnest(?::text[], ?::text[]) unused (account_id, request_id), lateral (
                  select from shard.journal where account_id = unused.account_id and request_id = unused.request_id offset 0
              ) found
          )
          and ? = (
              select count(*)
              from unnest(?::text[], ?::bigint[], ?::integer[], ?::bigint[]) seen (account_id, sequence, stamp, pruned),
              lateral (
                  select from shard.accounts
                  where account_id = seen.account_id and sequence = seen.sequence and stamp = seen.stamp
                    and pruned_sequence = seen.pruned
                  for no key update skip locked
              ) unchanged
          )
    )";

/// The two ends of an account's journal. Nothing of an account changes unless one of them moves.
struct Ends {
    account: AccountId,
    head: Position,
    pruned_sequence: i64,
}

pub struct Premises {
    circumstances: Circumstances,
    accounts: Vec<Ends>,
    unused_requests: Vec<Link>,
}

impl Premises {
    /// `state` has every account of the batch, and no request has been decided on it yet.
    pub fn of(state: &State, circumstances: Circumstances) -> Self {
        let mut accounts = Vec::with_capacity(state.accounts.len());
        for (id, account) in &state.accounts {
            accounts.push(Ends { account: id.clone(), head: account.head, pruned_sequence: account.pruned.sequence });
        }
        Self { circumstances, accounts, unused_requests: Vec::new() }
    }

    /// Adds the request ids that the batch has taken for unused, and does not write. The journal's constraint checks those
    /// that it writes. Without this, the retry of the call that took the last use would be refused.
    pub fn add_unused_requests(&mut self, state: &State) {
        for (id, account) in &state.accounts {
            for request in account.unused_requests() {
                self.unused_requests.push(Link { account: id.clone(), request_id: request.clone() });
            }
        }
    }

    /// Starts a statement with the table `may_write`, which has a row if all is as the batch took it to be.
    pub(super) fn guard(&self, connection: &Connection, shard: &Shard) -> Statement {
        let Self { circumstances, accounts, unused_requests } = self;
        let mut statement = service::clock(connection).about(shard);
        statement
            .sql(MAY_WRITE)
            .bind(circumstances.now_millis)
            .bind(circumstances.now_millis.saturating_add(MAX_DELAY_MILLIS))
            .bind(circumstances.clock_frozen_millis)
            .bind(circumstances.clock_offset_millis)
            .bind(circumstances.catalog.0)
            .bind(circumstances.finished_release)
            .bind(connection.store.layout().id.0)
            .column(unused_requests, |it| it.account.as_str())
            .column(unused_requests, |it| it.request_id.as_str())
            .bind(accounts.len() as i64)
            .column(accounts, |it| it.account.as_str())
            .column(accounts, |it| it.head.sequence)
            .column(accounts, |it| it.head.stamp)
            .column(accounts, |it| it.pruned_sequence);
        statement
    }
}
