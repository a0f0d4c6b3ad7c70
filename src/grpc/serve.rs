//! Puts the services on a socket, and takes them off it gently.

use std::convert::Infallible;
use std::time::Duration;

use metrics_exporter_prometheus::PrometheusHandle;
use tokio::net::TcpListener;
use tonic::body::Body;
use tonic::codec::CompressionEncoding::Gzip;
use tonic::service::Routes;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;
use tower::BoxError;

use super::api::Api;
use super::layers;
pub use super::layers::Options;
pub use super::listener::Listener;
use super::proto::MAX_OPEN_REQUEST_BYTES;
use super::proto::generated::{
    action_limit_service_server, admin_service_server, auth_service_server, economy_service_server,
    import_service_server, inventory_service_server, mail_service_server, support_service_server,
    transaction_service_server,
};
pub use super::tls::Tls;
use crate::proto::DESCRIPTORS;

pub const METRICS_CONNECTIONS: usize = 16;
/// The names that health answers for. Empty is the server as a whole.
const SERVICES: [&str; 10] = [
    "",
    action_limit_service_server::SERVICE_NAME,
    inventory_service_server::SERVICE_NAME,
    transaction_service_server::SERVICE_NAME,
    mail_service_server::SERVICE_NAME,
    support_service_server::SERVICE_NAME,
    economy_service_server::SERVICE_NAME,
    import_service_server::SERVICE_NAME,
    admin_service_server::SERVICE_NAME,
    auth_service_server::SERVICE_NAME,
];

/// Prepares to serve. The future runs until `api.stopping` is cancelled and the connections have
/// drained; the caller bounds that wait.
pub fn serve(api: Api, listener: Listener, options: Options) -> Result<impl Future<Output = ()>, BoxError> {
    let (reporter, health) = tonic_health::server::health_reporter();
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            // So that grpcurl can show an error's details.
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    // The middleware has read and limited every request but reflection's.
    let routes = Routes::new(health)
        .add_service(reflection().build_v1()?.max_decoding_message_size(MAX_OPEN_REQUEST_BYTES).accept_compressed(Gzip))
        .add_service(
            reflection().build_v1alpha()?.max_decoding_message_size(MAX_OPEN_REQUEST_BYTES).accept_compressed(Gzip),
        )
        .add_service(action_limit_service_server::ActionLimitServiceServer::new(api.clone()))
        .add_service(inventory_service_server::InventoryServiceServer::new(api.clone()))
        .add_service(transaction_service_server::TransactionServiceServer::new(api.clone()))
        .add_service(mail_service_server::MailServiceServer::new(api.clone()))
        .add_service(support_service_server::SupportServiceServer::new(api.clone()))
        .add_service(economy_service_server::EconomyServiceServer::new(api.clone()))
        .add_service(import_service_server::ImportServiceServer::new(api.clone()))
        .add_service(auth_service_server::AuthServiceServer::new(api.clone()))
        .add_service(admin_service_server::AdminServiceServer::new(api.clone()).max_decoding_message_size(usize::MAX));
    let stack = layers::stack(routes, &api, options)?;
    Ok(listener.serve(stack, report_health(api, reporter)))
}

/// Makes health follow the database until the server stops, and then ends health's own streams.
async fn report_health(api: Api, mut reporter: HealthReporter) {
    let mut healthy = api.engine.health();
    loop {
        healthy.mark_unchanged();
        let serving = api.obstacle().is_none();
        for service in SERVICES {
            reporter
                .set_service_status(service, if serving { ServingStatus::Serving } else { ServingStatus::NotServing })
                .await;
        }
        if api.stopping.is_cancelled() && !serving {
            break;
        }
        api.stopping.run_until_cancelled(healthy.changed()).await;
    }
    for service in SERVICES {
        reporter.clear_service_status(service).await;
    }
}

/// Answers every request on `listener` with the metrics, in Prometheus's text format.
pub async fn serve_metrics(socket: TcpListener, metrics: PrometheusHandle, idle_timeout: Duration) {
    let page = tower::service_fn(move |_| {
        let response = http::Response::builder()
            .header(http::header::CONTENT_TYPE, "text/plain; version=0.0.4")
            .body(Body::new(metrics.render()));
        std::future::ready(Ok::<_, Infallible>(response.unwrap_or_default()))
    });
    let listener = Listener { socket, tls: None, max_connections: METRICS_CONNECTIONS, idle_timeout };
    listener.serve(page, std::future::pending()).await;
}
