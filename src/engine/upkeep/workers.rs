//! Follows Citus's nodes: listens for hints on each, and finds the workers that are away.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::hints;
use crate::engine::Engine;
use crate::store::Connection;
use crate::store::citus::{Node, NodeAddress};

const INTERVAL: Duration = Duration::from_millis(500);

/// `replica` is the name by which this replica knows its own hints.
pub async fn run(engine: Arc<Engine>, replica: String) {
    let mut connection = engine.shared.store.probing_connection();
    let mut listeners = BTreeMap::new();
    let mut away = BTreeSet::new();
    loop {
        match connection.nodes().await {
            Ok(nodes) => {
                let others = BTreeSet::from_iter(nodes.iter().filter(|node| !node.is_own).map(|node| &node.address));
                listeners.retain(|address, _| others.contains(address));
                for address in others {
                    listeners.entry(address.clone()).or_insert_with(|| {
                        let hearing = hints::hear(Arc::clone(&engine), replica.clone(), Some(address.clone()));
                        AbortOnDropHandle::new(tokio::spawn(hearing))
                    });
                }
                probe_all(&engine, &mut connection, &nodes, &mut away).await;
            }
            Err(error) => super::report("the nodes could not be listed", &error),
        }
        sleep(INTERVAL).await;
    }
}

/// `away` has the workers that did not answer when they were last asked.
async fn probe_all(engine: &Engine, connection: &mut Connection, nodes: &[Node], away: &mut BTreeSet<NodeAddress>) {
    for node in nodes {
        let Some(number) = node.shards().next() else { continue };
        let NodeAddress { host, port } = &node.address;
        match connection.probe_worker_of(&engine.shared.layout().shards()[number]).await {
            Ok(()) if away.remove(&node.address) => tracing::info!(host, port, "a worker is back"),
            Ok(()) => {}
            Err(error) if error.is_outage() && connection.is_all_away().await => return,
            Err(error) if away.insert(node.address.clone()) => {
                let shards = Vec::from_iter(node.shards());
                tracing::error!(host, port, ?shards, %error, "a worker is away");
            }
            Err(_) => {}
        }
        let shards = BTreeSet::from_iter(nodes.iter().filter(|it| away.contains(&it.address)).flat_map(Node::shards));
        metrics::gauge!("tallykeep_shards_away").set(shards.len() as f64);
        engine.shared.store.set_shards_away(shards);
    }
}
