//! Strangers and players who ask for more than their share.

use bytes::Bytes;
use tokio::net::TcpStream;
use tokio::time::sleep;

use crate::stage::{Figure, HEAVY_TIME, Stage, repeat};
use crate::support::heavy::{self, HEALTH_CHECK, unfinished_calls};
use crate::support::*;

pub async fn unfinished_health_checks() -> Vec<Figure> {
    let stage = Stage::with("").await;
    let stranger = || Client::to(&stage.app.address);
    let silent = async {
        let _calls = unfinished_calls(&stranger(), HEALTH_CHECK, 4096, &Bytes::new());
        repeat(async || assert_eq!(send(&stage.app.address, "GET", "/readyz", &[], "").await.status, 200)).await;
    };
    let message = heavy::nearly_whole_message(4 << 20);
    let large = async {
        let _calls = unfinished_calls(&stranger(), HEALTH_CHECK, 300, &message);
        sleep(HEAVY_TIME).await;
    };
    vec![
        stage.judge("4,096 health checks that send nothing", silent).await,
        stage.judge("300 nearly whole messages of 4 MiB", large).await,
    ]
}

pub async fn full_share_of_calls() -> Vec<Figure> {
    let stage = Stage::with("").await;
    let mut players = Vec::new();
    for number in 0..150 {
        players.push(stage.token_holder(&number.to_string()).await);
    }
    let input = async {
        let path = "/tallykeep.v1.ActionLimitService/GetUsage";
        let _calls = Vec::from_iter(players.iter().map(|player| unfinished_calls(player, path, 30, &Bytes::new())));
        repeat(async || drop(stage.app.cli(&["health"]).await.ok())).await;
    };
    vec![stage.judge("Players fill their calls; health is checked", input).await]
}

pub async fn unread_watches() -> Vec<Figure> {
    let mut figures = Vec::new();
    for (name, scope) in [("Unread watches of 1,000 characters", "character"), ("  who share their limits", "account")]
    {
        let stage = Stage::with(&heavy::limits(5000, scope)).await;
        let ada = stage.token_holder("ada/").await;
        let input = async {
            let watch = || ada.watch("WatchPlayers", heavy::made_up_characters("ada"));
            let _unread = [watch().await, watch().await];
            sleep(HEAVY_TIME).await;
        };
        figures.push(stage.judge(name, input).await);
    }
    figures
}

pub async fn listing_offers() -> Vec<Figure> {
    let stage = Stage::with(&(heavy::offers(1000) + heavy::SMELTING)).await;
    let mut figures = Vec::new();
    for (name, account, ore) in
        [("ListOffers: 1,000 offers, 1,000 stacks", "ada", 2000), ("  with 9,990 stacks", "bob", 19_980)]
    {
        heavy::fill_bag(&stage.admin.player(account), "ore", ore).await;
        let player = stage.token_holder(account).await;
        let input = repeat(async || {
            match player.attempt("ListOffers", json!({"group_id": "forge", "page_size": 1000})).await {
                Ok(page) => assert_eq!(list(&page["offers"]).len(), 1000),
                Err(status) => assert_eq!(error_info(&status).reason, "PLAYER_RATE"),
            }
        });
        figures.push(stage.judge(name, input).await);
    }
    figures
}

pub async fn large_json() -> Vec<Figure> {
    let stage = Stage::with("").await;
    let (ada, body) = (stage.token_holder("ada/").await, Bytes::from(heavy::empty_players()));
    let headers = [JSON, ("authorization", &ada.headers["authorization"])];
    let input = repeat(async || {
        let path = "/tallykeep.v1.TransactionService/WatchPlayers";
        assert!(send(&stage.app.address, "POST", path, &headers, body.clone()).await.status.is_client_error());
    });
    vec![stage.judge("JSON with 340,000 empty players", input).await]
}

pub async fn idle_connections() -> Vec<Figure> {
    rlimit::increase_nofile_limit(8192).unwrap();
    let mut stage = Stage::with("").await;
    stage.app.first = stage.app.replica_under("ulimit -n 1024", &crate::stage::SETTINGS).await;
    let input = async {
        let mut idle = Vec::new();
        for _ in 0..1100 {
            idle.push(TcpStream::connect(&stage.app.address).await.unwrap());
        }
        sleep(HEAVY_TIME).await;
    };
    vec![stage.judge("1,100 idle connections, 1,024 files", input).await]
}
