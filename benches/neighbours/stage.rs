//! A replica at its default settings, on which a heavy input is judged by what bystanders feel.

use std::time::Duration;

use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use crate::bystanders::Bystanders;
use crate::support::*;

pub const KEY: &str = "neighbours-secret-0123456789";
/// A limit that bystanders never reach.
pub const OPEN_LIMIT: &str = "Open";

pub const SETTINGS: [(&str, &str); 3] =
    [("keys.ops.secret", KEY), ("keys.ops.role", "admin"), ("token_secrets", "neighbours-token-secret-0123456789")];

const IDLE_TIME: Duration = Duration::from_secs(2);
/// How long an input that repeats, or just sits there, goes on.
pub const HEAVY_TIME: Duration = Duration::from_secs(5);

const MAX_MEDIAN_RATIO: f64 = 5.0;
const MAX_WAIT: Duration = Duration::from_secs(1);

/// One line of the results.
pub struct Figure {
    pub name: &'static str,
    pub measured: String,
    pub meets_target: bool,
}

pub struct Stage {
    pub app: App,
    pub admin: Client,
}

impl Stage {
    /// With `extra` added to the sample catalog.
    pub async fn with(extra: &str) -> Self {
        let app = App::with(&format!("limits.{OPEN_LIMIT}.max_uses = 1_000_000_000\n{extra}"), &SETTINGS).await;
        Self { admin: app.key(KEY), app }
    }

    /// A client on a connection of its own, with a token for the player.
    pub async fn token_holder(&self, name: &str) -> Client {
        let reply = self.admin.player(name).call("CreatePlayerToken", json!({})).await;
        Client::to(&self.app.address).key(&text(&reply["token"])).player(name)
    }

    /// Publishes the catalog with one more limit in it.
    pub async fn publish_limit(&self, tag: &str) {
        self.app.edit("extra.toml", "limits.", &format!("limits.{tag}.max_uses = 1\nlimits."));
        like!(self.admin.call("PublishCatalog", json!({"files": self.app.files()})).await, {"accepted": true});
    }

    /// Times bystanders alone, and then for as long as the input lasts.
    pub async fn judge(&self, name: &'static str, input: impl Future<Output = ()>) -> Figure {
        self.app.database.execute("checkpoint").await;
        let bystanders = Bystanders::start(&self.app.address);
        sleep(IDLE_TIME).await;
        let idle = bystanders.finish();

        let bystanders = Bystanders::start(&self.app.address);
        input.await;
        let beside = bystanders.finish();

        let ratio = beside.median().div_duration_f64(idle.median());
        let errors = [&idle.errors[..], &beside.errors].concat();
        let mut measured = format!(
            "median {:.1?}, {ratio:.1} x idle; longest {:.0?}; {} errors",
            beside.median(),
            beside.longest(),
            errors.len()
        );
        measured.extend(errors.first().map(|first| format!(", such as {first}")));
        let meets_target = errors.is_empty() && ratio <= MAX_MEDIAN_RATIO && beside.longest() <= MAX_WAIT;
        Figure { name, measured, meets_target }
    }
}

/// Does something again and again for [`HEAVY_TIME`], at most 19 times a second: just within a token's rate.
pub async fn repeat(mut step: impl AsyncFnMut()) {
    let (began, mut ticks) = (Instant::now(), interval(Duration::from_secs(1) / 19));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    while began.elapsed() < HEAVY_TIME {
        ticks.tick().await;
        step().await;
    }
}
