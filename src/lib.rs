//! Tallykeep is the authority on what a player may still do and on what a player owns: action
//! limits, items and currency, behind one retry-safe gRPC call, on Postgres.
//!
//! [`v1`] has the generated messages and clients. [`Server`] runs the service inside your own program:
//!
//! ```no_run
//! # async fn example() -> anyhow::Result<()> {
//! let settings = tallykeep::Settings::load(None, &[("database_url", "postgres://localhost/game")])?;
//! let server = tallykeep::Server::start(settings).await?;
//! println!("listening on {}", server.address());
//! server.stop().await
//! # }
//! ```

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod catalog;
mod cli;
mod console;
mod engine;
mod grpc;
mod invisible;
mod rules;
mod server;
mod settings;
mod sheet;
mod store;

#[doc(hidden)]
pub use cli::main;
pub use grpc::v1;
pub use server::Server;
pub use settings::Settings;
