//! Counts a reply's bytes against its caller, from when they are made until the socket has taken them.

use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use http::header::CONTENT_LENGTH;
use http_body::Body as _;
use http_body_util::BodyExt;
use tonic::body::Body;

use crate::grpc::auth::{Allowance, Budget, Taken, Work};

/// Goes with a response, from the layer that knows its caller to this one, which sees its final bytes.
#[derive(Clone)]
pub struct Meter {
    pub allowance: Option<Arc<Allowance>>,
    pub unsent_bytes: Option<Budget>,
    /// Is held until the response has ended.
    pub _open_call: Option<Arc<Taken>>,
}

/// The HTTP libraries keep bytes until they are written, and so keep this.
struct Unsent {
    bytes: Bytes,
    _counted: Taken,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Meter {
    fn count(&self, bytes: Bytes) -> Bytes {
        if let Some(player) = &self.allowance {
            player.charge(Work::Sent { bytes: bytes.len() });
        }
        match &self.unsent_bytes {
            Some(budget) => Bytes::from_owner(Unsent { _counted: budget.overdraw(bytes.len()), bytes }),
            None => bytes,
        }
    }
}

pub fn metered(mut response: Response<Body>) -> Response<Body> {
    let Some(meter) = response.extensions_mut().remove::<Meter>() else { return response };
    if response.body().is_end_stream() {
        return response;
    }
    let exact_bytes = response.body().size_hint().exact();
    if let Some(length) = exact_bytes {
        // The wrapped body no longer knows its length.
        response.headers_mut().insert(CONTENT_LENGTH, length.into());
    }
    response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(|bytes| meter.count(bytes)))))
}
