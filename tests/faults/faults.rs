//! What goes wrong. A restore from backup ends each round, and is in `world/ending.rs`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use nix::sys::signal::{SIGCONT, SIGKILL, SIGQUIT, SIGSTOP};
use rand::prelude::*;
use tokio::task::block_in_place;
use tokio::time::sleep;

use crate::citus::{self, Decision, Node};
use crate::game::Catalog;
use crate::shared::REMEMBERER;
use crate::support::*;
use crate::world::{World, standby_of};

/// Longer than the replicas' `database_timeout`.
const OUTAGE: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillReplica,
    FreezeReplicaWithLocks,
    CrashPostgres,
    PromoteStandby,
    StopStandby,
    LeadToStandby,
    AtCommit(Trap),
    AtCommitWithoutLocks(Trap),
    SilenceConnections,
    CancelCalls,
    LoseHints,
    StepClock {
        millis: i64,
    },
    ChangeCatalog,
    StallReaders,
    /// Of Citus, while a commit is between its two phases.
    CrashNode {
        victim: Node,
        decision: Decision,
    },
    MoveShard,
}

/// The faults of one round.
pub fn of_a_round() -> Vec<Fault> {
    let particular: &[Fault] = if is_on_citus() { &OF_CITUS } else { &OF_PLAIN_POSTGRES };
    [&COMMON, particular].concat()
}

const COMMON: [Fault; 18] = [
    Fault::FreezeReplicaWithLocks,
    Fault::KillReplica,
    Fault::KillReplica,
    Fault::AtCommit(Trap::CutBefore),
    Fault::AtCommit(Trap::CutDuring),
    Fault::AtCommit(Trap::CutAfter),
    Fault::AtCommit(Trap::HoldBefore),
    Fault::AtCommit(Trap::HoldAfter),
    Fault::AtCommitWithoutLocks(Trap::CutDuring),
    Fault::AtCommitWithoutLocks(Trap::CutAfter),
    Fault::AtCommitWithoutLocks(Trap::HoldBefore),
    Fault::SilenceConnections,
    Fault::CancelCalls,
    Fault::LoseHints,
    Fault::StepClock { millis: 5000 },
    Fault::StepClock { millis: -5000 },
    Fault::ChangeCatalog,
    Fault::StallReaders,
];

const OF_PLAIN_POSTGRES: [Fault; 4] =
    [Fault::CrashPostgres, Fault::PromoteStandby, Fault::StopStandby, Fault::LeadToStandby];

const OF_CITUS: [Fault; 6] = [
    Fault::CrashNode { victim: Node::Coordinator, decision: Decision::Taken },
    Fault::CrashNode { victim: Node::Coordinator, decision: Decision::Open },
    Fault::CrashNode { victim: Node::Worker, decision: Decision::Taken },
    Fault::CrashNode { victim: Node::Worker, decision: Decision::Open },
    Fault::MoveShard,
    Fault::MoveShard,
];

async fn for_a_while(flag: &AtomicBool) {
    flag.store(true, Relaxed);
    sleep(OUTAGE).await;
    flag.store(false, Relaxed);
}

async fn spring(proxy: &Proxy, statement: &'static str, trap: Trap) {
    let _held = proxy.trap(statement, trap).await;
    if matches!(trap, Trap::HoldBefore | Trap::HoldAfter) {
        sleep(OUTAGE).await;
    }
}

impl Fault {
    fn is_aimed_at_memory(self) -> bool {
        matches!(
            self,
            Self::AtCommitWithoutLocks(_)
                | Self::StepClock { .. }
                | Self::ChangeCatalog
                | Self::PromoteStandby
                | Self::MoveShard
        )
    }

    pub async fn inject(self, world: &mut World, dice: &mut StdRng) {
        if self.is_aimed_at_memory() {
            world.begin_calm().await;
            self.strike(world, dice).await;
            world.end_calm().await;
        } else {
            self.strike(world, dice).await;
        }
    }

    async fn strike(self, world: &mut World, dice: &mut StdRng) {
        let victim = dice.random_range(0..world.replicas.len());
        let (replica, proxy) = &mut world.replicas[victim];
        match self {
            Self::KillReplica => {
                replica.restart().await;
                world.announce_replicas();
            }
            Self::FreezeReplicaWithLocks => {
                // On Citus they are those of a session on a worker, which may be the node that the replica works through.
                let holder = world.workers.first().unwrap_or(&world.primary).database();
                let holding = "state = 'idle in transaction' and backend_xid is not null";
                until("a frozen replica holds locks", async || {
                    replica.signal(SIGSTOP);
                    sleep(Duration::from_millis(300)).await;
                    let caught =
                        holder.sessions(&format!("{holding} and state_change < now() - interval '200ms'")).await > 0;
                    if !caught {
                        replica.signal(SIGCONT);
                        sleep(Duration::from_millis(50)).await;
                    }
                    caught
                })
                .await;
                world.progress(100, "while a replica is frozen").await;
                world.replicas[victim].0.signal(SIGCONT);
            }
            Self::CrashPostgres => block_in_place(|| {
                world.primary.crash(SIGKILL);
                world.primary.postgres.restart().unwrap();
            }),
            Self::PromoteStandby => {
                block_in_place(|| world.primary.crash(SIGQUIT));
                let promoted = world.standby.take().unwrap();
                assert_eq!(promoted.database().number("select count(*) where pg_promote()").await, 1);
                world.standby = Some(standby_of(&promoted));
                world.switch_to(promoted);
            }
            Self::StopStandby => {
                let (database, standby) = (world.primary.database(), world.standby.as_mut().unwrap());
                block_in_place(|| standby.postgres.stop());
                until("a commit waits for the standby", async || database.sessions("wait_event = 'SyncRep'").await > 0)
                    .await;
                sleep(OUTAGE * 2).await;
                block_in_place(|| standby.postgres.restart().unwrap());
            }
            Self::LeadToStandby => {
                // It goes on receiving, so commits go on. But whoever reads from it sees the past.
                let standby = world.standby.as_ref().unwrap().database();
                standby.execute("select pg_wal_replay_pause()").await;
                proxy.point_at(&standby);
                world.primary.database().end_replicas_sessions().await;
                sleep(OUTAGE).await;
                proxy.point_at(&world.primary.database());
                world.progress(100, "after an address has led to the standby").await;
                standby.execute("select pg_wal_replay_resume()").await;
            }
            Self::AtCommit(trap) => spring(proxy, "commit", trap).await,
            Self::AtCommitWithoutLocks(trap) => spring(&world.replicas[REMEMBERER].1, COMMIT_WITHOUT_LOCKS, trap).await,
            Self::SilenceConnections => {
                proxy.silence(true);
                sleep(OUTAGE).await;
                proxy.silence(false);
            }
            Self::CancelCalls => for_a_while(&world.shared.cancelling).await,
            // They stay lost, so that this replica's watchers end the round on its own checks alone.
            Self::LoseHints => proxy.lose_hints(true),
            Self::StepClock { millis } => world.set_clock(world.shared.now_millis() + millis).await,
            Self::ChangeCatalog => {
                // A new maximum reaches watchers as a delta, and a renamed sword its holders as a snapshot.
                for renames_sword in [false, true] {
                    world.publish(Catalog { tuned_max_uses: 4, renames_sword }).await;
                    world.progress(50, "under a new catalog").await;
                }
                world.roll_back_to_first_catalog().await;
            }
            Self::StallReaders => for_a_while(&world.shared.stalling).await,
            Self::CrashNode { victim, decision } => citus::crash_between_phases(world, victim, decision, dice).await,
            Self::MoveShard => citus::move_shard(world, dice).await,
        }
    }
}
