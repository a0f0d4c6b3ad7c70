//! `/openapi.json`, which is open to all, as reflection is.

use std::sync::LazyLock;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response};
use http_body_util::Full;
use tonic::Code;
use tonic::body::Body;

use super::json;
use crate::grpc::status::status;
use crate::proto::openapi;

static DOCUMENT: LazyLock<Option<Bytes>> = LazyLock::new(|| Some(openapi::document().ok()?.to_string().into()));

pub fn is_asked_for(request: &Request<Body>) -> bool {
    matches!(*request.method(), Method::GET | Method::HEAD) && request.uri().path() == "/openapi.json"
}

pub fn answer() -> Response<Body> {
    let Some(document) = DOCUMENT.clone() else {
        return json::failure(&status(Code::Internal, "INTERNAL", "this build cannot read its own descriptors"));
    };
    let mut response = Response::new(Body::new(Full::new(document)));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
