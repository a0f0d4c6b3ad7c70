//! Counts and times calls for the metrics.

use std::task::{Context, Poll};

use futures_util::future::{BoxFuture, FutureExt, TryFutureExt};
use http::{Request, Response};
use tokio::time::Instant;
use tonic::Code;
use tonic::body::Body;
use tower::Service;

use super::admission::guarded_rpc;
use crate::grpc::status::describe;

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
        let started = Instant::now();
        self.0.call(request).inspect_ok(move |response| record(rpc, started, response)).boxed()
    }
}

fn record(rpc: &'static str, started: Instant, response: &Response<Body>) {
    // A call that fails has its status among the headers.
    let code = response.headers().get("grpc-status").map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()));
    metrics::counter!("tallykeep_requests_total", "rpc" => rpc, "code" => describe(code).name).increment(1);
    metrics::histogram!("tallykeep_request_seconds", "rpc" => rpc).record(started.elapsed());
}
