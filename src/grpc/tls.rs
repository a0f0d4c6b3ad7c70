//! TLS for callers. tonic's own acceptor offers HTTP/2 alone, which would shut out game engines'
//! HTTP/1.1 clients.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tower::BoxError;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
pub fn cryptography() -> crypto::CryptoProvider {
    crypto::ring::default_provider()
}

pub struct Tls(TlsAcceptor);

impl Tls {
    /// Reads a certificate chain and its private key, in PEM.
    pub fn from_files(certificate: &Path, key: &Path) -> Result<Self, BoxError> {
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
        let chain = chain.map_err(|error| format!("{}: {error}", certificate.display()))?;
        // This error could quote a line of the key, so it is not passed on.
        let key = PrivateKeyDer::from_pem_file(key)
            .map_err(|_| format!("{}: not a readable private key in PEM", key.display()))?;
        let mut config = ServerConfig::builder_with_provider(Arc::new(cryptography()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Self(Arc::new(config).into()))
    }

    /// `None` if the handshake fails.
    pub(super) async fn accept(&self, socket: TcpStream) -> Option<TlsStream<TcpStream>> {
        tokio::time::timeout(HANDSHAKE_TIMEOUT, self.0.accept(socket)).await.ok()?.ok()
    }
}
