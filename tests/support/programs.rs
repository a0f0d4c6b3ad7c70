//! The proxies that studios put around Tallykeep: nginx in front, and PgBouncer behind. `scripts/test` installs them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Stdio;

use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use super::{Database, open_folder, until};

/// A port that was free a moment ago.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn command(name: &str) -> Command {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&path).chain([PathBuf::from("/usr/sbin")]).map(|folder| folder.join(name));
    Command::new(places.find(|it| it.is_file()).unwrap_or_else(|| panic!("{name} is not installed")))
}

pub struct Program {
    pub address: String,
    _child: Child,
    _folder: TempDir,
}

impl Program {
    async fn start(mut command: Command, port: u16, folder: TempDir) -> Self {
        let log = folder.path().join("stderr");
        let stderr = fs::File::create(&log).unwrap();
        let mut child = command.stdin(Stdio::null()).stderr(stderr).kill_on_drop(true).spawn().unwrap();
        let address = format!("127.0.0.1:{port}");
        until("the program listens", async || {
            assert!(child.try_wait().unwrap().is_none(), "{}", fs::read_to_string(&log).unwrap());
            TcpStream::connect(&address).await.is_ok()
        })
        .await;
        Self { address, _child: child, _folder: folder }
    }

    /// With nothing for the replica but `proxy_pass`.
    pub async fn nginx(replica: &str) -> Self {
        let (folder, port) = (open_folder(), free_port());
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};"));
        let config = format!(
            "daemon off; master_process off; pid pid; error_log stderr; events {{}}
             http {{ access_log off; {}
                     server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://{replica}; }} }} }}",
            temporary.join(" ")
        );
        fs::write(folder.path().join("nginx.conf"), config).unwrap();
        let mut nginx = command("nginx");
        nginx.args(["-c", "nginx.conf", "-p"]).arg(folder.path());
        Self::start(nginx, port, folder).await
    }

    /// With its defaults, which include session mode. It calls the database `game`.
    pub async fn pgbouncer(database: &Database) -> Self {
        let (folder, port, socket) = (open_folder(), free_port(), database.socket());
        let name = database.url.split_once('?').unwrap().0.rsplit('/').next().unwrap();
        let [config, users] = ["pgbouncer.ini", "users"].map(|name| folder.path().join(name));
        fs::write(&users, "\"tallykeep\" \"\"\n").unwrap();
        let text = format!(
            "[databases]\ngame = host={} dbname={name}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = trust\nauth_file = {}\n",
            socket.parent().unwrap().display(),
            users.display()
        );
        fs::write(&config, text).unwrap();
        let mut pgbouncer = command("pgbouncer");
        // It refuses root, as Postgres does.
        let owner = socket.metadata().unwrap();
        pgbouncer.arg(config).uid(owner.uid()).gid(owner.gid());
        Self::start(pgbouncer, port, folder).await
    }
}
