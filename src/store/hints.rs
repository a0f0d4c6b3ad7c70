//! `NOTIFY` between replicas: "these accounts have changed". Only ever a hint.

use sqlx::postgres::{PgListener, PgPoolOptions};

use super::citus::NodeAddress;
use super::connection::Connection;
use super::error::{Error, Result};
use super::session::{Store, within};
use super::statement::Statement;
use crate::rules::AccountId;

/// Every release has used this name, so it shows whether a replica is running.
pub(super) const LISTENER_NAME: &str = "tallykeep listener";
const CHANNEL: &str = "tallykeep";
const MAX_PAYLOAD_BYTES: usize = 7999;

impl Connection {
    /// Sends the hints. This must come after the commit: inside it, `NOTIFY` would make every
    /// commit in the database take turns.
    pub async fn hint(&mut self, sender: &str, accounts: impl IntoIterator<Item = AccountId>) -> Result<()> {
        // A payload is the sender and then account ids, a line each. Ids hold no line breaks.
        let mut payloads = Vec::<String>::new();
        for account in accounts {
            match payloads.last_mut().filter(|payload| payload.len() + account.as_str().len() < MAX_PAYLOAD_BYTES) {
                Some(payload) => payload.extend(["\n", account.as_str()]),
                None => payloads.push(format!("{sender}\n{account}")),
            }
        }
        Statement::new("select pg_notify(?, payload) from unnest(?::text[]) payload")
            .bind(CHANNEL)
            .bind(payloads)
            .execute(self)
            .await
    }
}

pub struct Listener(PgListener);

impl Store {
    /// Listens where this replica works, or on another node of Citus, since a notification stays on the node that it is sent to.
    ///
    /// A standby refuses `LISTEN`, so this needs no check of its own.
    pub async fn listen(&self, other_node: Option<&NodeAddress>) -> Result<Listener> {
        let options = match other_node {
            Some(NodeAddress { host, port }) => self.url().on_other_host(host, *port).map_err(Error::Denied)?,
            None => self.last_host().clone(),
        };
        let options = options.application_name(LISTENER_NAME);
        let pool =
            PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None).connect_lazy_with(options);
        let mut listener = within(self.options().timeout, PgListener::connect_with(&pool)).await?;
        listener.eager_reconnect(false);
        within(self.options().timeout, listener.listen(CHANNEL)).await?;
        Ok(Listener(listener))
    }
}

impl Listener {
    /// The accounts in the next hint, or none if `own` sent it. After an error, hints may have been lost.
    pub async fn next(&mut self, own: &str) -> Result<Vec<AccountId>> {
        let hint =
            self.0.try_recv().await?.ok_or_else(|| Error::Away("the listening connection was lost".to_owned()))?;
        let mut lines = hint.payload().split('\n');
        Ok(if lines.next() == Some(own) { Vec::new() } else { lines.map(AccountId::trusted).collect() })
    }
}
