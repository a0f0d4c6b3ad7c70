//! TLS for callers, and to Postgres.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use tokio_rustls::rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use crate::http::{JSON, send_on};
use crate::support::*;

/// The paths of a new certificate for localhost, and of its key.
fn certify(folder: &tempfile::TempDir, name: &str) -> [String; 2] {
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
async fn the_database_is_reached_over_verified_tls() {
    let (folder, mut cluster) = (open_folder(), Cluster::start(&[]));
    let ([certificate, key], [stranger, _]) = (certify(&folder, "postgres"), certify(&folder, "stranger"));
    cluster.own(folder.path());
    for setting in
        ["ssl = on".to_owned(), format!("ssl_cert_file = '{certificate}'"), format!("ssl_key_file = '{key}'")]
    {
        cluster.database().execute(&format!("alter system set {setting}")).await;
    }
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    cluster = cluster.restart_with(&["listen_addresses=127.0.0.1", &format!("port={port}")]);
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
