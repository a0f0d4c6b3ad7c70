//! Which RPC each request belongs to. `build.rs` lists them from the protos.

use crate::v1::{self, operation::Operation};

/// The request of an RPC with one reply.
pub trait Rpc: prost::Message + Clone + Default + sealed::Path + 'static {
    /// The RPC's response.
    type Reply: prost::Message + Clone + std::fmt::Debug + Default + 'static;
}

/// A request that changes nothing: `Get…`, `List…`, `CanUseAction` or `CreatePlayerToken`.
pub trait Read: Rpc {}

/// An `Execute`, or any request that can be one of its operations. Those also turn [`into`](Into) one.
pub trait Write: Rpc + sealed::Envelope {}

/// What only this crate may implement or use.
pub(super) mod sealed {
    use crate::v1;

    pub trait Path {
        const PATH: &str;
    }

    pub trait Envelope {
        fn request_id(&mut self) -> &mut String;
        fn is_preview(&self) -> bool;
        /// Those who act in it.
        fn players(&self) -> Vec<&v1::Player>;
        fn is_allowed(reply: &Self::Reply) -> bool
        where
            Self: super::Rpc;
    }
}

macro_rules! rpc {
    ($request:ident, $reply:ident, $path:literal) => {
        impl Rpc for v1::$request {
            type Reply = v1::$reply;
        }

        impl sealed::Path for v1::$request {
            const PATH: &str = $path;
        }
    };
}

macro_rules! write_rpc {
    ($request:ident, $players:expr) => {
        impl Write for v1::$request {}

        impl sealed::Envelope for v1::$request {
            fn request_id(&mut self) -> &mut String {
                &mut self.request_id
            }

            fn is_preview(&self) -> bool {
                self.validate_only
            }

            fn players(&self) -> Vec<&v1::Player> {
                let players: fn(&Self) -> Vec<&v1::Player> = $players;
                players(self)
            }

            fn is_allowed(reply: &<Self as Rpc>::Reply) -> bool {
                reply.allowed
            }
        }
    };
}

macro_rules! operations {
    ($($variant:ident($request:ident)),*) => {
        $(
            write_rpc!($request, |request| Vec::from_iter(&request.player));

            impl From<v1::$request> for v1::Operation {
                fn from(request: v1::$request) -> Self {
                    Self { operation: Some(Operation::$variant(request)) }
                }
            }
        )*

        fn player_of(operation: &v1::Operation) -> Option<&v1::Player> {
            match operation.operation.as_ref()? {
                $(Operation::$variant(request) => request.player.as_ref(),)*
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/requests.rs"));
write_rpc!(ExecuteRequest, |request| request.operations.iter().filter_map(player_of).collect());
