//! Calling the API, for the command line and the console.

mod json;
mod parts;
mod replies;
mod times;

use std::time::Duration;

use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Channel;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::client::{bearer, endpoint};
use crate::proto::metadata::OMIT_STATIC_DATA;

pub use crate::proto::codes::{as_message, describe};
pub use json::{from_json, to_json};
pub use parts::{CatalogFiles, CatalogJson, Export, join_catalog, join_catalog_files, join_export};
pub use replies::{as_publish_reply, change_of_holding};
pub use times::parse_time;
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
pub async fn connect(url: &str, key: Option<&str>, authority: Option<Vec<u8>>) -> anyhow::Result<Connection> {
    let endpoint = endpoint(url, authority.as_deref()).map_err(anyhow::Error::from_boxed)?;
    let endpoint = endpoint.connect_timeout(Duration::from_secs(5)).timeout(Duration::from_secs(150));
    let bearer = Bearer(key.map(bearer).transpose().map_err(anyhow::Error::from_boxed)?);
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
