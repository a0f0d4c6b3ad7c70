//! Takes steps through the real rules, which work a count out only when it is read or written.

use super::steps::Step;
use crate::rules::catalog::Catalog;
use crate::rules::decide::Verdict;
use crate::rules::kinds::usages::UsageKey;
use crate::rules::limits::{AtCap, NEVER, Standing};
use crate::rules::succession::{IfMissing, next_catalog};
use crate::rules::testing::{Game, amount, catalog_of, request};
use crate::rules::verb::Verb;
use crate::rules::{RequestId, Tag};

pub const SECOND: i64 = 1000;

/// The rules, on a catalog with the limits `Main` and perhaps `Rest`.
pub struct Lazy {
    pub game: Game,
    requests: usize,
    last_spend: Option<RequestId>,
}

impl Lazy {
    pub fn new(toml: &str) -> Self {
        Self { game: Game::on(catalog_of(toml)), requests: 0, last_spend: None }
    }

    pub fn seconds(&self) -> i64 {
        self.game.state.now_millis / SECOND
    }

    pub fn publish(&mut self, catalog: Catalog, resets: &[Tag]) {
        let (live, now_millis) = (&self.game.catalog, self.game.state.now_millis);
        self.game.catalog =
            next_catalog(live, catalog, live.version + 1, IfMissing::Refuse, resets, now_millis).unwrap();
    }

    /// Returns whether it was allowed.
    pub fn take(&mut self, step: Step) -> bool {
        let (main, rest) = (Tag::trusted("Main"), Tag::trusted("Rest"));
        let grant = |tag, uses| Verb::GrantUses { tag, amount: amount(uses), at_cap: AtCap::Refuse };
        let now_millis = self.game.state.now_millis;
        let set_override = |tag, max_uses, seconds| Verb::OverrideLimit {
            tag,
            max_uses: Some(max_uses),
            until_millis: Some(now_millis + seconds * SECOND),
        };
        let verb = match step {
            Step::Wait(seconds) => {
                self.game.wait(seconds * SECOND);
                return true;
            }
            Step::ResetEverybody => {
                self.publish(self.game.catalog.clone(), &[main]);
                return true;
            }
            Step::RefundLast => match self.last_spend.take() {
                Some(request) => Verb::Refund { request, indexes: Vec::new(), include_costs: false },
                None => return false,
            },
            Step::Spend(uses) => Verb::Consume { tag: main, amount: amount(uses) },
            Step::Grant(uses) => grant(main, uses),
            Step::Reset => Verb::ResetUsage { tag: main },
            Step::Override(max_uses, seconds) => set_override(main, max_uses, seconds),
            Step::SpendRest(uses) => Verb::Consume { tag: rest, amount: amount(uses) },
            Step::GrantRest(uses) => grant(rest, uses),
            Step::OverrideRest(max_uses, seconds) => set_override(rest, max_uses, seconds),
        };
        self.requests += 1;
        let request = request(&self.requests.to_string(), &self.game.player, [verb]);
        let is_allowed = matches!(self.game.decide(&request), Verdict::Allowed(_));
        if is_allowed && matches!(step, Step::Spend(_)) {
            self.last_spend = Some(request.id);
        }
        is_allowed
    }

    pub fn standing_at(&self, tag: &str, at_millis: i64) -> Standing {
        let (owner, key) = (self.game.player.as_owner(), Tag::trusted(tag).key());
        let rows = self.game.state.accounts.get(&owner.account).map(|account| &account.rows.usages);
        let usage = rows.and_then(|rows| rows.get(&UsageKey::new(&owner.holder, &key))).copied().unwrap_or_default();
        usage.standing(&owner, &self.game.catalog.limits[&key], at_millis)
    }

    pub fn remaining(&self, tag: &str) -> i64 {
        self.standing_at(tag, self.game.state.now_millis).remaining
    }

    /// Checks that the next refill and the last come just when the standing says.
    pub fn check_forecast(&self, tag: &str) {
        let now = self.standing_at(tag, self.game.state.now_millis);
        let Some(refilling) = now.refilling.filter(|_| now.override_until_millis.is_none()) else { return };
        let used_at = |at_millis| self.standing_at(tag, at_millis).used;
        if refilling.next_millis == NEVER {
            return assert_eq!(used_at(self.game.state.now_millis + 1000 * SECOND), now.used);
        }
        assert_eq!(used_at(refilling.next_millis - 1), now.used);
        assert_eq!(used_at(refilling.next_millis), (now.used - refilling.amount).max(0));
        assert!(used_at(refilling.full_millis - 1) > 0);
        assert_eq!(used_at(refilling.full_millis), 0);
    }
}
