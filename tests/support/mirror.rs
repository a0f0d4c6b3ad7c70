//! A watch's frames, folded the way that a game client would fold them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Client, text};

/// Each list that is folded, with the field that names its members within an owner.
const LISTS: [(&str, &str); 6] = [
    ("usages", "action_tag"),
    ("items", "item_id"),
    ("balances", "currency_id"),
    ("containers", "container_id"),
    ("pity", "pity_id"),
    ("mail", "mail_id"),
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mirror {
    /// By account, list, and the member's name.
    pub held: BTreeMap<(String, &'static str, String), Value>,
    /// Whether the next frame continues the last.
    within_update: bool,
}

fn members<'a>(frame: &'a Value, list: &str) -> impl Iterator<Item = &'a Value> {
    frame[list].as_array().into_iter().flatten()
}

fn key(list: &'static str, id: &str, member: &Value) -> (String, &'static str, String) {
    let character =
        if ["items", "mail"].contains(&list) { String::new() } else { text(&member["owner"]["character_id"]) };
    (text(&member["owner"]["account_id"]), list, format!("{} {character}", member[id]))
}

impl Mirror {
    pub fn fold(&mut self, frame: &Value) {
        let is_another = |account: &str| frame["account_id"].as_str().is_some_and(|it| it != account);
        if frame["snapshot"] == true && !self.within_update {
            self.held.retain(|(account, ..), _| is_another(account));
        }
        if frame["cause"] == "FRAME_CAUSE_BROADCASTS" && !self.within_update {
            self.held.retain(|(account, ..), held| is_another(account) || held["kind"] != "MAIL_KIND_BROADCAST");
        }
        self.within_update = frame["more"] == true;
        for removed in members(frame, "removed_items") {
            self.held.remove(&key("items", "item_id", removed));
        }
        for removed in members(frame, "removed_mail") {
            self.held.remove(&key("mail", "mail_id", removed));
        }
        for (list, id) in LISTS {
            for member in members(frame, list) {
                // A snapshot leaves out the counters that are at 0.
                if list == "pity" && member["misses"] == 0 {
                    self.held.remove(&key(list, id, member));
                } else {
                    self.held.insert(key(list, id, member), comparable(list, member.clone()));
                }
            }
        }
    }

    /// What the list RPCs say now, for a client with a player.
    pub async fn listed(player: &Client, lists: &[&str]) -> Self {
        let mut mirror = Self::default();
        for (rpc, (list, _)) in
            ["ListUsage", "ListItems", "ListBalances", "ListContainers", "ListPity", "ListMail"].into_iter().zip(LISTS)
        {
            if lists.contains(&list) {
                mirror.fold(&json!({list: player.pages(rpc, json!({"page_size": 1000}), list).await}));
            }
        }
        mirror
    }

    /// The first thing in which two differ.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let key = self.held.keys().chain(other.held.keys()).find(|key| self.held.get(key) != other.held.get(key))?;
        Some(format!("{key:?} is {} against {}", json!(self.held.get(key)), json!(other.held.get(key))))
    }
}

/// Leaves out what streams do not keep up: the cooldown that a read shows on an item, the
/// window of a limit that is not in use, and the single refills that follow from when it will be full.
fn comparable(list: &str, mut member: Value) -> Value {
    if let Some(pieces) = member.get_mut("pieces").and_then(Value::as_object_mut) {
        pieces.remove("cooldown");
        pieces["piece_kinds"].as_array_mut().unwrap().retain(|kind| kind != "PIECE_KIND_COOLDOWN");
    }
    if list == "usages" && member["used_count"] == 0 {
        (member["reset_key"], member["next_reset_unix_seconds"]) = (Value::Null, Value::Null);
    }
    if list == "usages" && member["refill_every_millis"] != 0 && member["full_unix_millis"] != 0 {
        for counted in ["used_count", "remaining", "display_text", "next_refill_unix_millis"] {
            member[counted] = Value::Null;
        }
    }
    member
}
