//! Lets a call in if its caller's share has room, reads its request, and bounds its time.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::{HeaderMap, Request, Response};
use tonic::body::Body;
use tonic::{Code, Status};
use tower::{Service, ServiceExt};

use super::outlet::Meter;
use super::request_body;
use crate::engine::Error;
use crate::grpc::auth::{Access, Budget, Caller, Taken, Work, check_replies_are_read};
use crate::grpc::connections::Peer;
use crate::grpc::proto::{
    MAX_ADMIN_REQUEST_BYTES, MAX_OPEN_REQUEST_BYTES, MAX_PLAYER_REQUEST_BYTES, MAX_REQUEST_BYTES,
};
use crate::grpc::status::status;
use crate::grpc::streams::IsStream;

/// The least time for a publish, since a catalog may be large.
const PUBLISH_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Intake<S> {
    pub access: Arc<Access>,
    pub request_timeout: Duration,
    pub services: S,
}

impl<S> Service<Request<Body>> for Intake<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Error = Infallible, Future: Send> + Clone + Send + 'static,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let intake = self.clone();
        Box::pin(async move {
            let own_limit =
                if is_publish(&request) { intake.request_timeout.max(PUBLISH_TIMEOUT) } else { intake.request_timeout };
            let limit = callers_timeout(request.headers()).map_or(own_limit, |callers| callers.min(own_limit));
            let answer = tokio::time::timeout(limit, intake.serve(request)).await;
            Ok(answer.unwrap_or_else(|_| Err(timed_out(limit))).unwrap_or_else(Status::into_http))
        })
    }
}

impl<S> Intake<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Error = Infallible>,
{
    async fn serve(self, mut request: Request<Body>) -> Result<Response<Body>, Status> {
        let peer: Arc<Peer> = request.extensions_mut().remove().ok_or(Error::Stopping)?;
        let Some(caller) = request.extensions().get::<Caller>() else { return self.serve_open(request, &peer).await };
        let (share, quota) = (self.access.share_of(caller), caller.quota().cloned());

        let _call = share.calls.take(1).ok_or(Error::Overloaded)?;
        let (_players_call, unsent_bytes, max_bytes) = match &quota {
            Some(player) => {
                let call = player.calls.take(1).ok_or_else(|| player.too_fast("wait for the calls under way"))?;
                (Some(call), &player.unsent_bytes, MAX_PLAYER_REQUEST_BYTES)
            }
            None if is_publish(&request) => (None, &peer.unsent_bytes, MAX_ADMIN_REQUEST_BYTES),
            None => (None, &peer.unsent_bytes, MAX_REQUEST_BYTES),
        };
        check_replies_are_read(unsent_bytes)?;

        let mut held = share.request_bytes.overdraw(0);
        let read = request_body::read(request, max_bytes, &mut held).await;
        if let Some(player) = &quota {
            player.charge(Work::Received { bytes: held.amount() });
        }
        let Ok(response) = self.services.oneshot(read?).await;
        let meter = Meter { quota: quota.clone(), ..Meter::default() };
        // A stream holds only a frame or two, and a stalled one must not stop its neighbours' calls.
        if response.extensions().get::<IsStream>().is_some() {
            return Ok(meter.attach(response));
        }
        let meter = Meter { unsent_bytes: Some(unsent_bytes.clone()), ..meter };
        meter.reserve_and_attach(response).await
    }

    /// Health and reflection. Their streams count as calls for as long as they last.
    async fn serve_open(self, mut request: Request<Body>, peer: &Peer) -> Result<Response<Body>, Status> {
        let call = peer.open_calls.take(1).or_else(|| self.access.shares.strangers.calls.take(1));
        let call: Taken = call.ok_or(Error::Overloaded)?;
        // Reflection is a conversation. Its service limits each message.
        if !request.uri().path().starts_with("/grpc.reflection.") {
            let bounded_by_calls = &mut Budget::new(usize::MAX).overdraw(0);
            request = request_body::read(request, MAX_OPEN_REQUEST_BYTES, bounded_by_calls).await?;
        }
        let Ok(response) = self.services.oneshot(request).await;
        Ok(Meter { _open_call: Some(Arc::new(call)), ..Meter::default() }.attach(response))
    }
}

fn is_publish(request: &Request<Body>) -> bool {
    ["/PublishCatalog", "/RollbackCatalog"].iter().any(|rpc| request.uri().path().ends_with(rpc))
}

/// The header `grpc-timeout`: a number, and a letter for its unit.
fn callers_timeout(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get("grpc-timeout")?.to_str().ok()?;
    let (number, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(number.parse().ok()?)
}

fn timed_out(limit: Duration) -> Status {
    let message = format!("the call's {limit:?} ran out; a write may yet happen, so retry it with the same request_id");
    status(Code::DeadlineExceeded, "TIMEOUT", message)
}
