//! Game servers: they write, and on an error retry, settle or give up. Now and then they read.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rand::prelude::*;
use tokio::time::{sleep, timeout};
use tonic::Status;

use crate::history::{Call, Read, Refusal, Told};
use crate::partings::{self, Parting};
use crate::shared::{REMEMBERER, Shared};
use crate::support::*;
use crate::time::{Moment, Span};
use crate::workload::{Group, Plan, anybody};

pub const CALLERS: u64 = 32;
const CALLERS_FOR_EACH_IN_A_CALM: u64 = 8;

/// What a caller did, and was told.
#[derive(Default)]
pub struct Log {
    pub calls: Vec<Call>,
    pub reads: Vec<Read>,
    pub partings: Vec<Parting>,
}

struct Caller {
    shared: Arc<Shared>,
    dice: StdRng,
    /// The replica that its calls must go to for now.
    route: Option<usize>,
}

enum Answer {
    Reply(Value),
    /// The request was found to be wrong, and did nothing.
    Mistake,
    Doubt,
}

pub async fn run(shared: Arc<Shared>, seed: u64) -> Log {
    let mut caller = Caller { shared: Arc::clone(&shared), dice: StdRng::seed_from_u64(seed), route: None };
    let mut log = Log::default();
    let mut day = shared.day.load(Relaxed);
    let mut first_call_of_day = 0;
    while shared.writing.load(Relaxed) {
        let today = shared.day.load(Relaxed);
        if today != day {
            if let Some(call) = log.calls[first_call_of_day..].iter_mut().find(|call| call.acknowledged.is_some()) {
                caller.send_again(call).await;
                call.retried_next_day = true;
            }
            day = today;
            first_call_of_day = log.calls.len();
        }
        shared.callers_days.lock().unwrap().insert(seed, day);
        if shared.calm.load(Relaxed) && !seed.is_multiple_of(CALLERS_FOR_EACH_IN_A_CALM) {
            sleep(Duration::from_millis(30)).await;
            continue;
        }

        let id = format!("{seed}-{}", log.calls.len());
        let plan = caller.plan();
        log.calls.push(caller.write(&id, plan).await);
        match caller.dice.random_range(0..200) {
            0 => caller.erase_somebody(&id).await,
            1..28 => log.reads.extend(caller.read().await),
            28 | 29 => {
                let dice = StdRng::from_rng(&mut caller.dice);
                log.partings.extend(partings::play(Arc::clone(&shared), id, dice).await);
            }
            160.. if shared.calm.load(Relaxed) => caller.take_what_another_replica_gave(seed, &id).await,
            _ => {}
        }
    }
    log
}

fn request(call: &Call) -> Value {
    let operations: Value = call.operations.iter().map(|it| json!({&it.name: it.fields})).collect();
    let group = |it: &Group| json!({"first_index": it.operations.start, "count": it.operations.len()});
    let groups: Value = call.groups.iter().map(group).collect();
    json!({"operations": operations, "optional_groups": groups, "request_id": call.id, "reason": call.id})
}

/// Sends the request beside one that can only fail, and answers as `Execute` would.
async fn execute_in_batch(replica: &Client, request: Value) -> Result<Value, Status> {
    let doomed =
        json!({"operations": [{"adjust_balance": {"player": player("a0/c0"), "currency_id": "none", "amount": 1}}]});
    let mut reply = replica.attempt("Batch", json!({"requests": [doomed, request]})).await?;
    assert!(reply["results"][0]["response"].is_null(), "{reply}");
    let result = reply["results"][1].take();
    match &result["error"] {
        Value::Null => Ok(result["response"].clone()),
        error => Err(Status::new(Code::from(int(&error["code"]) as i32), text(&error["message"]))),
    }
}

impl Caller {
    fn plan(&mut self) -> Plan {
        let (knowledge, now_millis) = (self.shared.knowledge.lock().unwrap(), self.shared.now_millis());
        if self.shared.calm.load(Relaxed) && self.dice.random_ratio(3, 4) {
            knowledge.small_plan(&mut self.dice, now_millis)
        } else {
            knowledge.plan(&mut self.dice, now_millis)
        }
    }

    async fn send(&mut self, rpc: &str, body: Value) -> Answer {
        let impatient = self.dice.random_bool(if self.shared.cancelling.load(Relaxed) { 0.5 } else { 0.005 });
        let patience = Duration::from_millis(if impatient { self.dice.random_range(0..40) } else { 1500 });
        let replica = match self.route {
            Some(number) => self.shared.replica_number(number),
            None => self.shared.replica(&mut self.dice),
        };
        let in_batch = rpc == "Execute" && self.dice.random_ratio(1, 4);
        let attempt =
            async { if in_batch { execute_in_batch(&replica, body).await } else { replica.attempt(rpc, body).await } };
        match timeout(patience, attempt).await {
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
        loop {
            let sent = Moment::now();
            match self.send("Execute", request(&call)).await {
                Answer::Reply(reply) if reply["allowed"] == true => {
                    call.acknowledge(&reply);
                    self.shared.committed(&plan, &reply);
                    if self.dice.random_ratio(1, 30) {
                        self.send_again(&mut call).await;
                    }
                    return call;
                }
                Answer::Reply(reply) => {
                    let during = Span::since(sent);
                    call.refusals = list(&reply["refusals"]).iter().map(|it| Refusal::new(it, during)).collect();
                    assert!(!call.refusals.is_empty(), "{id} was refused for no reason");
                    self.shared.knowledge.lock().unwrap().learn(&plan, &reply);
                    break;
                }
                Answer::Mistake => break,
                Answer::Doubt => {
                    call.doubted = true;
                    match self.dice.random_range(0..10) {
                        0 => return call,
                        1 | 2 => break,
                        _ => {}
                    }
                }
            }
        }
        // A refusal does not speak for an earlier attempt, which may still be on its way.
        if call.doubted {
            self.settle(&mut call).await;
        } else {
            call.told.push(Told::Never);
        }
        call
    }

    async fn settle(&mut self, call: &mut Call) {
        let through = json!({"account_id": call.accounts.iter().choose(&mut self.dice)});
        let settled = self.insist("SettleRequest", json!({"player": through, "request_id": call.id})).await;
        if settled["committed"] == true {
            call.acknowledge(&settled["transaction"]);
        } else {
            call.told.push(Told::Never);
        }
    }

    /// Repeats a call that was acknowledged.
    async fn send_again(&mut self, call: &mut Call) {
        let reply = self.insist("Execute", request(call)).await;
        if reply["allowed"] == true {
            call.acknowledge(&reply);
        } else {
            call.told.push(Told::Never);
        }
    }

    async fn read(&mut self) -> Option<Read> {
        let who = anybody(&mut self.dice);
        let rpc = *Read::RPCS.choose(&mut self.dice).unwrap();
        let sent = Moment::now();
        let reply = match self.send(rpc, json!({"player": who})).await {
            Answer::Reply(reply) => reply,
            Answer::Mistake => panic!("{rpc} was taken for a mistake"),
            Answer::Doubt => return None,
        };
        let read = Read::new(rpc, &who, &reply, Span::since(sent));
        if rpc == "ListItems" {
            self.shared.knowledge.lock().unwrap().see(list(&reply["items"]));
        }
        Some(read)
    }

    /// On a contended account, some other state would mostly excuse a refusal from stale memory. On the caller's own, none does.
    async fn take_what_another_replica_gave(&mut self, seed: u64, id: &str) {
        // After a restore, a new caller comes to an account of which more is remembered than is stored.
        let who = player(&format!("own-{}", seed % CALLERS));
        for (route, rpc) in [(0, "CreateItem"), (REMEMBERER, "TakeItems")] {
            self.route = Some(route);
            let one_sword =
                json!({"player": who, "definition_id": "sword", "count": 1, "request_id": format!("{id}-{rpc}")});
            like!(self.insist(rpc, one_sword).await, {"allowed": true});
        }
        self.route = None;
    }

    /// An erasure takes the journal with it, so it gets an account of its own and is checked here.
    async fn erase_somebody(&mut self, id: &str) {
        let (account, who) = (format!("erased-{id}"), player(&format!("erased-{id}")));
        let grant = |id: &str| json!({"player": who, "definition_id": "sword", "count": 1, "request_id": id});
        self.route = Some(REMEMBERER);
        like!(self.insist("CreateItem", grant("first")).await, {"allowed": true});
        self.route = Some(0);
        like!(self.insist("EraseAccount", json!({"account_id": account, "request_id": "erase"})).await, {"allowed": true});
        self.route = Some(REMEMBERER);
        let spend = json!({"player": who, "currency_id": "gold", "amount": -1, "request_id": "spend"});
        for (rpc, body) in [("AdjustBalance", spend), ("CreateItem", grant("second")), ("CreateItem", grant("first"))] {
            like!(self.insist(rpc, body).await, {"refusals": [{"reason": "REFUSAL_REASON_ACCOUNT_ERASED"}]});
        }
        self.route = None;
        like!(self.insist("ListItems", json!({"player": who})).await, {"items": [], "sequence": 2});
    }
}
