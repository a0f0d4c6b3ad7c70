//! HTTP/JSON for every RPC, driven by the descriptors: `POST /tallykeep.v1.Service/Method`, with
//! proto3 JSON both ways and streams as one line of JSON for each message.

use std::convert::Infallible;
use std::task::{Context, Poll};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use encoding_rs::Encoding;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, StreamExt};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody};
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, MethodDescriptor, SerializeOptions};
use tonic::body::Body;
use tonic::{Code, Status};
use tonic_types::StatusExt;
use tower::{Layer, Service, ServiceExt};

use crate::engine::aside;
use crate::grpc::status::status;
use crate::proto::DESCRIPTORS;
use crate::proto::codes::describe;
use crate::rules::quoted;

const JSON: &str = "application/json";
/// A compression flag and a length.
pub const PREFIX_BYTES: usize = 5;
/// Turning this much into JSON, or out of it, is about as much work as loading a row.
const BYTES_PER_WEIGHT: usize = 32;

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
    let found = format!("a {} with {}", request.method(), media_type.map_or_else(|| "none".to_owned(), quoted));
    let message = format!("send a POST with \"content-type: application/json\", not {found}");
    let mut response = failure(&status(Code::InvalidArgument, "NOT_JSON", message));
    *response.status_mut() = code;
    Some(response)
}

/// The body stays JSON until the caller has been admitted, and it has been read within their limit.
fn grpc_request(mut request: Request<Body>, method: &MethodDescriptor) -> Request<Body> {
    let content_type = request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    let content_type = content_type.as_ref().and_then(|value| value.to_str().ok()).unwrap_or_default().to_lowercase();
    let charset = content_type.split(';').find_map(|part| part.trim().strip_prefix("charset="));
    let charset = charset.unwrap_or("utf-8").trim_matches('"').to_owned();
    request.extensions_mut().insert(JsonRequest { input: method.input(), charset });
    request
}

async fn json_response(response: Response<Body>, method: &MethodDescriptor) -> Response<Body> {
    if let Some(status) = Status::from_header_map(response.headers()).filter(|status| status.code() != Code::Ok) {
        return failure(&status);
    }
    let (head, body) = response.into_parts();
    let mut lines = Lines { body, buffer: BytesMut::new(), output: method.output() };
    let mut response = if method.is_server_streaming() {
        let lines = stream::unfold(lines, |mut lines| async move { Some((lines.next().await?, lines)) });
        let frames =
            lines.map(|line| Ok::<_, Infallible>(Frame::data(line.unwrap_or_else(|status| error_line(&status)))));
        respond(StatusCode::OK, "application/x-ndjson", Body::new(StreamBody::new(frames)))
    } else {
        match lines.next().await.unwrap_or_else(|| Err(Status::internal("the RPC gave no reply"))) {
            Ok(line) => respond(StatusCode::OK, JSON, Body::new(Full::new(line))),
            Err(status) => failure(&status),
        }
    };
    *response.extensions_mut() = head.extensions;
    response
}

/// Marks a request whose body is JSON.
#[derive(Clone)]
pub struct JsonRequest {
    input: MessageDescriptor,
    charset: String,
}

impl JsonRequest {
    pub async fn to_grpc(&self, body: &[u8]) -> Result<Bytes, Status> {
        aside::compute(body.len() / BYTES_PER_WEIGHT, || Ok(framed(&self.parse(body)?.encode_to_vec()))).await
    }

    fn parse(&self, body: &[u8]) -> Result<DynamicMessage, Status> {
        let charset = Encoding::for_label(self.charset.as_bytes());
        let charset =
            charset.ok_or_else(|| invalid(format!("the charset {} is unknown; send UTF-8", quoted(&self.charset))))?;
        // A byte-order mark has the last word.
        let (text, charset, is_malformed) = charset.decode(body);
        if is_malformed || text.contains('\0') {
            return Err(invalid(format!(
                "the body is not {}; send UTF-8, or name its charset in content-type",
                charset.name()
            )));
        }
        let mut reader = serde_json::Deserializer::from_str(&text);
        let message = DynamicMessage::deserialize(self.input.clone(), &mut reader);
        let message = message.and_then(|message| reader.end().map(|()| message));
        message.map_err(|error| {
            invalid(format!("the body is no {} in JSON: {:.300}", self.input.name(), error.to_string()))
        })
    }
}

pub fn invalid(problem: String) -> Status {
    status(Code::InvalidArgument, "BAD_JSON", problem)
}

/// A message as gRPC carries it, not compressed.
pub fn framed(message: &[u8]) -> Bytes {
    let mut frame = BytesMut::with_capacity(PREFIX_BYTES + message.len());
    frame.put_u8(0);
    frame.put_u32(u32::try_from(message.len()).unwrap_or(u32::MAX));
    frame.put_slice(message);
    frame.freeze()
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
                let output = self.output.clone();
                let line = aside::compute(length / BYTES_PER_WEIGHT, || line(output, message.freeze())).await;
                return Some(line.map_err(Status::from_error));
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
}

fn line(output: MessageDescriptor, message: Bytes) -> Result<Bytes, tower::BoxError> {
    let mut line = Vec::new();
    // Zeros are written out, or a refusal would show no `allowed` at all.
    let options = SerializeOptions::new().skip_default_fields(false);
    DynamicMessage::decode(output, message)?
        .serialize_with_options(&mut serde_json::Serializer::new(&mut line), &options)?;
    line.push(b'\n');
    Ok(line.into())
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
