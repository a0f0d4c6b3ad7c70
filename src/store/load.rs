//! Loads whatever the rules asked for in one statement, and so as of one instant.

use super::connection::Connection;
use super::error::Result;
use super::table::Load;
use super::{accounts, journal, service, tables};
use crate::rules::state::{Need, State};

impl Connection {
    /// Adds `needs` to `state`. What is in memory already stays, since a batch may have changed it.
    pub async fn load(&mut self, state: &mut State, mut needs: Vec<Need>) -> Result<()> {
        needs.sort_unstable();
        needs.dedup();
        let mut load = Load::new(service::clock(self), &needs);
        accounts::load(&mut load, &needs, state);
        journal::load(&mut load);
        for table in tables::tables_up_to(needs.iter().filter_map(|need| need.part.kind()).max()) {
            table.load(&mut load);
        }
        load.run(self, state).await?;
        for Need { account, part } in needs {
            state.account_mut(&account).loaded.insert(part);
        }
        Ok(())
    }

    pub async fn now_millis(&mut self) -> Result<i64> {
        let mut state = State::default();
        self.load(&mut state, Vec::new()).await?;
        Ok(state.now_millis)
    }
}
