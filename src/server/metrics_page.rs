//! Records this process's metrics, and serves them.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Context;
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::{Settings, grpc};

/// Returns where it listens, or `None` if metrics are off.
pub async fn start(settings: &Settings, tasks: &mut JoinSet<()>) -> anyhow::Result<Option<SocketAddr>> {
    let listen = &settings.metrics_listen;
    if listen.is_empty() {
        return Ok(None);
    }
    let listener =
        TcpListener::bind(listen).await.with_context(|| format!("metrics_listen: cannot listen on {listen}"))?;
    let address = listener.local_addr()?;
    let metrics = PrometheusBuilder::new()
        .set_buckets(&[0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0])?
        .set_buckets_for_metric(
            Matcher::Suffix("batch_size".to_owned()),
            &[1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0],
        )?
        .install_recorder()
        .context("metrics_listen: this process already records its metrics elsewhere")?;
    tasks.spawn(grpc::serve::serve_metrics(listener, metrics.clone(), settings.idle_timeout));
    // Histograms keep every sample until this folds them into their buckets.
    tasks.spawn(async move {
        loop {
            sleep(Duration::from_secs(1)).await;
            metrics.run_upkeep();
        }
    });
    Ok(Some(address))
}
