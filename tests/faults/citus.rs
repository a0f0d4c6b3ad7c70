//! The faults that only Citus has.

use std::time::Duration;

use nix::sys::signal::SIGKILL;
use rand::prelude::*;
use tokio::task::block_in_place;
use tokio::time::sleep;

use crate::game::ACCOUNTS;
use crate::support::*;
use crate::world::World;

const DOWNTIME: Duration = Duration::from_millis(1500);
/// Far longer than a commit that nothing holds up stays between its phases.
const HOLD: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug)]
pub enum Node {
    Coordinator,
    Worker,
}

/// Whether the node that leads a commit has recorded that it is to happen.
#[derive(Clone, Copy, Debug)]
pub enum Decision {
    Taken,
    Open,
}

/// Catches a write that the coordinator leads between its two phases, and kills a node just then.
pub async fn crash_between_phases(world: &mut World, victim: Node, decision: Decision, dice: &mut StdRng) {
    let worker = dice.random_range(0..world.workers.len());
    until(&format!("a write is held between its phases, with its decision {decision:?}"), async || {
        let (witness, held) = (&world.workers[worker], held_node(world, worker, decision));
        held.hold_commits().await;
        sleep(HOLD).await;
        let caught = witness.has_prepared_write().await;
        if !caught {
            held.release_commits().await;
            sleep(HOLD).await;
        }
        caught
    })
    .await;

    let node = match victim {
        Node::Coordinator => &mut world.primary,
        Node::Worker => &mut world.workers[worker],
    };
    block_in_place(|| node.crash(SIGKILL));
    sleep(DOWNTIME).await;
    block_in_place(|| node.postgres.restart().unwrap());
    held_node(world, worker, decision).release_commits().await;
}

/// The coordinator waits once it has decided. A worker waits once it has prepared, and so keeps it from deciding.
fn held_node(world: &World, worker: usize, decision: Decision) -> &Cluster {
    match decision {
        Decision::Taken => &world.primary,
        Decision::Open => &world.workers[worker],
    }
}

/// Moves a busy shard to the other worker and back, so that both keep some.
pub async fn move_shard(world: &mut World, dice: &mut StdRng) {
    let database = world.primary.database();
    let schema = database.schema_of(ACCOUNTS.choose(dice).unwrap()).await;
    let sql = format!(
        "select citus_move_shard_placement(shardid, source.nodeid, target.nodeid)
         from pg_dist_shard join pg_dist_placement using (shardid) join pg_dist_node source using (groupid), pg_dist_node target
         where logicalrelid = '{schema}.accounts'::regclass and target.groupid not in (0, source.groupid)"
    );
    for _ in 0..2 {
        database.execute(&sql).await;
        world.progress(50, "after a shard has moved").await;
    }
}
