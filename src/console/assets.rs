//! The style sheets, the script and the icon, which are inside the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};

use super::addresses::ASSETS;
use super::link::Link;

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/controls.css"),
    include_str!("assets/players.css"),
    include_str!("assets/economy.css"),
);
const SCRIPT: &str = include_str!("assets/console.js");
const ICON: &str = include_str!("assets/icon.svg");

/// It changes with their content, so browsers may keep them for good.
pub fn address(name: &str) -> Link {
    static VERSION: LazyLock<blake3::Hash> = LazyLock::new(|| blake3::hash([STYLE, SCRIPT, ICON].concat().as_bytes()));
    Link::to(&ASSETS.replace("{name}", name)).with("v", &VERSION.to_hex()[..12])
}

pub async fn asset(Path(name): Path<String>) -> Response {
    let (content_type, content) = match name.as_str() {
        "console.css" => ("text/css; charset=utf-8", STYLE),
        "console.js" => ("text/javascript; charset=utf-8", SCRIPT),
        "icon.svg" => ("image/svg+xml", ICON),
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    ([(CONTENT_TYPE, content_type), (CACHE_CONTROL, "max-age=31536000, immutable")], content).into_response()
}
