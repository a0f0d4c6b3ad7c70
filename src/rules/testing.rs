//! A game in memory, on the sample catalog, for the rules' table tests.

use proptest::test_runner::{Config, RngSeed};
use rand::SeedableRng;

use super::catalog::Catalog;
use super::decide::{Verdict, decide};
use super::items::{self, Item, Target, WhenFull};
use super::operation::{Operation, Request, Verb};
use super::state::{State, Tally};
use super::view::View;
use super::{AccountId, Amount, CharacterId, Dice, Name, Player, Reason, RequestId};
use crate::catalog::{self, Source};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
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
    Player { account: AccountId::trusted(account), character: CharacterId::trusted(character) }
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
        let report = catalog::check(&sources);
        Self {
            catalog: report.catalog.unwrap_or_else(|| panic!("{:?}", report.findings)),
            state: State { now_millis: at("2026-03-02T12:00:00Z"), ..State::default() },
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

    /// Runs one operation, and returns what it changed or its first refusal.
    pub fn run(&mut self, verb: Verb) -> Result<View, Reason> {
        self.requests += 1;
        let operations = vec![Operation { name: "test", player: self.player.clone(), claim: 0, verb }];
        let request = Request::new(
            RequestId::trusted(&self.requests.to_string()),
            Some([0; 16]),
            name("test"),
            String::new(),
            operations,
        )
        .unwrap();
        loop {
            match decide(&request, &self.state, &self.catalog, Some(&mut self.dice)) {
                // All that exists is in memory already, so loading is just saying so.
                Err(needs) => needs
                    .into_iter()
                    .for_each(|need| self.state.accounts.entry(need.account).or_default().loaded.extend([need.part])),
                Ok(Verdict::Refused(refusals)) => return Err(refusals[0].reason),
                Ok(Verdict::Allowed(entries)) => {
                    let mut view = View::default();
                    for entry in &entries {
                        self.state.apply(entry);
                        view.add_changes(&entry.account, entry.changes(), &self.catalog, entry.time_millis);
                    }
                    self.state.accounts.values_mut().for_each(|account| account.entries.clear());
                    return Ok(view);
                }
                Ok(other) => panic!("{other:?}"),
            }
        }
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
        });
        Target { id: view.unwrap().items[0].id, expected_version: None }
    }

    fn items(&self) -> Vec<Item> {
        items::visible(&self.state.accounts[&self.player.account], &self.player.character, self.state.now_millis)
            .collect()
    }

    pub fn find(&self, target: Target) -> Option<Item> {
        self.items().into_iter().find(|item| item.id == target.id)
    }

    pub fn item(&self, target: Target) -> Item {
        self.find(target).unwrap()
    }

    /// The sizes of the stacks held of a definition, by slot.
    pub fn counts(&self, definition: &str) -> Vec<i64> {
        let mut stacks = self.items();
        stacks.retain(|item| item.definition == name(definition) && !item.is_sold());
        stacks.sort_by_key(|item| item.slot);
        stacks.iter().map(|item| item.count).collect()
    }

    pub fn gold(&self) -> i64 {
        self.state.accounts[&self.player.account].tallies
            [&(self.player.character.clone(), Tally::Balance(name("gold")))]
    }
}
