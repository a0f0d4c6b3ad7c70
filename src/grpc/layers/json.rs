//! HTTP/JSON for every RPC, driven by the descriptors: `POST /tallykeep.v1.Service/Method`, with
//! proto3 JSON both ways and streams as one line of JSON for each message.

use std::convert::Infallible;
use std::task::{Context, Poll};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use futures_util::future::BoxFuture;
use futures_util::stream::{self, StreamExt};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body::Frame;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited, StreamBody};
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, MethodDescriptor, SerializeOptions};
use tonic::body::Body;
use tonic::{Code, Status};
use tonic_types::StatusExt;
use tower::{Layer, Service, ServiceExt};

use crate::grpc::proto::{DESCRIPTORS, MAX_ADMIN_REQUEST_BYTES, MAX_REQUEST_BYTES};
use crate::grpc::status::{describe, status};

const JSON: &str = "application/json";
/// A compression flag and a length.
const PREFIX_BYTES: usize = 5;

pub struct JsonLayer(DescriptorPool);

impl JsonLayer {
    pub fn new() -> Result<Self, prost_reflect::DescriptorError> {
        DescriptorPool::decode(DESCRIPTORS).map(Self)
    }
}

impl<S> Layer<S> for JsonLayer {
    type Service = Json<S>;

    fn layer(&self, grpc: S) -> Json<S> {
        Json { descriptors: self.0.clone(), grpc }
    }
}

#[derive(Clone)]
pub struct Json<S> {
    descriptors: DescriptorPool,
    grpc: S,
}

impl<S> Service<Request<Body>> for Json<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Future: Send> + Clone + Send + 'static,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let Self { descriptors, grpc } = self.clone();
        Box::pin(async move {
            let Some(method) = method_at(&descriptors, request.uri().path()) else {
                return Ok(no_such_rpc(&descriptors, request.uri().path()));
            };
            if let Some(refusal) = unless_json_post(&request) {
                return Ok(refusal);
            }
            let response = grpc.oneshot(grpc_request(request, &method)).await?;
            Ok(json_response(response, &method).await)
        })
    }
}

fn method_at(descriptors: &DescriptorPool, path: &str) -> Option<MethodDescriptor> {
    let (service, method) = path.strip_prefix('/')?.split_once('/')?;
    descriptors.get_service_by_name(service)?.methods().find(|it| it.name() == method)
}

/// Shows the right path, if only the service in it is wrong.
fn no_such_rpc(descriptors: &DescriptorPool, path: &str) -> Response<Body> {
    let name = path.rsplit('/').next().unwrap_or_default();
    let example = match descriptors.services().find(|service| service.methods().any(|it| it.name() == name)) {
        Some(service) => format!("/{}/{name}", service.full_name()),
        None => "/tallykeep.v1.ActionLimitService/GetUsage".to_owned(),
    };
    failure(&status(Code::Unimplemented, "NO_SUCH_RPC", format!("there is no such RPC; paths look like {example}")))
}

/// The answer to a request that is not a POST of JSON.
fn unless_json_post(request: &Request<Body>) -> Option<Response<Body>> {
    let media_type = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    let code = if request.method() != Method::POST {
        StatusCode::METHOD_NOT_ALLOWED
    } else if !media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case(JSON)) {
        StatusCode::UNSUPPORTED_MEDIA_TYPE
    } else {
        return None;
    };
    let mut response =
        failure(&status(Code::InvalidArgument, "NOT_JSON", "send a POST with \"content-type: application/json\""));
    *response.status_mut() = code;
    Some(response)
}

fn grpc_request(request: Request<Body>, method: &MethodDescriptor) -> Request<Body> {
    let (mut head, body) = request.into_parts();
    head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    head.headers.remove(CONTENT_LENGTH);
    // The body is parsed only when the service asks for it, which is after the caller is admitted.
    let body = StreamBody::new(stream::once(to_grpc(body, method.clone())));
    Request::from_parts(head, Body::new(body))
}

async fn json_response(response: Response<Body>, method: &MethodDescriptor) -> Response<Body> {
    if let Some(status) = Status::from_header_map(response.headers()).filter(|status| status.code() != Code::Ok) {
        return failure(&status);
    }
    let mut lines = Lines { body: response.into_body(), buffer: BytesMut::new(), output: method.output() };
    if !method.is_server_streaming() {
        return match lines.next().await.unwrap_or_else(|| Err(Status::internal("the RPC gave no reply"))) {
            Ok(line) => respond(StatusCode::OK, JSON, Body::new(Full::new(line))),
            Err(status) => failure(&status),
        };
    }
    let lines = stream::unfold(lines, |mut lines| async move { Some((lines.next().await?, lines)) });
    let frames = lines.map(|line| Ok::<_, Infallible>(Frame::data(line.unwrap_or_else(|status| error_line(&status)))));
    respond(StatusCode::OK, "application/x-ndjson", Body::new(StreamBody::new(frames)))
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
        "status": describe(status.code()).name,
        "message": status.message(),
        "reason": reason,
        "metadata": metadata,
    }});
    format!("{error}\n").into()
}

pub fn failure(status: &Status) -> Response<Body> {
    let code = StatusCode::from_u16(describe(status.code()).http_status).unwrap_or_default();
    respond(code, JSON, Body::new(Full::new(error_line(status))))
}

fn respond(code: StatusCode, content_type: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    *response.status_mut() = code;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
