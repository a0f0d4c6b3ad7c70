//! A reader's place in the feed, as an opaque string.

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use prost::Message;

use crate::rules::Mistake;
use crate::store::LayoutId;
use crate::store::economy::feed::BatchId;

/// A waymark is dropped once the gap that this leaves is at most so many times its distance from the reader.
const SPACING: i64 = 3;
/// More than that spacing leaves of 2^63 batches.
const MAX_WAYMARKS: usize = 80;

#[derive(Clone, Debug, PartialEq)]
pub struct Cursor {
    pub layout: LayoutId,
    /// For each of that layout's shards.
    pub places: Vec<Place>,
    /// The real time, in milliseconds, at which the reader began or was last told of a restore or a reshard.
    pub timeline: i64,
}

/// In one shard's feed.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The batch that was read last.
    pub batch: BatchId,
    /// How many of its entries were read, if not all.
    pub entries_read: Option<usize>,
    /// Earlier batches, oldest first, further apart the older they are. After a restore the reader goes back to the
    /// newest that is still there, and so reads again only a few times what the restore lost.
    waymarks: Vec<BatchId>,
}

#[derive(Message)]
struct StoredPlace {
    /// Of the waymarks, and then of the batch.
    #[prost(int64, repeated, tag = 1)]
    numbers: Vec<i64>,
    #[prost(sfixed64, repeated, tag = 2)]
    stamps: Vec<i64>,
    #[prost(uint32, optional, tag = 3)]
    entries_read: Option<u32>,
}

#[derive(Message)]
struct StoredCursor {
    #[prost(sfixed64, tag = 1)]
    layout: i64,
    #[prost(message, repeated, tag = 2)]
    places: Vec<StoredPlace>,
    #[prost(int64, tag = 3)]
    timeline: i64,
    /// Tells a whole cursor from one that was cut short or mistyped.
    #[prost(bytes, tag = 4)]
    checksum: Vec<u8>,
}

impl StoredCursor {
    /// Of a cursor whose `checksum` is empty.
    fn digest(&self) -> Vec<u8> {
        blake3::hash(&self.encode_to_vec()).as_bytes()[..4].to_vec()
    }
}

impl Place {
    pub fn after(batch: BatchId) -> Self {
        Self { batch, entries_read: None, waymarks: Vec::new() }
    }

    /// The number of the first batch that has anything left to read.
    pub fn next_number(&self) -> i64 {
        self.batch.number.saturating_add(self.entries_read.is_none().into())
    }

    /// The batch and the waymarks, newest first.
    pub fn known_batches(&self) -> impl Iterator<Item = BatchId> {
        std::iter::once(self.batch).chain(self.waymarks.iter().rev().copied())
    }

    pub fn advance(&mut self, batch: BatchId, entries_read: Option<usize>) {
        if batch != self.batch {
            self.waymarks.push(self.batch);
        }
        (self.batch, self.entries_read) = (batch, entries_read);
        // The oldest always stays.
        for index in (1..self.waymarks.len().saturating_sub(1)).rev() {
            let (older, newer) = (self.waymarks[index - 1].number, self.waymarks[index + 1].number);
            if newer - older <= (batch.number - newer).saturating_mul(SPACING) {
                self.waymarks.remove(index);
            }
        }
    }

    /// Goes on after a batch that it did not come to by reading.
    pub fn jump_to(&mut self, batch: BatchId) {
        self.waymarks.retain(|waymark| waymark.number < batch.number);
        (self.batch, self.entries_read) = (batch, None);
    }

    fn to_stored(&self) -> StoredPlace {
        let batches = self.waymarks.iter().chain([&self.batch]);
        StoredPlace {
            numbers: batches.clone().map(|batch| batch.number).collect(),
            stamps: batches.map(|batch| batch.stamp).collect(),
            entries_read: self.entries_read.map(|count| u32::try_from(count).unwrap_or(0)),
        }
    }

    fn from_stored(stored: StoredPlace) -> Option<Self> {
        let is_in_order = stored.numbers.is_sorted() && stored.numbers.first() >= Some(&0);
        if !is_in_order || stored.numbers.len() > MAX_WAYMARKS {
            return None;
        }
        let batches = stored.numbers.into_iter().zip(stored.stamps).map(|(number, stamp)| BatchId { number, stamp });
        let mut waymarks = Vec::from_iter(batches);
        Some(Self { batch: waymarks.pop()?, entries_read: stored.entries_read.map(|count| count as usize), waymarks })
    }
}

impl Cursor {
    pub fn encode(&self) -> String {
        let places = self.places.iter().map(Place::to_stored).collect();
        let mut stored = StoredCursor { layout: self.layout.0, places, timeline: self.timeline, checksum: Vec::new() };
        stored.checksum = stored.digest();
        BASE64_URL_SAFE_NO_PAD.encode(stored.encode_to_vec())
    }

    pub fn decode(text: &str) -> Result<Self, Mistake> {
        let foreign = || Mistake::invalid("cursor", "is not a cursor of the feed, or not all of one");
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).map_err(|_| foreign())?;
        let mut stored = StoredCursor::decode(bytes.as_slice()).map_err(|_| foreign())?;
        if std::mem::take(&mut stored.checksum) != stored.digest() {
            return Err(foreign());
        }
        let places = stored.places.into_iter().map(Place::from_stored).collect::<Option<_>>().ok_or_else(foreign)?;
        Ok(Self { layout: LayoutId(stored.layout), places, timeline: stored.timeline })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waymarks_stay_few_and_one_is_always_near_what_a_restore_keeps() {
        const NEWEST: i64 = 200_000;
        let mut place = Place::after(BatchId::default());
        for number in 1..=NEWEST {
            place.advance(BatchId { number, stamp: number }, None);
            assert!(place.waymarks.len() <= 22, "{place:?}");
        }
        for lost in [1, 2, 10, 999, 50_000, NEWEST] {
            let kept = place.known_batches().find(|batch| batch.number <= NEWEST - lost).unwrap();
            assert!(NEWEST - kept.number <= (SPACING + 1) * lost, "{lost}: {kept:?}");
        }
        let cursor = Cursor { layout: LayoutId(3), places: vec![place], timeline: 7 };
        assert_eq!(Cursor::decode(&cursor.encode()), Ok(cursor));
    }
}
