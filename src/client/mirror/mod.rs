//! A live copy of one player.

mod events;
mod follower;
mod limits;
mod state;
mod table;

use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::JoinHandle;

pub use events::{Change, Changed, Event, MirrorStatus, Update};
pub use state::PlayerState;

use super::Error;
use super::calls::Caller;
use crate::v1;
use follower::{Follower, OnEvent};

/// A copy of one player, which follows the service through cut connections, restarts and restores.
#[must_use = "a mirror stops when it is dropped"]
pub struct Mirror {
    state: watch::Receiver<Arc<PlayerState>>,
    following: JoinHandle<()>,
}

impl Mirror {
    pub(super) fn start(caller: Arc<Caller>, player: v1::Player, on_event: OnEvent) -> Self {
        let (sender, state) = watch::channel(Arc::new(PlayerState::new(player)));
        let following = caller.runtime.clone().spawn(Follower::new(caller, sender, on_event).run());
        Self { state, following }
    }

    /// The player as last heard of. It is empty until the mirror is first [live](MirrorStatus::Live).
    ///
    /// What you get does not change, but for its countdowns. Hold it briefly, or the next update has to copy it.
    pub fn state(&self) -> Arc<PlayerState> {
        Arc::clone(&self.state.borrow())
    }

    /// Waits until the mirror is live and its state passes a test. It fails if the mirror does.
    pub async fn wait_until(&self, mut test: impl FnMut(&PlayerState) -> bool) -> Result<Arc<PlayerState>, Error> {
        let mut states = self.state.clone();
        loop {
            let state = Arc::clone(&states.borrow_and_update());
            match state.status() {
                MirrorStatus::Live if test(&state) => return Ok(state),
                MirrorStatus::Failed(error) => return Err(error.clone()),
                _ => drop(state),
            }
            states.changed().await.map_err(|_| follower::stopped())?;
        }
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        self.following.abort();
    }
}
