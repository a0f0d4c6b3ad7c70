//! The middleware between the socket and the services.

mod admission;
mod count;
mod description;
mod intake;
mod json;
mod only_if;
mod outlet;
pub mod pages;
mod probes;
mod reason_first;
mod request_body;
mod unread;

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use http::header::{CONTENT_TYPE, HeaderName, ORIGIN};
use http::{HeaderValue, Method, Request, Response};
use tonic::body::Body;
use tonic::service::Routes;
use tonic_web::GrpcWebLayer;
use tower::layer::layer_fn;
use tower::util::MapResponseLayer;
use tower::{BoxError, ServiceBuilder, service_fn};
use tower_http::cors::{AllowHeaders, CorsLayer};
use tower_http::validate_request::ValidateRequestHeaderLayer;

use super::api::Api;
use super::listener::Handler;
use crate::proto::metadata::REASON;
use admission::{AllowedOrigins, GrantedCallers};
use count::Count;
use intake::Intake;
use json::JsonLayer;
use only_if::OnlyIfLayer;

pub struct Options {
    pub allowed_origins: Vec<HeaderValue>,
    pub request_timeout: Duration,
    /// The console's pages, if it is on.
    pub console: Option<axum::Router>,
}

/// The services inside their middleware. A request passes the layers from top to bottom.
pub fn stack(routes: Routes, api: &Api, options: Options) -> Result<impl Handler + use<>, BoxError> {
    let (access, probed) = (Arc::clone(&api.access), api.clone());
    let probe = service_fn(move |request| ready(Ok::<_, Infallible>(probes::answer(&probed, &request))));
    let describe = service_fn(|_| ready(Ok::<_, Infallible>(description::answer())));
    let is_page = if options.console.is_some() { pages::is_for_console } else { |_: &Request<Body>| false };
    let console = options.console.unwrap_or_default();
    Ok(ServiceBuilder::new()
        // Count the bytes of every reply, in the form in which they leave.
        .map_response(outlet::metered)
        // Any layer below may answer without reading the request, which must not harm the connection.
        .map_request(move |request| unread::always_read_to_the_end(request, &access))
        .layer(OnlyIfLayer::new(probes::is_probe, layer_fn(|_| probe.clone())))
        // The console guards its own pages, and sends its calls through all that follows.
        .layer(OnlyIfLayer::new(is_page, layer_fn(|services| pages::with_gateway(console.clone(), services))))
        // Turn away web pages that are not allowed, and answer the preflights of those that are.
        .layer(ValidateRequestHeaderLayer::custom(AllowedOrigins(options.allowed_origins.as_slice().into())))
        .layer(OnlyIfLayer::new(is_from_web_page, cors(options.allowed_origins)))
        .layer(OnlyIfLayer::new(description::is_asked_for, layer_fn(move |_| describe)))
        // Turn JSON and gRPC-Web into gRPC, so that all below sees one protocol.
        .layer(OnlyIfLayer::new(is_json_or_web, MapResponseLayer::new(unbuffered)))
        .layer(OnlyIfLayer::new(is_not_grpc, JsonLayer::new()?))
        .layer(OnlyIfLayer::new(is_grpc_web, GrpcWebLayer::new()))
        .layer(OnlyIfLayer::new(reason_first::is_asked_for, MapResponseLayer::new(reason_first::rewrite)))
        // Count every call, whichever layer below answers it.
        .layer_fn(Count)
        // Find the caller, and check their role and their rate.
        .layer(ValidateRequestHeaderLayer::custom(GrantedCallers(Arc::clone(&api.access))))
        // Bound each kind of caller's calls and bytes, and refuse at once rather than queue. Bound each call's time too.
        .layer_fn(|services| Intake {
            access: Arc::clone(&api.access),
            request_timeout: options.request_timeout,
            services,
        })
        .service(routes.prepare()))
}

fn is_json_or_web(request: &Request<Body>) -> bool {
    is_not_grpc(request) || is_grpc_web(request)
}

/// Without this header, nginx holds a watch's frames back until its buffer is full.
fn unbuffered(mut response: Response<Body>) -> Response<Body> {
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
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
        .expose_headers(["grpc-status", "grpc-message", "grpc-status-details-bin", REASON].map(HeaderName::from_static))
        .max_age(Duration::from_secs(3600))
}
