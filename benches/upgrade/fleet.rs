//! Two replicas on one database. Each keeps its address, whichever release it runs.

use std::fs;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::support::*;

#[derive(Clone, Copy)]
pub enum Release {
    First,
    This,
}

/// A path in the first release's checkout, which has been built.
fn of_first_release(path: &str) -> PathBuf {
    let checkout =
        std::env::var("FIRST_RELEASE").expect("FIRST_RELEASE must name its folder: run scripts/bench upgrade");
    Path::new(&checkout).join(path)
}

impl Release {
    fn command(self, arguments: &[&str], settings: Settings) -> Command {
        match self {
            Self::First => command_of(&of_first_release("target/release/tallykeep"), arguments, settings),
            Self::This => command(arguments, settings),
        }
    }
}

/// Unlike a test's command, it may take minutes.
async fn output_of(mut command: Command) -> String {
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub struct Fleet {
    pub replicas: Vec<Replica>,
    cluster: Cluster,
}

impl Fleet {
    pub async fn of_the_first_release() -> Self {
        let cluster = Cluster::start(&["shared_buffers=1GB", "max_wal_size=8GB"]);
        let mut fleet = Self { replicas: Vec::new(), cluster };
        for _ in 0..2 {
            let command = fleet.serve_command(Release::First, "127.0.0.1:0");
            fleet.replicas.push(Replica::start(command).await);
        }
        fleet
    }

    /// Every replica is given the first release's sample catalog, as a studio's would keep its `--catalog`.
    pub fn serve_command(&self, release: Release, address: &str) -> Command {
        let (url, catalog) = (self.cluster.database().url, of_first_release("config/catalog"));
        release
            .command(&["serve"], &[("database_url", &url), ("listen", address), ("catalog", catalog.to_str().unwrap())])
    }

    pub async fn restart(&mut self, replica: usize, release: Release) {
        let command = self.serve_command(release, &self.replicas[replica].address);
        assert!(self.replicas[replica].stop().await, "a replica did not stop cleanly");
        self.replicas[replica] = Replica::start(command).await;
    }

    async fn run_first_program(&self, arguments: &[&str]) {
        output_of(Release::First.command(arguments, &[("endpoint", &self.replicas[0].address)])).await;
    }

    /// Each account gets a count and gold, and some get items.
    pub async fn fill(&self, accounts: &str) {
        for scenario in ["consume", "purchase"] {
            self.run_first_program(&["bench", scenario, "--accounts", accounts]).await;
        }
        self.run_first_program(&["bench", "wear"]).await;
    }

    /// The live catalog then differs from the files with which the replicas start.
    pub async fn publish_dearer_apples(&self) {
        let folder = open_folder();
        for file in of_first_release("config/catalog").read_dir().unwrap().map(Result::unwrap) {
            let text = fs::read_to_string(file.path()).unwrap().replace("cost = { gold = 5 }", "cost = { gold = 7 }");
            fs::write(folder.path().join(file.file_name()), text).unwrap();
        }
        self.run_first_program(&["catalog", "publish", folder.path().to_str().unwrap()]).await;
    }

    /// Five quests of 20 gold, less five apples at the live price.
    pub async fn run_first_example(&self, replica: &Replica) {
        let example = of_first_release("target/release/examples/game_server");
        let command = command_of(&example, &[], &[("endpoint", &format!("http://{}", replica.address))]);
        says!(output_of(command).await, "ends with 65 gold, and the watcher agrees");
    }

    pub async fn audit(&self) -> String {
        let report = output_of(command(&["audit", "--database-url", &self.cluster.database().url], &[])).await;
        assert!(!report.contains("not checked"), "{report}");
        report
    }
}
