//! A watch's place, as an opaque string. One that makes no sense is simply not honoured.

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use prost::Message;

use super::follower::Mark;
use crate::rules::catalog::CatalogId;
use crate::rules::journal::Position;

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
    /// For each account in order, or -1 where a snapshot is due.
    #[prost(sint64, repeated, tag = 4)]
    sequences: Vec<i64>,
    #[prost(sfixed32, repeated, tag = 5)]
    stamps: Vec<i32>,
}

/// Accounts that have not yet been brought up to `catalog` will resume with a snapshot.
pub(super) fn encode(subject: &[u8], marks: &[Option<Mark>], catalog: CatalogId) -> String {
    let current = || marks.iter().map(|mark| mark.filter(|mark| mark.catalog == catalog));
    let (sequences, stamps) =
        current().map(|mark| mark.map_or((-1, 0), |it| (it.position.sequence, it.position.stamp))).unzip();
    let shown = || current().flatten().map(|mark| mark.shown_millis);
    let earliest_millis = shown().map(|(earliest, _)| earliest).min().unwrap_or(0);
    let latest_millis = shown().map(|(_, latest)| latest).max().unwrap_or(0);
    BASE64_URL_SAFE_NO_PAD.encode(
        Cursor { subject: subject.to_vec(), catalog: catalog.0, earliest_millis, latest_millis, sequences, stamps }
            .encode_to_vec(),
    )
}

pub(super) fn decode(subject: &[u8], text: &str) -> impl Iterator<Item = Option<Mark>> + use<> {
    let cursor = BASE64_URL_SAFE_NO_PAD.decode(text).ok().and_then(|bytes| Cursor::decode(bytes.as_slice()).ok());
    let cursor = cursor.filter(|it| it.subject == subject).unwrap_or_default();
    let Cursor { catalog, earliest_millis, latest_millis, sequences, stamps, .. } = cursor;
    sequences.into_iter().zip(stamps).map(move |(sequence, stamp)| {
        (sequence >= 0).then_some(Mark {
            position: Position { sequence, stamp },
            catalog: CatalogId(catalog),
            shown_millis: (earliest_millis, latest_millis),
        })
    })
}
