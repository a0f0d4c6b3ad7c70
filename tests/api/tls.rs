//! TLS for callers, and to Postgres.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use base64::prelude::*;
use tokio_rustls::rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use crate::database::refusal;
use crate::support::*;

/// The paths of a new certificate for localhost, and of its key.
pub fn certify(folder: &tempfile::TempDir, name: &str) -> [String; 2] {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    [("crt", made.cert.pem()), ("key", made.signing_key.serialize_pem())].map(|(extension, pem)| {
        let path = format!("{}/{name}.{extension}", folder.path().display());
        fs::write(&path, pem).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        path
    })
}

#[tokio::test]
async fn callers_reach_grpc_and_json_over_tls_alone() {
    let folder = open_folder();
    let ([certificate, key], [stranger, _]) = (certify(&folder, "server"), certify(&folder, "stranger"));
    let app = App::with("", &[("tls_certificate", &certificate), ("tls_key", &key)]).await;
    let endpoint = app.address.replace("127.0.0.1", "https://localhost");
    says!(
        run(&["catalog", "history", "--endpoint", &endpoint, "--ca-certificate", &certificate], &[]).await.ok(),
        "--catalog"
    );
    says!(run(&["health", "--endpoint", &endpoint, "--ca-certificate", &stranger], &[]).await.error(), "certificate");
    app.cli(&["health"]).await.error();

    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(&certificate).unwrap()).unwrap();
    #[allow(deprecated, reason = "the server uses ring too")]
    let mut config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    let socket = tokio::net::TcpStream::connect(&app.address).await.unwrap();
    let socket = tokio_rustls::TlsConnector::from(Arc::new(config))
        .connect("localhost".try_into().unwrap(), socket)
        .await
        .unwrap();
    assert_eq!(
        send_on(socket, "POST", "/tallykeep.v1.InventoryService/ListDefinitions", &[JSON], "{}").await.status,
        200
    );
}

#[tokio::test]
async fn a_certificate_for_a_plain_endpoint_gets_a_warning() {
    let (app, folder) = (App::start().await, open_folder());
    let [certificate, _] = certify(&folder, "server");
    says!(app.cli(&["health", "--ca-certificate", &certificate]).await.ok(), "nothing is encrypted");
}

/// A Postgres that offers TLS on a port of localhost, and that port.
async fn postgres_with(folder: &tempfile::TempDir, certificate: &str, key: &str) -> (Cluster, u16) {
    let cluster = Cluster::start(&[]);
    cluster.own(folder.path());
    for setting in
        ["ssl = on".to_owned(), format!("ssl_cert_file = '{certificate}'"), format!("ssl_key_file = '{key}'")]
    {
        cluster.database().execute(&format!("alter system set {setting}")).await;
    }
    let port = free_port();
    (cluster.restart_with(&["listen_addresses=127.0.0.1", &format!("port={port}")]), port)
}

#[tokio::test]
async fn a_version_1_certificate_ends_a_start_with_what_to_do() {
    let folder = open_folder();
    let [certificate, key] = certify(&folder, "postgres");
    let mut der = CertificateDer::from_pem_file(&certificate).unwrap().to_vec();
    let version = der.windows(5).position(|field| field == [0xa0, 3, 2, 1, 2]).unwrap();
    der[version + 4] = 0;
    let lines = Vec::from_iter(der.chunks(48).map(|line| BASE64_STANDARD.encode(line))).join("\n");
    fs::write(&certificate, format!("-----BEGIN CERTIFICATE-----\n{lines}\n-----END CERTIFICATE-----\n")).unwrap();
    let (_cluster, port) = postgres_with(&folder, &certificate, &key).await;
    let url = format!("postgres://tallykeep@localhost:{port}/postgres");
    says!(refusal(&url, &[]).await, "X.509 version 1", "sslmode=disable");
    Replica::serve(&format!("{url}?sslmode=disable"), &[]).await;
}

#[tokio::test]
async fn verify_ca_trusts_the_root_that_is_named_and_no_other() {
    let folder = open_folder();
    let ([certificate, key], [stranger, _]) = (certify(&folder, "postgres"), certify(&folder, "stranger"));
    let (_cluster, port) = postgres_with(&folder, &certificate, &key).await;
    let serve = |root: &str, systems_roots: &str| {
        let url = format!("postgres://tallykeep@127.0.0.1:{port}/postgres?sslmode=verify-ca&sslrootcert={root}");
        let mut serve = command(&["serve"], &[("database_url", &url), ("listen", "127.0.0.1:0")]);
        serve.env("SSL_CERT_FILE", systems_roots).env_remove("SSL_CERT_DIR");
        serve
    };
    Replica::start(serve(&certificate, &certificate)).await;
    for (systems_roots, cause) in
        [(&certificate, "set the variable SSL_CERT_FILE"), (&stranger, "TLS with the database failed")]
    {
        let output = tokio::time::timeout(PATIENCE, serve(&stranger, systems_roots).output()).await.unwrap().unwrap();
        says!(String::from_utf8_lossy(&output.stderr), cause);
    }
}

#[tokio::test]
async fn the_database_is_reached_over_verified_tls() {
    let folder = open_folder();
    let ([certificate, key], [stranger, _]) = (certify(&folder, "postgres"), certify(&folder, "stranger"));
    let (cluster, port) = postgres_with(&folder, &certificate, &key).await;
    let url =
        |root: &str| format!("postgres://tallykeep@localhost:{port}/postgres?sslmode=verify-full&sslrootcert={root}");
    let app = App::on(Database { url: url(&certificate) }, "", &[]).await;
    app.player("ada").earn(1).await;
    let encrypted = "select count(*) from pg_stat_ssl join pg_stat_activity using (pid) where ssl and application_name = 'tallykeep'";
    assert!(app.database.number(encrypted).await > 0);
    let settings = [("database_url", &*url(&stranger)), ("listen", "127.0.0.1:0"), ("database_wait", "0s")];
    says!(run(&["serve"], &settings).await.error(), "certificate");
    drop(cluster);
}
