//! Players who trade in a ring throughout the upgrade, through either replica, and a watcher of one of them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rand::seq::IndexedRandom;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::fleet::Fleet;
use crate::support::*;

const TRADERS: usize = 16;
const STARTING_GOLD: i64 = 1_000_000;
const RETRY_PAUSE: Duration = Duration::from_millis(10);

/// How long trades took, retries included.
#[derive(Default)]
pub struct Waits {
    pub count: usize,
    pub longest: Duration,
}

fn name(trader: usize) -> String {
    format!("trader-{}", trader % TRADERS)
}

/// The way to the replicas, as through a load balancer.
#[derive(Clone)]
struct Balancer(Vec<Client>);

impl Balancer {
    fn any(&self) -> &Client {
        self.0.choose(&mut rand::rng()).unwrap()
    }

    async fn execute(&self, request: &Value) -> Value {
        let began = Instant::now();
        loop {
            match self.any().attempt("Execute", request.clone()).await {
                Ok(reply) => return reply,
                Err(status) => assert!(began.elapsed() < PATIENCE, "{status}"),
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}

pub struct Traders {
    stop: CancellationToken,
    waits: Arc<Mutex<Waits>>,
    /// Each ends with the number of its trades.
    trading: Vec<JoinHandle<i64>>,
    /// The first trader's gold, as its watcher has it.
    watched_gold: watch::Receiver<i64>,
}

impl Traders {
    pub async fn start(fleet: &Fleet) -> Self {
        let balancer = Balancer(fleet.replicas.iter().map(|replica| Client::to(&replica.address)).collect());
        for trader in 0..TRADERS {
            balancer.any().player(&name(trader)).earn(STARTING_GOLD).await;
        }
        let (gold, watched_gold) = watch::channel(0);
        tokio::spawn(follow(balancer.clone(), gold));
        let (stop, waits) = (CancellationToken::new(), Arc::default());
        let start = |trader| tokio::spawn(trade(balancer.clone(), trader, Arc::clone(&waits), stop.clone()));
        Self { trading: (0..TRADERS).map(start).collect(), stop, waits, watched_gold }
    }

    /// Those since the last call.
    pub fn take_waits(&self) -> Waits {
        std::mem::take(&mut self.waits.lock().unwrap())
    }

    /// Checks that each trade that was acknowledged took effect once.
    pub async fn finish(self, replica: &Client) {
        self.stop.cancel();
        let trades = futures_util::future::try_join_all(self.trading).await.unwrap();
        for trader in 0..TRADERS {
            let (player, received) = (replica.player(&name(trader)), trades[(trader + TRADERS - 1) % TRADERS]);
            assert_eq!(player.used(MARKET).await, trades[trader]);
            assert_eq!(player.gold().await, STARTING_GOLD - trades[trader] + received);
        }
        let gold = replica.player(&name(0)).gold().await;
        until("the watcher agrees", async || *self.watched_gold.borrow() == gold).await;
        assert!(self.watched_gold.has_changed().is_ok(), "the watcher failed");
    }
}

/// Each trade is sent a second time, so that one release often replays what the other wrote.
async fn trade(balancer: Balancer, trader: usize, waits: Arc<Mutex<Waits>>, stop: CancellationToken) -> i64 {
    let gift = json!({"currency_id": "gold", "amount": 1, "recipient": player(&name(trader + 1))});
    let operations = [
        operation("transfer_currency", &name(trader), gift),
        operation("try_consume_action", &name(trader), json!({"action_tag": MARKET, "amount": 1})),
    ];
    let mut trades = 0;
    while !stop.is_cancelled() {
        let request = json!({"operations": operations, "request_id": format!("trade-{trader}-{trades}")});
        let began = Instant::now();
        let reply = balancer.execute(&request).await;
        assert_eq!(reply["allowed"], true, "{reply}");
        {
            let mut waits = waits.lock().unwrap();
            waits.count += 1;
            waits.longest = waits.longest.max(began.elapsed());
        }
        like!(balancer.execute(&request).await, {"replayed": true, "sequences": reply["sequences"]});
        trades += 1;
    }
    trades
}

/// Resumes on either replica whenever its stream ends. After its first frame it must get every change, and no snapshot.
async fn follow(balancer: Balancer, gold: watch::Sender<i64>) {
    let mut last = None::<Value>;
    loop {
        let cursor = last.as_ref().map_or(json!(""), |frame| frame["cursor"].clone());
        let Ok(mut frames) = balancer.any().player(&name(0)).open("WatchInventory", json!({"cursor": cursor})).await
        else {
            tokio::time::sleep(RETRY_PAUSE).await;
            continue;
        };
        while let Ok(Some(frame)) = frames.0.message().await {
            let Some(balance) = list(&frame["balances"]).iter().find(|balance| balance["currency_id"] == "gold") else {
                continue;
            };
            if let Some(last) = &last {
                like!(frame, {"snapshot": false, "sequence": int(&last["sequence"]) + 1});
            }
            gold.send_replace(int(&balance["amount"]));
            last = Some(frame);
        }
    }
}
