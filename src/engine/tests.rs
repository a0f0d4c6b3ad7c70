//! What the write path offers to any rule, on real Postgres.

use futures_util::future::join_all;
use rand::RngExt;

use super::publishing::{Conditions, Direction, Mode, Proposal};
use super::*;
use crate::rules::journal::Entry;
use crate::rules::kinds::Part;
use crate::rules::kinds::tallies::{Tally, TallyKey};
use crate::rules::state::Need;
use crate::rules::succession::IfMissing;
use crate::rules::testing::{Game, name, pay, player, request};
use crate::rules::verb::Verb;
use crate::rules::{Draft, Player, Ruling};
use crate::store::testing::TestDatabase;

struct Replica {
    engine: Arc<Engine>,
    _tasks: JoinSet<()>,
}

impl Replica {
    async fn start(database: &TestDatabase) -> Self {
        let hour = Duration::from_secs(3600);
        let options = Options {
            lanes: 2,
            queue_length: 2048,
            remembered_bytes: 1 << 20,
            heartbeat: hour,
            sweep_interval: None,
            journal_retention: None,
            retention_interval: hour,
            ranking_interval: hour,
            test_dice_seed: Some(7),
        };
        let (engine, _tasks) = Engine::start(database.store.clone(), options);
        let (catalog, missing) = (Game::new().catalog, IfMissing::Refuse);
        let (files, conditions, mode) = (Vec::new(), Conditions::default(), Mode::Publish);
        let proposal = Proposal {
            catalog,
            files,
            missing,
            resets: &[],
            caller: "test",
            reason: "",
            direction: Direction::Forward,
            mode,
            conditions,
        };
        engine.publish(proposal).await.unwrap();
        Self { engine, _tasks }
    }

    /// Retries as a caller would, since a slow machine may keep an account busy.
    async fn write(&self, id: &str, account: &str, verb: Verb) -> Verdict {
        loop {
            match self.engine.write(request(id, &player(account, "main"), [verb.clone()])).await {
                Err(Error::AccountBusy) => {}
                answer => return answer.unwrap(),
            }
        }
    }

    async fn must(&self, id: &str, account: &str, verb: Verb) -> Vec<Arc<Entry>> {
        match self.write(id, account, verb).await {
            Verdict::Allowed(entries) => entries,
            other => panic!("{other:?}"),
        }
    }

    async fn earn(&self, account: &str, delta: i64) {
        self.must("earn", account, Verb::AdjustBalance { currency: name("gold"), delta }).await;
    }

    async fn gold(&self, account: &str) -> i64 {
        let owner = player(account, "main").as_owner();
        let key = TallyKey::new(&owner.holder, &Tally::Balance(name("gold")));
        let read = self
            .engine
            .read(|state, _| Ok(state.get(&owner.account, Part::Tally(key.clone()))?.rows.tallies.get(&key).copied()));
        read.await.unwrap().unwrap_or(0)
    }
}

const PAY_ADA: Verb = Verb::Test(|draft, payer| pay(draft, payer, &player("ada", "main")));
const PAY_BOB: Verb = Verb::Test(|draft, payer| pay(draft, payer, &player("bob", "main")));

#[tokio::test]
async fn players_who_discover_each_other_on_two_replicas_lose_nothing() {
    let database = TestDatabase::start().await;
    let replicas = [Replica::start(&database).await, Replica::start(&database).await];
    replicas[0].earn("ada", 1000).await;
    replicas[0].earn("bob", 1000).await;
    let payments = (0..300).map(async |number: usize| {
        let (payer, verb) = if number.is_multiple_of(3) { ("bob", PAY_ADA) } else { ("ada", PAY_BOB) };
        replicas[number % 2].must(&number.to_string(), payer, verb).await
    });
    join_all(payments).await;
    assert_eq!([replicas[1].gold("ada").await, replicas[1].gold("bob").await], [900, 1100]);
    let no_finding = |event| {
        if let audit::Event::Finding(finding) = event {
            panic!("{finding}")
        }
    };
    audit::run(&database.store, no_finding).await.unwrap();
}

#[tokio::test]
async fn a_discovered_account_is_locked_before_it_is_read() {
    let database = TestDatabase::start().await;
    let replica = Replica::start(&database).await;
    replica.earn("ada", 5).await;
    replica.earn("bob", 5).await;
    let mut connection = database.store.connection();
    let mut holder = connection.begin(None).await.unwrap();
    holder.lock(&[&AccountId::trusted("bob")]).await.unwrap();

    // It changes nothing of Bob's, so only the lock can hold it up.
    let look_at_bob = Verb::Test(|draft, _| draft.account(&AccountId::trusted("bob")).map(drop));
    let answer = replica.engine.write(request("look", &player("ada", "main"), [look_at_bob.clone()])).await;
    assert!(matches!(answer, Err(Error::AccountBusy)), "{answer:?}");
    drop(holder);
    replica.must("look", "ada", look_at_bob).await;
}

#[tokio::test]
async fn a_discovered_entry_is_stored_replayed_and_found_from_both_sides() {
    let database = TestDatabase::start().await;
    let replica = Replica::start(&database).await;
    for buyer in ["ada", "cy"] {
        replica.earn(buyer, 5).await;
        let entries = replica.must("the same id", buyer, PAY_BOB).await;
        assert_eq!(entries.len(), 2);
        assert!(
            matches!(replica.write("the same id", buyer, PAY_BOB).await, Verdict::Replayed(again) if again == entries)
        );
        for side in &entries {
            assert_eq!(replica.engine.transaction(&side.account, &side.request_id).await.unwrap(), entries);
        }
    }
    assert_eq!(replica.gold("bob").await, 2);
}

#[tokio::test]
async fn a_rule_may_discover_accounts_one_by_one_and_none_past_the_limit_of_a_request() {
    fn pay_many<const PAYEES: usize>(draft: &mut Draft, payer: &Player) -> Ruling {
        (0..PAYEES).try_for_each(|number| pay(draft, payer, &player(&number.to_string(), "main")))
    }
    let database = TestDatabase::start().await;
    let replica = Replica::start(&database).await;
    replica.earn("ada", 1000).await;
    assert_eq!(replica.must("many", "ada", Verb::Test(pay_many::<99>)).await.len(), 100);
    let crowd = Verb::Test(|_, _| {
        let need = |number: usize| Need::new(&AccountId::trusted(&number.to_string()), Part::Head);
        Err(Stop::Needs((0..2100).map(need).collect()))
    });
    let too_many = replica.engine.write(request("too many", &player("ada", "main"), [crowd])).await;
    assert_eq!(
        too_many.unwrap_err().to_string(),
        "operations concern 2101 accounts, with the other ends of letters; the limit is 2100"
    );
    assert_eq!(replica.gold("ada").await, 901);
}

#[tokio::test]
async fn a_roll_that_restarts_its_request_is_not_rolled_again() {
    let database = TestDatabase::start().await;
    let replica = Replica::start(&database).await;
    replica.earn("ada", 1000).await;
    let toss = Verb::Test(|draft, payer| {
        let lost = draft.dice().is_some_and(|dice| dice.random_bool(0.5));
        if lost { pay(draft, payer, &player("bob", "main")) } else { Ok(()) }
    });
    join_all((0..1000).map(async |number| replica.must(&number.to_string(), "ada", toss.clone()).await)).await;
    let lost = replica.gold("bob").await;
    // Fresh dice for each run would give far fewer, since only a loss makes the request run again.
    assert!((440..=560).contains(&lost), "{lost}");
}
