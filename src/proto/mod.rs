//! What is generated from the protos, and what both ends of a call agree on.

pub mod codec;
#[cfg(feature = "cli")]
pub mod codes;
#[cfg_attr(not(feature = "server"), allow(dead_code, reason = "only a server reads them all"))]
pub mod metadata;
#[cfg(feature = "cli")]
pub mod openapi;

/// The messages and stubs generated from `proto/tallykeep/v1`.
///
/// Later releases add fields and variants: build messages with `..Default::default()`, and give
/// every `match` a wildcard arm.
#[allow(clippy::all, missing_docs)]
pub mod v1 {
    include!(concat!(env!("OUT_DIR"), "/tallykeep.v1.rs"));
}

#[cfg(feature = "cli")]
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
