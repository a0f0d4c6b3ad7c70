//! Where each page is. Ids go into the query, because a browser would rewrite a path that holds the id `..`.

use super::link::Link;
use super::words::{Thing, ThingKind};
use crate::v1;

pub const HOME: &str = "/console";
pub const ASSETS: &str = "/console/assets/{name}";
pub const SIGN_IN: &str = "/console/sign-in";
pub const SINGLE_SIGN_ON: &str = "/console/sign-in/provider";
pub const SIGN_IN_CALLBACK: &str = "/console/sign-in/callback";
pub const SIGN_OUT: &str = "/console/sign-out";

pub const PLAYERS: &str = "/console/players";
pub const PLAYER: &str = "/console/player";
pub const PLAYER_CHANGES: &str = "/console/player/changes";
pub const PLAYER_LIMITS: &str = "/console/player/limits";
pub const HISTORY: &str = "/console/player/history";
pub const EXPORT: &str = "/console/player/export";
pub const TRANSACTION: &str = "/console/transaction";
pub const ITEM: &str = "/console/item";
pub const ACTION: &str = "/console/action";

pub const ECONOMY: &str = "/console/economy";
pub const ECONOMY_THING: &str = "/console/economy/flows";
pub const BROADCASTS: &str = "/console/broadcasts";
pub const SWITCHES: &str = "/console/switches";
pub const STAFF_LOG: &str = "/console/staff-log";

pub const CATALOG: &str = "/console/catalog";
pub const CATALOG_ENTRY: &str = "/console/catalog/entry";
pub const SUGGESTIONS: &str = "/console/catalog/suggestions";
pub const UPLOAD: &str = "/console/catalog/upload";
pub const VERSIONS: &str = "/console/catalog/versions";
pub const VERSION: &str = "/console/catalog/version";
pub const CATALOG_FILE: &str = "/console/catalog/file";

pub const CLOCK: &str = "/console/clock";

pub fn account(account_id: &str) -> Link {
    Link::to(PLAYER).with("account", account_id)
}

pub fn player(player: &v1::Player) -> Link {
    Link::to(PLAYER).about(player)
}

pub fn transaction(account_id: &str, request_id: &str) -> Link {
    Link::to(TRANSACTION).with("account", account_id).with("request", request_id)
}

/// `holder` is anybody who has held it.
pub fn item(holder: &v1::Player, item_id: &str) -> Link {
    Link::to(ITEM).about(holder).with("item", item_id)
}

pub fn catalog_entry(section: &str, id: &str) -> Link {
    Link::to(CATALOG_ENTRY).with("section", section).with("id", id)
}

pub fn flows(thing: &Thing) -> Link {
    Link::to(ECONOMY_THING).with(if thing.kind == ThingKind::Currency { "currency" } else { "item" }, &thing.id)
}
