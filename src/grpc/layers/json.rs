//! HTTP/JSON for every RPC, driven by the descriptors: `POST /tallykeep.v1.Service/Method`, with
//! proto3 JSON both ways and streams as one line of JSON for each message.

use std::convert::Infallible;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use futures_util::stream::{self, StreamExt};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use http_body::Frame;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited, StreamBody};
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, MethodDescriptor, SerializeOptions};
use tonic::body::Body;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use super::{Next, Request, Response};
use crate::grpc::status::{describe, status};
use crate::grpc::{DESCRIPTORS, MAX_ADMIN_REQUEST_BYTES, MAX_REQUEST_BYTES};

const JSON: &str = "application/json";
/// A compression flag and a length.
const PREFIX_BYTES: usize = 5;

#[derive(Clone)]
pub(super) struct Transcoder(DescriptorPool);

impl Transcoder {
    pub fn new() -> Result<Self, prost_reflect::DescriptorError> {
        DescriptorPool::decode(DESCRIPTORS).map(Self)
    }

    fn method(&self, path: &str) -> Option<MethodDescriptor> {
        let (service, method) = path.strip_prefix('/')?.split_once('/')?;
        self.0.get_service_by_name(service)?.methods().find(|it| it.name() == method)
    }

    pub async fn call(self, grpc: Next, request: Request) -> Response {
        let Some(method) = self.method(request.uri().path()) else {
            let name = request.uri().path().rsplit('/').next();
            let owner = self.0.services().find(|service| service.methods().any(|it| Some(it.name()) == name));
            let (service, name) = (owner.as_ref().map(|it| it.full_name()).zip(name))
                .unwrap_or(("tallykeep.v1.ActionLimitService", "GetUsage"));
            let message = format!("there is no such RPC; paths look like /{service}/{name}");
            return failure(&status(Code::Unimplemented, "NO_SUCH_RPC", message), None);
        };
        let media_type = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
        if request.method() != Method::POST || !media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case(JSON)) {
            let code = if request.method() == Method::POST {
                StatusCode::UNSUPPORTED_MEDIA_TYPE
            } else {
                StatusCode::METHOD_NOT_ALLOWED
            };
            return failure(
                &status(Code::InvalidArgument, "NOT_JSON", "send a POST with \"content-type: application/json\""),
                Some(code),
            );
        }

        let (mut head, body) = request.into_parts();
        head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
        head.headers.remove(CONTENT_LENGTH);
        // The body is read only when the service asks for it, which is after the caller is admitted.
        let body = StreamBody::new(stream::once(to_grpc(body, method.clone())));
        let (head, body) = grpc(Request::from_parts(head, Body::new(body))).await.into_parts();
        if let Some(status) = Status::from_header_map(&head.headers).filter(|status| status.code() != Code::Ok) {
            return failure(&status, None);
        }

        let mut lines = Lines { body, buffer: BytesMut::new(), output: method.output() };
        if !method.is_server_streaming() {
            return match lines.next().await.unwrap_or_else(|| Err(Status::internal("the RPC gave no reply"))) {
                Ok(line) => respond(StatusCode::OK, JSON, Body::new(Full::new(line))),
                Err(status) => failure(&status, None),
            };
        }
        let lines = stream::unfold(lines, |mut lines| async move { Some((lines.next().await?, lines)) });
        let frames =
            lines.map(|line| Ok::<_, Infallible>(Frame::data(line.unwrap_or_else(|status| error_line(&status)))));
        respond(StatusCode::OK, "application/x-ndjson", Body::new(StreamBody::new(frames)))
    }
}

async fn to_grpc(body: Body, method: MethodDescriptor) -> Result<Frame<Bytes>, Status> {
    // Catalog files travel as base64, which is a third larger.
    let limit = if method.name() == "PublishCatalog" { MAX_ADMIN_REQUEST_BYTES / 3 * 4 } else { MAX_REQUEST_BYTES };
    let invalid = |problem: String| status(Code::InvalidArgument, "BAD_JSON", problem);
    let json = Limited::new(body, limit).collect().await.map_err(|error| match error.is::<LengthLimitError>() {
        true => invalid(format!("the request is larger than the limit of {limit} bytes")),
        false => invalid(format!("the request could not be read: {error}")),
    })?;
    let json = json.to_bytes();
    let mut reader = serde_json::Deserializer::from_slice(&json);
    let message =
        DynamicMessage::deserialize(method.input(), &mut reader).and_then(|message| reader.end().map(|()| message));
    let message = message.map_err(|error| {
        invalid(format!("the body is no {} in JSON: {:.300}", method.input().name(), error.to_string()))
    })?;
    let encoded = message.encode_to_vec();
    let mut frame = BytesMut::with_capacity(PREFIX_BYTES + encoded.len());
    frame.put_u8(0);
    frame.put_u32(u32::try_from(encoded.len()).unwrap_or(u32::MAX));
    frame.put_slice(&encoded);
    Ok(Frame::data(frame.freeze()))
}

/// A gRPC response body, read as lines of JSON.
struct Lines {
    body: Body,
    buffer: BytesMut,
    output: MessageDescriptor,
}

impl Lines {
    async fn next(&mut self) -> Option<Result<Bytes, Status>> {
        loop {
            let length = self.buffer.get(1..PREFIX_BYTES).map(|mut length| length.get_u32() as usize);
            if let Some(length) = length.filter(|length| self.buffer.len() >= PREFIX_BYTES + length) {
                let message = self.buffer.split_to(PREFIX_BYTES + length).split_off(PREFIX_BYTES);
                return Some(self.line(message.freeze()).map_err(Status::from_error));
            }
            match self.body.frame().await?.map(Frame::into_data) {
                Ok(Ok(data)) => self.buffer.extend(data),
                Ok(Err(trailers)) => {
                    return Status::from_header_map(trailers.trailers_ref()?)
                        .filter(|it| it.code() != Code::Ok)
                        .map(Err);
                }
                Err(status) => return Some(Err(status)),
            }
        }
    }

    fn line(&self, message: Bytes) -> Result<Bytes, tower::BoxError> {
        let mut line = Vec::new();
        // Zeros are written out, or a refusal would show no `allowed` at all.
        let options = SerializeOptions::new().skip_default_fields(false);
        DynamicMessage::decode(self.output.clone(), message)?
            .serialize_with_options(&mut serde_json::Serializer::new(&mut line), &options)?;
        line.push(b'\n');
        Ok(line.into())
    }
}

fn error_line(status: &Status) -> Bytes {
    let (reason, metadata) =
        status.get_details_error_info().map(|info| (info.reason, info.metadata)).unwrap_or_default();
    let error = serde_json::json!({"error": {
        "code": i32::from(status.code()),
        "status": describe(status.code()).0,
        "message": status.message(),
        "reason": reason,
        "metadata": metadata,
    }});
    format!("{error}\n").into()
}

pub(super) fn failure(status: &Status, code: Option<StatusCode>) -> Response {
    let code = code.or_else(|| StatusCode::from_u16(describe(status.code()).1).ok()).unwrap_or_default();
    respond(code, JSON, Body::new(Full::new(error_line(status))))
}

fn respond(code: StatusCode, content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = code;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
