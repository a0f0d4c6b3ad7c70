//! Mail, as replies and history show it.

use crate::history::Player;
use crate::journal::Item;
use crate::support::*;

#[derive(Clone, Debug)]
pub struct Letter {
    pub id: String,
    /// Without its prefix, like `FROM_PLAYER`.
    pub kind: String,
    pub owner: Player,
    pub other: Option<Player>,
    pub expires_millis: Option<i64>,
    pub is_read: bool,
    pub items: Vec<Item>,
    pub gold: i64,
    pub price: i64,
}

/// The amount in a list of quantities that can only have gold.
pub fn gold_in(quantities: &Value) -> i64 {
    quantities[0]["amount"].as_i64().unwrap_or(0)
}

impl Letter {
    pub fn new(mail: &Value) -> Self {
        Self {
            id: text(&mail["mail_id"]),
            kind: text(&mail["kind"]).replace("MAIL_KIND_", ""),
            owner: Player::new(&mail["owner"]),
            other: mail["other_player"].is_object().then(|| Player::new(&mail["other_player"])),
            expires_millis: Some(int(&mail["expires_unix_millis"])).filter(|millis| *millis != 0),
            is_read: mail["read"] == true,
            items: list(&mail["items"]).iter().map(Item::new).collect(),
            gold: gold_in(&mail["currencies"]),
            price: gold_in(&mail["price"]),
        }
    }

    pub fn has_attachments(&self) -> bool {
        self.gold > 0 || !self.items.is_empty()
    }

    /// How much it holds of gold, and of each stack and gem by its id.
    pub fn contents(&self) -> Vec<(String, i64)> {
        let mut contents = vec![("gold".to_owned(), self.gold)];
        for item in &self.items {
            contents.push((item.id.clone(), item.count));
            contents.extend(item.gem.as_ref().map(|gem| (gem.id.clone(), 1)));
        }
        contents
    }
}

#[derive(Clone, Debug)]
pub struct MailMovement {
    pub letter: String,
    /// `gold`, or an item's id.
    pub thing: String,
    /// Without its prefix, like `CLAIMED`.
    pub cause: String,
    pub delta: i64,
}

impl MailMovement {
    pub fn new(movement: &Value) -> Self {
        Self {
            letter: text(&movement["mail_id"]),
            thing: text(&movement["currency_id"]) + &text(&movement["item_id"]),
            cause: text(&movement["cause"]).replace("MAIL_CAUSE_", ""),
            delta: int(&movement["delta"]),
        }
    }
}
