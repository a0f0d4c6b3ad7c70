//! What a replica asks of Citus itself: which nodes there are, and whether each answers and is set up well.

use super::connection::Connection;
use super::error::{Error, Result};
use super::layout::Shard;
use super::statement::Statement;

const NODES: &str = "
    select nodename as host, nodeport as port, groupid = (select groupid from pg_dist_local_group) as is_own, array(
        select place::integer - 1 from unnest(?::text[]) with ordinality tables (name, place), pg_dist_shard
        join pg_dist_placement placement using (shardid)
        where logicalrelid = name::regclass and placement.groupid = node.groupid order by place
    ) as shards
    from pg_dist_node node where isactive and noderole = 'primary' order by groupid";

/// Each row is a warning for the operator. It runs on a shard's worker.
const WORKER_WARNINGS: &str = "
    select warning from shard.feed_ends, lateral (
        select 'fsync is off on a worker, so a crash of its machine can lose acknowledged writes'
        where not current_setting('fsync')::boolean
    ) found (warning)";

const SLOW_RECOVERY: &str = "
    select 'citus.recover_2pc_interval is ' || current_setting(name) || ', and accounts stay locked that long after a crash '
           || 'in the middle of a commit; set it to 2s on every node'
    from pg_settings where name = 'citus.recover_2pc_interval' and setting::integer not between 1 and 5000";

/// As the other nodes know it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, sqlx::FromRow)]
pub struct NodeAddress {
    pub host: String,
    #[sqlx(try_from = "i32")]
    pub port: u16,
}

#[derive(sqlx::FromRow)]
pub struct Node {
    #[sqlx(flatten)]
    pub address: NodeAddress,
    /// Whether it is the one that this connection leads to.
    pub is_own: bool,
    shards: Vec<i32>,
}

impl Node {
    /// The numbers of those that it holds now.
    pub fn shards(&self) -> impl Iterator<Item = usize> {
        self.shards.iter().map(|number| *number as usize)
    }
}

impl Connection {
    pub async fn nodes(&mut self) -> Result<Vec<Node>> {
        let layout = self.layout();
        Statement::new(NODES).column(layout.shards(), |shard| shard.table("feed_ends")).fetch(self).await
    }

    /// Asks the shard's worker, even if that is known to be away.
    pub async fn probe_worker_of(&mut self, shard: &Shard) -> Result<()> {
        Statement::composed(shard.qualify("select from shard.feed_ends")).execute(self).await
    }

    pub(super) async fn warnings_of_citus(&mut self) -> Result<Vec<String>> {
        let mut rows: Vec<(String,)> = Statement::new(SLOW_RECOVERY).fetch(self).await?;
        let layout = self.layout();
        for number in self.nodes().await?.iter().filter_map(|node| node.shards().next()) {
            match Statement::on(&layout.shards()[number], WORKER_WARNINGS).fetch(self).await {
                Err(Error::WorkerAway { .. }) => {}
                warnings => rows.extend(warnings?),
            }
        }
        rows.dedup();
        Ok(rows.into_iter().map(|(warning,)| warning).collect())
    }
}
