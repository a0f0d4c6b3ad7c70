//! Other players, each consuming every 25 ms, and how long they wait.

use std::thread::JoinHandle;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};
use tokio_util::sync::CancellationToken;

use crate::stage::{KEY, OPEN_LIMIT};
use crate::support::*;

const PLAYERS: u32 = 5;
const PAUSE: Duration = Duration::from_millis(25);

#[derive(Default)]
pub struct Waits {
    /// Shortest first.
    times: Vec<Duration>,
    pub errors: Vec<String>,
}

impl Waits {
    pub fn median(&self) -> Duration {
        self.times[self.times.len() / 2]
    }

    pub fn longest(&self) -> Duration {
        self.times[self.times.len() - 1]
    }
}

pub struct Bystanders {
    stop: CancellationToken,
    thread: JoinHandle<Waits>,
}

impl Bystanders {
    /// They have a thread of their own, so that making a heavy input does not count as their wait.
    pub fn start(address: &str) -> Self {
        let (address, stop) = (address.to_owned(), CancellationToken::new());
        let stopped = stop.clone();
        let thread = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            let players = runtime.block_on(join_all((0..PLAYERS).map(|number| play(&address, number, &stopped))));
            let mut all = Waits::default();
            for waits in players {
                all.times.extend(waits.times);
                all.errors.extend(waits.errors);
            }
            all.times.sort();
            all
        });
        Self { stop, thread }
    }

    pub fn finish(self) -> Waits {
        self.stop.cancel();
        tokio::task::block_in_place(|| self.thread.join().unwrap())
    }
}

async fn play(address: &str, number: u32, stop: &CancellationToken) -> Waits {
    let player = Client::to(address).key(KEY).player(&format!("bystander-{number}"));
    sleep(PAUSE * number / PLAYERS).await;
    let (mut ticks, mut waits) = (interval(PAUSE), Waits::default());
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    while !stop.is_cancelled() {
        ticks.tick().await;
        let began = Instant::now();
        let reply = player.attempt("TryConsumeAction", json!({"action_tag": OPEN_LIMIT, "amount": 1})).await;
        waits.times.push(began.elapsed());
        match reply {
            Ok(reply) => assert_eq!(reply["allowed"], true, "{reply}"),
            Err(status) => waits.errors.push(status.to_string()),
        }
    }
    waits
}
