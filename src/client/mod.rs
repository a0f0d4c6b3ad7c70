//! A client that retries safely, and keeps live copies of players.
//!
//! ```no_run
//! use tallykeep::client::Client;
//! use tallykeep::v1::{AdjustBalanceRequest, Player};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::builder(["http://127.0.0.1:50051"]).build()?;
//! let ada = Player { account_id: "ada".into(), character_id: "ranger".into(), ..Default::default() };
//! let mirror = client.mirror(ada.clone(), |event, _state| println!("{event:?}"));
//!
//! let reward = AdjustBalanceRequest { player: Some(ada), currency_id: "gold".into(), amount: 20, ..Default::default() };
//! if client.write(reward).await?.allowed {
//!     mirror.wait_until(|state| state.balance("gold") >= Some(20)).await?;
//! }
//! # Ok(())
//! # }
//! ```
#![deny(missing_docs)]

mod builder;
mod calls;
mod credentials;
mod endpoints;
mod error;
mod mirror;
mod requests;
mod retries;
mod writes;

use std::sync::Arc;

pub use builder::{Builder, SetupError};
pub use error::{Error, Outcome, Reason, WriteError};
pub use mirror::{Change, Changed, Event, Mirror, MirrorStatus, PlayerState, Update};
pub use requests::{Read, Rpc, Write};
pub use tonic::Code;
#[cfg(feature = "cli")]
pub(crate) use {credentials::bearer, endpoints::endpoint, error::is_passing};

use crate::v1;
use calls::Caller;

/// Any error.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A request id that nobody else has. [`Client::write`] gives one to a request that lacks it.
pub fn new_request_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

/// Calls any of a service's replicas. Clones share their connections.
#[derive(Clone)]
pub struct Client(Arc<Caller>);

impl Client {
    /// Each endpoint is a replica or a load balancer, like `http://10.0.0.5:50051`, or `https://` for TLS.
    pub fn builder(endpoints: impl IntoIterator<Item = impl Into<String>>) -> Builder {
        Builder::new(endpoints.into_iter().map(Into::into).collect())
    }

    /// Makes a call that changes nothing, with retries.
    pub async fn read<R: Read>(&self, request: R) -> Result<R::Reply, Error> {
        self.0.call(&request, self.0.timing.give_up_after).await.result
    }

    /// Makes a write, which takes effect at most once however often it has to be sent.
    ///
    /// A refusal is a reply, with `allowed` false. An error's [`outcome`](WriteError::outcome) says whether the write
    /// took effect. If you may drop the future, set `request_id` yourself, so that you can [`settle`](Self::settle) it.
    pub async fn write<W: Write>(&self, request: W) -> Result<W::Reply, WriteError> {
        writes::write(&self.0, request).await
    }

    /// Says whether a write took effect. If it did not, it now never will. `player` is any that the write named.
    pub async fn settle(&self, player: &v1::Player, request_id: &str) -> Result<v1::SettleRequestResponse, Error> {
        writes::settle(&self.0, player, request_id).await
    }

    /// Keeps a copy of a player up to date, until the mirror is dropped.
    ///
    /// `on_event` gets each event in order, with the state that it left. It runs on a Tokio task, so it must not block.
    pub fn mirror(&self, player: v1::Player, on_event: impl FnMut(&Event, &PlayerState) + Send + 'static) -> Mirror {
        Mirror::start(Arc::clone(&self.0), player, Box::new(on_event))
    }
}
