//! Keys, roles and player tokens.

use base64::prelude::*;
use jsonwebtoken::{EncodingKey, Header};

use crate::manual::{page, table_rows};
use crate::support::*;

pub const SERVER: &str = "server-secret-0123456789";
pub const ADMIN: &str = "admin-secret-0123456789";
pub const SUPPORT: &str = "support-secret-0123456789";
pub const ANALYST: &str = "analyst-secret-0123456789";
pub const DESIGNER: &str = "designer-secret-0123456789";
const SIGNING: &str = "new-token-secret-0123456789abcdef";
const RETIRING: &str = "old-token-secret-0123456789abcdef";

pub const KEYS: [(&str, &str); 13] = [
    ("keys.game.secret", SERVER),
    ("keys.game.role", "server"),
    ("keys.next.secret", "next-secret-0123456789"),
    ("keys.next.role", "server"),
    ("keys.desk.secret", SUPPORT),
    ("keys.desk.role", "support"),
    ("keys.charts.secret", ANALYST),
    ("keys.charts.role", "analyst"),
    ("keys.prices.secret", DESIGNER),
    ("keys.prices.role", "designer"),
    ("keys.ops.secret", ADMIN),
    ("keys.ops.role", "admin"),
    ("token_secrets", "new-token-secret-0123456789abcdef,old-token-secret-0123456789abcdef"),
];

pub async fn guarded(settings: Settings<'_>) -> App {
    App::with("", &[&KEYS, settings].concat()).await
}

pub async fn token(app: &App, name: &str, lifetime_seconds: i64) -> String {
    text(
        &app.key(SERVER).player(name).call("CreatePlayerToken", json!({"lifetime_seconds": lifetime_seconds})).await["token"],
    )
}

/// The manual's table is the specification: the roles that it grants each RPC.
fn granted(rpc: &str, role: &str) -> bool {
    let rows = table_rows(&page("docs/access.md"));
    let row = rows.iter().find(|row| row[0].contains(&format!("`{rpc}`")));
    row.unwrap_or_else(|| panic!("docs/access.md has no roles for {rpc}"))[1].contains(role)
}

#[tokio::test]
async fn every_rpc_is_denied_to_every_role_that_is_not_granted_it() {
    let app = guarded(&[("player_requests_per_second", "100000")]).await;
    let token = token(&app, "ada", 600).await;
    let rpcs: Vec<_> = DESCRIPTORS.services().flat_map(|service| Vec::from_iter(service.methods())).collect();
    assert!(rpcs.len() > 50);
    for rpc in rpcs.iter().map(|method| method.name()) {
        app.fails(Code::Unauthenticated, rpc, json!({})).await;
        app.key("a-guess-0123456789abcdef").fails(Code::Unauthenticated, rpc, json!({})).await;
        for (role, key) in [
            ("player", token.as_str()),
            ("server", SERVER),
            ("support", SUPPORT),
            ("analyst", ANALYST),
            ("designer", DESIGNER),
            ("admin", ADMIN),
        ] {
            let code = app.key(key).attempt(rpc, json!({})).await.map_or_else(|status| status.code(), |_| Code::Ok);
            let admitted = [Code::Ok, Code::InvalidArgument, Code::NotFound].contains(&code);
            assert!(
                if granted(rpc, role) { admitted } else { code == Code::PermissionDenied },
                "{role} {rpc}: {code:?}"
            );
        }
    }
}

#[test]
fn a_designer_is_granted_nothing_that_names_a_player() {
    let methods = DESCRIPTORS.services().flat_map(|service| Vec::from_iter(service.methods()));
    for method in methods.filter(|method| granted(method.name(), "designer")) {
        let is_of_catalog = ["Catalog", "Definition", "Odds", "GameStatus"].iter().any(|it| method.name().contains(it));
        assert!(is_of_catalog, "{}", method.name());
    }
    assert!(granted("PublishCatalog", "designer"));
}

#[test]
fn an_analyst_is_granted_only_reads() {
    for method in DESCRIPTORS.services().flat_map(|service| Vec::from_iter(service.methods())) {
        let is_read = ["Get", "List", "Watch", "CanUse"].iter().any(|verb| method.name().starts_with(verb));
        assert!(is_read || !granted(method.name(), "analyst"), "{}", method.name());
    }
}

#[tokio::test]
async fn execute_is_no_way_around_a_role() {
    let app = guarded(&[]).await;
    let execute = |name: &str, mut fields: Value| {
        fields["player"] = player("ada");
        json!({"operations": [{name: fields}]})
    };
    let (reset, mint) = (
        execute("reset_usage", json!({"action_tag": APPLE})),
        execute("adjust_balance", json!({"currency_id": "gold", "amount": 1})),
    );
    says!(app.key(SERVER).fails(Code::PermissionDenied, "Execute", reset.clone()).await, "ResetUsage");
    says!(app.key(SUPPORT).fails(Code::PermissionDenied, "Execute", mint.clone()).await, "AdjustBalance");
    app.key(SUPPORT).must("Execute", reset).await;
    app.key(SERVER).must("Execute", mint).await;
}

#[tokio::test]
async fn several_keys_work_at_once_and_the_journal_names_each() {
    let app = guarded(&[]).await;
    for key in [SERVER, "next-secret-0123456789"] {
        app.key(key).player("ada").earn(1).await;
    }
    assert_eq!(each(&app.key(SUPPORT).export("ada").await["transactions"], "caller"), json!(["next", "game"]));
}

#[tokio::test]
async fn a_player_token_reads_its_own_player_alone_and_no_hidden_piece() {
    let app = guarded(&[("player_requests_per_second", "100000")]).await;
    let (server, own) = (app.key(SERVER).player("ada"), app.key(&token(&app, "ada", 600).await));
    let sword = server.grant("iron_sword", 1).await;
    let mut watch = own.player("ada").watch("WatchInventory", json!({})).await;
    watch.next().await;
    server.must("SetPiece", json!({"item_id": sword, "piece_id": "provenance"})).await;
    like!(server.item(&sword).await, {"pieces": {"custom": [{"piece_id": "provenance"}]}});
    let snapshot = own.call("WatchPlayers", json!({"players": [player("ada")]})).await;
    for items in [
        own.player("ada").items().await,
        json!([own.player("ada").item(&sword).await]),
        watch.next().await["items"].take(),
        snapshot["items"].clone(),
    ] {
        like!(items, [{"pieces": {"custom": []}}]);
    }
    let about_a_player = DESCRIPTORS.services().flat_map(|service| Vec::from_iter(service.methods()));
    for method in about_a_player.filter(|method| method.input().get_field_by_name("player").is_some()) {
        for other in ["bob", "ada/mage", "ada/"] {
            own.player(other).fails(Code::PermissionDenied, method.name(), json!({})).await;
        }
    }
    own.fails(Code::PermissionDenied, "WatchPlayers", json!({"players": [player("ada"), player("bob")]})).await;
}

#[tokio::test]
async fn a_token_reads_and_watches_the_shared_accounts_that_it_names() {
    let app = guarded(&[]).await;
    let server = app.key(SERVER);
    let minted = server.player("ada").call("CreatePlayerToken", json!({"shared_account_ids": ["guild"]})).await;
    let member = app.key(&text(&minted["token"]));
    let mut watch = member.player("guild/").watch("WatchInventory", json!({})).await;
    watch.next().await;
    let ore = server.player("guild/vault").grant("iron_ore", 5).await;
    server.player("guild/vault").must("SetPiece", json!({"item_id": ore, "piece_id": "provenance"})).await;
    like!(watch.next().await["items"], [{"item_id": ore}]);
    like!(member.player("guild/vault").items().await, [{"pieces": {"custom": []}}]);
    for other in ["rivals", "ada/mage"] {
        member.player(other).fails(Code::PermissionDenied, "ListItems", json!({})).await;
    }
    member
        .player("guild/vault")
        .fails(Code::PermissionDenied, "DestroyItem", json!({"item_id": ore, "count": 1}))
        .await;
    let too_many = json!({"shared_account_ids": Vec::from_iter((0..17).map(|number| number.to_string()))});
    says!(server.player("ada").fails(Code::InvalidArgument, "CreatePlayerToken", too_many).await, "the limit is 16");
}

#[tokio::test]
async fn a_token_ends_with_its_streams_whatever_the_test_clock_says() {
    let app = guarded(&[]).await;
    // Tokens run on real time. Where one is over before its stream has begun, a longer one is tried.
    for lifetime_seconds in [2, 4, 8, 16, 32] {
        let ada = app.key(&token(&app, "ada", lifetime_seconds).await).player("ada");
        let mut stream = match open_with_snapshot(&ada).await {
            Ok(stream) => stream,
            Err(status) => {
                assert_eq!(error_info(&status).reason, "TOKEN_EXPIRED");
                continue;
            }
        };
        let ended = tokio::time::timeout(PATIENCE, stream.end()).await.expect("the stream outlived its token");
        assert_eq!(ended.code(), Code::Unauthenticated);
        assert_eq!(error_info(&ended).reason, "TOKEN_EXPIRED");
        says!(ada.fails(Code::Unauthenticated, "ListUsage", json!({})).await, "expired");
        return;
    }
    panic!("no token lasted until its stream had begun");
}

async fn open_with_snapshot(player: &Client) -> Result<Frames, tonic::Status> {
    let mut stream = player.open("WatchUsage", json!({})).await?;
    like!(stream.0.message().await?.expect("the stream ended with no error"), {"snapshot": true});
    Ok(stream)
}

#[tokio::test]
async fn a_game_server_can_mint_tokens_itself_and_nobody_else_can() {
    let app = guarded(&[]).await;
    let now = app.database.number("select extract(epoch from now())::bigint").await;
    let claims = |seconds: i64, audience: &str| json!({"sub": "ada", "character_id": "main", "aud": audience, "exp": now + seconds});
    let sign = |claims: Value, secret: &str| {
        jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(secret.as_bytes()).unwrap())
            .unwrap()
    };
    for secret in [SIGNING, RETIRING] {
        assert_eq!(app.key(&sign(claims(600, "tallykeep"), secret)).player("ada").used(APPLE).await, 0);
    }
    let part = |json: Value| BASE64_URL_SAFE_NO_PAD.encode(json.to_string());
    for bad in [
        sign(claims(600, "tallykeep"), "another-secret-0123456789abcdef-0123"),
        sign(claims(600, "chat"), SIGNING),
        sign(claims(-1, "tallykeep"), SIGNING),
        sign(claims(200_000, "tallykeep"), SIGNING),
        format!("{}.{}.", part(json!({"alg": "none"})), part(claims(600, "tallykeep"))),
    ] {
        app.key(&bad).player("ada").fails(Code::Unauthenticated, "ListUsage", json!({})).await;
    }

    let with = |name: &str, value: Value| {
        let mut claims = json!({"sub": "ada", "aud": "tallykeep", "exp": now + 600});
        claims[name] = value;
        app.key(&sign(claims, SIGNING)).player("ada")
    };
    for (name, value) in
        [("exp", json!(now as f64 + 600.5)), ("nbf", json!(now + 30)), ("character_name", json!("Ada"))]
    {
        assert_eq!(with(name, value).used(APPLE).await, 0);
    }
    with("shared_account_ids", json!(["guild"])).player("guild").used(APPLE).await;
    for (name, value, cause) in [
        ("shared_account_ids", json!("guild"), "must be a list of texts"),
        ("characterId", json!("main"), "the claim \"characterId\", which must be spelt character_id"),
        ("character_id", json!(7), "must be text, not 7"),
        ("exp", json!("soon"), "must be a number, not \"soon\""),
        ("exp", json!(now * 1000), "exp is in seconds"),
        ("nbf", json!(now + 500), "its claim nbf says that it begins at"),
    ] {
        says!(with(name, value).fails(Code::Unauthenticated, "ListUsage", json!({})).await, cause);
    }
}

#[tokio::test]
async fn invisible_characters_around_a_value_are_ignored_and_within_it_named() {
    let app =
        guarded(&[("keys.ops.secret", &format!("\u{feff}{ADMIN}\r\n")), ("lanes", "3\n"), ("heartbeat", "9s\r")]).await;
    run(&["catalog", "history"], &[("endpoint", &format!("{}\n", app.address)), ("key", &format!("{ADMIN}\n"))])
        .await
        .ok();
    let settings = [("keys.a.secret", "hunter2-\u{200b}0123456789"), ("keys.a.role", "server")];
    says!(run(&["serve"], &settings).await.error(), "invisible character U+200B, after 8 others");
}

#[tokio::test]
async fn one_players_streams_and_rate_are_capped_and_nobody_elses() {
    let app = guarded(&[("player_streams", "1"), ("player_requests_per_second", "2")]).await;
    let ada = app.key(&token(&app, "ada", 600).await).player("ada");
    let stream = ada.watch("WatchUsage", json!({})).await;
    says!(ada.fails(Code::ResourceExhausted, "WatchInventory", json!({})).await, "1 streams");
    let flood = futures_util::future::join_all((0..300).map(|_| ada.attempt("ListUsage", json!({})))).await;
    says!(flood.into_iter().find_map(Result::err).unwrap().message(), "2 requests a second");
    app.key(SERVER).player("ada").earn(1).await;
    app.key(&token(&app, "bob", 600).await).player("bob").used(APPLE).await;
    drop(stream);
    until("a closed stream frees its place", async || ada.attempt("WatchUsage", json!({})).await.is_ok()).await;
}

#[tokio::test]
async fn no_secret_reaches_the_most_talkative_log() {
    let database = Database::create().await;
    let url = database.url.replace("tallykeep@", "tallykeep:database-password@");
    let app = App::on(Database { url }, "", &[&KEYS[..], &[("log", "trace")]].concat()).await;
    let (token, wrong) = (token(&app, "ada", 600).await, "wrong-secret-0123456789");
    app.key(&token).player("ada").used(APPLE).await;
    app.key(SERVER).player("ada").earn(1).await;
    app.key(wrong).fails(Code::Unauthenticated, "ListUsage", json!({})).await;
    let log = app.log() + &app.greeting;
    says!(log, "write");
    for secret in [SERVER, ADMIN, SIGNING, &token, wrong, "database-password"] {
        assert!(!log.contains(secret), "{secret} was logged");
    }
}
