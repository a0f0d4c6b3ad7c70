//! Tells other replicas which accounts have changed, and hears the same from them.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::engine::Engine;
use crate::store::citus::NodeAddress;

/// The least time between two bulks of hints.
const SEND_PAUSE: Duration = Duration::from_millis(15);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// A listener that has heard nothing for this long is replaced, in case its peer is dead.
const LISTENER_SILENCE: Duration = Duration::from_secs(60);

/// `replica` is a name by which this replica knows its own hints.
pub async fn send(engine: Arc<Engine>, replica: String) {
    let mut connection = engine.shared.store.connection();
    loop {
        if let Err(error) = connection.hint(&replica, engine.shared.hub.unannounced().await).await {
            tracing::debug!(%error, "hints were not sent; other replicas' checks will cover for them");
        }
        sleep(SEND_PAUSE).await;
    }
}

/// Hears those who work through the same server as this replica, or through another node of Citus.
pub async fn hear(engine: Arc<Engine>, replica: String, other_node: Option<NodeAddress>) {
    let mut has_warned = false;
    loop {
        match engine.shared.store.listen(other_node.as_ref()).await {
            Ok(mut listener) => {
                has_warned = false;
                while let Ok(Ok(accounts)) = timeout(LISTENER_SILENCE, listener.next(&replica)).await {
                    engine.shared.memory.forget(&accounts);
                    engine.shared.hub.wake(&accounts);
                }
            }
            Err(error) => {
                if let Some(NodeAddress { host, port }) = other_node.as_ref().filter(|_| !has_warned) {
                    tracing::warn!(host, port, %error, "streams will be late with what is written through this node");
                    has_warned = true;
                }
                sleep(RECONNECT_PAUSE).await;
            }
        }
    }
}
