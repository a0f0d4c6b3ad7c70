//! The scenarios: what each prepares, what one call is, and which stored number it changes.

use anyhow::{Context, ensure};
use futures_util::stream::{self, StreamExt, TryStreamExt};

use super::mix::{Mix, Scene};
use super::report::{Call, Effect};
use super::{Args, SETUP_CONCURRENCY};
use crate::calling::{self, Connection, Status};
use crate::cli::output::progress;
use crate::client::new_request_id;
use crate::v1::action_limit_service_client::ActionLimitServiceClient as Limits;
use crate::v1::inventory_service_client::InventoryServiceClient as Inventory;
use crate::v1::transaction_service_client::TransactionServiceClient as Transactions;
use crate::v1::{self, operation::Operation};

const OFFER: &str = "market_arrow";
const CURRENCY: &str = "gold";
pub const CHARACTER: &str = "c1";
const REQUESTS_PER_BATCH: usize = 100;
const WORN: &str = "leather_vest";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Scenario {
    /// TryConsumeAction
    Consume,
    /// The same through Batch, 100 to a call. Each counts as one
    Batch,
    /// CanUseAction
    Check,
    /// RedeemOffer: a limit, gold and an item
    Purchase,
    /// Execute: an item for gold, between two accounts
    Trade,
    /// WearItems, on one item among many
    Wear,
    /// Every kind of operation, in the proportions of a game. Needs an admin key
    Mix,
    /// The time from a consume's reply to its delta
    Watch,
    /// A health check, which touches no database: the floor under the rest
    Health,
}

pub struct Workload {
    scenario: Scenario,
    accounts: u32,
    callers: u32,
    character: String,
    tag: String,
    price: i64,
    /// For wear: each account's items.
    items: Vec<Vec<String>>,
    mix: Mix,
}

/// One sequence of calls. A trader carries an item from each account to the next.
pub struct Caller {
    /// Each call takes one of them at random.
    connections: Vec<Connection>,
    number: u32,
    holder: u32,
    item_id: String,
    scene: Scene,
}

impl Caller {
    /// Whether stopping here would leave an episode half played.
    pub fn must_go_on(&self) -> bool {
        !self.scene.is_over()
    }

    fn connection(&self) -> Connection {
        self.connections[rand::random_range(0..self.connections.len())].clone()
    }
}

pub fn account_id(account: u32) -> String {
    format!("bench-{account}")
}

pub fn execute(operations: impl IntoIterator<Item = Operation>) -> v1::ExecuteRequest {
    let operations = operations.into_iter().map(|operation| v1::Operation { operation: Some(operation) }).collect();
    v1::ExecuteRequest { operations, request_id: new_request_id(), ..Default::default() }
}

impl Workload {
    pub fn player(&self, account: u32) -> Option<v1::Player> {
        Some(v1::Player { account_id: account_id(account), character_id: self.character.clone(), claim: 0 })
    }

    pub async fn prepare(args: &Args, connection: &Connection) -> anyhow::Result<Self> {
        let (scenario, accounts) = (args.scenario, args.accounts());
        let character = if scenario == Scenario::Wear { format!("wear-{}", args.items) } else { CHARACTER.to_owned() };
        let mut workload = Self {
            scenario,
            accounts,
            callers: args.concurrency(),
            character,
            tag: args.tag.clone().unwrap_or_default(),
            price: 0,
            items: Vec::new(),
            mix: Mix::default(),
        };
        match scenario {
            Scenario::Health => {}
            Scenario::Mix => {
                ensure!(accounts / 2 >= workload.callers, "the mix needs at least 2 accounts for each call in flight");
                workload.mix = Mix::new(args.first_release)?;
            }
            Scenario::Consume | Scenario::Batch | Scenario::Check | Scenario::Watch => {
                if args.tag.is_none() {
                    let request =
                        v1::ListUsageRequest { player: workload.player(0), page_size: 1000, ..Default::default() };
                    let usages = Limits::new(connection.clone()).list_usage(request).await?.into_inner().usages;
                    workload.tag = usages
                        .into_iter()
                        .max_by_key(|it| it.max_uses)
                        .context("the catalog has no limits")?
                        .action_tag;
                }
            }
            Scenario::Purchase | Scenario::Trade => {
                ensure!(accounts > 1 || scenario == Scenario::Purchase, "a trade needs at least 2 accounts");
                let request =
                    v1::ListOffersRequest { player: workload.player(0), page_size: 1000, ..Default::default() };
                let offers = Transactions::new(connection.clone()).list_offers(request).await?.into_inner().offers;
                let offer = offers
                    .iter()
                    .find(|offer| offer.offer_id == OFFER)
                    .with_context(|| format!("there is no offer {OFFER}"))?;
                workload.price = offer.cost.iter().filter(|it| it.currency_id == CURRENCY).map(|it| it.amount).sum();
            }
            Scenario::Wear => {
                workload.items = stream::iter(0..accounts)
                    .then(|account| workload.stock(connection, account, args.items))
                    .try_collect()
                    .await?;
            }
        }
        Ok(workload)
    }

    /// Gives new accounts their rows, as the baseline has them, before anything is measured.
    pub async fn seed(&self, connection: &Connection, accounts: &[u32]) -> Result<(), Status> {
        let operation = |account: &u32| match self.scenario {
            Scenario::Purchase | Scenario::Trade | Scenario::Mix => {
                Operation::AdjustBalance(v1::AdjustBalanceRequest {
                    player: self.player(*account),
                    currency_id: CURRENCY.into(),
                    amount: 100_000_000,
                    ..Default::default()
                })
            }
            _ => Operation::TryConsumeAction(self.consume(*account, String::new())),
        };
        let bar = progress("preparing", Some(accounts.len() as u64));
        let requests = accounts.chunks(5).map(|accounts| execute(accounts.iter().map(operation)));
        let calls = stream::iter(requests)
            .map(async |request| Transactions::new(connection.clone()).execute(request).await.map(drop));
        calls.buffer_unordered(SETUP_CONCURRENCY).inspect(|_| bar.inc(5)).try_collect().await
    }

    fn create(&self, account: u32, definition: &str, count: i64) -> Operation {
        Operation::CreateItem(v1::CreateItemRequest {
            player: self.player(account),
            definition_id: definition.into(),
            count,
            ..Default::default()
        })
    }

    fn enlarge_bag(&self, account: u32) -> Operation {
        Operation::ResizeContainer(v1::ResizeContainerRequest {
            player: self.player(account),
            capacity: 10_000,
            ..Default::default()
        })
    }

    async fn stock(&self, connection: &Connection, account: u32, count: i32) -> Result<Vec<String>, Status> {
        if self.worn(connection.clone(), account).await?.is_empty() {
            Transactions::new(connection.clone())
                .execute(execute([self.enlarge_bag(account), self.create(account, WORN, count.into())]))
                .await?;
        }
        Ok(self.worn(connection.clone(), account).await?.into_iter().map(|item| item.item_id).collect())
    }

    async fn worn(&self, connection: Connection, account: u32) -> Result<Vec<v1::Item>, Status> {
        let (mut client, mut items, mut page_token) = (Inventory::new(connection), Vec::new(), String::new());
        loop {
            let request = v1::ListItemsRequest {
                player: self.player(account),
                definition_id: WORN.into(),
                page_size: 1000,
                page_token,
                ..Default::default()
            };
            let page = client.list_items(request).await?.into_inner();
            items.extend(page.items);
            page_token = page.next_page_token;
            if page_token.is_empty() {
                return Ok(items);
            }
        }
    }

    pub async fn caller(&self, connections: Vec<Connection>, number: u32) -> Result<Caller, Status> {
        let holder = number % self.accounts;
        let mut caller = Caller { connections, number, holder, item_id: String::new(), scene: Scene::default() };
        if self.scenario == Scenario::Trade {
            let request = execute([self.enlarge_bag(holder), self.create(holder, "iron_sword", 1)]);
            let results = Transactions::new(caller.connection()).execute(request).await?.into_inner().results;
            caller.item_id =
                results.into_iter().flat_map(|result| result.items).map(|item| item.item_id).next().unwrap_or_default();
        }
        Ok(caller)
    }

    pub fn consume(&self, account: u32, request_id: String) -> v1::TryConsumeActionRequest {
        v1::TryConsumeActionRequest {
            player: self.player(account),
            action_tag: self.tag.clone(),
            amount: 1,
            request_id,
            ..Default::default()
        }
    }

    /// Makes one call, and returns what came of each of its requests.
    pub async fn call(&self, caller: &mut Caller) -> Vec<Call> {
        let (account, connection) = (rand::random_range(0..self.accounts), caller.connection());
        let (player, request_id) = (self.player(account), new_request_id());
        let call = match self.scenario {
            Scenario::Batch => return self.consume_in_batch(connection).await,
            Scenario::Mix => self.play(caller).await,
            Scenario::Health => Call { effects: Vec::new(), answer: calling::is_serving(connection).await.into() },
            Scenario::Consume | Scenario::Watch => Call::on_one_account(
                account,
                1,
                Limits::new(connection)
                    .try_consume_action(self.consume(account, request_id))
                    .await
                    .map(|it| it.get_ref().allowed),
            ),
            Scenario::Check => {
                let request = v1::CanUseActionRequest { player, action_tag: self.tag.clone(), amount: 1 };
                Call::on_one_account(
                    account,
                    0,
                    Limits::new(connection).can_use_action(request).await.map(|it| it.get_ref().allowed),
                )
            }
            Scenario::Purchase => {
                let request = v1::RedeemOfferRequest {
                    player,
                    offer_id: OFFER.into(),
                    quantity: 1,
                    request_id,
                    ..Default::default()
                };
                Call::on_one_account(
                    account,
                    -self.price,
                    Transactions::new(connection).redeem_offer(request).await.map(|it| it.get_ref().allowed),
                )
            }
            Scenario::Wear => {
                let items = self.items.get(account as usize).map_or(&[][..], Vec::as_slice);
                let item_id = rand::seq::IndexedRandom::choose(items, &mut rand::rng()).cloned().unwrap_or_default();
                let request = v1::WearItemsRequest {
                    player,
                    wear: vec![v1::Wear { item_id, amount: 1, expected_version: 0 }],
                    request_id,
                    ..Default::default()
                };
                Call::on_one_account(
                    account,
                    1,
                    Inventory::new(connection).wear_items(request).await.map(|it| it.get_ref().allowed),
                )
            }
            Scenario::Trade => self.trade(caller).await,
        };
        vec![call]
    }

    async fn consume_in_batch(&self, connection: Connection) -> Vec<Call> {
        let accounts = Vec::from_iter((0..REQUESTS_PER_BATCH).map(|_| rand::random_range(0..self.accounts)));
        let consume = |account: &u32| execute([Operation::TryConsumeAction(self.consume(*account, String::new()))]);
        let request = v1::BatchRequest { requests: accounts.iter().map(consume).collect(), brief: false };
        let reply = Transactions::new(connection).batch(request).await;
        let allowed = |index: usize| {
            let result = reply.as_ref().map_err(Status::clone)?.get_ref().results.get(index);
            match result {
                Some(v1::BatchResult { response: Some(response), .. }) => Ok(response.allowed),
                Some(v1::BatchResult { error: Some(error), .. }) => Err(Status::new(error.code.into(), &error.message)),
                _ => Err(Status::unknown("the reply has no result for this request")),
            }
        };
        accounts.iter().enumerate().map(|(index, account)| Call::on_one_account(*account, 1, allowed(index))).collect()
    }

    /// Each caller has accounts of its own, so that no episode upsets another.
    async fn play(&self, caller: &mut Caller) -> Call {
        if caller.scene.is_over() {
            let share = self.accounts / self.callers;
            let (first, me) = (caller.number * share, rand::random_range(0..share));
            caller.scene = self.mix.begin(first + me, first + (me + rand::random_range(1..share)) % share);
        }
        let connection = caller.connection();
        caller.scene.play_step(connection).await
    }

    async fn trade(&self, caller: &mut Caller) -> Call {
        let (seller, buyer) = (caller.holder, (caller.holder + rand::random_range(1..self.accounts)) % self.accounts);
        let (item_id, currency_id) = (caller.item_id.clone(), CURRENCY.to_owned());
        let item = v1::TransferItemRequest {
            player: self.player(seller),
            recipient: self.player(buyer),
            item_id,
            count: 1,
            ..Default::default()
        };
        let gold = v1::TransferCurrencyRequest {
            player: self.player(buyer),
            recipient: self.player(seller),
            currency_id,
            amount: 1,
            ..Default::default()
        };
        let request = execute([Operation::TransferItem(item), Operation::TransferCurrency(gold)]);
        let allowed = Transactions::new(caller.connection()).execute(request).await.map(|it| it.get_ref().allowed);
        if matches!(allowed, Ok(true)) {
            caller.holder = buyer;
        }
        let effects = vec![Effect { account: seller, delta: 1 }, Effect { account: buyer, delta: -1 }];
        Call { effects, answer: allowed.into() }
    }

    /// The number that the scenario's calls change: uses, gold, entries, or the sum of item versions.
    pub async fn stored(&self, connection: Connection, account: u32) -> Result<i64, Status> {
        let player = self.player(account);
        Ok(match self.scenario {
            Scenario::Consume | Scenario::Batch | Scenario::Check | Scenario::Watch | Scenario::Health => {
                let reply = Limits::new(connection)
                    .get_usage(v1::GetUsageRequest { player, action_tag: self.tag.clone() })
                    .await?;
                reply.into_inner().usage.map_or(0, |usage| usage.used_count)
            }
            Scenario::Mix => {
                let request = v1::ListBalancesRequest { player, ..Default::default() };
                Inventory::new(connection).list_balances(request).await?.get_ref().sequence
            }
            Scenario::Purchase | Scenario::Trade => {
                let reply = Inventory::new(connection)
                    .list_balances(v1::ListBalancesRequest { player, ..Default::default() })
                    .await?;
                reply.get_ref().balances.iter().filter(|it| it.currency_id == CURRENCY).map(|it| it.amount).sum()
            }
            Scenario::Wear => self.worn(connection, account).await?.iter().map(|item| item.version).sum(),
        })
    }
}
