//! Begins an error's message with its reason, for callers whose stubs show nothing but a code and a message.

use http::{HeaderMap, HeaderValue, Request, Response};
use http_body::{Body as _, Frame};
use http_body_util::BodyExt;
use tonic::Status;
use tonic::body::Body;

use crate::proto::metadata::{REASON, REASON_IN_MESSAGE};

pub fn is_asked_for(request: &Request<Body>) -> bool {
    request.headers().get(REASON_IN_MESSAGE.name).is_some_and(|value| value == REASON_IN_MESSAGE.value)
}

/// A call that fails has its status among the headers, and a stream that fails among the trailers.
pub fn rewrite(mut response: Response<Body>) -> Response<Body> {
    put_reason_first(response.headers_mut());
    if response.body().is_end_stream() {
        return response;
    }
    response.map(|body| Body::new(body.map_frame(rewrite_trailers)))
}

fn rewrite_trailers<D>(mut frame: Frame<D>) -> Frame<D> {
    if let Some(trailers) = frame.trailers_mut() {
        put_reason_first(trailers);
    }
    frame
}

fn put_reason_first(fields: &mut HeaderMap) {
    let (Some(reason), Some(message)) = (fields.get(REASON), fields.get(Status::GRPC_MESSAGE)) else { return };
    // The message is percent-encoded.
    if let Ok(joined) = HeaderValue::from_bytes(&[reason.as_bytes(), b":%20", message.as_bytes()].concat()) {
        fields.insert(Status::GRPC_MESSAGE, joined);
    }
}
