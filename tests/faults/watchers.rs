//! Game clients: they watch, and resume on any replica when a stream ends or falls silent.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rand::prelude::*;
use tokio::time::{sleep, timeout};
use tonic::transport::Channel;

use crate::game::ACCOUNTS;
use crate::history::{Frame, Watch};
use crate::shared::Shared;
use crate::support::*;

const SILENCE: Duration = Duration::from_secs(2);

/// One stream of every account, one of each narrower kind, and one that oversleeps.
pub fn kinds() -> Vec<Watch> {
    let watch = |rpc, accounts: &[&'static str], character, lists: &[&'static str]| Watch {
        rpc,
        accounts: accounts.to_vec(),
        character,
        lists: lists.to_vec(),
        ..Watch::default()
    };
    let all = ["usages", "items", "balances", "containers", "pity", "mail"];
    vec![
        watch("WatchPlayers", &ACCOUNTS, "c0", &all),
        watch("WatchPlayers", &ACCOUNTS[..1], "c1", &all),
        watch("WatchUsage", &ACCOUNTS[1..2], "c1", &all[..1]),
        watch("WatchInventory", &ACCOUNTS[2..3], "c1", &all[1..]),
        watch("WatchInventory", &ACCOUNTS[3..4], "", &all[1..2]),
        Watch { oversleeps: true, ..watch("WatchPlayers", &ACCOUNTS[4..5], "c0", &all) },
    ]
}

pub async fn run(shared: Arc<Shared>, watch: Arc<Mutex<Watch>>, seed: u64) {
    let (mut dice, kind) = (StdRng::seed_from_u64(seed), watch.lock().unwrap().clone());
    let players: Vec<_> = kind.accounts.iter().map(|it| player(&format!("{it}/{}", kind.character))).collect();
    let mut request =
        if kind.rpc == "WatchPlayers" { json!({"players": players}) } else { json!({"player": players[0]}) };
    let is_away = || shared.watchers_away.load(Relaxed) && seed.is_multiple_of(2);
    let is_sleepy = || kind.oversleeps && !shared.sleeper_woken.load(Relaxed);
    // Known only while the watcher leaves after each update, since heartbeats move a cursor too.
    let mut sequence_of_cursor = None;
    loop {
        sleep(Duration::from_millis(30)).await;
        let may_sleep = is_sleepy() && sequence_of_cursor.is_some();
        let cursor_is_pruned = sequence_of_cursor.is_some_and(|it| shared.is_pruned(kind.accounts[0], it + 1));
        if is_away() || (may_sleep && !cursor_is_pruned) {
            continue;
        }
        // With a small window, a reader that stalls is soon felt by the server.
        let endpoint = Channel::from_shared(format!("http://{}", shared.address(&mut dice))).unwrap();
        let client = Client::new(endpoint.initial_stream_window_size(8192).connect_lazy());
        let Ok(Ok(mut frames)) = timeout(SILENCE, client.open(kind.rpc, request.clone())).await else { continue };
        let mut parts = Vec::new();
        while let Ok(Ok(Some(frame))) = timeout(SILENCE, frames.0.message()).await {
            if frame["cursor"] != "" {
                request["cursor"] = frame["cursor"].clone();
            }
            let more = frame["more"] == true;
            parts.push(frame);
            if !more {
                let update = std::mem::take(&mut parts);
                let follows_pruned_cursor = sequence_of_cursor.take().is_some() && cursor_is_pruned;
                note(&mut watch.lock().unwrap(), &update, follows_pruned_cursor);
                if is_sleepy() {
                    sequence_of_cursor = Some(int(&update[0]["sequence"]));
                    break;
                }
            }
            while shared.stalling.load(Relaxed) {
                sleep(Duration::from_millis(30)).await;
            }
            if is_away() || dice.random_ratio(1, 300) {
                break;
            }
        }
    }
}

fn note(watch: &mut Watch, parts: &[Value], follows_pruned_cursor: bool) {
    parts.iter().for_each(|part| watch.folded.fold(part));
    let first = &parts[0];
    if first["snapshot"] == true || first["request_id"] != "" {
        watch.frames.push(Frame {
            account: first["account_id"].as_str().unwrap_or(watch.accounts[0]).to_owned(),
            snapshot: first["snapshot"] == true,
            sequence: int(&first["sequence"]),
            request_id: text(&first["request_id"]),
            follows_pruned_cursor,
        });
    }
}
