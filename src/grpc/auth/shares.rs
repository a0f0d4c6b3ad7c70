//! What each kind of caller may use of a replica. None can spend another's share.

use super::budget::Budget;

const MIB: usize = 1 << 20;

/// The settings that the shares follow from.
pub struct Capacity {
    pub calls: usize,
    pub streams: usize,
    pub connections: usize,
}

/// That of all keys, or of all player tokens.
pub struct Share {
    pub calls: Budget,
    /// Of the requests of those calls.
    pub request_bytes: Budget,
    /// A stream counts once for each account that it watches.
    pub streams: Budget,
    /// Catalogs that are being sent, each whole in memory. They are apart from `streams`, so that watches cannot lock staff out.
    pub catalogs: Budget,
    /// A connection beyond these is served, but may be closed as a stranger's is.
    pub connections: Budget,
}

/// That of health and reflection, and of whoever has not shown who they are.
pub struct StrangersShare {
    /// Beyond the few that each connection always has.
    pub calls: Budget,
    /// Requests that were answered early, and are still being read.
    pub unread_requests: Budget,
    /// Sessions of the console that are being looked up.
    pub sessions: Budget,
    /// Steps of signing in that wait for the provider.
    pub single_sign_ons: Budget,
}

pub struct Shares {
    pub keys: Share,
    pub players: Share,
    pub strangers: StrangersShare,
}

impl Shares {
    pub fn new(capacity: &Capacity) -> Self {
        let share = |request_mib: usize, percent_of_connections: usize| Share {
            calls: Budget::new(capacity.calls),
            request_bytes: Budget::new(request_mib * MIB),
            streams: Budget::new(capacity.streams),
            catalogs: Budget::new(32),
            connections: Budget::new(capacity.connections * percent_of_connections / 100),
        };
        // The tenth of the connections that is left over lets newcomers in, whatever the others hold.
        let strangers = StrangersShare {
            calls: Budget::new(1024),
            unread_requests: Budget::new(16_384),
            sessions: Budget::new(128),
            single_sign_ons: Budget::new(32),
        };
        Self { keys: share(256, 30), players: share(32, 60), strangers }
    }
}
