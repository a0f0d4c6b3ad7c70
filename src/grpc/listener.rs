//! Accepts connections, and speaks HTTP/1 or HTTP/2 on each.
//!
//! tonic has a loop of its own for this. It retries a failed accept with no pause, closes idle HTTP/1
//! connections after 30 s, and ends a call at its `grpc-timeout` where no layer of ours can see that.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use http::{Request, Response};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tonic::body::Body;
use tonic::transport::server::TcpIncoming;
use tower::{Service, ServiceExt};

use super::connections::{Connection, Connections, Peer};
use super::tls::Tls;

/// Per connection. A game server may keep this many calls and watches open on one.
const MAX_STREAMS: u32 = 4096;
/// Per connection. `h2` lets small frames that wait to be read cost half of this, at up to 256 bytes
/// each. So there is room for one on every stream, however many calls arrive together.
const CONNECTION_WINDOW_BYTES: u32 = 2 * 256 * MAX_STREAMS;
const MAX_HTTP1_HEAD_BYTES: usize = 64 * 1024;
const KEEPALIVE: Duration = Duration::from_secs(30);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

/// What answers the requests.
pub trait Handler:
    Service<Request<Body>, Response = Response<Body>, Error = Infallible, Future: Send> + Clone + Send + Sync + 'static
{
}

impl<S> Handler for S where
    S: Service<Request<Body>, Response = Response<Body>, Error = Infallible, Future: Send>
        + Clone
        + Send
        + Sync
        + 'static
{
}

pub struct Listener {
    pub socket: TcpListener,
    pub tls: Option<Tls>,
    pub max_connections: usize,
    /// For HTTP/1. An HTTP/2 connection stays for as long as it answers pings.
    pub idle_timeout: Duration,
}

/// What every connection of a listener shares.
struct Serving<H> {
    handler: H,
    tls: Option<Tls>,
    http: Builder<TokioExecutor>,
    draining: CancellationToken,
}

impl Listener {
    /// Serves until `stop` completes, and then until the connections have finished their calls.
    pub async fn serve(self, handler: impl Handler, stop: impl Future<Output = ()>) {
        let serving = Arc::new(Serving {
            handler,
            tls: self.tls,
            http: http(self.idle_timeout),
            draining: CancellationToken::new(),
        });
        let incoming = TcpIncoming::from(self.socket).with_nodelay(Some(true)).with_keepalive(Some(KEEPALIVE));
        let mut tasks = JoinSet::new();
        tokio::select! {
            () = stop => {}
            () = accept(incoming, Connections::new(self.max_connections), &serving, &mut tasks) => {}
        }
        serving.draining.cancel();
        while tasks.join_next().await.is_some() {}
    }
}

fn http(idle_timeout: Duration) -> Builder<TokioExecutor> {
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(idle_timeout).max_buf_size(MAX_HTTP1_HEAD_BYTES);
    builder
        .http2()
        .timer(TokioTimer::new())
        .max_concurrent_streams(MAX_STREAMS)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .keep_alive_interval(KEEPALIVE)
        .max_pending_accept_reset_streams(MAX_STREAMS as usize)
        .max_local_error_reset_streams(MAX_STREAMS as usize);
    builder
}

async fn accept<H: Handler>(
    mut incoming: TcpIncoming,
    connections: Arc<Connections>,
    serving: &Arc<Serving<H>>,
    tasks: &mut JoinSet<()>,
) {
    let mut last_warning = None::<Instant>;
    let mut is_time_to_warn = || {
        let is_time = last_warning.is_none_or(|last| last.elapsed() > WARNING_INTERVAL);
        if is_time {
            last_warning = Some(Instant::now());
        }
        is_time
    };
    while let Some(accepted) = incoming.next().await {
        while tasks.try_join_next().is_some() {}
        match accepted {
            Ok(socket) => {
                if connections.make_room() && is_time_to_warn() {
                    tracing::warn!(
                        "there are too many connections, so the oldest that have shown no key are being closed"
                    );
                }
                tasks.spawn(Arc::clone(serving).run(socket, connections.open().await));
            }
            Err(error) => {
                if is_time_to_warn() {
                    tracing::warn!(%error, "a connection could not be accepted");
                }
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

impl<H: Handler> Serving<H> {
    async fn run(self: Arc<Self>, socket: TcpStream, connection: Connection) {
        let peer = Arc::clone(&connection.peer);
        let served = async {
            let Some(tls) = &self.tls else { return self.speak_http(socket, peer).await };
            // Boxed, so that a connection without TLS keeps no room for it.
            if let Some(socket) = Box::pin(tls.accept(socket)).await {
                Box::pin(self.speak_http(socket, peer)).await;
            }
        };
        connection.closing.run_until_cancelled(served).await;
    }

    async fn speak_http(&self, socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, peer: Arc<Peer>) {
        let handler = self.handler.clone().map_request(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(Arc::clone(&peer));
            request.map(Body::new)
        });
        let mut connection = pin!(self.http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(handler)));
        let ended = match self.draining.run_until_cancelled(connection.as_mut()).await {
            Some(ended) => ended,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(error) = ended {
            tracing::debug!(error, "a connection failed");
        }
    }
}
