//! Works a client library through its driver: a program that reads commands, a line each, and writes what happens.
//!
//! Messages and text are words of hex after an `x`, and `-` is none. A command's second word is a number, which
//! its answer repeats: `answer NUMBER WORDS`.
//!
//! | Command | Its other words | Its answer's |
//! |---|---|---|
//! | `connect` | The fields of [`Setup`], a count of endpoints, and those | The problem, if any |
//! | `execute`, `consume` | The request | The reason, the reply, the outcome and the request id |
//! | `read`, `settle` | A `ListHistoryRequest`, or a `SettleRequestRequest` | The reason and the reply |
//! | `mirror`, `add_mirror` | The player | |
//! | `state` | | All that the mirror holds, as a frame |
//! | `limit` | A tag and an amount | What [`Driver::limit`] names |
//! | `find` | An id | The balance, the item's count and the cooldown of that id |
//!
//! Unasked, it writes `status STATUS REASON`, `update BEFORE AFTER` with the changed rows as two frames, and
//! `token`, which the suite answers with `token TOKEN`.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use prost::Message;
use prost_reflect::DynamicMessage;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::rust_driver;
use crate::support::*;

/// By default it outwaits any test, so that a slow machine cannot make it give up.
#[derive(Clone)]
pub struct Setup {
    pub attempt_timeout: Duration,
    pub give_up_after: Duration,
    pub settle_within: Duration,
    pub heartbeat: Duration,
    pub asks_for_tokens: bool,
    pub key: &'static str,
    pub ca_certificate: String,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            attempt_timeout: PATIENCE,
            give_up_after: PATIENCE,
            settle_within: PATIENCE,
            heartbeat: PATIENCE,
            asks_for_tokens: false,
            key: "",
            ca_certificate: String::new(),
        }
    }
}

pub fn hex(bytes: impl AsRef<[u8]>) -> String {
    format!("x{}", String::from_iter(bytes.as_ref().iter().map(|byte| format!("{byte:02x}"))))
}

pub fn unhex(word: &str) -> Vec<u8> {
    (1..word.len()).step_by(2).map(|at| u8::from_str_radix(&word[at..at + 2], 16).unwrap()).collect()
}

pub fn unhex_text(word: &str) -> String {
    String::from_utf8(unhex(word)).unwrap()
}

fn encode(name: &str, json: &Value) -> String {
    hex(to_message(DESCRIPTORS.get_message_by_name(&format!("tallykeep.v1.{name}")).unwrap(), json).encode_to_vec())
}

fn decode_reply(rpc: &str, word: &str) -> Value {
    if word == "-" {
        return Value::Null;
    }
    to_json(&DynamicMessage::decode(method(rpc).output(), unhex(word).as_slice()).unwrap())
}

/// The rows that an update changed.
#[derive(Clone, Debug)]
pub struct Update {
    pub before: Value,
    /// It also has the update's cause, request id and operations.
    pub after: Value,
}

/// What the driver has written.
#[derive(Default)]
pub struct Heard {
    /// Like `reconnecting NO_ANSWER`.
    pub statuses: Vec<String>,
    pub updates: Vec<Update>,
    pub token_requests: usize,
    answers: BTreeMap<String, oneshot::Sender<Vec<String>>>,
    commands: usize,
}

impl Heard {
    fn hear(&mut self, line: &str) {
        match Vec::from_iter(line.split_whitespace())[..] {
            ["answer", number, ref words @ ..] => {
                let waiting = self.answers.remove(number).expect("a command was answered twice");
                drop(waiting.send(words.iter().map(|word| word.to_string()).collect()));
            }
            ["status", status, reason] => self.statuses.push(format!("{status} {reason}")),
            ["update", before, after] => {
                let [before, after] = [before, after].map(|frame| decode_reply("WatchPlayers", frame));
                self.updates.push(Update { before, after });
            }
            ["token"] => self.token_requests += 1,
            _ => panic!("the driver wrote {line:?}"),
        }
    }
}

pub struct Driver {
    lines: mpsc::UnboundedSender<String>,
    heard: Arc<Mutex<Heard>>,
    /// None for the Rust client, which runs in this process.
    program: Option<Child>,
}

impl Driver {
    pub async fn connect(endpoints: &[&str], setup: Setup) -> Self {
        let driver = Self::start();
        assert_eq!(driver.try_to_connect(endpoints, setup).await, "");
        driver
    }

    pub fn start() -> Self {
        let Some(path) = std::env::var_os("CLIENT_DRIVER") else {
            let (ours, theirs) = tokio::io::duplex(1 << 16);
            tokio::spawn(rust_driver::run(theirs));
            let (output, input) = tokio::io::split(ours);
            return Self::talking_to(input, output, None);
        };
        let mut program =
            Command::new(path).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        Self::talking_to(program.stdin.take().unwrap(), program.stdout.take().unwrap(), Some(program))
    }

    fn talking_to(
        mut input: impl AsyncWrite + Send + Unpin + 'static,
        output: impl AsyncRead + Send + Unpin + 'static,
        program: Option<Child>,
    ) -> Self {
        let (lines, mut unsent) = mpsc::unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(line) = unsent.recv().await {
                input.write_all((line + "\n").as_bytes()).await.unwrap();
            }
        });
        let heard = Arc::<Mutex<Heard>>::default();
        let (mut output, hearing) = (BufReader::new(output).lines(), Arc::clone(&heard));
        tokio::spawn(async move {
            while let Some(line) = output.next_line().await.unwrap() {
                hearing.lock().unwrap().hear(&line);
            }
            hearing.lock().unwrap().answers.clear();
        });
        Self { lines, heard, program }
    }

    /// A sanitizer's findings are in the program's exit status.
    pub async fn end(self) {
        drop(self.lines);
        if let Some(mut program) = self.program {
            assert!(timeout(PATIENCE, program.wait()).await.unwrap().unwrap().success());
        }
    }

    pub fn heard<T>(&self, look: impl FnOnce(&Heard) -> T) -> T {
        look(&self.heard.lock().unwrap())
    }

    /// Sends the command at once. The future waits for its answer.
    fn ask(&self, command: &str, words: &str) -> impl Future<Output = Vec<String>> + use<> {
        let (sender, answer) = oneshot::channel();
        let mut heard = self.heard.lock().unwrap();
        heard.commands += 1;
        let number = heard.commands.to_string();
        self.lines.send(format!("{command} {number} {words}")).unwrap();
        heard.answers.insert(number, sender);
        async { timeout(PATIENCE * 3, answer).await.expect("no answer came").expect("the driver has ended") }
    }

    /// Returns the problem with the settings, if there is one.
    pub async fn try_to_connect(&self, endpoints: &[&str], setup: Setup) -> String {
        let waits = [setup.attempt_timeout, setup.give_up_after, setup.settle_within, setup.heartbeat];
        let mut words = Vec::from_iter(waits.map(|wait| wait.as_millis().to_string()));
        words.extend([u8::from(setup.asks_for_tokens).to_string(), hex(setup.key), hex(setup.ca_certificate)]);
        words.push(endpoints.len().to_string());
        words.extend(endpoints.iter().map(hex));
        unhex_text(&self.ask("connect", &words.join(" ")).await[0])
    }

    /// Its answer has the `reason` of any error and the `reply`; for a write, also the `outcome` and the `request_id`.
    fn call(&self, command: &str, rpc: &'static str, request: &Value) -> impl Future<Output = Value> + use<> {
        let answer = self.ask(command, &encode(&format!("{rpc}Request"), request));
        async move {
            let words = answer.await;
            let (reply, request_id) = (decode_reply(rpc, &words[1]), words.get(3).map(|id| unhex_text(id)));
            json!({"reason": words[0], "reply": reply, "outcome": words.get(2), "request_id": request_id})
        }
    }

    pub fn execute(&self, request: Value) -> impl Future<Output = Value> + use<> {
        self.call("execute", "Execute", &request)
    }

    pub async fn consume(&self, tag: &str, amount: i64) -> Value {
        self.call("consume", "TryConsumeAction", &json!({"player": player("ada"), "action_tag": tag, "amount": amount}))
            .await
    }

    pub async fn history(&self, name: &str) -> Value {
        self.call("read", "ListHistory", &json!({"player": player(name)})).await
    }

    pub async fn settle(&self, request_id: &Value) -> Value {
        self.call("settle", "SettleRequest", &json!({"player": player("ada"), "request_id": request_id})).await
    }

    /// In place of any other.
    pub async fn mirror(&self, name: &str) {
        self.ask("mirror", &encode("Player", &player(name))).await;
    }

    /// One more, of which only the status is told.
    pub async fn add_mirror(&self, name: &str) {
        self.ask("add_mirror", &encode("Player", &player(name))).await;
    }

    pub async fn state(&self) -> Value {
        decode_reply("WatchPlayers", &self.ask("state", "").await[0])
    }

    pub async fn limit(&self, tag: &str, amount: i64) -> Value {
        let words = self.ask("limit", &format!("{} {amount}", hex(tag))).await;
        let mut limit = json!({"can_use": words[0] == "1", "display_text": words.get(7).map(|text| unhex_text(text))});
        let names =
            ["remaining_now", "remaining", "remaining_after", "max_uses", "next_reset_unix_seconds", "millis_to_reset"];
        for (name, word) in names.into_iter().zip(&words[1..]) {
            limit[name] = word.parse::<i64>().unwrap().into();
        }
        limit
    }

    /// -1 stands for none.
    pub async fn find(&self, id: &str) -> Value {
        let numbers = Vec::from_iter(self.ask("find", &hex(id)).await.iter().map(|word| word.parse::<i64>().unwrap()));
        json!({"balance": numbers[0], "count": numbers[1], "cooldown_millis": numbers[2]})
    }

    /// Answers the driver's request for a token with this number, from 1. An empty token says that there is none.
    pub async fn give_token(&self, request: usize, token: &str) {
        until("a token is wanted", async || self.heard(|heard| heard.token_requests >= request)).await;
        self.lines.send(format!("token {}", hex(token))).unwrap();
    }
}
