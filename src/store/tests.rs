use std::time::Duration;

use super::service::TestClock;
use super::statement::Statement;
use super::testing::TestDatabase;
use super::{Circumstances, Commit, Connection, Premises};
use crate::rules::decide::Verdict;
use crate::rules::economy::Books;
use crate::rules::items::{WhenFull, bag};
use crate::rules::kinds::items::{ContainerKey, ItemPage, Whereabouts};
use crate::rules::kinds::tallies::{Tally, TallyKey};
use crate::rules::kinds::usages::UsageKey;
use crate::rules::kinds::{Kind, Part};
use crate::rules::mail::{Cover, Gift};
use crate::rules::rewards::Reward;
use crate::rules::state::{Need, State};
use crate::rules::testing::{Game, amount, name, request};
use crate::rules::verb::Verb;
use crate::rules::{Holder, ItemId, RequestId, Tag, TagKey, Viewer};

/// Every choice of some of `all`.
fn subsets<T: Clone>(all: &[T]) -> impl Iterator<Item = Vec<T>> {
    let subset = |bits: usize| all.iter().enumerate().filter(move |(place, _)| bits >> place & 1 == 1);
    (1..1 << all.len()).map(move |bits| subset(bits).map(|(_, it)| it.clone()).collect())
}

fn verbs_of_every_kind() -> Vec<Verb> {
    let (definition, when_full) = (name("iron_sword"), WhenFull::Refuse);
    vec![
        Verb::Void,
        Verb::Consume { tag: Tag::trusted("ActionLimit.Market.Purchase"), amount: amount(1) },
        Verb::AdjustBalance { currency: name("gold"), delta: 1 },
        Verb::Create {
            definition: definition.clone(),
            count: amount(2),
            container: bag(),
            when_full,
            expires_millis: None,
            pieces: None,
            label: None,
        },
        Verb::GrantByMail(Gift { cover: Cover::default(), reward: Reward::default() }.into()),
        Verb::Take { definition, count: amount(1), container: bag() },
    ]
}

fn commit_of(game: &mut Game, request_id: &str, verbs: Vec<Verb>, is_staff_action: bool) -> Commit {
    let mut request = request(request_id, &game.player, verbs);
    request.is_staff_action = is_staff_action;
    let verdict = game.decide(&request);
    let Verdict::Allowed(entries) = verdict else { panic!("{verdict:?}") };
    let mut books = Books::default();
    books.add(&request, &entries, &game.state);
    Commit { entries, turn: 0, books: Some(books) }
}

async fn load_head(connection: &mut Connection, game: &Game) -> (State, Circumstances) {
    let mut state = State::default();
    let circumstances = connection.load_more(&mut state, vec![Need::new(&game.player.account, Part::Head)]).await;
    (state, circumstances.unwrap())
}

/// A digest of each table.
async fn everything(connection: &mut Connection) -> Vec<(String,)> {
    let digests = "select md5(query_to_xml(format('select it::text from %I it', tablename), true, false, '')::text)
                   from pg_tables where schemaname = current_schema() order by tablename";
    Statement::new(digests).fetch(connection).await.unwrap()
}

#[tokio::test]
async fn a_write_without_locks_does_nothing_unless_every_premise_holds() {
    let database = TestDatabase::start().await;
    let (mut connection, mut other) = (database.store.connection(), database.store.connection());
    connection.set_clock(TestClock::FrozenAt { unix_millis: 1000 }).await.unwrap();
    let mut game = Game::new();
    let account = game.player.account.clone();
    connection.lock(&[&account]).await.unwrap();
    connection.write(&commit_of(&mut game, "first", vec![Verb::Void], false).into()).await.unwrap();

    let (mut state, circumstances) = load_head(&mut connection, &game).await;
    let commit = commit_of(&mut game, "second", verbs_of_every_kind(), true);
    let (premises, untouched) = (Premises::of(&state, circumstances), everything(&mut connection).await);

    for change in [
        "update accounts set sequence = sequence + ?",
        "update accounts set stamp = stamp + ?",
        "update accounts set pruned_sequence = pruned_sequence + ?",
        "update service set catalog_id = catalog_id + ?",
        "update service set finished_release = finished_release - ?",
        "update service set clock_offset_millis = clock_offset_millis + ?",
        "update service set clock_frozen_millis = clock_frozen_millis + ?",
    ] {
        Statement::new(change).bind(1).execute(&mut other).await.unwrap();
        assert!(
            !connection.commit_if(database.store.layout().first_shard(), &premises, &commit).await.unwrap(),
            "{change}"
        );
        Statement::new(change).bind(-1).execute(&mut other).await.unwrap();
    }
    for now_millis in [1001, 749] {
        let mut at_another_time = circumstances;
        at_another_time.now_millis = now_millis;
        assert!(
            !connection
                .commit_if(database.store.layout().first_shard(), &Premises::of(&state, at_another_time), &commit)
                .await
                .unwrap(),
            "decided at {now_millis}"
        );
    }

    let mut of_a_retry = Premises::of(&state, circumstances);
    state.account_mut(&account).loaded.insert(Part::Entry(RequestId::trusted("first")));
    of_a_retry.add_unused_requests(&state);
    assert!(!connection.commit_if(database.store.layout().first_shard(), &of_a_retry, &commit).await.unwrap());

    let mut holder = other.begin(None).await.unwrap();
    holder.lock(&[&account]).await.unwrap();
    assert!(!connection.commit_if(database.store.layout().first_shard(), &premises, &commit).await.unwrap());
    holder.roll_back().await;

    assert_eq!(everything(&mut connection).await, untouched);
    assert!(connection.commit_if(database.store.layout().first_shard(), &premises, &commit).await.unwrap());
    assert_ne!(everything(&mut connection).await, untouched);
}

#[tokio::test]
async fn the_statements_for_any_mix_of_loads_and_writes_all_stay_prepared() {
    let database = TestDatabase::start().await;
    let mut connection = database.store.connection();
    let mut game = Game::new();

    let whereabouts = Whereabouts::AnyContainer;
    let page = ItemPage { viewer: Viewer::WholeAccount, whereabouts, definition: None, after: None, size: 1 };
    let mut parts = vec![
        Part::Entry(RequestId::trusted("request")),
        Part::EntriesFrom(1),
        Part::Usage(UsageKey::new(&Holder::Account, &TagKey::trusted("tag"))),
        Part::Tally(TallyKey::new(&Holder::Account, &Tally::Claim)),
        Part::Item(ItemId(uuid::Uuid::nil())),
        Part::Slots(ContainerKey { holder: Holder::Account, container: bag() }),
        Part::ItemPage(page.into()),
    ];
    parts.extend([
        Part::All(Kind::Usages, Viewer::WholeAccount),
        Part::All(Kind::Mail, Viewer::WholeAccount),
        Part::Broadcasts,
    ]);
    for parts in subsets(&parts) {
        let needs = parts.into_iter().map(|part| Need::new(&game.player.account, part)).collect();
        connection.load(&mut State::default(), needs).await.unwrap();
    }

    // Every write is tried without locks too. This account has no row, so that comes to nothing.
    let (state, circumstances) = load_head(&mut connection, &game).await;
    let premises = Premises::of(&state, circumstances);
    for (number, verbs) in subsets(&verbs_of_every_kind()).enumerate() {
        let commit = commit_of(&mut game, &number.to_string(), verbs, number % 3 == 0);
        assert!(!connection.commit_if(database.store.layout().first_shard(), &premises, &commit).await.unwrap());
        connection.write(&commit.into()).await.unwrap();
    }

    // Ten for each kind, and ten for statements with no kind. A lane has a few others too.
    let most = 10 * (Kind::all().count() + 1);
    assert!(most <= 90, "{most} statements would crowd the cache of 100");
    let mut count = Statement::new("select count(*) from pg_prepared_statements where statement like 'with %'");
    let prepared: Vec<(i64,)> = count.fetch(&mut connection).await.unwrap();
    assert!((2..=most).contains(&(prepared[0].0 as usize)), "{prepared:?}");
}

#[tokio::test]
async fn a_transaction_outlives_a_long_computation_but_not_a_silence() {
    let timeout = Duration::from_secs(3);
    let database = TestDatabase::with_timeout(timeout).await;
    let (mut busy, mut frozen) = (database.store.connection(), database.store.connection());
    let (mut busy, frozen) = (busy.begin(None).await.unwrap(), frozen.begin(None).await.unwrap());
    let computed = busy.stay_alive_during(move || {
        std::thread::sleep(timeout * 2);
        Ok(())
    });
    let computed = computed.await;
    busy.end(computed).await.unwrap();
    assert!(frozen.end(Ok::<_, super::Error>(())).await.is_err());
}
