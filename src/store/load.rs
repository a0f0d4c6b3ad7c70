//! Loads whatever the rules asked for in one statement for each shard, and so as of one instant within a shard.

use super::circumstances::Circumstances;
use super::connection::Connection;
use super::error::Result;
use super::layout::Shard;
use super::load_statement::Load;
use super::{accounts, journal, service, tables};
use crate::rules::kinds::Part;
use crate::rules::state::{Need, State};

impl Connection {
    /// Adds `needs` to `state`, and sets its time and catalog.
    pub async fn load(&mut self, state: &mut State, needs: Vec<Need>) -> Result<Circumstances> {
        let found = self.load_more(state, needs).await?;
        found.put_into(state);
        Ok(found)
    }

    /// Adds `needs` to `state`. What is in memory already stays, since a batch may have changed it.
    pub async fn load_more(&mut self, state: &mut State, mut needs: Vec<Need>) -> Result<Circumstances> {
        needs.sort_unstable();
        needs.dedup();
        let mut latest = None;
        for (shard, needs) in self.layout().group(needs, |need| &need.account) {
            latest = Some(self.load_from(shard, state, needs).await?);
        }
        match latest {
            Some(found) => Ok(found),
            None => Load::new(service::clock(self), &[]).run(self, state).await,
        }
    }

    async fn load_from(&mut self, shard: &Shard, state: &mut State, needs: Vec<Need>) -> Result<Circumstances> {
        let mut load = Load::new(service::clock(self).about(shard), &needs);
        accounts::load(&mut load, &needs, state);
        journal::load(&mut load);
        for table in tables::tables_up_to(needs.iter().filter_map(|need| need.part.kind()).max()) {
            table.load(&mut load);
        }
        // The load sets it again, if there is still an item to come due.
        for need in needs.iter().filter(|need| need.part == Part::DueItems) {
            state.account_mut(&need.account).next_due_millis = None;
        }
        let found = load.run(self, state).await?;
        for Need { account, part } in needs {
            state.account_mut(&account).loaded.insert(part);
        }
        Ok(found)
    }

    pub async fn now_millis(&mut self) -> Result<i64> {
        let mut state = State::default();
        self.load(&mut state, Vec::new()).await?;
        Ok(state.now_millis)
    }
}
