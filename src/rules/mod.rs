//! The game rules. Everything here is pure: it is handed state, a catalog, the time and dice,
//! and answers with changes, refusals, or the names of what must be loaded first.
//!
//! Start at [`decide`](decide::decide), which runs a request's operations on a [`Draft`].

mod accounts;
pub mod allowance;
pub mod audit;
pub mod catalog;
pub mod catalog_change;
pub mod catalog_diff;
pub mod catalog_keys;
mod characters;
pub mod conditions;
pub mod costs;
pub mod currency;
pub mod decide;
mod decimal;
mod dice;
mod draft;
pub mod economy;
mod entries;
pub mod groups;
mod ids;
pub mod import;
pub mod items;
pub mod journal;
pub mod kinds;
pub mod limits;
pub mod loot;
pub mod mail;
mod mistake;
mod novelties;
pub mod odds;
pub mod offers;
pub mod pieces;
mod player;
mod refusal;
pub mod remembered;
mod replay;
pub mod request;
pub mod reversals;
pub mod rewards;
pub mod snapshot;
pub mod state;
pub mod stops;
pub mod succession;
#[cfg(test)]
pub mod testing;
mod thing_kind;
pub mod totals;
pub mod verb;
pub mod view;
pub mod weight;

pub use decimal::Decimal;
pub use dice::{Dice, Seed};
pub use draft::{Draft, Ruling, Stop};
pub use ids::{AccountId, Amount, CharacterId, ItemId, Name, RequestId, Tag, TagKey};
pub use mistake::Mistake;
pub use player::{Holder, Owner, Player, Scope, Viewer};
pub use refusal::{Reason, Refusal};
pub use thing_kind::ThingKind;

pub const HOUR_MILLIS: i64 = 3_600_000;
pub const DAY_MILLIS: i64 = 24 * HOUR_MILLIS;

/// The latest instant that a clock or a deadline may name, the start of the year 9000. With
/// durations bounded too, sums of times stay far inside `i64` and the calendar's range.
pub const LATEST_MILLIS: i64 = 221_845_392_000_000;

/// An instant as people read it, in RFC 3339.
pub fn show_time(unix_millis: i64) -> String {
    jiff::Timestamp::from_millisecond(unix_millis).map_or_else(|_| "the far future".to_owned(), |time| time.to_string())
}

/// A caller's text for a message: its start, in quotes, with whatever is invisible spelt out.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Cuts a message that quotes very much, so that it fits a header or a list of many.
pub fn shorten(message: &mut String) {
    const MAX_BYTES: usize = 1000;
    if message.len() > MAX_BYTES {
        message.truncate(message.floor_char_boundary(MAX_BYTES));
        message.push('…');
    }
}

/// Checks a deadline that a caller gives.
fn check_in_future(expires_millis: i64, now_millis: i64) -> Result<(), Mistake> {
    if expires_millis <= now_millis {
        let (given, now) = (show_time(expires_millis), show_time(now_millis));
        let problem = format!("must be in the future, not {given}; the game's time is {now}");
        return Err(Mistake::invalid("expires_unix_millis", problem));
    }
    Ok(())
}
