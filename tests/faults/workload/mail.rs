//! Letters that are sent, and then fought over by both of their ends and by their deadline.

use std::collections::BTreeMap;

use rand::prelude::*;

use super::{Plan, anybody};
use crate::game::{CHARACTERS, GIFT_GOLD};
use crate::history::Player;
use crate::letters::Letter;
use crate::support::*;

#[derive(Default)]
pub struct KnownMail {
    /// By id, and so by age.
    letters: BTreeMap<String, Letter>,
    pub broadcast: Option<String>,
}

/// The player or, for a whole account, one of its characters.
fn acting_for(owner: &Player, dice: &mut StdRng) -> Value {
    let character = if owner.character.is_empty() { CHARACTERS.choose(dice).unwrap() } else { &*owner.character };
    json!({"account_id": owner.account, "character_id": character})
}

/// Adds a letter to somebody of another account, with these attachments and perhaps a price.
pub fn send(plan: &mut Plan, who: &Value, mut letter: Value, dice: &mut StdRng, now_millis: i64) {
    let is_of_another_account = |it: &Value| it["account_id"] != who["account_id"];
    letter["recipient"] = std::iter::repeat_with(|| anybody(dice)).find(is_of_another_account).unwrap();
    if letter["text"].is_null() && dice.random() {
        letter["price"] = gold(dice.random_range(1..20));
    }
    if dice.random() {
        letter["expires_unix_millis"] = json!(now_millis + dice.random_range(100..800));
    }
    plan.add("send_mail", who, letter).nets = None;
}

impl KnownMail {
    pub fn learn(&mut self, reply: &Value) {
        for result in list(&reply["results"]) {
            for gone in list(&result["removed_mail"]) {
                self.letters.remove(&text(&gone["mail_id"]));
            }
            self.letters.extend(list(&result["mail"]).iter().map(Letter::new).map(|it| (it.id.clone(), it)));
        }
        // One that has left its recipient has most likely expired, and is its sender's.
        let refusal = &reply["refusals"][0];
        if refusal["reason"] == "REFUSAL_REASON_MAIL_NOT_HELD"
            && let Some(letter) = self.letters.remove(&text(&refusal["subject_id"]))
            && let (Some(sender), "FROM_PLAYER", true) = (letter.other.clone(), &*letter.kind, letter.has_attachments())
        {
            self.letters.insert(letter.id.clone(), Letter { kind: "RETURNED".to_owned(), owner: sender, ..letter });
        }
    }

    pub fn plan(&self, plan: &mut Plan, dice: &mut StdRng, now_millis: i64) {
        let who = &anybody(dice);
        let among = if dice.random_ratio(1, 4) { usize::MAX } else { 3 };
        match (dice.random_range(0..20), self.letters.values().rev().take(among).choose(dice)) {
            (0..3, _) | (_, None) => send(plan, who, json!({"currencies": gold(5)}), dice, now_millis),
            (3 | 4, _) => send(plan, who, json!({"text": "hello"}), dice, now_millis),
            (5, _) => {
                plan.add("grant_by_mail", who, json!({"grants": gold(GIFT_GOLD)}));
            }
            (6, _) => {
                plan.add("claim_mail", who, json!({"mail_id": self.broadcast})).gains(who, "gold", GIFT_GOLD);
            }
            (_, Some(letter)) => handle(letter, plan, dice),
        }
    }
}

fn handle(letter: &Letter, plan: &mut Plan, dice: &mut StdRng) {
    let (who, named) = (&acting_for(&letter.owner, dice), json!({"mail_id": letter.id}));
    let sender = letter.other.as_ref().filter(|_| letter.kind == "FROM_PLAYER");
    if letter.kind == "FROM_GAME" {
        plan.add("claim_mail", who, named).gains(who, "gold", GIFT_GOLD);
        return;
    }
    plan.nets = None;
    match (dice.random_range(0..10), sender) {
        (0, Some(sender)) => plan.add("claim_mail", &acting_for(sender, dice), named),
        (1 | 2, Some(_)) => plan.add("return_mail", who, named),
        (3, Some(_)) => plan.add("read_mail", who, named),
        (4 | 5, Some(_)) => plan.add("delete_mail", who, named),
        _ => {
            plan.sender = sender.cloned();
            plan.add("claim_mail", who, named)
        }
    };
}
