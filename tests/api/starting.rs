//! `serve`, `dev`, `init`, the compose file and the library.

use std::fs;

use futures_util::future::join_all;

use crate::manual::page;
use crate::support::*;

#[tokio::test]
async fn replicas_that_start_together_migrate_and_publish_once() {
    let (database, catalog) = (Database::create().await, sample_catalog());
    let settings = [("catalog", catalog.to_str().unwrap())];
    for replica in join_all((0..4).map(|_| Replica::serve(&database.url, &settings))).await {
        like!(replica.player("ada").consume(APPLE, 1).await, {"allowed": true});
    }
    assert_eq!(database.number("select count(*) from catalogs").await, 1);
}

#[tokio::test]
async fn serve_waits_for_a_database_that_is_still_starting() {
    let database = Database::create().await;
    let proxy = Proxy::start(&Database { url: database.url.clone() + "/not-yet" }).await;
    says!(
        run(&["serve", "--database-url", &proxy.url, "--listen", "127.0.0.1:0"], &[("database_wait", "0s")])
            .await
            .error(),
        "cannot use the database"
    );
    let tries = proxy.connections();
    let (replica, ()) = tokio::join!(Replica::serve(&proxy.url, &[]), async {
        until("it has tried twice", async || proxy.connections() > tries + 1).await;
        proxy.point_at(&database);
    });
    says!(replica.log(), "waiting up to 60s for the database");
}

#[tokio::test]
async fn a_start_that_cannot_work_names_the_cause_and_no_secret() {
    let (database, folder) = (Database::create().await, open_folder());
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    let file = |name: &str, text: &str| {
        fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    };
    let cases: [(&[&str], Settings, &str); 10] = [
        (&["--listen", &taken], &[], "Address already in use"),
        (&["--listen", "0.0.0.0:0"], &[], "not loopback, with no keys"),
        (&["--listen", "50051"], &[], "not an address"),
        (&[], &[("lanes", "0")], "lanes must be from 1"),
        (&[], &[("heartbeat", "often")], "heartbeat"),
        (&[], &[("keys.a.secret", "hunter2"), ("keys.a.role", "server")], "at least 16"),
        (&["--config", &file("a.toml", "lisen = \"x\"")], &[], "did you mean \"listen\""),
        (&["--config", &file("b.toml", "\ntoken_secrets = [hunter2]")], &[], "line 2"),
        (&["--catalog", &file("c.toml", "[limits.A]")], &[], "c.toml:1: error: limits.A needs `max_uses`"),
        (
            &["--database-url", &database.url.replace("tallykeep@", "tallykeep:hunter2@").replace("/test_", "/no_")],
            &[],
            "does not exist",
        ),
    ];
    for (flags, settings, cause) in cases {
        let usual = [("database_url", &*database.url), ("listen", "127.0.0.1:0")];
        let error = run(&[&["serve"], flags].concat(), &[&usual, settings].concat()).await.error();
        says!(error, cause);
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn a_variable_overrides_the_file_and_a_flag_overrides_both() {
    let (database, folder) = (Database::create().await, open_folder());
    let file = folder.path().join("settings.toml");
    fs::write(&file, "\u{feff}listen = \"wrong\"\r\nlanes = 0\r\nlog_format = \"json\"\r\n").unwrap();
    let arguments =
        ["serve", "--config", file.to_str().unwrap(), "--listen", "127.0.0.1:0", "--database-url", &database.url];
    let replica = Replica::start(command(&arguments, &[("listen", "also wrong"), ("lanes", "3")])).await;
    assert!(replica.log().starts_with('{'));
    says!(replica.fails(Code::FailedPrecondition, "SetClock", json!({"unix_millis": 1})).await, "--test-clock");
}

#[test]
fn cargo_reads_the_manifest_with_only_what_the_dockerfile_has_at_its_first_build() {
    says!(page("Dockerfile"), "COPY Cargo.toml Cargo.lock ./", "tee build.rs > src/main.rs");
    let folder = folder_with(&[("Cargo.toml", &page("Cargo.toml")), ("build.rs", "")]);
    fs::create_dir(folder.path().join("src")).unwrap();
    fs::write(folder.path().join("src/main.rs"), "").unwrap();
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let read = cargo.args(["metadata", "--no-deps", "--offline"]).current_dir(folder.path()).output().unwrap();
    assert!(read.status.success(), "{}", String::from_utf8_lossy(&read.stderr));
}

#[tokio::test]
async fn the_compose_files_command_gives_what_dev_does() {
    let (database, compose) = (Database::create().await, page("docker-compose.yml"));
    let json_after = |key: &str| -> Vec<String> {
        let line = compose.lines().filter_map(|line| line.trim().strip_prefix(key)).next_back().unwrap();
        serde_json::from_str(line).unwrap()
    };
    // Only what the container's own network and mounts would provide is replaced.
    says!(compose, "- ./config:/config:ro", "- \"127.0.0.1:50051:50051\"");
    let folder = open_folder();
    run(&["init", folder.path().to_str().unwrap()], &[]).await.ok();
    let config = format!("{}/config", folder.path().display());
    let on_this_machine = |argument: &String| match argument.as_str() {
        "postgres://tallykeep:tallykeep@postgres/tallykeep" => database.url.clone(),
        _ => argument.replacen("/config", &config, 1).replace(":50051", ":0"),
    };
    let arguments = Vec::from_iter(json_after("command:").iter().map(on_this_machine));
    let mut replica = Replica::start(command(&Vec::from_iter(arguments.iter().map(String::as_str)), &[])).await;
    like!(replica.player("ada").consume(APPLE, 1).await, {"allowed": true});
    says!(Browser::at(&replica.address).open("/console").await.html, "Development");
    replica.cli(&Vec::from_iter(json_after("test:")[2..].iter().map(String::as_str))).await.ok();

    replica.set_clock(T0).await;
    let token = text(&replica.player("ada").call("CreatePlayerToken", json!({})).await["token"]);
    let ada = replica.key(&token).player("ada");
    fs::write(format!("{config}/catalog/new.toml"), "limits.New = { max_uses = 4 }").unwrap();
    until("what was saved is live", async || ada.attempt("GetUsage", json!({"action_tag": "New"})).await.is_ok()).await;
    assert!(!replica.greeting.contains(&database.url) && replica.stop().await);
}

#[tokio::test]
async fn dev_with_no_catalog_keeps_the_sample() {
    let database = Database::create().await;
    let dev = Replica::start(command(&["dev", "--listen", "127.0.0.1:0", "--database-url", &database.url], &[])).await;
    // A second `dev` marks the time: by its second publish, the first has looked for files as often as one takes.
    let (other, folder) = (Database::create().await, folder_with(&[("a.toml", "")]));
    let arguments =
        ["dev", "--listen", "127.0.0.1:0", "--database-url", &other.url, "--catalog", folder.path().to_str().unwrap()];
    let _watching = Replica::start(command(&arguments, &[])).await;
    for version in [2, 3] {
        fs::write(folder.path().join("a.toml"), format!("limits.A.max_uses = {version}")).unwrap();
        until("it is published", async || {
            other.number("select count(*) from catalogs where body::text like '%max_uses%'").await == version - 1
        })
        .await;
    }
    like!(dev.player("ada").consume(APPLE, 1).await, {"allowed": true});
}

#[tokio::test]
async fn dev_keeps_its_data_restarts_postgres_and_publishes_what_is_saved() {
    let folder = open_folder();
    let [root, data, catalog] = ["", "/data", "/config/catalog"].map(|it| format!("{}{it}", folder.path().display()));
    says!(run(&["init", &root], &[]).await.ok(), format!("tallykeep dev --catalog {catalog}"));
    says!(run(&["init", &root], &[]).await.error(), "already exists");
    let arguments = ["dev", "--listen", "127.0.0.1:0", "--data-dir", &data, "--catalog", &catalog];
    let mut dev = Replica::start(command(&arguments, &[])).await;
    says!(
        dev.stdout.next_line().await.unwrap().unwrap() + &dev.stdout.next_line().await.unwrap().unwrap(),
        "grpcurl",
        dev.address
    );
    says!(run(&arguments, &[]).await.error(), "another `tallykeep dev` is using");
    dev.player("ada").earn(7).await;

    fs::rename(&catalog, format!("{catalog}.away")).unwrap();
    until("the missing folder is reported", async || dev.log().contains("the live catalog stays")).await;
    fs::rename(format!("{catalog}.away"), &catalog).unwrap();

    let save = |text: &str| fs::write(format!("{catalog}/new.toml"), text).unwrap();
    save("limits.New = { max_uses = ");
    until("the mistake is reported", async || dev.log().contains("new.toml:1")).await;
    save("limits.New = { max_uses = 4 }");
    until("it is live", async || dev.player("ada").attempt("GetUsage", json!({"action_tag": "New"})).await.is_ok())
        .await;

    let database = Database {
        url: format!("postgres://{}", dev.greeting.split_once("postgres://").unwrap().1.lines().next().unwrap()),
    };
    assert_eq!(database.number("select count(*) where current_setting('fsync') = 'on'").await, 1);
    kill_postgres(std::path::Path::new(&format!("{data}/postgres")), nix::sys::signal::SIGQUIT);
    until("Postgres is back", async || {
        dev.log().contains("starting it again") && dev.player("ada").attempt("ListItems", json!({})).await.is_ok()
    })
    .await;
    dev.restart().await;
    assert_eq!(dev.player("ada").gold().await, 7);
    assert!(dev.stop().await && !fs::exists(format!("{data}/postgres/postmaster.pid")).unwrap());
}

#[tokio::test]
async fn the_library_starts_a_server_that_its_generated_client_can_call() {
    use tallykeep::v1::{GetDefinitionRequest, inventory_service_client::InventoryServiceClient};
    let (database, catalog) = (Database::create().await, sample_catalog());
    let settings =
        [("database_url", &*database.url), ("listen", "127.0.0.1:0"), ("catalog", catalog.to_str().unwrap())];
    let server = tallykeep::Server::start(tallykeep::Settings::load(None, &settings).unwrap()).await.unwrap();
    let mut client = InventoryServiceClient::connect(format!("http://{}", server.address())).await.unwrap();
    let reply = client.get_definition(GetDefinitionRequest { definition_id: "apple".into() }).await.unwrap();
    assert_eq!(reply.into_inner().definition.unwrap().name, "Apple");
    server.stop().await.unwrap();
}
