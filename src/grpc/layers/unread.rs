//! Reads what is left of a request that was answered early: shed, denied, throttled, unknown or timed out.
//!
//! The `h2` crate charges each small DATA frame to a budget of its connection, and gives the charge
//! back when the frame is read. A frame that arrives after its request's body was dropped is never
//! read. A few thousand of those spend the budget, and `h2` then ends the connection with
//! `too_many_data_frames`, with every call and watch on it. Over HTTP/1, a client that is still sending
//! would have its connection reset, and might never see the answer.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Version};
use http_body::{Body as _, Frame, SizeHint};
use http_body_util::{BodyExt, Limited};
use tonic::Status;
use tonic::body::Body;

use crate::grpc::auth::{Access, Budget, Taken};
use crate::grpc::connections::Peer;

/// A caller that takes longer than this to finish an answered request has its stream reset.
const PATIENCE: Duration = Duration::from_secs(5);
/// So does one that sends more than this. Large frames cost the budget nothing.
const MAX_DISCARDED_BYTES: usize = 64 * 1024;
const MAX_DISCARDED_HTTP1_BYTES: usize = 4 << 20;

/// Makes sure that the request's body is read to its end, whoever drops it. The answer does not wait for that.
pub fn always_read_to_the_end(request: Request<Body>, access: &Arc<Access>) -> Request<Body> {
    let max_bytes = if request.version() == Version::HTTP_2 { MAX_DISCARDED_BYTES } else { MAX_DISCARDED_HTTP1_BYTES };
    let is_strangers = request.extensions().get::<Arc<Peer>>().is_none_or(|peer| peer.is_stranger());
    let budget = is_strangers.then(|| access.shares.strangers.unread_requests.clone());
    request.map(|body| Body::new(ReadOnDrop { body, ended: false, max_bytes, budget }))
}

struct ReadOnDrop {
    body: Body,
    ended: bool,
    max_bytes: usize,
    /// Only a stranger's connection is ever left to suffer.
    budget: Option<Budget>,
}

impl http_body::Body for ReadOnDrop {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        self.ended = !matches!(frame, Some(Ok(_)));
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for ReadOnDrop {
    fn drop(&mut self) {
        if self.ended || self.body.is_end_stream() {
            return;
        }
        let place = self.budget.as_ref().map(|budget| budget.take(1));
        if matches!(place, Some(None)) {
            return;
        }
        // There is no runtime while the process is ending, and no connection to keep either.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(tokio::time::timeout(
                PATIENCE,
                discard(std::mem::take(&mut self.body), self.max_bytes, place.flatten()),
            ));
        }
    }
}

async fn discard(body: Body, max_bytes: usize, _place: Option<Taken>) {
    let mut body = Limited::new(body, max_bytes);
    while let Some(Ok(_frame)) = body.frame().await {}
}
