//! The middleware between the socket and the services.

mod json;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, ready};
use http::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, ORIGIN};
use http::{HeaderValue, Method};
use tokio::time::Instant;
use tonic::body::Body;
use tonic::service::Routes;
use tonic::{Code, Status};
use tonic_web::GrpcWebLayer;
use tower::{BoxError, Layer, Service, ServiceBuilder, ServiceExt, service_fn};
use tower_http::cors::CorsLayer;

use super::auth::{self, Access};
use super::status::{describe, status};
use crate::engine::Error;

type Request = http::Request<Body>;
type Response = http::Response<Body>;

type Answer = BoxFuture<'static, Response>;

/// The rest of the stack, from one layer inwards. Unlike a tower service it is called by reference,
/// so that a request clones no layer, and is not copied into a future of each.
type Next = Arc<dyn Fn(Request) -> Answer + Send + Sync>;

pub trait Stack:
    Service<Request, Response = Response, Error = Infallible, Future: Send> + Clone + Send + Sync + 'static
{
}

impl<S: Service<Request, Response = Response, Error = Infallible, Future: Send> + Clone + Send + Sync + 'static> Stack
    for S
{
}

fn from_service(service: impl Stack) -> Next {
    Arc::new(move |request| service.clone().oneshot(request).map(|Ok(response)| response).boxed())
}

fn to_service(next: &Next) -> impl Stack + use<> {
    let next = Arc::clone(next);
    service_fn(move |request| next(request).map(Ok))
}

pub struct Options {
    pub allowed_origins: Vec<HeaderValue>,
    pub max_in_flight: usize,
    pub request_timeout: Duration,
}

/// Assembles the stack, from the services outwards.
pub fn stack(routes: Routes, access: Arc<Access>, options: Options) -> Result<impl Stack, BoxError> {
    // 1. Bound the calls in flight, and the time that each may take before it answers or begins to
    //    stream. Past the bound, refuse at once rather than queue.
    let bounded = ServiceBuilder::new()
        .load_shed()
        .concurrency_limit(options.max_in_flight)
        .timeout(options.request_timeout)
        .service(routes.prepare());
    let stack: Next = Arc::new(move |request| {
        bounded.clone().oneshot(request).map(|result| result.unwrap_or_else(|error| shed(&error).into_http())).boxed()
    });

    // 2. Admit the caller, so that strangers take up none of that room, and count every call.
    let stack: Next = Arc::new(move |request| admit_and_count(&access, &stack, request));
    // 3. Turn gRPC-Web and JSON into gRPC, so that all within sees one protocol.
    let (web, json) = (from_service(GrpcWebLayer::new().layer(to_service(&stack))), json::Transcoder::new()?);
    let stack: Next = Arc::new(move |request| {
        match request.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes).unwrap_or_default() {
            kind if kind.starts_with(b"application/grpc-web") => web(request),
            kind if kind.starts_with(b"application/grpc") => stack(request),
            _ => json.clone().call(Arc::clone(&stack), request).boxed(),
        }
    });

    // 4. Answer the preflights of the web pages that are allowed.
    let cors = CorsLayer::new()
        .allow_origin(options.allowed_origins.clone())
        .allow_methods([Method::POST])
        .allow_headers(tower_http::cors::AllowHeaders::mirror_request())
        .expose_headers(["grpc-status", "grpc-message", "grpc-status-details-bin"].map(HeaderName::from_static))
        .max_age(Duration::from_secs(3600));
    let browsers = from_service(cors.layer(to_service(&stack)));
    // 5. Turn all other web pages away. Browsers name the page's origin in every POST, even one that
    //    DNS rebinding has made look local.
    let stack: Next = Arc::new(move |request| match request.headers().get(ORIGIN) {
        None => stack(request),
        Some(origin) if options.allowed_origins.contains(origin) => browsers(request),
        Some(_) => {
            let message = "this web page's origin is not in the setting allowed_origins";
            ready(json::failure(&status(Code::PermissionDenied, "ORIGIN", message), None)).boxed()
        }
    });
    Ok(to_service(&stack))
}

fn shed(error: &BoxError) -> Status {
    if error.is::<tower::load_shed::error::Overloaded>() {
        return Error::Overloaded.into();
    }
    status(
        Code::DeadlineExceeded,
        "TIMEOUT",
        "the server's time for a call ran out; a write may yet happen, so retry it with the same request_id",
    )
}

fn admit_and_count(access: &Access, next: &Next, mut request: Request) -> Answer {
    let path = request.uri().path();
    // Health and reflection are open to all.
    if path.starts_with("/grpc.") {
        return next(request);
    }
    let rpc = path.rsplit('/').next().and_then(auth::grant).map_or("unknown", |(rpc, _)| rpc);
    let started = Instant::now();
    let answer = match access.admit(rpc, request.headers().get(AUTHORIZATION)) {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next(request)
        }
        Err(status) => ready(status.into_http()).boxed(),
    };
    let count = move |response: &Response| {
        // A call that fails has its status among the headers.
        let code = response.headers().get("grpc-status").map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()));
        metrics::counter!("tallykeep_requests_total", "rpc" => rpc, "code" => describe(code).0).increment(1);
        metrics::histogram!("tallykeep_request_seconds", "rpc" => rpc).record(started.elapsed());
    };
    answer.inspect(count).boxed()
}
