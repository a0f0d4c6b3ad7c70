//! The Rust client's driver. `driver.rs` describes its lines.

use std::str::SplitWhitespace;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use prost::Message;
use tallykeep::client::{
    Change, Changed, Client, Error, Event, Mirror, MirrorStatus, Outcome, PlayerState, Update, WriteError,
};
use tallykeep::v1::{self, WatchPlayersResponse as Frame};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::{mpsc, oneshot};

use super::driver::{hex, unhex, unhex_text};

type Voice = mpsc::UnboundedSender<String>;

struct Words<'a>(SplitWhitespace<'a>);

impl<'a> Words<'a> {
    fn next(&mut self) -> &'a str {
        self.0.next().unwrap()
    }

    fn millis(&mut self) -> Duration {
        Duration::from_millis(self.next().parse().unwrap())
    }

    fn text(&mut self) -> String {
        unhex_text(self.next())
    }

    fn decode<M: Message + Default>(&mut self) -> M {
        M::decode(unhex(self.next()).as_slice()).unwrap()
    }
}

struct RustDriver {
    voice: Voice,
    token_reply: Arc<Mutex<Option<oneshot::Sender<String>>>>,
    client: Option<Client>,
    mirror: Option<Mirror>,
    other_mirrors: Vec<Mirror>,
}

pub async fn run(suite: DuplexStream) {
    let (input, mut output) = tokio::io::split(suite);
    let (voice, mut unsaid) = mpsc::unbounded_channel::<String>();
    tokio::spawn(async move {
        while let Some(line) = unsaid.recv().await {
            output.write_all((line + "\n").as_bytes()).await.unwrap();
        }
    });
    let mut driver =
        RustDriver { voice, token_reply: Arc::default(), client: None, mirror: None, other_mirrors: Vec::new() };
    let mut lines = BufReader::new(input).lines();
    while let Some(line) = lines.next_line().await.unwrap() {
        driver.obey(Words(line.split_whitespace()));
    }
}

impl RustDriver {
    fn obey(&mut self, mut words: Words) {
        let (command, number) = (words.next(), words.next());
        let answer = match command {
            "token" => return drop(self.token_reply.lock().unwrap().take().unwrap().send(unhex_text(number))),
            "connect" => hex(self.connect(words).err().unwrap_or_default()),
            "mirror" => {
                let voice = self.voice.clone();
                let on_event = move |event: &Event, _: &PlayerState| drop(voice.send(describe(event)));
                self.mirror = Some(self.client.as_ref().unwrap().mirror(words.decode(), on_event));
                String::new()
            }
            "add_mirror" => {
                let voice = self.voice.clone();
                let on_event = move |event: &Event, _: &PlayerState| {
                    if let Event::Status(_) = event {
                        drop(voice.send(describe(event)));
                    }
                };
                self.other_mirrors.push(self.client.as_ref().unwrap().mirror(words.decode(), on_event));
                String::new()
            }
            "state" => hex(as_frame(&self.state()).encode_to_vec()),
            "limit" => limit(&self.state(), &words.text(), words.next().parse().unwrap()),
            "find" => {
                let (state, id) = (self.state(), words.text());
                let (balance, count) = (state.balance(&id), state.item(&id).map(|item| item.count));
                format!("{} {} {}", balance.unwrap_or(-1), count.unwrap_or(-1), state.cooldown_left(&id).as_millis())
            }
            _ => return self.call(command, number, words.next()),
        };
        self.voice.send(format!("answer {number} {answer}")).unwrap();
    }

    fn state(&self) -> Arc<PlayerState> {
        self.mirror.as_ref().unwrap().state()
    }

    fn connect(&mut self, mut words: Words) -> Result<(), String> {
        let [attempt_timeout, give_up_after, settle_within, heartbeat] = [(); 4].map(|()| words.millis());
        let (asks_for_tokens, key, ca_certificate) = (words.next() == "1", words.text(), words.text());
        let mut builder = Client::builder(words.0.skip(1).map(unhex_text))
            .attempt_timeout(attempt_timeout)
            .give_up_after(give_up_after)
            .settle_within(settle_within)
            .heartbeat(heartbeat)
            .key(key);
        if !ca_certificate.is_empty() {
            builder = builder.ca_certificate(ca_certificate);
        }
        if asks_for_tokens {
            let (voice, token_reply) = (self.voice.clone(), Arc::clone(&self.token_reply));
            builder = builder.player_tokens(move || {
                let (reply, token) = oneshot::channel();
                *token_reply.lock().unwrap() = Some(reply);
                voice.send("token".to_owned()).unwrap();
                async { Ok(token.await?) }
            });
        }
        self.client = Some(builder.build().map_err(|error| error.to_string())?);
        Ok(())
    }

    fn call(&self, command: &str, number: &str, request: &str) {
        let (client, voice) = (self.client.clone().unwrap(), self.voice.clone());
        let [command, number, request] = [command, number, request].map(str::to_owned);
        tokio::spawn(async move {
            let mut words = Words(request.split_whitespace());
            let answer = match command.as_str() {
                "execute" => {
                    let request: v1::ExecuteRequest = words.decode();
                    let is_preview = request.validate_only;
                    written(client.write(request).await, |it| (it.allowed && !is_preview, &it.request_id))
                }
                "consume" => {
                    let request: v1::TryConsumeActionRequest = words.decode();
                    written(client.write(request).await, |it| (it.allowed, &it.request_id))
                }
                "read" => read(client.read(words.decode::<v1::ListHistoryRequest>()).await),
                "settle" => {
                    let request: v1::SettleRequestRequest = words.decode();
                    read(client.settle(&request.player.unwrap(), &request.request_id).await)
                }
                _ => panic!("there is no command {command}"),
            };
            voice.send(format!("answer {number} {answer}")).unwrap();
        });
    }
}

fn read(result: Result<impl Message, Error>) -> String {
    match result {
        Ok(reply) => format!("NONE {}", hex(reply.encode_to_vec())),
        Err(error) => format!("{} -", error.reason),
    }
}

/// `judge` says whether a reply is of a write that took effect, and under which id.
fn written<R: Message>(result: Result<R, WriteError>, judge: impl Fn(&R) -> (bool, &String)) -> String {
    let (outcome, request_id) = match result.as_ref().map(judge) {
        Ok((true, request_id)) => (Outcome::Applied, request_id),
        Ok((false, request_id)) => (Outcome::NotApplied, request_id),
        Err(failure) => (failure.outcome, &failure.request_id),
    };
    let outcome = match outcome {
        Outcome::Applied => "applied",
        Outcome::NotApplied => "not_applied",
        Outcome::Unknown => "unknown",
    };
    let request_id = hex(request_id);
    format!("{} {outcome} {request_id}", read(result.map_err(|failure| failure.error)))
}

fn limit(state: &PlayerState, tag: &str, amount: i64) -> String {
    let can_use = state.can_use_action(tag, amount);
    let Some(usage) = state.usage(tag) else { return u8::from(can_use).to_string() };
    let v1::Usage { remaining, max_uses, next_reset_unix_seconds: reset, display_text, .. } = usage;
    let after = if can_use { remaining - amount } else { remaining };
    let countdown = state.time_until(reset * 1000).as_millis();
    format!(
        "{} {remaining} {remaining} {after} {max_uses} {reset} {countdown} {}",
        u8::from(can_use),
        hex(display_text)
    )
}

fn as_frame(state: &PlayerState) -> Frame {
    Frame {
        sequence: state.sequence(),
        catalog_version: state.catalog_version(),
        server_time_unix_millis: state.now_unix_millis(),
        usages: state.usages().collect(),
        items: state.items().cloned().collect(),
        balances: state.balances().cloned().collect(),
        mail: state.mail().cloned().collect(),
        cooldowns: state.cooldowns().cloned().collect(),
        containers: state.containers().cloned().collect(),
        pity: state.pity().cloned().collect(),
        ..Default::default()
    }
}

fn describe(event: &Event) -> String {
    match event {
        Event::Update(update) => describe_update(update),
        Event::Status(MirrorStatus::Live) => "status live NONE".to_owned(),
        Event::Status(MirrorStatus::Reconnecting(error)) => format!("status reconnecting {}", error.reason),
        Event::Status(MirrorStatus::Failed(error)) => format!("status failed {}", error.reason),
        _ => panic!("{event:?}"),
    }
}

fn describe_update(update: &Update) -> String {
    fn add<T: Clone>(changed: &Changed<T>, before: &mut Vec<T>, after: &mut Vec<T>) {
        before.extend(changed.before.clone());
        after.extend(changed.after.clone());
    }
    let Update { cause, request_id, operations, .. } = update.clone();
    let (mut before, mut after) =
        (Frame::default(), Frame { cause: cause.into(), request_id, operations, ..Frame::default() });
    for change in &update.changes {
        match change {
            Change::Usage(changed) => add(changed, &mut before.usages, &mut after.usages),
            Change::Item(changed) => add(changed, &mut before.items, &mut after.items),
            Change::Balance(changed) => add(changed, &mut before.balances, &mut after.balances),
            Change::Mail(changed) => add(changed, &mut before.mail, &mut after.mail),
            Change::Cooldown(changed) => add(changed, &mut before.cooldowns, &mut after.cooldowns),
            Change::Container(changed) => add(changed, &mut before.containers, &mut after.containers),
            Change::Pity(changed) => add(changed, &mut before.pity, &mut after.pity),
            _ => panic!("{change:?}"),
        }
    }
    format!("update {} {}", hex(before.encode_to_vec()), hex(after.encode_to_vec()))
}
