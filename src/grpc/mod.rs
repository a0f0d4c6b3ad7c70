//! The gRPC edge: services, auth and middleware.

mod api;
pub mod auth;
mod batch;
mod call_options;
mod codec;
mod connections;
mod export;
mod feed;
mod frames;
mod layers;
mod listener;
mod paging;
mod parse_economy;
mod proto;
mod render_economy;
pub mod serve;
mod services;
mod status;
mod streams;
mod tls;
mod write;

pub use api::Api;
pub use layers::pages::{Gateway, LocalConnection};
