//! The replicas that a client knows. It stays with one until that fails.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};

use super::BoxError;

/// A proxy may allow as few as 100 streams on a connection. The first connection's others are for calls.
const MIRRORS_PER_CONNECTION: usize = 64;

/// An `https` URL is verified against `authority`, a PEM certificate, or else the system's roots.
pub fn endpoint(url: &str, authority: Option<&[u8]>) -> Result<Endpoint, BoxError> {
    let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
    let endpoint = Endpoint::from_shared(url)?;
    match (endpoint.uri().scheme_str(), authority) {
        (Some("http"), _) => Ok(endpoint),
        (Some("https"), None) => Ok(endpoint.tls_config(ClientTlsConfig::new().with_native_roots())?),
        (Some("https"), Some(pem)) => {
            Ok(endpoint.tls_config(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)))?)
        }
        _ => Err("it must begin with http:// or https://".into()),
    }
}

/// The connections to one endpoint. Each opens when it is first used, and again after it breaks.
pub struct Connections {
    endpoint: Endpoint,
    first: Channel,
    /// Each mirror holds a clone of its own connection's `Arc`.
    all: Mutex<Vec<Arc<Channel>>>,
}

impl Connections {
    pub fn to(endpoint: Endpoint) -> Self {
        let first = endpoint.connect_lazy();
        Self { endpoint, all: Mutex::new(vec![Arc::new(first.clone())]), first }
    }

    pub fn for_call(&self) -> Channel {
        self.first.clone()
    }

    /// Hold it for as long as the stream is open.
    pub fn for_mirror(&self) -> Arc<Channel> {
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        let mirrors_on = |connection| Arc::strong_count(connection) - 1;
        if let Some(connection) = all.iter().find(|connection| mirrors_on(connection) < MIRRORS_PER_CONNECTION) {
            return Arc::clone(connection);
        }
        let connection = Arc::new(self.endpoint.connect_lazy());
        all.push(Arc::clone(&connection));
        connection
    }
}

pub struct Endpoints {
    all: Vec<Connections>,
    current: AtomicUsize,
}

impl Endpoints {
    /// Begins at any one, so that many clients spread over them. `None` if there are none.
    pub fn new(all: Vec<Connections>) -> Option<Self> {
        if all.is_empty() {
            return None;
        }
        Some(Self { current: AtomicUsize::new(rand::random_range(0..all.len())), all })
    }

    pub fn current(&self) -> usize {
        self.current.load(Relaxed)
    }

    pub fn connections(&self, index: usize) -> &Connections {
        &self.all[index]
    }

    /// Moves on to the next, unless another call has done so already.
    pub fn leave(&self, failed: usize) {
        let _ = self.current.compare_exchange(failed, (failed + 1) % self.all.len(), Relaxed, Relaxed);
    }
}
