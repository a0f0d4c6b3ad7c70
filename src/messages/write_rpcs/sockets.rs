//! `SocketGem` and `UnsocketGem`

use super::written::Written;
use crate::messages::parse::{self, Parsed};
use crate::rules::pieces::sockets::MAX_SOCKETS;
use crate::rules::verb::Verb;
use crate::v1;

pub fn socket_gem(request: &v1::SocketGemRequest) -> Parsed<Verb> {
    Ok(Verb::Socket {
        host: parse::target(&request.item_id, request.expected_version)?,
        gem: parse::target_in("gem_item_id", &request.gem_item_id, 0)?,
        socket: parse::up_to("socket", request.socket, MAX_SOCKETS.into())?,
    })
}

impl From<Written> for v1::SocketGemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items }
    }
}

pub fn unsocket_gem(request: &v1::UnsocketGemRequest) -> Parsed<Verb> {
    Ok(Verb::Unsocket {
        host: parse::target(&request.item_id, request.expected_version)?,
        gem: parse::target_in("gem_item_id", &request.gem_item_id, 0)?,
        payment: parse::payment(&request.payment)?,
    })
}

impl From<Written> for v1::UnsocketGemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, balances, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items, balances }
    }
}
