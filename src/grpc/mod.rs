//! The gRPC edge: services, conversions, auth and middleware.

mod api;
pub mod auth;
mod batch;
pub mod client;
mod codec;
mod connections;
mod export;
mod feed;
mod layers;
mod listener;
mod paging;
mod parse;
mod parse_economy;
mod parse_pieces;
mod proto;
mod render;
pub mod serve;
mod services;
mod status;
mod streams;
mod tls;
mod write;
mod write_rpcs;

pub use api::Api;
pub use proto::v1;
pub use render::{custom_field, odds_of_item, odds_of_table};
pub use write_rpcs::import_of;
