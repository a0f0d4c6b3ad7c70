//! Counts and times calls for the metrics.

use std::task::{Context, Poll};

use futures_util::future::{BoxFuture, FutureExt, TryFutureExt};
use http::{Request, Response};
use tokio::time::Instant;
use tonic::Code;
use tonic::body::Body;
use tower::Service;

use super::admission::guarded_rpc;
use crate::proto::codes::describe;

#[derive(Clone)]
pub struct Count<S>(pub S);

impl<S> Service<Request<Body>> for Count<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Future: Send + 'static>,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let Some(rpc) = guarded_rpc(&request) else { return self.0.call(request).boxed() };
        let call = Call { rpc, started: Instant::now(), code: Code::Cancelled };
        self.0.call(request).inspect_ok(move |response| call.answered(response)).boxed()
    }
}

/// Is counted when it is dropped, so that a call whose caller leaves is counted too.
struct Call {
    rpc: &'static str,
    started: Instant,
    code: Code,
}

impl Call {
    fn answered(mut self, response: &Response<Body>) {
        // A call that fails has its status among the headers.
        self.code = response.headers().get("grpc-status").map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()));
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        metrics::counter!("tallykeep_requests_total", "rpc" => self.rpc, "code" => describe(self.code).name)
            .increment(1);
        metrics::histogram!("tallykeep_request_seconds", "rpc" => self.rpc).record(self.started.elapsed());
    }
}
