//! Each lazy count against a model that lives through every second.
//!
//! The rules see the clock only at a read or a write, and those come at random times.

use proptest::prelude::*;

use super::{AtCap, NEVER, Standing};
use crate::rules::catalog::Catalog;
use crate::rules::decide::Verdict;
use crate::rules::kinds::usages::UsageKey;
use crate::rules::succession::{IfMissing, next_catalog};
use crate::rules::testing::{Game, amount, catalog_of, request, seeded};
use crate::rules::verb::Verb;
use crate::rules::{RequestId, Tag};

const SECOND: i64 = 1000;

#[derive(Clone, Copy, Debug)]
enum Step {
    Wait(i64),
    Spend(i64),
    Grant(i64),
    RefundLast,
    Reset,
    ResetEverybody,
    /// A maximum, for so many seconds.
    Override(i64, i64),
    /// Of the rest bonus, where the other steps are about the limit that it follows.
    SpendRest(i64),
    GrantRest(i64),
    OverrideRest(i64, i64),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        6 => (1..12i64).prop_map(Step::Wait),
        2 => (1..200i64).prop_map(Step::Wait),
        6 => (1..9i64).prop_map(Step::Spend),
        2 => (1..9i64).prop_map(Step::Grant),
        2 => Just(Step::RefundLast),
        1 => Just(Step::Reset),
        1 => Just(Step::ResetEverybody),
        1 => (0..15i64, 1..40i64).prop_map(|(max, seconds)| Step::Override(max, seconds)),
        2 => (1..20i64).prop_map(Step::SpendRest),
        1 => (1..20i64).prop_map(Step::GrantRest),
        1 => (0..60i64, 1..40i64).prop_map(|(max, seconds)| Step::OverrideRest(max, seconds)),
    ];
    prop::collection::vec(step, 1..60)
}

/// The rules, on a catalog with the limits `Main` and perhaps `Rest`.
struct Lazy {
    game: Game,
    requests: usize,
    last_spend: Option<RequestId>,
}

impl Lazy {
    fn new(toml: &str) -> Self {
        Self { game: Game::on(catalog_of(toml)), requests: 0, last_spend: None }
    }

    fn seconds(&self) -> i64 {
        self.game.state.now_millis / SECOND
    }

    fn publish(&mut self, catalog: Catalog, resets: &[Tag]) {
        let (live, now_millis) = (&self.game.catalog, self.game.state.now_millis);
        self.game.catalog =
            next_catalog(live, catalog, live.version + 1, IfMissing::Refuse, resets, now_millis).unwrap();
    }

    /// Returns whether it was allowed.
    fn take(&mut self, step: Step) -> bool {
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

    fn standing_at(&self, tag: &str, at_millis: i64) -> Standing {
        let (owner, key) = (self.game.player.as_owner(), Tag::trusted(tag).key());
        let rows = self.game.state.accounts.get(&owner.account).map(|account| &account.rows.usages);
        let usage = rows.and_then(|rows| rows.get(&UsageKey::new(&owner.holder, &key))).copied().unwrap_or_default();
        usage.standing(&owner, &self.game.catalog.limits[&key], at_millis)
    }

    fn remaining(&self, tag: &str) -> i64 {
        self.standing_at(tag, self.game.state.now_millis).remaining
    }

    /// Checks that the next refill and the last come just when the standing says.
    fn check_forecast(&self, tag: &str) {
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

/// The catalog's maximum, and an override that ends at a second.
#[derive(Clone, Copy)]
struct Maximum {
    usual: i64,
    own: (i64, i64),
}

impl Maximum {
    fn of(usual: i64) -> Self {
        Self { usual, own: (0, 0) }
    }

    fn at(self, second: i64) -> i64 {
        if second < self.own.1 { self.own.0 } else { self.usual }
    }
}

/// What energy and a window's own uses have in common.
#[derive(Default)]
struct Pool {
    /// Below the maximum or, if negative, above it.
    lacking: i64,
    /// How many uses a refund could still return.
    refundable: i64,
    last_spend: Option<i64>,
}

impl Pool {
    fn spend(&mut self, uses: i64) {
        self.lacking += uses;
        self.refundable += uses;
        self.last_spend = Some(uses);
    }

    fn gain(&mut self, uses: i64) {
        self.lacking -= uses;
        self.refundable = if self.lacking <= 0 { 0 } else { self.refundable - uses };
    }
}

struct EnergyModel {
    maximum: Maximum,
    amount: i64,
    every: i64,
    overfill: i64,
    pool: Pool,
    waited: i64,
}

impl EnergyModel {
    fn remaining(&self, now: i64) -> i64 {
        if self.maximum.at(now) == 0 { 0 } else { (self.maximum.at(now) - self.pool.lacking).max(0) }
    }

    fn tick(&mut self) {
        if self.pool.lacking > 0 {
            self.waited += 1;
            if self.waited == self.every {
                self.waited = 0;
                self.pool.gain(self.amount.min(self.pool.lacking));
            }
        }
    }

    fn take(&mut self, step: Step, now: i64) -> bool {
        if self.pool.lacking <= 0 {
            self.waited = 0;
        }
        match step {
            Step::Wait(seconds) => (0..seconds).for_each(|_| self.tick()),
            Step::Spend(uses) if uses <= self.remaining(now) => self.pool.spend(uses),
            Step::Grant(uses) if uses - self.pool.lacking <= self.overfill => self.pool.gain(uses),
            Step::RefundLast => {
                let uses = self.pool.last_spend.take().unwrap_or(0).min(self.pool.refundable);
                self.pool.lacking -= uses;
                self.pool.refundable -= uses;
                return uses > 0;
            }
            Step::Reset | Step::ResetEverybody => self.pool = Pool::default(),
            Step::Override(max, seconds) => self.maximum.own = (max, now + seconds),
            _ => return false,
        }
        true
    }
}

/// A limit with carry-over, and a rest bonus that follows it.
struct DungeonModel {
    maximum: Maximum,
    window: i64,
    overfill: i64,
    carry_over: i64,
    /// Of the window's own uses.
    pool: Pool,
    bank: i64,
    drawn: i64,
    /// In this window, whatever resets there were. `None` before the first use.
    spent: Option<i64>,
    /// How many of those came out of the bank.
    spent_from_bank: i64,
    rest_maximum: Maximum,
    rest_amount: i64,
    rest: i64,
}

const REST_OVERFILL: i64 = 5;

impl DungeonModel {
    fn own_uses(&self, now: i64) -> i64 {
        (self.maximum.at(now) - self.pool.lacking).max(0)
    }

    fn remaining(&self, now: i64) -> i64 {
        if self.maximum.at(now) == 0 { 0 } else { self.own_uses(now) + self.bank }
    }

    fn rest_remaining(&self, now: i64) -> i64 {
        if self.rest_maximum.at(now) == 0 { 0 } else { self.rest }
    }

    fn end_count(&mut self) {
        (self.pool, self.drawn) = (Pool::default(), 0);
    }

    fn tick(&mut self, now: i64) {
        if now % self.window != 0 {
            return;
        }
        self.end_count();
        let Some(spent) = &mut self.spent else { return };
        for _ in *spent - std::mem::take(&mut self.spent_from_bank)..self.maximum.usual {
            self.bank = self.carry_over.min(self.bank + 1);
        }
        for _ in std::mem::take(spent)..self.maximum.usual {
            self.rest = self.rest.max(self.rest_maximum.at(now).min(self.rest + self.rest_amount));
        }
    }

    fn note(&mut self, uses: i64) {
        self.spent = self.spent.map(|spent| spent + uses);
    }

    fn take(&mut self, step: Step, now: i64) -> bool {
        match step {
            Step::Wait(seconds) => (1..=seconds).for_each(|second| self.tick(now + second)),
            Step::Spend(uses) if uses <= self.remaining(now) => {
                self.spent.get_or_insert(self.pool.lacking);
                self.note(uses);
                let from_bank = (uses - self.own_uses(now)).max(0);
                self.pool.spend(uses - from_bank);
                self.pool.last_spend = Some(uses);
                self.bank -= from_bank;
                self.drawn += from_bank;
                self.spent_from_bank += from_bank;
            }
            Step::Grant(uses) if uses - self.pool.lacking <= self.overfill => {
                self.note(-uses);
                self.pool.gain(uses);
            }
            Step::RefundLast => {
                let uses = self.pool.last_spend.take().unwrap_or(0).min(self.pool.refundable + self.drawn);
                let to_bank = uses.min(self.drawn);
                self.note(-uses);
                self.bank += to_bank;
                self.drawn -= to_bank;
                self.spent_from_bank -= to_bank;
                self.pool.lacking -= uses - to_bank;
                self.pool.refundable -= uses - to_bank;
                return uses > 0;
            }
            Step::Reset | Step::ResetEverybody => self.end_count(),
            Step::Override(max, seconds) => self.maximum.own = (max, now + seconds),
            Step::SpendRest(uses) if uses <= self.rest_remaining(now) => self.rest -= uses,
            Step::GrantRest(uses) if self.rest + uses <= self.rest_maximum.at(now) + REST_OVERFILL => self.rest += uses,
            Step::OverrideRest(max, seconds) => self.rest_maximum.own = (max, now + seconds),
            _ => return false,
        }
        true
    }
}

fn energy(max_uses: i64, amount: i64, every: i64) -> String {
    format!("[limits.Main]\nmax_uses = {max_uses}\nrefill = {{ amount = {amount}, every = '{every}s' }}\n")
}

fn dungeon(max_uses: i64, window: i64, carry_over: i64, rest_max: i64, rest_amount: i64) -> String {
    let refill = format!("{{ amount = {rest_amount}, for_each_unused = 'Main' }}");
    let rest = format!("limits.Rest = {{ max_uses = {rest_max}, overfill = {REST_OVERFILL}, refill = {refill} }}");
    format!("{rest}\n[limits.Main]\nmax_uses = {max_uses}\nreset = '{window}s'\ncarry_over = {carry_over}\n")
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn energy_equals_the_model(
        (max_uses, amount, every, overfill) in (1..20i64, 1..6i64, 1..15i64, 0..8i64),
        steps in steps(),
    ) {
        let mut lazy = Lazy::new(&format!("{}overfill = {overfill}", energy(max_uses, amount, every)));
        let maximum = Maximum::of(max_uses);
        let mut model = EnergyModel { maximum, amount, every, overfill, pool: Pool::default(), waited: 0 };
        for step in steps {
            prop_assert_eq!(model.take(step, lazy.seconds()), lazy.take(step), "{:?}", step);
            prop_assert_eq!(lazy.remaining("Main"), model.remaining(lazy.seconds()), "after {:?}", step);
            lazy.check_forecast("Main");
        }
    }

    #[test]
    fn carry_over_and_a_rest_bonus_equal_the_model(
        (max_uses, window, carry_over, overfill) in (1..8i64, 2..15i64, 0..20i64, 0..4i64),
        (rest_max, rest_amount) in (1..80i64, 1..5i64),
        steps in steps(),
    ) {
        let toml = dungeon(max_uses, window, carry_over, rest_max, rest_amount);
        let mut lazy = Lazy::new(&format!("{toml}overfill = {overfill}"));
        let (maximum, rest_maximum, pool) = (Maximum::of(max_uses), Maximum::of(rest_max), Pool::default());
        let mut model = DungeonModel {
            maximum, window, overfill, carry_over, pool, bank: 0, drawn: 0, spent: None, spent_from_bank: 0,
            rest_maximum, rest_amount, rest: 0,
        };
        for step in steps {
            prop_assert_eq!(model.take(step, lazy.seconds()), lazy.take(step), "{:?}", step);
            let now = lazy.seconds();
            prop_assert_eq!(lazy.remaining("Main"), model.remaining(now), "after {:?}", step);
            prop_assert_eq!(lazy.remaining("Rest"), model.rest_remaining(now), "the rest bonus after {:?}", step);
            lazy.check_forecast("Rest");
        }
    }

    /// The player drains it now and then, while the clock jumps both ways and the rate is edited.
    #[test]
    fn energy_never_gives_more_than_time_has_earned(
        steps in prop::collection::vec((-30..60i64, prop::option::weighted(0.5, (1..9i64, 1..12i64)), any::<bool>()), 1..40),
    ) {
        let (mut lazy, mut pace) = (Lazy::new(&energy(100_000, 1, 5)), (1, 5));
        lazy.take(Step::Spend(100_000));
        let mut was_cut = false;
        let (mut latest, mut earned, mut taken) = (lazy.seconds(), 0.0, 0);
        for (wait, edit, drains) in steps {
            lazy.take(Step::Wait(wait));
            earned += ((lazy.seconds() - latest).max(0) * pace.0) as f64 / pace.1 as f64;
            latest = latest.max(lazy.seconds());
            if let Some((amount, every)) = edit.filter(|_| lazy.seconds() == latest) {
                let before = lazy.remaining("Main");
                lazy.publish(catalog_of(&energy(100_000, amount, every)), &[]);
                // After a cut, a raise gives back what the cut hid.
                was_cut |= amount * pace.1 < pace.0 * every;
                prop_assert!(was_cut || lazy.remaining("Main") <= before, "a raise handed out uses");
                pace = (amount, every);
            }
            let remaining = lazy.remaining("Main");
            prop_assert!((taken + remaining) as f64 <= earned + 1e-6, "{} + {} of {}", taken, remaining, earned);
            if drains && remaining > 0 {
                prop_assert!(lazy.take(Step::Spend(remaining)));
                taken += remaining;
            }
        }
    }

    #[test]
    fn no_edit_and_no_step_back_adds_to_a_bank(
        steps in prop::collection::vec((1..60i64, (1..5i64, 2..15i64, 1..90i64, 1..400i64, 0..2i64), 0..3i64, 1..30i64), 1..20),
    ) {
        let mut rest_amount = 1;
        let mut lazy = Lazy::new(&dungeon(2, 5, 10, 100, rest_amount));
        let banked = |lazy: &Lazy, at_millis| ["Main", "Rest"].map(|tag| lazy.standing_at(tag, at_millis).banked);
        for (wait, (max_uses, window, carry_over, rest_max, raise), uses, back) in steps {
            rest_amount += raise;
            if uses > 0 {
                lazy.take(Step::Spend(uses));
            }
            lazy.take(Step::Wait(wait));
            let now_millis = lazy.game.state.now_millis;
            let before = banked(&lazy, now_millis);
            let earlier = banked(&lazy, now_millis - back * SECOND);
            lazy.publish(catalog_of(&dungeon(max_uses, window, carry_over, rest_max, rest_amount)), &[]);
            for after in [earlier, banked(&lazy, now_millis)] {
                prop_assert!(after[0] <= before[0] && after[1] <= before[1], "{:?} became {:?}", before, after);
            }
        }
    }
}
