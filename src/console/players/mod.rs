//! The pages about players.

pub mod changes;
mod containers;
pub mod export;
pub mod history;
pub mod holdings;
pub mod item;
pub mod limits;
mod mail;
pub mod overview;
mod remedies;
pub mod search;
mod timeline;
pub mod transaction;

use maud::Markup;

use super::addresses::{self, PLAYERS};
use super::layout::Page;
use super::link::Link;
use crate::v1;

/// A page below a player's own.
pub fn page_about(player: &v1::Player, title: impl Into<String>, body: Markup) -> Page {
    Page::new(title, body).under(Link::to(PLAYERS), "Players").under(addresses::player(player), &player.account_id)
}

/// The character's or, with none, the account's.
pub fn name_of(player: &v1::Player) -> &str {
    if player.character_id.is_empty() { &player.account_id } else { &player.character_id }
}
