//! The demo's characters, and the calls that a game server would make for them.

use crate::calling::{Connection, Status};
use crate::v1::inventory_service_client::InventoryServiceClient;
use crate::v1::mail_service_client::MailServiceClient;
use crate::v1::transaction_service_client::TransactionServiceClient;
use crate::v1::{self, operation::Operation};

/// Accounts and their characters.
#[rustfmt::skip]
pub const ROSTER: [(&str, &str); 28] = [
    ("ada", "ranger"), ("bramble", "knight"), ("cinder", "mage"), ("ada", "smith"),
    ("dusk", "rogue"), ("ember", "ranger"), ("fern", "druid"), ("gale", "archer"),
    ("hazel", "cleric"), ("ivy", "knight"), ("juniper", "mage"), ("kestrel", "ranger"),
    ("larch", "warden"), ("moss", "druid"), ("nettle", "rogue"), ("onyx", "knight"),
    ("pike", "archer"), ("quill", "bard"), ("rowan", "cleric"), ("sorrel", "mage"),
    ("thistle", "warden"), ("umber", "smith"), ("vale", "ranger"), ("wren", "bard"),
    ("yarrow", "druid"), ("zephyr", "archer"), ("bramble", "bard"), ("fern", "knight"),
];

pub struct Character {
    pub connection: Connection,
    player: v1::Player,
}

pub fn quantity_of_gold(amount: i64) -> v1::Quantity {
    v1::Quantity { currency_id: "gold".into(), amount, ..Default::default() }
}

impl Character {
    pub fn new(connection: &Connection, (account_id, character_id): &(&str, &str)) -> Self {
        let player = v1::Player { account_id: (*account_id).into(), character_id: (*character_id).into(), claim: 0 };
        Self { connection: connection.clone(), player }
    }

    /// For a request's field.
    pub fn player(&self) -> Option<v1::Player> {
        Some(self.player.clone())
    }

    pub fn shares_account_with(&self, other: &Self) -> bool {
        self.player.account_id == other.player.account_id
    }

    /// Players try things that they cannot afford, so a refusal is no error.
    pub async fn attempt(&self, reason: &str, operations: impl IntoIterator<Item = Operation>) -> Result<bool, Status> {
        let operations = operations.into_iter().map(|operation| v1::Operation { operation: Some(operation) }).collect();
        let request = v1::ExecuteRequest { operations, reason: reason.into(), ..Default::default() };
        Ok(TransactionServiceClient::new(self.connection.clone()).execute(request).await?.into_inner().allowed)
    }

    pub async fn tries(&self, operation: Operation) -> Result<bool, Status> {
        self.attempt("", [operation]).await
    }

    /// The id of their newest stack of it in a container.
    pub async fn find(&self, definition_id: &str, container_id: &str) -> Result<Option<String>, Status> {
        let (definition_id, container_id) = (definition_id.into(), container_id.into());
        let request = v1::ListItemsRequest { player: self.player(), definition_id, container_id, ..Default::default() };
        let mut found = InventoryServiceClient::new(self.connection.clone()).list_items(request).await?.into_inner();
        Ok(found.items.pop().map(|item| item.item_id))
    }

    pub async fn claims_mail(&self) -> Result<(), Status> {
        let request = v1::ListMailRequest { player: self.player(), ..Default::default() };
        for letter in MailServiceClient::new(self.connection.clone()).list_mail(request).await?.into_inner().mail {
            let claim = v1::ClaimMailRequest { player: self.player(), mail_id: letter.mail_id, ..Default::default() };
            self.tries(Operation::ClaimMail(claim)).await?;
        }
        Ok(())
    }

    pub fn earn(&self, currency_id: &str, amount: i64) -> Operation {
        let currency_id = currency_id.into();
        Operation::AdjustBalance(v1::AdjustBalanceRequest {
            player: self.player(),
            currency_id,
            amount,
            ..Default::default()
        })
    }

    pub fn receive(&self, definition_id: &str, count: i64) -> Operation {
        let definition_id = definition_id.into();
        Operation::CreateItem(v1::CreateItemRequest {
            player: self.player(),
            definition_id,
            count,
            ..Default::default()
        })
    }

    pub fn redeem(&self, offer_id: &str, quantity: i64) -> Operation {
        let offer_id = offer_id.into();
        Operation::RedeemOffer(v1::RedeemOfferRequest {
            player: self.player(),
            offer_id,
            quantity,
            ..Default::default()
        })
    }

    pub fn consume(&self, action_tag: &str) -> Operation {
        let action_tag = action_tag.into();
        Operation::TryConsumeAction(v1::TryConsumeActionRequest {
            player: self.player(),
            action_tag,
            amount: 1,
            ..Default::default()
        })
    }

    pub fn loot_the_king(&self, times: i64) -> Operation {
        Operation::DrawLoot(v1::DrawLootRequest {
            player: self.player(),
            loot_id: "sunken_king".into(),
            times,
            ..Default::default()
        })
    }

    pub fn equip(&self, item_id: String) -> Operation {
        let character_class = self.player.character_id.clone();
        Operation::EquipItem(v1::EquipItemRequest {
            player: self.player(),
            item_id,
            character_class,
            ..Default::default()
        })
    }

    pub fn sell_to_james(&self, item_id: String) -> Operation {
        let vendor_id = "james".into();
        Operation::SellItem(v1::SellItemRequest {
            player: self.player(),
            item_id,
            count: 1,
            vendor_id,
            ..Default::default()
        })
    }
}
