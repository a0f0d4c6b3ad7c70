//! One end of a letter is erased, while the other claims it, returns it, and waits for its deadline.
//!
//! An erasure takes the journal with it. So each parting has two accounts of its own, and is judged by the one that is left.

use std::sync::Arc;
use std::time::Duration;

use rand::prelude::*;
use tokio::time::{Instant, sleep};

use crate::letters::{Letter, MailMovement};
use crate::shared::Shared;
use crate::support::*;

/// The letter holds a sword and this, and costs all that its recipient has.
pub const ENCLOSED_GOLD: i64 = 10;
pub const PRICE: i64 = 7;

/// What the account that is left ends with, in its bag and its mailbox together.
#[derive(Clone, Debug)]
pub struct Parting {
    pub name: String,
    pub is_sender_left: bool,
    pub swords: usize,
    pub gold: i64,
    /// All that its history has entering and leaving its mailbox.
    pub mail_movements: Vec<MailMovement>,
}

/// Calls until there is an answer. `None` if the server took it for a mistake.
async fn insist(shared: &Shared, seed: u64, rpc: &str, body: Value) -> Option<Value> {
    let mut dice = StdRng::seed_from_u64(seed);
    sleep(Duration::from_millis(dice.random_range(0..150))).await;
    loop {
        let replica = shared.replica(&mut dice);
        match tokio::time::timeout(Duration::from_millis(1500), replica.attempt(rpc, body.clone())).await {
            Ok(Ok(reply)) => return Some(reply),
            // The second is the retry of a claim, part of whose record the erasure took.
            Ok(Err(status)) if [Code::InvalidArgument, Code::AlreadyExists].contains(&status.code()) => return None,
            Ok(Err(status)) => assert!(!status.message().contains("the server's log"), "{rpc}: {status}"),
            Err(_) => {}
        }
        sleep(Duration::from_millis(30)).await;
    }
}

/// `None` if the letter's deadline had passed before it could be sent.
pub async fn play(shared: Arc<Shared>, name: String, mut dice: StdRng) -> Option<Parting> {
    let [sender, recipient] = ["sender", "recipient"].map(|end| format!("{end}-{name}"));
    let is_sender_left = dice.random();
    let (left, erased) = if is_sender_left { (&sender, &recipient) } else { (&recipient, &sender) };
    let expires_millis = shared.now_millis() + dice.random_range(200..600);
    let mut call = |rpc: &'static str, who: &str, mut body: Value| {
        if !who.is_empty() {
            body["player"] = player(who);
        }
        insist(&shared, dice.random(), rpc, body)
    };

    let earn = |who, amount| operation("adjust_balance", who, json!({"currency_id": "gold", "amount": amount}));
    let letter = json!({
        "recipient": player(&recipient), "item_ids": ["$sword"], "currencies": gold(ENCLOSED_GOLD), "price": gold(PRICE),
        "expires_unix_millis": expires_millis,
    });
    let operations = [
        earn(&sender, ENCLOSED_GOLD),
        earn(&recipient, PRICE),
        operation("create_item", &sender, json!({"definition_id": "sword", "count": 1, "label": "sword"})),
        operation("send_mail", &sender, letter),
    ];
    let sent = call("Execute", "", json!({"request_id": "send", "operations": operations})).await?;
    let id = &sent["results"][3]["mail"][0]["mail_id"];
    let (erasure, ..) = tokio::join!(
        call("EraseAccount", "", json!({"account_id": erased, "request_id": "erase"})),
        call("ClaimMail", &recipient, json!({"mail_id": id, "request_id": "claim"})),
        call("ReturnMail", &recipient, json!({"mail_id": id, "request_id": "return"})),
        call("ClaimMail", &sender, json!({"mail_id": id, "request_id": "take back"})),
    );
    like!(erasure.unwrap(), {"allowed": true});

    // A letter that has expired is on the record only once it has been swept.
    let give_up_at = Instant::now() + PATIENCE / 2;
    let mail_movements = loop {
        let history = call("ListHistory", left, json!({})).await.unwrap();
        let results = list(&history["transactions"]).iter().flat_map(|it| list(&it["results"]));
        let movements = Vec::from_iter(results.flat_map(|it| list(&it["mail_movements"])).map(MailMovement::new));
        if is_sender_left || movements.iter().any(|it| it.delta < 0) || Instant::now() > give_up_at {
            break movements;
        }
        call("ReturnMail", left, json!({"mail_id": id})).await;
    };
    let state = call("ExportAccount", "", json!({"account_id": left})).await.unwrap();
    let letters = Vec::from_iter(list(&state["mail"]).iter().map(Letter::new).filter(|it| it.kind == "RETURNED"));
    let balances = list(&state["balances"]).iter().map(|it| int(&it["amount"]));
    Some(Parting {
        name,
        is_sender_left,
        swords: list(&state["items"]).len() + letters.iter().map(|it| it.items.len()).sum::<usize>(),
        gold: balances.chain(letters.iter().map(|it| it.gold)).sum(),
        mail_movements,
    })
}
