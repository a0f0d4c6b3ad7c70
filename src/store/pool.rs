//! Connections for occasional work: history, exports, purges and the like.
//!
//! The pool is deadpool's rather than sqlx's, because it can hold our own [`Connection`], which
//! bounds every round trip and closes itself when a call is cancelled in the middle of one.

use deadpool::unmanaged::{self, Object};

use super::connection::Connection;
use super::error::{Error, Result};
use super::session::Store;

pub struct Pool(unmanaged::Pool<Connection>);

impl Pool {
    /// Opens nothing until it is used.
    pub fn new(store: &Store, connections: usize) -> Self {
        Self(unmanaged::Pool::from(Vec::from_iter((0..connections).map(|_| store.patient_connection()))))
    }

    /// Waits for a free connection, which goes back when it is dropped.
    pub async fn get(&self) -> Result<Object<Connection>> {
        let mut connection = self.0.get().await.map_err(|error| Error::Away(error.to_string()))?;
        connection.close_if_dead().await;
        Ok(connection)
    }
}
