//! The replicas that a client knows. It stays with one until that fails.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};

use super::BoxError;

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

pub struct Endpoints {
    channels: Vec<Channel>,
    current: AtomicUsize,
}

impl Endpoints {
    /// Begins at any one, so that many clients spread over them. `None` if there are none.
    pub fn new(channels: Vec<Channel>) -> Option<Self> {
        if channels.is_empty() {
            return None;
        }
        Some(Self { current: AtomicUsize::new(rand::random_range(0..channels.len())), channels })
    }

    pub fn current(&self) -> usize {
        self.current.load(Relaxed)
    }

    pub fn channel(&self, index: usize) -> Channel {
        self.channels[index].clone()
    }

    /// Moves on to the next, unless another call has done so already.
    pub fn leave(&self, failed: usize) {
        let _ = self.current.compare_exchange(failed, (failed + 1) % self.channels.len(), Relaxed, Relaxed);
    }
}
