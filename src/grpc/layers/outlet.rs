//! Counts a reply's bytes against its caller, from when they are made until the socket has taken them.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::Response;
use http::header::CONTENT_LENGTH;
use http_body::{Body as _, Frame};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use tonic::Status;
use tonic::body::Body;

use crate::grpc::auth::{Budget, PlayerQuota, Taken, Work};

/// Goes with a response, from the layer that knows its caller to this one, which sees its final bytes.
#[derive(Clone, Default)]
pub struct Meter {
    pub quota: Option<Arc<PlayerQuota>>,
    pub unsent_bytes: Option<Budget>,
    /// Stands for the reply until its final bytes are counted.
    pub reserved: Option<Arc<[Taken; 2]>>,
    /// Is held until the response has ended.
    pub _open_call: Option<Arc<Taken>>,
}

/// The HTTP libraries keep bytes until they are written, and so keep this.
struct Unsent {
    bytes: Bytes,
    _counted: Taken,
    _counted_of_all_players: Option<Taken>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Meter {
    pub fn attach(self, mut response: Response<Body>) -> Response<Body> {
        response.extensions_mut().insert(self);
        response
    }

    /// For a reply of one message. Calls that arrive together all find room, so a player's reply is judged again once
    /// it is made. It wrote nothing, and so may still be refused.
    pub async fn reserve_and_attach(mut self, response: Response<Body>) -> Result<Response<Body>, Status> {
        let Some(player) = self.quota.as_ref().filter(|_| !response.body().is_end_stream()) else {
            return Ok(self.attach(response));
        };
        let (head, mut rest) = response.into_parts();
        let first = rest.frame().await.transpose()?;
        let bytes = first.as_ref().and_then(Frame::data_ref).map_or(0, Bytes::len);
        self.reserved = Some(Arc::new(player.reserve_reply(bytes)?));
        let body = StreamBody::new(stream::iter(first.map(Ok)).chain(BodyStream::new(rest)));
        Ok(self.attach(Response::from_parts(head, Body::new(body))))
    }

    fn count(&mut self, bytes: Bytes) -> Bytes {
        if let Some(player) = &self.quota {
            player.charge(Work::Sent { bytes: bytes.len() });
        }
        let Some(budget) = &self.unsent_bytes else { return bytes };
        let _counted = budget.overdraw(bytes.len());
        let _counted_of_all_players = self.quota.as_ref().map(|it| it.all_unsent_bytes.overdraw(bytes.len()));
        self.reserved = None;
        Bytes::from_owner(Unsent { bytes, _counted, _counted_of_all_players })
    }
}

pub fn metered(mut response: Response<Body>) -> Response<Body> {
    let Some(mut meter) = response.extensions_mut().remove::<Meter>() else { return response };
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
