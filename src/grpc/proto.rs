//! The generated server traits, and the limits on a request's size.

#[allow(clippy::all, dead_code)]
pub mod generated {
    include!(concat!(env!("OUT_DIR"), "/server/tallykeep.v1.rs"));
}

pub const MAX_REQUEST_BYTES: usize = 1 << 20;
pub const MAX_PLAYER_REQUEST_BYTES: usize = 128 << 10;
/// For health and reflection.
pub const MAX_OPEN_REQUEST_BYTES: usize = 4 << 10;
/// A whole catalog, and the rest of its request.
pub const MAX_ADMIN_REQUEST_BYTES: usize = crate::catalog::MAX_CATALOG_BYTES + MAX_REQUEST_BYTES;
