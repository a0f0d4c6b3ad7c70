//! Who may open the console: sessions, roles, and other sites.

use http::StatusCode;

use crate::access::{ADMIN, ANALYST, DESIGNER, KEYS, SERVER, SUPPORT, guarded};
use crate::support::*;

const FREEZE: &str = "/console/action?do=freeze&account=ada";
const CONFIRMED: [(&str, &str); 2] = [("request_id", "form-1"), ("reason", "ticket 7")];

async fn is_frozen(app: &App) -> bool {
    app.key(ADMIN).call("ListAccounts", json!({"prefix": "ada"})).await["accounts"][0]["frozen"] == true
}

#[tokio::test]
async fn the_console_is_off_unless_it_is_asked_for() {
    let app = App::start().await;
    let answer = Browser::at(&app.first.address).get("/console/players").await;
    assert!(answer.status.is_client_error() && !answer.html.contains("<html"), "{}", answer.html);

    let replica = app.replica(&[CONSOLE, ("test_clock", "false")]).await;
    says!(replica.greeting, &format!("The console is at http://{}/console", replica.address));
    let browser = Browser::at(&replica.address);
    assert_eq!(browser.get("/").await.header("location"), "/console");
    assert_eq!(
        browser.get("/console/sign-in").await.header("location"),
        "/console",
        "with no keys there is no sign-in"
    );
    let page = browser.open("/console/player?account=ada&character=main").await;
    says!(page.html, "Live");
    assert_eq!((page.link("do=grant"), page.link("/clock")), (None, None), "a live game has no tools for testing");
    assert_eq!(browser.get("/console/action?do=grant&account=ada").await.status, StatusCode::FORBIDDEN);
}

#[tokio::test]
async fn only_a_personal_key_signs_in() {
    let app = guarded(&[CONSOLE]).await;
    let stranger = Browser::at(&app.first.address);
    let sent_on = stranger.get("/console/player?account=ada").await;
    assert_eq!(sent_on.header("location"), "/console/sign-in?next=%2Fconsole%2Fplayer%3Faccount%3Dada");

    let token = crate::access::token(&app, "ada", 600).await;
    for (key, why) in [("a-guess-0123456789", "not a key"), (SERVER, "game server's"), (&token, "not a key")] {
        let page = stranger.post("/console/sign-in", &[("key", key)]).await;
        assert_eq!((page.status, page.header("set-cookie")), (StatusCode::UNAUTHORIZED, ""));
        says!(page.text(), why);
    }
    for (next, destination) in [("/console/economy", "/console/economy"), ("//other.example", "/console")] {
        let page = stranger.post("/console/sign-in", &[("key", &format!(" {SUPPORT}\n")), ("next", next)]).await;
        assert_eq!(page.header("location"), destination);
        says!(page.header("set-cookie"), "HttpOnly; SameSite=Lax; Path=/console");
    }
}

#[tokio::test]
async fn a_session_holds_on_every_replica_until_it_is_signed_out() {
    let app = guarded(&[CONSOLE]).await;
    let second = app.replica(&[&KEYS[..], &[CONSOLE]].concat()).await;
    let here = Browser::signed_in(&app.first.address, SUPPORT).await;
    let (there, another) = (here.moved_to(&second.address), Browser::signed_in(&second.address, SUPPORT).await);
    assert!(there.is_signed_in().await);
    assert!(!app.database.dump().contains(here.secret()));
    app.key(here.secret()).fails(Code::Unauthenticated, "GetGameStatus", json!({})).await;

    there.post("/console/sign-out", &[]).await;
    assert!(!here.is_signed_in().await && another.is_signed_in().await);
    assert!(here.post(FREEZE, &CONFIRMED).await.header("location").starts_with("/console/sign-in"));
    assert!(!is_frozen(&app).await);
}

#[tokio::test]
async fn a_session_follows_its_key() {
    let app = guarded(&[CONSOLE]).await;
    let browser = Browser::signed_in(&app.first.address, SUPPORT).await;
    let with_desk = async |desk: &[(&str, &str)]| {
        let others = Vec::from_iter(KEYS.into_iter().filter(|(name, _)| !name.starts_with("keys.desk")));
        app.replica(&[&others, desk, &[CONSOLE]].concat()).await
    };
    let removed = with_desk(&[]).await;
    assert!(!browser.moved_to(&removed.address).is_signed_in().await);
    let replaced = with_desk(&[("keys.desk.secret", "another-secret-0123456789"), ("keys.desk.role", "support")]).await;
    assert!(!browser.moved_to(&replaced.address).is_signed_in().await);
    let demoted = with_desk(&[("keys.desk.secret", SUPPORT), ("keys.desk.role", "analyst")]).await;
    assert_eq!(browser.moved_to(&demoted.address).get(FREEZE).await.status, StatusCode::FORBIDDEN);
    browser.open(FREEZE).await;
}

#[tokio::test]
async fn sessions_end_by_real_time_and_do_not_pile_up() {
    let app = guarded(&[CONSOLE]).await;
    let first = Browser::signed_in(&app.first.address, SUPPORT).await;
    app.key(ADMIN).set_clock(at("2100-01-01T00:00:00Z")).await;
    assert!(first.is_signed_in().await);
    app.database.execute(&format!("update sessions set expires_millis = expires_millis - {}", 12 * HOUR)).await;
    assert!(!first.is_signed_in().await);

    for _ in 0..20 {
        Browser::signed_in(&app.first.address, ADMIN).await;
    }
    assert_eq!(app.database.number("select count(*) from sessions").await, 16);
}

#[tokio::test]
async fn each_role_has_only_the_pages_and_actions_that_the_api_grants_it() {
    let app = guarded(&[CONSOLE]).await;
    app.key(SERVER).player("ada").earn(5).await;
    let pages = [
        ("/console/players", "support analyst"),
        ("/console/player?account=ada", "support analyst"),
        ("/console/player/history?account=ada", "support analyst"),
        ("/console/player/export?account=ada", "support"),
        ("/console/economy", "support analyst"),
        ("/console/staff-log?csv=log", "support analyst"),
        ("/console/catalog/entry?section=loot&id=sunken_king", "support analyst designer"),
        ("/console/catalog/upload", "designer"),
        ("/console/catalog/file?name=items.toml", "designer"),
        ("/console/action?do=switch&switch=mail", "designer"),
        (FREEZE, "support"),
        ("/console/action?do=erase&account=ada", ""),
        ("/console/action?do=grant&account=ada", ""),
        ("/console/clock", ""),
    ];
    for (role, key) in [("support", SUPPORT), ("analyst", ANALYST), ("designer", DESIGNER), ("admin", ADMIN)] {
        let browser = Browser::signed_in(&app.first.address, key).await;
        for (path, roles) in pages {
            let expected = if role == "admin" || roles.contains(role) { StatusCode::OK } else { StatusCode::FORBIDDEN };
            assert_eq!(browser.visit(path).await.status, expected, "{role} {path}");
        }
        let home = browser.open("/console").await;
        for link in home.links().iter().filter(|link| link.starts_with("/console/") && !link.contains('?')) {
            browser.open(link).await;
        }
    }
    let designer = Browser::signed_in(&app.first.address, DESIGNER).await;
    assert_eq!(designer.post(FREEZE, &CONFIRMED).await.status, StatusCode::FORBIDDEN);
    assert_eq!(designer.post("/console/clock", &[("jump", "1000")]).await.status, StatusCode::FORBIDDEN);
    assert_eq!(designer.get("/console/player/changes?account=ada").await.status, StatusCode::FORBIDDEN);
    assert!(!is_frozen(&app).await);
}

#[tokio::test]
async fn other_sites_can_neither_act_nor_read() {
    let app = guarded(&[CONSOLE, ("allowed_origins", "http://game.example")]).await;
    let browser = Browser::signed_in(&app.first.address, ADMIN).await;
    let forged: [&[(&str, &str)]; 5] = [
        &[],
        &[("origin", "null")],
        &[("origin", "http://game.example")],
        &[("origin", "http://localhost:8080")],
        &[("origin", "http://localhost"), ("sec-fetch-site", "same-site")],
    ];
    for headers in forged {
        for path in [FREEZE, "/console/sign-in", "/console/sign-out"] {
            assert_eq!(
                browser.send("POST", path, headers, &CONFIRMED).await.status,
                StatusCode::FORBIDDEN,
                "{headers:?}"
            );
        }
    }
    assert!(!is_frozen(&app).await);

    for (destination, status) in [("document", 200), ("iframe", 403), ("script", 403), ("empty", 403)] {
        let headers =
            [("sec-fetch-site", "cross-site"), ("sec-fetch-dest", destination), ("origin", "http://game.example")];
        let page = browser.send("GET", "/console/players", &headers, &[]).await;
        assert_eq!((page.status.as_u16(), page.header("access-control-allow-origin")), (status, ""));
        says!(page.header("content-security-policy"), "frame-ancestors 'none'");
        assert!(!page.header("content-security-policy").contains("unsafe"));
        assert_eq!(page.header("cache-control"), "no-store");
    }
}

#[tokio::test]
async fn a_name_that_another_site_points_here_gets_nothing() {
    let app = App::with("", &[CONSOLE, ("console_url", "https://staff.example"), ("environment", "Staging")]).await;
    let browser = Browser::at(&app.first.address);
    for (host, status) in
        [("rebound.example:50051", 421), ("localhost.example", 421), ("staff.example", 200), ("[::1]:1", 200)]
    {
        let page = browser.send("GET", "/console/players", &[("host", host)], &[]).await;
        assert_eq!((page.status.as_u16(), page.html.contains("Staging")), (status, status == 200), "{host}");
    }
    let rebound =
        [("host", "rebound.example"), ("origin", "http://rebound.example"), ("sec-fetch-site", "same-origin")];
    assert_eq!(browser.send("POST", FREEZE, &rebound, &CONFIRMED).await.status, StatusCode::MISDIRECTED_REQUEST);

    // A proxy may send its upstream's address as the host.
    let proxied = [("host", "127.0.0.1:50051"), ("origin", "https://staff.example")];
    assert_eq!(browser.send("POST", FREEZE, &proxied, &CONFIRMED).await.status, StatusCode::SEE_OTHER);
    says!(browser.send("POST", "/console/sign-out", &proxied, &[]).await.header("set-cookie"), "Secure");
}

#[tokio::test]
async fn settings_that_would_leave_single_sign_on_broken_or_open_are_refused() {
    let whole = [
        ("oidc_issuer", "https://login.example"),
        ("oidc_client_id", "tallykeep"),
        ("console_url", "https://staff.example/console"),
        ("oidc_support_groups", "desk"),
    ];
    for (changed, problem) in [
        (("oidc_issuer", "http://login.example"), "oidc_issuer must be like"),
        (("oidc_client_id", ""), "needs oidc_client_id"),
        (("console_url", ""), "needs console_url"),
        (("console_url", "staff.example"), "console_url must be like"),
        (("oidc_support_groups", ""), "needs a group with a role"),
        (("oidc_scopes", "email"), "must include \"openid\""),
    ] {
        says!(run(&["serve"], &[&KEYS[..], &whole, &[changed]].concat()).await.error(), problem);
    }
    says!(run(&["serve"], &whole).await.error(), "needs at least one key");
}
