//! The middleware between the socket and the services.

mod admission;
mod count;
mod json;
mod only_if;
mod unread;

use std::sync::Arc;
use std::time::Duration;

use http::header::{CONTENT_TYPE, HeaderName, ORIGIN};
use http::{HeaderValue, Method, Request, Response};
use tonic::body::Body;
use tonic::service::Routes;
use tonic::{Code, Status};
use tonic_web::GrpcWebLayer;
use tower::{BoxError, Service, ServiceBuilder};
use tower_http::cors::{AllowHeaders, CorsLayer};
use tower_http::validate_request::ValidateRequestHeaderLayer;

use super::auth::Access;
use super::status::status;
use crate::engine::Error;
use admission::{AllowedOrigins, GrantedCallers};
use count::Count;
use json::JsonLayer;
use only_if::OnlyIfLayer;

pub struct Options {
    pub allowed_origins: Vec<HeaderValue>,
    pub max_in_flight: usize,
    pub request_timeout: Duration,
}

/// The services inside their middleware. A request passes the layers from top to bottom.
pub fn stack(
    routes: Routes,
    access: Arc<Access>,
    options: Options,
) -> Result<
    impl Service<Request<Body>, Response = Response<Body>, Error = BoxError, Future: Send> + Clone + Send + 'static,
    BoxError,
> {
    Ok(ServiceBuilder::new()
        // Any layer below may answer without reading the request, which must not harm the connection.
        .map_request(unread::always_read_to_the_end)
        // Turn away web pages that are not allowed, and answer the preflights of those that are.
        .layer(ValidateRequestHeaderLayer::custom(AllowedOrigins(options.allowed_origins.as_slice().into())))
        .layer(OnlyIfLayer::new(is_from_web_page, cors(options.allowed_origins)))
        // Turn JSON and gRPC-Web into gRPC, so that all below sees one protocol.
        .layer(OnlyIfLayer::new(is_not_grpc, JsonLayer::new()?))
        .layer(OnlyIfLayer::new(is_grpc_web, GrpcWebLayer::new()))
        // Count every call, whichever layer below answers it.
        .layer_fn(Count)
        // Find the caller, and check their role and their rate.
        .layer(ValidateRequestHeaderLayer::custom(GrantedCallers(access)))
        // Bound the calls in flight, and refuse at once rather than queue. Bound each call's time too.
        .map_result(answer_errors)
        .load_shed()
        .concurrency_limit(options.max_in_flight)
        .timeout(options.request_timeout)
        .service(routes.prepare()))
}

fn is_from_web_page(request: &Request<Body>) -> bool {
    request.headers().contains_key(ORIGIN)
}

fn is_not_grpc(request: &Request<Body>) -> bool {
    !content_type(request).starts_with(b"application/grpc")
}

fn is_grpc_web(request: &Request<Body>) -> bool {
    content_type(request).starts_with(b"application/grpc-web")
}

fn content_type(request: &Request<Body>) -> &[u8] {
    request.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes).unwrap_or_default()
}

fn cors(allowed_origins: Vec<HeaderValue>) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(allowed_origins)
        .allow_methods([Method::POST])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(["grpc-status", "grpc-message", "grpc-status-details-bin"].map(HeaderName::from_static))
        .max_age(Duration::from_secs(3600))
}

/// The routes never fail, so an error is from the layer that sheds or from the timeout.
fn answer_errors(result: Result<Response<Body>, BoxError>) -> Result<Response<Body>, BoxError> {
    let status = match result {
        Ok(response) => return Ok(response),
        Err(error) if error.is::<tower::load_shed::error::Overloaded>() => Status::from(Error::Overloaded),
        Err(_) => status(
            Code::DeadlineExceeded,
            "TIMEOUT",
            "the server's time for a call ran out; a write may yet happen, so retry it with the same request_id",
        ),
    };
    Ok(status.into_http())
}
