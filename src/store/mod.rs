//! The only SQL, a file to a table.
//!
//! The tables of players' state are in `tables`, each behind the trait in `table`. `load` and `write`
//! join all tables' queries into one statement each, so that a batch costs the same few round trips
//! whatever it holds.

mod accounts;
pub mod broadcasts;
pub mod catalog_files;
pub mod catalogs;
mod circumstances;
pub mod citus;
mod codes;
mod connection;
pub mod economy;
mod encoding;
mod error;
mod forecast;
mod health;
pub mod hints;
mod ids;
pub mod journal;
mod json;
mod layout;
mod load;
mod load_statement;
mod pool;
mod premises;
pub mod publish_requests;
mod purges;
mod refusals;
pub mod reshard;
mod scans;
mod schema;
pub mod service;
mod session;
pub mod sign_ins;
mod statement;
mod stored_layout;
mod table;
mod tables;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod upgrade;
mod url;
mod write;
mod write_statement;

pub use circumstances::Circumstances;
pub use connection::{Connection, SCAN_TIMEOUT};
pub use error::{Error, Result};
pub use layout::{Layout, LayoutId, MAX_SHARDS, Reach, Shard};
pub use pool::Pool;
pub use premises::Premises;
pub use session::{Duty, Options, Store};
pub use write::Commit;
