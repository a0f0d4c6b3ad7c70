//! What happens only once in the demo: an outage, an exploit, and something for a ticket.

use super::players::{Character, quantity_of_gold};
use crate::calling::Status;
use crate::v1::{self, mail_service_client::MailServiceClient, operation::Operation};

pub async fn after_day(days_ago: i64, characters: &[Character]) -> Result<(), Status> {
    let [ada, _, _, _, dusk, ..] = characters else { return Ok(()) };
    match days_ago {
        7 => {
            let broadcast = v1::BroadcastRequest {
                subject: "Sorry for the downtime".into(),
                text: "The servers were away for an hour. Here is something for your patience.".into(),
                grants: vec![quantity_of_gold(100)],
                reason: "an hour's outage".into(),
                ..Default::default()
            };
            MailServiceClient::new(ada.connection.clone()).broadcast(broadcast).await?;
        }
        4 => {
            for _ in 0..6 {
                dusk.attempt("Sunken Keep", [dusk.loot_the_king(6)]).await?;
            }
        }
        3 => {
            let freeze = v1::FreezeAccountRequest { player: dusk.player(), ..Default::default() };
            dusk.attempt("looted the Sunken King 36 times in a minute", [Operation::FreezeAccount(freeze)]).await?;
        }
        _ => {}
    }
    Ok(())
}

pub async fn today(characters: &[Character]) -> Result<(), Status> {
    let [ada, bramble, ..] = characters else { return Ok(()) };
    let finds = [("runed_blade", 1), ("ember_ruby", 2), ("steel_shield", 1), ("iron_sword", 1), ("energy_potion", 3)];
    ada.attempt("quest reward", finds.map(|(definition_id, count)| ada.receive(definition_id, count))).await?;
    if let (Some(item_id), Some(gem_item_id)) =
        (ada.find("runed_blade", "bag").await?, ada.find("ember_ruby", "bag").await?)
    {
        let socket = v1::SocketGemRequest { player: ada.player(), item_id, gem_item_id, ..Default::default() };
        ada.tries(Operation::SocketGem(socket)).await?;
    }
    if let Some(item_id) = ada.find("steel_shield", "bag").await? {
        let destroy = v1::DestroyItemRequest { player: ada.player(), item_id, count: 1, ..Default::default() };
        ada.tries(Operation::DestroyItem(destroy)).await?;
    }
    if let Some(item_id) = ada.find("iron_sword", "bag").await? {
        ada.tries(ada.sell_to_james(item_id)).await?;
    }
    ada.tries(ada.redeem("james_apple", 4)).await?;
    let letter = v1::SendMailRequest {
        player: bramble.player(),
        recipient: ada.player(),
        subject: "Your share".into(),
        text: "From last night's run in the Keep.".into(),
        currencies: vec![quantity_of_gold(40)],
        ..Default::default()
    };
    bramble.tries(Operation::SendMail(letter)).await.map(drop)
}
