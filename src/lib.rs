//! Tallykeep is the authority on what a player may still do and on what a player owns: action
//! limits, items and currency, behind one retry-safe gRPC call, on Postgres.
//!
//! [`client`] calls it, with retries, and keeps live copies of players. [`v1`] has the generated messages and stubs.
//! Those two need no features, and build wherever Tokio does.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` | The `tallykeep` program, with the subcommands that need no database |
//! | `server`, the default | The rest of the program, and `Server`, which runs the service inside your own. It needs Unix |

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]
#![cfg_attr(
    all(feature = "cli", not(feature = "server")),
    allow(dead_code, unused_imports, reason = "without a server, the program uses only a part of the rules")
)]

pub mod client;
mod proto;

pub use proto::v1;

#[cfg(feature = "cli")]
mod calling;
#[cfg(feature = "cli")]
mod catalog;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod invisible;
#[cfg(feature = "cli")]
mod messages;
#[cfg(feature = "cli")]
mod rules;
#[cfg(feature = "cli")]
mod sheet;

#[cfg(feature = "server")]
mod console;
#[cfg(feature = "server")]
mod engine;
#[cfg(feature = "server")]
mod grpc;
#[cfg(feature = "server")]
mod server;
#[cfg(feature = "server")]
mod settings;
#[cfg(feature = "server")]
mod store;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;
#[cfg(feature = "server")]
pub use {server::Server, settings::Settings};
