//! A small game server: it rewards one player for five quests, and follows the player's gold in a mirror.
//! Restart Tallykeep while it runs. `TALLYKEEP_ENDPOINT` and `TALLYKEEP_KEY` say where to call, and with which key.

use std::env;
use std::time::Duration;

use tallykeep::client::{BoxError, Change, Client, Event, MirrorStatus, PlayerState, new_request_id};
use tallykeep::v1::{AdjustBalanceRequest, ExecuteRequest, Player, RedeemOfferRequest};

const QUESTS: i64 = 5;

/// Each quest pays 20 gold, of which the player spends 5 on an apple.
fn reward(player: &Player, quest: i64) -> ExecuteRequest {
    let player = || Some(player.clone());
    let pay = AdjustBalanceRequest { player: player(), currency_id: "gold".into(), amount: 20, ..Default::default() };
    let apple =
        RedeemOfferRequest { player: player(), offer_id: "james_apple".into(), quantity: 1, ..Default::default() };
    ExecuteRequest {
        operations: vec![pay.into(), apple.into()],
        request_id: format!("quest-{quest}"),
        ..Default::default()
    }
}

fn watch(event: &Event, state: &PlayerState) {
    match event {
        Event::Update(update) if update.changes.iter().any(|change| matches!(change, Change::Balance(_))) => {
            println!("the watcher sees {} gold", state.balance("gold").unwrap_or(0));
        }
        Event::Status(MirrorStatus::Reconnecting(_)) => println!("the watcher is retrying"),
        _ => {}
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let mut client = Client::builder([env::var("TALLYKEEP_ENDPOINT").unwrap_or("http://127.0.0.1:50051".into())]);
    if let Ok(key) = env::var("TALLYKEEP_KEY") {
        client = client.key(key);
    }
    let client = client.build()?;
    let account_id = format!("example-{}", new_request_id());
    let player = Player { account_id, character_id: "ranger".into(), ..Default::default() };
    let mirror = client.mirror(player.clone(), watch);

    for quest in 1..=QUESTS {
        if let Some(refusal) = client.write(reward(&player, quest)).await?.refusals.first() {
            return Err(refusal.message.as_str().into());
        }
        println!("quest {quest} is done");
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    mirror.wait_until(|state| state.balance("gold") == Some(15 * QUESTS)).await?;
    println!("{} ends with {} gold, and the watcher agrees", player.account_id, 15 * QUESTS);
    Ok(())
}
