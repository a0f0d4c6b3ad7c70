//! A small game server: it rewards one player for five quests, with retries, and follows the
//! player's gold through a watch that reconnects. Restart Tallykeep while it runs.
//!
//! `TALLYKEEP_ENDPOINT` and `TALLYKEEP_KEY` say where to call, and with which key.

use std::time::Duration;

use anyhow::{Context, ensure};
use tallykeep::v1::inventory_service_client::InventoryServiceClient;
use tallykeep::v1::transaction_service_client::TransactionServiceClient;
use tallykeep::v1::{self, operation::Operation};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::Channel;
use tonic::{Code, Request, Status};

const QUESTS: i64 = 5;
const ATTEMPTS: u32 = 10;
/// Two heartbeats and a little.
const SILENCE: Duration = Duration::from_secs(35);

#[derive(Clone)]
struct Tallykeep {
    channel: Channel,
    bearer: Option<AsciiMetadataValue>,
}

/// The last two are how tonic reports a connection that broke in the middle of a call.
fn is_passing(status: &Status) -> bool {
    use Code::*;
    matches!(status.code(), Unavailable | DeadlineExceeded | ResourceExhausted | Internal | Cancelled | Unknown)
}

impl Tallykeep {
    fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        if let Some(bearer) = &self.bearer {
            request.metadata_mut().insert("authorization", bearer.clone());
        }
        request
    }

    /// Every attempt carries the same id, so the operations take effect once however many arrive.
    async fn execute(&self, request_id: String, operations: Vec<Operation>) -> Result<v1::ExecuteResponse, Status> {
        let operations = operations.into_iter().map(|it| v1::Operation { operation: Some(it) }).collect();
        let request = v1::ExecuteRequest { operations, request_id, ..Default::default() };
        let mut attempt = 0;
        loop {
            attempt += 1;
            match TransactionServiceClient::new(self.channel.clone()).execute(self.request(request.clone())).await {
                Err(status) if is_passing(&status) && attempt < ATTEMPTS => {
                    println!("retrying after {:?}", status.code());
                    sleep(Duration::from_millis(rand::random_range(25..50) << attempt)).await;
                }
                answer => return answer.map(tonic::Response::into_inner),
            }
        }
    }

    /// Keeps `gold` up to date, until an error that waiting will not mend.
    async fn follow(&self, player: &v1::Player, gold: &watch::Sender<i64>) -> Status {
        let mut cursor = String::new();
        loop {
            match self.follow_once(player, &mut cursor, gold).await {
                Err(status) if !is_passing(&status) => return status,
                _ => sleep(Duration::from_millis(rand::random_range(250..750))).await,
            }
        }
    }

    async fn follow_once(
        &self,
        player: &v1::Player,
        cursor: &mut String,
        gold: &watch::Sender<i64>,
    ) -> Result<(), Status> {
        let request = self.request(v1::WatchInventoryRequest { player: Some(player.clone()), cursor: cursor.clone() });
        let mut frames = InventoryServiceClient::new(self.channel.clone()).watch_inventory(request).await?.into_inner();
        let mut pending = Vec::new();
        while let Some(frame) = timeout(SILENCE, frames.message()).await.unwrap_or(Ok(None))? {
            pending.extend(frame.balances);
            if frame.more {
                continue;
            }
            for balance in pending.drain(..).filter(|balance| balance.currency_id == "gold") {
                println!("the watcher sees {} gold", balance.amount);
                gold.send_replace(balance.amount);
            }
            if !frame.cursor.is_empty() {
                *cursor = frame.cursor;
            }
        }
        Ok(())
    }
}

/// Each quest pays 20 gold, of which the player spends 5 on an apple. Returns the gold left.
async fn play(tallykeep: &Tallykeep, player: &v1::Player) -> anyhow::Result<i64> {
    let mut gold = 0;
    for quest in 1..=QUESTS {
        let player = || Some(player.clone());
        let reward =
            v1::AdjustBalanceRequest { player: player(), currency_id: "gold".into(), amount: 20, ..Default::default() };
        let apple = v1::RedeemOfferRequest {
            player: player(),
            offer_id: "james_apple".into(),
            quantity: 1,
            ..Default::default()
        };
        let operations = vec![Operation::AdjustBalance(reward), Operation::RedeemOffer(apple)];
        let reply = tallykeep.execute(format!("quest-{quest}"), operations).await?;
        ensure!(reply.allowed, "refused: {:?}", reply.refusals);
        gold = reply.results.iter().flat_map(|result| &result.balances).next_back().context("no balance")?.amount;
        println!("quest {quest} is done");
        sleep(Duration::from_millis(500)).await;
    }
    Ok(gold)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let endpoint = std::env::var("TALLYKEEP_ENDPOINT").unwrap_or_else(|_| "http://127.0.0.1:50051".to_owned());
    let tallykeep = Tallykeep {
        channel: Channel::from_shared(endpoint)?.timeout(Duration::from_secs(5)).connect_lazy(),
        bearer: std::env::var("TALLYKEEP_KEY").ok().map(|key| format!("Bearer {key}").parse()).transpose()?,
    };
    let account_id = format!("example-{:08x}", rand::random::<u32>());
    let player = v1::Player { account_id, character_id: "ranger".into(), ..Default::default() };

    let (gold, mut seen) = watch::channel(0);
    let game = async {
        let told = play(&tallykeep, &player).await?;
        seen.wait_for(|gold| *gold == told).await?;
        println!("{} ends with {told} gold, and the watcher agrees", player.account_id);
        Ok(())
    };
    tokio::select! {
        ended = game => ended,
        status = tallykeep.follow(&player, &gold) => Err(status.into()),
    }
}
