//! The gRPC edge: services, conversions, auth and middleware.

pub mod auth;
pub mod client;
mod codec;
mod layers;
mod operations;
mod paging;
mod parse;
mod render;
pub mod serve;
mod services;
mod status;
mod streams;
mod tls;
mod write;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::engine::Engine;

/// The messages and clients generated from `proto/tallykeep/v1`.
///
/// Later releases add fields and variants: build messages with `..Default::default()`, and give
/// every `match` a wildcard arm.
#[allow(clippy::all, missing_docs)]
pub mod v1 {
    include!(concat!(env!("OUT_DIR"), "/tallykeep.v1.rs"));
}

#[allow(clippy::all, dead_code)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/server/tallykeep.v1.rs"));
}

const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
const MAX_REQUEST_BYTES: usize = 1 << 20;
/// A whole catalog, and the rest of its request.
const MAX_ADMIN_REQUEST_BYTES: usize = crate::catalog::MAX_CATALOG_BYTES + MAX_REQUEST_BYTES;

type Reply<T> = Result<tonic::Response<T>, tonic::Status>;

/// Implements every service.
#[derive(Clone)]
pub struct Api {
    pub engine: Arc<Engine>,
    pub access: Arc<auth::Access>,
    pub test_clock: bool,
    /// Cancelled when the server begins to drain, which ends the streams.
    pub stopping: CancellationToken,
}
