//! Reads a request's one message, within a limit, however it is compressed. What comes out is plain gRPC.

use std::io::Read;

use bytes::{Buf, Bytes, BytesMut};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use http::{HeaderMap, Request};
use http_body_util::{BodyExt, Full};
use tonic::body::Body;
use tonic::metadata::MetadataValue;
use tonic::{Code, Status};

use super::json::{self, JsonRequest, PREFIX_BYTES};
use crate::engine::{Error, aside};
use crate::grpc::auth::Taken;
use crate::grpc::proto::MAX_REQUEST_BYTES;
use crate::grpc::status::status;
use crate::rules::quoted;

const COMPRESSED: u8 = 1;
/// Of compressed input, which may grow a thousandfold.
const INFLATED_BYTES_PER_WEIGHT: usize = 2;

/// The limit on one request, and how to say that it was passed.
#[derive(Clone, Copy)]
struct Limit {
    bytes: usize,
    is_json: bool,
}

impl Limit {
    fn check(self, found: usize, is_whole: bool) -> Result<(), Status> {
        if found <= self.bytes {
            return Ok(());
        }
        let (limit, found) = (self.bytes, if is_whole { found.to_string() } else { format!("at least {found}") });
        Err(if self.is_json {
            json::invalid(format!("the request is larger than the limit of {limit} bytes: it is {found}"))
        } else {
            status(
                Code::OutOfRange,
                "TOO_LARGE",
                format!("the request is {found} bytes, and the limit is: {limit} bytes"),
            )
        })
    }
}

/// Every byte that it holds, before and after decompressing, is added to `held`.
pub async fn read(request: Request<Body>, max_bytes: usize, held: &mut Taken) -> Result<Request<Body>, Status> {
    let (mut head, body) = request.into_parts();
    let json = head.extensions.remove::<JsonRequest>();
    // Catalog files travel in JSON as base64, which is a third larger.
    let is_base64 = json.is_some() && max_bytes > MAX_REQUEST_BYTES;
    let limit = Limit { bytes: if is_base64 { max_bytes / 3 * 4 } else { max_bytes }, is_json: json.is_some() };

    let content_encoding = take_encoding(&mut head.headers, CONTENT_ENCODING.as_str());
    if let Some(length) = head.headers.remove(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse::<usize>().ok()) {
        limit.check(if limit.is_json { length } else { length.saturating_sub(PREFIX_BYTES) }, true)?;
    }
    let is_framed = json.is_none() && content_encoding.is_none();
    let mut bytes = collect(body, limit, is_framed, held).await?;
    if let Some(encoding) = content_encoding {
        bytes = inflate(&encoding, &bytes, limit, held).await?;
    }
    let message_encoding = take_encoding(&mut head.headers, "grpc-encoding");
    if let Some(json) = json {
        bytes = json.to_grpc(&bytes).await?;
    } else if let (Some(encoding), Some([COMPRESSED, _, _, _, _, message @ ..])) = (message_encoding, bytes.get(..)) {
        bytes = json::framed(&inflate(&encoding, message, limit, held).await?);
    }
    Ok(Request::from_parts(head, Body::new(Full::new(bytes))))
}

/// `None` if the header is absent, or says that there is no encoding.
fn take_encoding(headers: &mut HeaderMap, name: &str) -> Option<String> {
    let encoding = String::from_utf8_lossy(headers.remove(name)?.as_bytes()).trim().to_lowercase();
    (!["", "identity"].contains(&encoding.as_str())).then_some(encoding)
}

/// A body that `is_framed` begins with its message's length, and so can be refused at once.
async fn collect(mut body: Body, limit: Limit, is_framed: bool, held: &mut Taken) -> Result<Bytes, Status> {
    let mut bytes = BytesMut::new();
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame?.into_data() else { continue };
        if !held.grow(data.len()) {
            return Err(Error::Overloaded.into());
        }
        bytes.extend_from_slice(&data);
        if let Some(mut length) = bytes.get(1..PREFIX_BYTES).filter(|_| is_framed) {
            limit.check(length.get_u32() as usize, true)?;
        }
        limit.check(bytes.len().saturating_sub(if is_framed { PREFIX_BYTES } else { 0 }), false)?;
    }
    Ok(bytes.freeze())
}

async fn inflate(encoding: &str, compressed: &[u8], limit: Limit, held: &mut Taken) -> Result<Bytes, Status> {
    let decoder: Box<dyn Read + Send> = match encoding {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(compressed)),
        "deflate" => Box::new(ZlibDecoder::new(compressed)),
        _ => return Err(unknown_encoding(encoding, limit)),
    };
    let mut plain = Vec::new();
    let mut bounded = decoder.take(limit.bytes as u64 + 1);
    let outcome =
        aside::compute(compressed.len() / INFLATED_BYTES_PER_WEIGHT, || bounded.read_to_end(&mut plain)).await;
    if !held.grow(plain.len()) {
        return Err(Error::Overloaded.into());
    }
    outcome.map_err(|error| {
        status(Code::InvalidArgument, "BAD_ENCODING", format!("the request is not {encoding}: {error}"))
    })?;
    limit.check(plain.len(), false)?;
    Ok(plain.into())
}

fn unknown_encoding(encoding: &str, limit: Limit) -> Status {
    let message = format!("the request is encoded as {}, and this server reads gzip and deflate", quoted(encoding));
    // gRPC prescribes this code. Over HTTP it would read as a wrong path.
    let mut status =
        status(if limit.is_json { Code::InvalidArgument } else { Code::Unimplemented }, "BAD_ENCODING", message);
    status.metadata_mut().insert("grpc-accept-encoding", MetadataValue::from_static("gzip,deflate,identity"));
    status
}
