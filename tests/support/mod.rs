//! What the test binaries share: real `tallykeep` processes, real Postgres, and a gRPC client.
#![allow(dead_code, unused_imports, unused_macros, reason = "each binary uses a part")]

mod browser;
pub mod citus;
mod client;
mod database;
mod economy;
pub mod heavy;
mod http1;
mod mirror;
#[path = "../../src/cli/postgres.rs"]
mod postgres;
mod programs;
mod proxy;
mod replica;
mod shards;

use std::time::Duration;

pub use browser::{Browser, CONSOLE, WebPage};
pub use citus::Citus;
pub use client::{Client, DESCRIPTORS, Frames, error_info, gold, method, operation, player, to_json, to_message};
pub use database::{Cluster, Database, kill_postgres, open_folder};
pub use http1::{Answer, JSON, send, send_on};
pub use mirror::Mirror;
pub use programs::{Program, free_port};
pub use proxy::{COMMIT_WITHOUT_LOCKS, Proxy, Sprung, Trap};
pub use replica::{App, Output, Replica, Settings, command, command_of, folder_with, run, sample_catalog};
pub use serde_json::{Value, json};
pub use shards::{account_in, beside, enter, is_on_citus, shard_count, shard_of};
pub use tonic::Code;

/// How long a test waits for what must happen. It bounds a failure, and measures nothing.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Settings with which a replica outwaits any test, so that a slow machine cannot make it give up on a call.
pub const NO_TIMEOUTS: [(&str, &str); 2] = [("database_timeout", "10m"), ("request_timeout", "10m")];

/// Ranking rests in proportion to its work, which for many accounts on a slow machine would outlast a test's patience.
pub const PROMPT_RANKING: Settings = &[("ranking_interval", "1s")];

/// Where every app's clock starts, frozen: Monday 2026-03-02, 12:00 UTC.
pub const T0: i64 = 1_772_452_800_000;
pub const SECOND: i64 = 1000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

pub const APPLE: &str = "ActionLimit.Vendor.James.Apple";
pub const COLOSSEUM: &str = "ActionLimit.Dungeon.EndlessColosseum";
pub const RAID: &str = "ActionLimit.Raid.SunkenKeep";
pub const MARKET: &str = "ActionLimit.Market.Purchase";

/// An RFC 3339 time in Unix milliseconds.
pub fn at(time: &str) -> i64 {
    time.parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}")).to_owned()
}

pub fn int(value: &Value) -> i64 {
    value.as_i64().unwrap_or_else(|| panic!("not an integer: {value}"))
}

/// One field of each object in a list.
pub fn each(values: &Value, field: &str) -> Value {
    list(values).iter().map(|value| value[field].clone()).collect()
}

/// Whether `actual` has all that `expected` has. Lists must be of one length.
pub fn is_like(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, value)| is_like(&actual[name], value)),
        (Value::Array(all), Value::Array(wanted)) => {
            all.len() == wanted.len() && all.iter().zip(wanted).all(|(actual, expected)| is_like(actual, expected))
        }
        _ => actual == expected,
    }
}

/// Asserts that a JSON value has all that a JSON literal has.
macro_rules! like {
    ($actual:expr, $($expected:tt)+) => {{
        let (actual, expected) = (&$actual, serde_json::json!($($expected)+));
        assert!($crate::support::is_like(actual, &expected), "expected {expected}\n   found {actual}");
    }};
}

/// Asserts that some text holds each of the others.
macro_rules! says {
    ($text:expr, $($part:expr),+) => {{
        let text = $text.to_string();
        $(assert!(text.contains(&$part.to_string()), "expected {:?} in:\n{text}", $part);)+
    }};
}

/// Waits for something that another process does in its own time.
pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(PATIENCE, waiting).await.unwrap_or_else(|_| panic!("waited in vain until {what}"));
}

/// How many cases a fuzzing test runs: a few by default, and many under `scripts/fuzz`.
pub fn fuzz_cases(default: usize) -> usize {
    std::env::var("FUZZ_CASES").map_or(default, |cases| cases.parse().unwrap())
}

/// Replaces a few stretches of `bytes` with punctuation, large numbers or any byte at all.
pub fn mutate(bytes: &mut Vec<u8>, dice: &mut rand::rngs::StdRng) {
    use rand::prelude::*;
    for _ in 0..dice.random_range(1..4) {
        let (start, any) = (dice.random_range(0..=bytes.len()), [dice.random()]);
        let end = bytes.len().min(start + dice.random_range(0..4));
        let grafts: [&[u8]; 10] =
            [&any, b"", b"\"", b"{", b"[", b"-", b"null", b"\\ud800", b"1e999", b"9223372036854775807"];
        bytes.splice(start..end, grafts.choose(dice).unwrap().iter().copied());
    }
}
