//! Calling the API, for the command line and the console.

use std::sync::LazyLock;
use std::time::Duration;

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, SerializeOptions};
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Channel;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::catalog::Source;
use crate::client::{BoxError, bearer, endpoint};
use crate::proto::metadata::OMIT_STATIC_DATA;
use crate::proto::{DESCRIPTORS, v1};

pub use crate::proto::codes::{as_message, describe};
pub use tonic::{Code, IntoRequest, Status, Streaming};

pub type Connection = InterceptedService<Channel, Bearer>;

#[derive(Clone)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: tonic::Request<()>) -> Result<tonic::Request<()>, Status> {
        if let Some(value) = &self.0 {
            request.metadata_mut().insert("authorization", value.clone());
        }
        Ok(request)
    }
}

/// An `https` URL is verified against `authority`, a PEM certificate, or else the system's roots.
pub async fn connect(url: &str, key: Option<&str>, authority: Option<Vec<u8>>) -> Result<Connection, BoxError> {
    let endpoint = endpoint(url, authority.as_deref())?;
    let endpoint = endpoint.connect_timeout(Duration::from_secs(5)).timeout(Duration::from_secs(150));
    let bearer = Bearer(key.map(bearer).transpose()?);
    Ok(InterceptedService::new(endpoint.connect().await?, bearer))
}

/// Whether a write that failed so may have taken effect.
pub fn leaves_doubt(status: &Status) -> bool {
    use tonic::Code::{Cancelled, DeadlineExceeded, Internal, Unavailable, Unknown};
    matches!(status.code(), Cancelled | DeadlineExceeded | Internal | Unavailable | Unknown)
}

pub async fn is_serving(connection: Connection) -> Result<bool, Status> {
    let reply = HealthClient::new(connection).check(HealthCheckRequest::default()).await?;
    Ok(reply.get_ref().status() == ServingStatus::Serving)
}

/// Asks that items leave out the custom pieces that their definitions give them.
pub fn without_static_data<M>(message: M) -> tonic::Request<M> {
    let mut request = tonic::Request::new(message);
    OMIT_STATIC_DATA.add_to(&mut request);
    request
}

pub struct Export {
    pub account: v1::ExportAccountResponse,
    pub has_older_history: bool,
}

/// Joins the parts of an export, with up to this many of the latest transactions.
pub async fn join_export(
    mut parts: Streaming<v1::ExportAccountResponse>,
    transactions: usize,
) -> Result<Export, Status> {
    // The state comes first, so once there is enough history there is everything.
    let mut all = v1::ExportAccountResponse::default();
    while all.transactions.len() <= transactions
        && let Some(part) = parts.message().await?
    {
        all.merge(part.encode_to_vec().as_slice()).map_err(|error| Status::from_error(error.into()))?;
    }
    let has_older_history = all.transactions.len() > transactions;
    all.transactions.truncate(transactions);
    Ok(Export { account: all, has_older_history })
}

/// The version, and the catalog as JSON.
pub async fn join_catalog(mut parts: Streaming<v1::GetCatalogResponse>) -> Result<(i64, Vec<u8>), Status> {
    let (mut version, mut json) = (0, Vec::new());
    while let Some(part) = parts.message().await? {
        version = part.version;
        json.extend(part.json);
    }
    Ok((version, json))
}

/// The version, and its files.
pub async fn join_catalog_files(
    mut parts: Streaming<v1::GetCatalogFilesResponse>,
) -> Result<(i64, Vec<Source>), Status> {
    let (mut version, mut files) = (0, Vec::<Source>::new());
    while let Some(part) = parts.message().await? {
        version = part.version;
        match files.last_mut().filter(|last| last.name == part.name) {
            Some(last) => last.bytes.extend(part.content),
            None => files.push(Source { name: part.name, bytes: part.content }),
        }
    }
    Ok((version, files))
}

fn descriptor(name: &str) -> Result<MessageDescriptor, BoxError> {
    static POOL: LazyLock<Option<DescriptorPool>> = LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).ok());
    let found = POOL.as_ref().and_then(|pool| pool.get_message_by_name(&format!("tallykeep.v1.{name}")));
    Ok(found.ok_or("no such message")?)
}

/// A message of `tallykeep.v1` as the JSON that the HTTP interface would send.
pub fn to_json(name: &str, message: &impl Message) -> Result<serde_json::Value, BoxError> {
    let message = DynamicMessage::decode(descriptor(name)?, message.encode_to_vec().as_slice())?;
    Ok(message
        .serialize_with_options(serde_json::value::Serializer, &SerializeOptions::new().skip_default_fields(false))?)
}

/// A field that this build does not know is an error, since it would be lost.
pub fn from_json<M: Message + Default>(name: &str, json: serde_json::Value) -> Result<M, BoxError> {
    Ok(DynamicMessage::deserialize(descriptor(name)?, json)?.transcode_to()?)
}
