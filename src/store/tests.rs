use std::time::Duration;

use super::statement::Statement;
use super::testing::TestDatabase;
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

    let (definition, when_full) = (name("iron_sword"), WhenFull::Refuse);
    let verbs = [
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
    ];
    for (number, verbs) in subsets(&verbs).enumerate() {
        let mut request = request(&number.to_string(), &game.player, verbs);
        request.is_staff_action = number % 3 == 0;
        let verdict = game.decide(&request);
        let Verdict::Allowed(entries) = verdict else { panic!("{verdict:?}") };
        let mut books = Books::default();
        books.add(&request, &entries, &game.state);
        let commit = super::Commit { entries, turn: 0, books: Some(books) };
        connection.write(&commit.into()).await.unwrap();
    }

    // Seven for each kind, and seven for statements with no kind. A lane has a few others too.
    let most = 7 * (Kind::all().count() + 1);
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
