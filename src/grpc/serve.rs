//! Puts the services on a socket, and takes them off it gently.

use std::convert::Infallible;
use std::time::Duration;

use metrics_exporter_prometheus::PrometheusHandle;
use tokio::net::TcpListener;
use tonic::service::Routes;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;
use tower::BoxError;

use super::api::Api;
use super::layers;
pub use super::layers::Options;
use super::proto::generated::{
    action_limit_service_server, admin_service_server, auth_service_server, inventory_service_server,
    support_service_server, transaction_service_server,
};
use super::proto::{DESCRIPTORS, MAX_ADMIN_REQUEST_BYTES, MAX_REQUEST_BYTES};
pub use super::tls::Tls;

/// Per connection. A game server may keep this many calls and watches open on one.
const MAX_STREAMS: u32 = 4096;
/// Per connection. `h2` lets small frames that wait to be read cost half of this, at up to 256 bytes
/// each. So there is room for one on every stream, however many calls arrive together.
const CONNECTION_WINDOW_BYTES: u32 = 2 * 256 * MAX_STREAMS;
const KEEPALIVE: Duration = Duration::from_secs(30);
/// The names that health answers for. Empty is the server as a whole.
const SERVICES: [&str; 7] = [
    "",
    action_limit_service_server::SERVICE_NAME,
    inventory_service_server::SERVICE_NAME,
    transaction_service_server::SERVICE_NAME,
    support_service_server::SERVICE_NAME,
    admin_service_server::SERVICE_NAME,
    auth_service_server::SERVICE_NAME,
];

/// Prepares to serve. The future runs until `api.stopping` is cancelled and the connections have
/// drained; the caller bounds that wait.
pub fn serve(
    api: Api,
    listener: TcpListener,
    tls: Option<Tls>,
    options: Options,
) -> Result<impl Future<Output = Result<(), BoxError>>, BoxError> {
    let (reporter, health) = tonic_health::server::health_reporter();
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let routes = Routes::new(health)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .add_service(
            action_limit_service_server::ActionLimitServiceServer::new(api.clone())
                .max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .add_service(
            inventory_service_server::InventoryServiceServer::new(api.clone())
                .max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .add_service(
            transaction_service_server::TransactionServiceServer::new(api.clone())
                .max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .add_service(
            support_service_server::SupportServiceServer::new(api.clone()).max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .add_service(
            auth_service_server::AuthServiceServer::new(api.clone()).max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .add_service(
            admin_service_server::AdminServiceServer::new(api.clone())
                .max_decoding_message_size(MAX_ADMIN_REQUEST_BYTES),
        );
    let stack = layers::stack(routes, api.access.clone(), options)?;

    let server = Server::builder()
        .accept_http1(true)
        .max_concurrent_streams(MAX_STREAMS)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .http2_keepalive_interval(Some(KEEPALIVE))
        .http2_max_pending_accept_reset_streams(Some(MAX_STREAMS as usize))
        .http2_max_local_error_reset_streams(Some(MAX_STREAMS as usize));
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true)).with_keepalive(Some(KEEPALIVE));
    let drain = report_health(api, reporter);
    Ok(async move {
        match tls {
            Some(tls) => server.serve_with_incoming_shutdown(stack, tls.accept(incoming), drain).await?,
            None => server.serve_with_incoming_shutdown(stack, incoming, drain).await?,
        }
        Ok(())
    })
}

/// Makes health follow the database until the server stops, and then ends health's own streams.
async fn report_health(api: Api, mut reporter: HealthReporter) {
    let mut healthy = api.engine.health();
    loop {
        let serving = *healthy.borrow_and_update() && !api.stopping.is_cancelled();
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
pub async fn serve_metrics(listener: TcpListener, metrics: PrometheusHandle) -> Result<(), BoxError> {
    let page = tower::service_fn(move |_| {
        let response = http::Response::builder()
            .header(http::header::CONTENT_TYPE, "text/plain; version=0.0.4")
            .body(metrics.render());
        std::future::ready(Ok::<_, Infallible>(response.unwrap_or_default()))
    });
    Ok(Server::builder().accept_http1(true).serve_with_incoming(page, TcpIncoming::from(listener)).await?)
}
