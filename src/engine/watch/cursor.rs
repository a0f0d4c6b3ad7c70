//! A watch's place, as an opaque string. One that makes no sense is simply not honoured.

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use prost::Message;

use crate::rules::catalog::CatalogId;
use crate::rules::journal::Position;
use crate::rules::mail::broadcasts::BroadcastsStamp;

/// How far a watcher has been brought with one account.
#[derive(Clone, Copy)]
pub(super) struct Bookmark {
    pub position: Position,
    pub catalog: CatalogId,
    pub broadcasts: BroadcastsStamp,
    pub shown: ShownTimes,
}

/// The earliest and the latest instant as of which a watcher holds a limit. They differ while it
/// catches up, since each entry is shown as of its own time.
#[derive(Clone, Copy, Default)]
pub(super) struct ShownTimes {
    pub earliest_millis: i64,
    pub latest_millis: i64,
}

impl ShownTimes {
    pub fn at(millis: i64) -> Self {
        Self { earliest_millis: millis, latest_millis: millis }
    }

    /// The span that covers both.
    pub fn and(self, other: Self) -> Self {
        Self {
            earliest_millis: self.earliest_millis.min(other.earliest_millis),
            latest_millis: self.latest_millis.max(other.latest_millis),
        }
    }
}

/// A cursor's sequence for an account that must resume with a snapshot.
const NO_BOOKMARK: i64 = -1;

#[derive(Message)]
struct Cursor {
    /// A digest of whom and what the watch is about.
    #[prost(bytes, tag = 1)]
    subject: Vec<u8>,
    #[prost(sfixed64, tag = 2)]
    catalog: i64,
    #[prost(int64, tag = 3)]
    earliest_millis: i64,
    #[prost(int64, tag = 6)]
    latest_millis: i64,
    /// For each account in order.
    #[prost(sint64, repeated, tag = 4)]
    sequences: Vec<i64>,
    #[prost(sfixed32, repeated, tag = 5)]
    stamps: Vec<i32>,
    #[prost(sfixed64, tag = 7)]
    broadcasts: i64,
}

/// Accounts that have not yet been brought up to `catalog` will resume with a snapshot.
pub(super) fn encode(subject: &[u8], bookmarks: &[Option<Bookmark>], catalog: CatalogId) -> String {
    let mut cursor = Cursor { subject: subject.to_vec(), catalog: catalog.0, ..Cursor::default() };
    let mut shown = Vec::new();
    for bookmark in bookmarks {
        let bookmark = bookmark.filter(|bookmark| bookmark.catalog == catalog);
        cursor.sequences.push(bookmark.map_or(NO_BOOKMARK, |it| it.position.sequence));
        cursor.stamps.push(bookmark.map_or(0, |it| it.position.stamp));
        shown.extend(bookmark.map(|it| it.shown));
    }
    let shown = shown.into_iter().reduce(ShownTimes::and).unwrap_or_default();
    cursor.earliest_millis = shown.earliest_millis;
    cursor.latest_millis = shown.latest_millis;
    // Where the accounts differ, all of them are sent their broadcasts again.
    let stamps = bookmarks.iter().flatten().map(|bookmark| bookmark.broadcasts);
    cursor.broadcasts = stamps.reduce(|a, b| if a == b { a } else { BroadcastsStamp::OUTDATED }).unwrap_or_default().0;
    BASE64_URL_SAFE_NO_PAD.encode(cursor.encode_to_vec())
}

/// For each account in order. Empty if `text` is no cursor of this subject.
pub(super) fn decode(subject: &[u8], text: &str) -> Vec<Option<Bookmark>> {
    let cursor = BASE64_URL_SAFE_NO_PAD.decode(text).ok().and_then(|bytes| Cursor::decode(bytes.as_slice()).ok());
    let Some(cursor) = cursor.filter(|cursor| cursor.subject == subject) else { return Vec::new() };
    let catalog = CatalogId(cursor.catalog);
    let shown = ShownTimes { earliest_millis: cursor.earliest_millis, latest_millis: cursor.latest_millis };
    let broadcasts = BroadcastsStamp(cursor.broadcasts);
    let mut bookmarks = Vec::new();
    for (sequence, stamp) in cursor.sequences.into_iter().zip(cursor.stamps) {
        let bookmark = Bookmark { position: Position { sequence, stamp }, catalog, broadcasts, shown };
        bookmarks.push((sequence > NO_BOOKMARK).then_some(bookmark));
    }
    bookmarks
}
