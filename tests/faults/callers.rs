//! Game servers: they write, and on an error retry, settle or give up.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rand::prelude::*;
use tokio::time::{sleep, timeout};

use crate::history::{Call, Told};
use crate::support::*;
use crate::workload::{Plan, anybody};
use crate::world::Shared;

struct Caller {
    shared: Arc<Shared>,
    dice: StdRng,
}

enum Answer {
    Reply(Value),
    /// The request was found to be wrong, and did nothing.
    Mistake,
    Doubt,
}

pub async fn run(shared: Arc<Shared>, seed: u64) -> Vec<Call> {
    let (mut caller, mut calls) = (Caller { shared, dice: StdRng::seed_from_u64(seed) }, Vec::new());
    while caller.shared.writing.load(Relaxed) {
        let id = format!("{seed}-{}", calls.len());
        let plan =
            caller.shared.knowledge.lock().unwrap().plan(&mut caller.dice, caller.shared.now_millis.load(Relaxed));
        calls.push(caller.write(&id, plan).await);
        match caller.dice.random_range(0..200) {
            0 => caller.erase_somebody(&id).await,
            1..10 => caller.look_around().await,
            _ => {}
        }
    }
    calls
}

impl Caller {
    async fn send(&mut self, rpc: &str, body: Value) -> Answer {
        let impatient = self.dice.random_bool(if self.shared.cancelling.load(Relaxed) { 0.5 } else { 0.005 });
        let patience = Duration::from_millis(if impatient { self.dice.random_range(0..40) } else { 1500 });
        let replica = self.shared.replica(&mut self.dice);
        match timeout(patience, replica.attempt(rpc, body)).await {
            Ok(Ok(reply)) => Answer::Reply(reply),
            Ok(Err(status)) if [Code::InvalidArgument, Code::NotFound].contains(&status.code()) => Answer::Mistake,
            Ok(Err(status)) => {
                assert!(
                    status.code() != Code::AlreadyExists && !status.message().contains("the server's log"),
                    "{rpc}: {status}"
                );
                sleep(Duration::from_millis(30)).await;
                Answer::Doubt
            }
            Err(_) => Answer::Doubt,
        }
    }

    async fn insist(&mut self, rpc: &str, body: Value) -> Value {
        loop {
            match self.send(rpc, body.clone()).await {
                Answer::Reply(reply) => return reply,
                Answer::Mistake => panic!("{rpc} was taken for a mistake: {body}"),
                Answer::Doubt => {}
            }
        }
    }

    async fn write(&mut self, id: &str, plan: Plan) -> Call {
        let mut call = Call::new(id, &plan);
        let request = json!({"operations": plan.operations, "request_id": id});
        loop {
            match self.send("Execute", request.clone()).await {
                Answer::Reply(reply) if reply["allowed"] == true => {
                    self.shared.committed(&plan, &reply);
                    call.told.push(Told::allowed(&reply));
                    if self.dice.random_ratio(1, 30) {
                        let again = self.insist("Execute", request).await;
                        call.told.push(if again["allowed"] == true { Told::allowed(&again) } else { Told::Never });
                    }
                    return call;
                }
                // A refusal does not speak for an earlier attempt, which may still be on its way.
                Answer::Reply(_) | Answer::Mistake if call.doubted => break,
                Answer::Doubt => {
                    call.doubted = true;
                    match self.dice.random_range(0..10) {
                        0 => return call,
                        1 | 2 => break,
                        _ => {}
                    }
                }
                refused => {
                    if let Answer::Reply(reply) = refused {
                        self.shared.knowledge.lock().unwrap().learn(&plan, &reply);
                    }
                    call.told.push(Told::Never);
                    return call;
                }
            }
        }
        let through = json!({"account_id": call.accounts.iter().choose(&mut self.dice)});
        let settled = self.insist("SettleRequest", json!({"player": through, "request_id": id})).await;
        call.told.push(if settled["committed"] == true { Told::allowed(&settled["transaction"]) } else { Told::Never });
        call
    }

    async fn look_around(&mut self) {
        let who = anybody(&mut self.dice);
        if let Answer::Reply(reply) = self.send("ListItems", json!({"player": who})).await {
            self.shared.knowledge.lock().unwrap().see(list(&reply["items"]));
        }
    }

    /// An erasure takes the journal with it, so it gets an account of its own and is checked here.
    async fn erase_somebody(&mut self, id: &str) {
        let (account, who) = (format!("erased-{id}"), player(&format!("erased-{id}")));
        let grant = json!({"player": who, "definition_id": "sword", "count": 1, "request_id": "grant"});
        like!(self.insist("CreateItem", grant.clone()).await, {"allowed": true});
        like!(self.insist("EraseAccount", json!({"account_id": account, "request_id": "erase"})).await, {"allowed": true});
        like!(self.insist("CreateItem", grant).await, {"refusals": [{"reason": "REFUSAL_REASON_ACCOUNT_ERASED"}]});
        like!(self.insist("ListItems", json!({"player": who})).await, {"items": [], "sequence": 2});
    }
}
