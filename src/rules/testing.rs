//! A game in memory, on the sample catalog, for the rules' table tests.

use proptest::test_runner::{Config, RngSeed};
use rand::SeedableRng;

use super::catalog::Catalog;
use super::decide::{Verdict, decide};
use super::items::{self, Item, ItemRef, Target, WhenFull};
use super::kinds::tallies::{Tally, TallyKey};
use super::pieces::Qualities;
use super::request::{Operation, Purpose, Request};
use super::state::State;
use super::verb::Verb;
use super::view::{Context, View};
use super::{AccountId, Amount, CharacterId, Dice, Draft, Name, Player, Reason, RequestId, Ruling, Seed, currency};
use crate::catalog::{self, Source};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// How many cases a fuzzing property runs: a few by default, and many under `scripts/fuzz`.
pub fn fuzz_cases(default: u32) -> u32 {
    std::env::var("FUZZ_CASES").map_or(default, |cases| cases.parse().unwrap())
}

pub fn at(time: &str) -> i64 {
    time.parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

pub fn name(text: &str) -> Name {
    Name::trusted(text)
}

pub fn amount(value: i64) -> Amount {
    Amount::parse("amount", value).unwrap()
}

pub fn player(account: &str, character: &str) -> Player {
    Player { account: AccountId::trusted(account), character: Some(CharacterId::trusted(character)) }
}

pub fn of_class(class: Option<&str>) -> Qualities {
    Qualities { class: class.map(name), ..Qualities::default() }
}

pub fn use_of(target: Target, qualities: Qualities) -> Verb {
    Verb::Use { target, qualities, when_full: WhenFull::Refuse }
}

/// A request with one operation of `player`'s for each verb.
pub fn request(id: &str, player: &Player, verbs: impl IntoIterator<Item = Verb>) -> Request {
    let operation = |verb| Operation { name: "test", player: player.clone(), claim: None, verb };
    let operations = verbs.into_iter().map(operation).collect();
    Request::new(RequestId::trusted(id), Purpose::Write([0; 16]), name("test"), String::new(), operations, Vec::new())
        .unwrap()
}

/// Pays one gold to somebody whom the request need not name.
pub fn pay(draft: &mut Draft, payer: &Player, payee: &Player) -> Ruling {
    draft.involve(payee)?;
    currency::transfer(draft, payer, &name("gold"), Amount::ONE, payee)
}

fn checked(sources: &[Source]) -> Catalog {
    let report = catalog::check(sources);
    report.catalog.unwrap_or_else(|| panic!("{:?}", report.findings))
}

/// Without the sample.
pub fn catalog_of(toml: &str) -> Catalog {
    checked(&[Source { name: "only.toml".into(), bytes: toml.into() }])
}

pub struct Game {
    pub catalog: Catalog,
    pub state: State,
    /// Who acts.
    pub player: Player,
    dice: Dice,
    requests: usize,
}

impl Game {
    pub fn new() -> Self {
        Self::with_toml("")
    }

    pub fn with_toml(extra: &str) -> Self {
        let mut sources = catalog::sample();
        sources.push(Source { name: "extra.toml".into(), bytes: extra.into() });
        Self::on(checked(&sources))
    }

    pub fn on(catalog: Catalog) -> Self {
        Self {
            catalog,
            state: State { now_millis: at("2026-03-02T12:00:00Z"), upgrade_is_finished: true, ..State::default() },
            player: player("ada", "ranger"),
            dice: Dice::seed_from_u64(7),
            requests: 0,
        }
    }

    pub fn with_gold(gold: i64) -> Self {
        let mut game = Self::new();
        game.adjust_gold(gold);
        game
    }

    pub fn wait(&mut self, millis: i64) {
        self.state.now_millis += millis;
    }

    /// Decides a request in as many rounds as it takes, and applies it if it is allowed.
    pub fn decide(&mut self, request: &Request) -> Verdict {
        let seed = Seed::draw(&mut self.dice);
        // A test may have moved the time or changed the catalog, which no loaded state outlives.
        self.state.accounts.values_mut().for_each(|account| account.indexes = Default::default());
        loop {
            match decide(request, &self.state, &self.catalog, Some(&seed)) {
                // All that exists is in memory already, so loading is just saying so.
                Err(needs) => {
                    for need in needs {
                        self.state.account_mut(&need.account).loaded.insert(need.part);
                    }
                }
                Ok(verdict) => {
                    if let Verdict::Allowed(entries) = &verdict {
                        entries.iter().for_each(|entry| self.state.apply(entry));
                    }
                    return verdict;
                }
            }
        }
    }

    /// Runs one operation, and returns what it changed or its first refusal.
    pub fn run(&mut self, verb: Verb) -> Result<View, Reason> {
        self.requests += 1;
        let entries = match self.decide(&request(&self.requests.to_string(), &self.player, [verb])) {
            Verdict::Allowed(entries) => entries,
            Verdict::Refused(refusals) => return Err(refusals[0].reason),
            other => panic!("{other:?}"),
        };
        let mut view = View::default();
        for entry in &entries {
            let context = Context { account: &entry.account, catalog: &self.catalog, time_millis: entry.time_millis };
            view.add_changes(&Vec::from_iter(entry.changes()), &context);
            self.state.account_mut(&entry.account).entries.clear();
        }
        Ok(view)
    }

    pub fn adjust_gold(&mut self, delta: i64) {
        self.run(Verb::AdjustBalance { currency: name("gold"), delta }).unwrap();
    }

    /// Grants items, and returns the first stack that got some.
    pub fn create(&mut self, definition: &str, count: i64) -> Target {
        let (definition, count) = (name(definition), amount(count));
        let view = self.run(Verb::Create {
            definition,
            count,
            container: items::bag(),
            when_full: WhenFull::Refuse,
            expires_millis: None,
            pieces: None,
            label: None,
        });
        Target::of(view.unwrap().items[0].id)
    }

    fn items(&self) -> Vec<Item> {
        items::visible(&self.state.accounts[&self.player.account].rows, &self.player.viewer(), self.state.now_millis)
            .collect()
    }

    pub fn find(&self, target: Target) -> Option<Item> {
        self.items().into_iter().find(|item| target.item == ItemRef::Id(item.id))
    }

    pub fn item(&self, target: Target) -> Item {
        self.find(target).unwrap()
    }

    /// The sizes of the stacks held of a definition, by slot.
    pub fn counts(&self, definition: &str) -> Vec<i64> {
        let mut stacks = self.items();
        stacks.retain(|item| item.definition == name(definition) && !item.is_sold());
        stacks.sort_by_key(|item| item.location.slot());
        stacks.iter().map(|item| item.count).collect()
    }

    pub fn gold(&self) -> i64 {
        let key = TallyKey { holder: self.player.as_owner().holder, tally: Tally::Balance(name("gold")) };
        self.state.accounts[&self.player.account].rows.tallies[&key]
    }
}
