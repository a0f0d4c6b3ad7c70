//! Fills a message with as much as any client can receive, by measuring each thing that goes in.

use prost::Message;

use crate::v1;

/// Clients refuse messages above 4 MiB by default. The rest is for a reply's ids, sequences and framing.
pub const REPLY_BYTES: usize = (4 << 20) - (48 << 10);
const PAGE_BYTES: usize = 3 << 20;
const FRAME_BYTES: usize = 64 << 10;
/// A field's tag and length.
const FRAMING_BYTES: usize = 6;

/// Things are offered in a fixed order. Once one does not fit, all that follow are left out too, so
/// that the next message can go on from there. The first always goes in.
pub struct Room {
    bytes_left: usize,
    to_skip: usize,
    /// How many were skipped or taken: what the next message must skip.
    pub reached: usize,
    pub left_out: usize,
    is_empty: bool,
}

impl Room {
    pub fn new(bytes_left: usize) -> Self {
        Self { bytes_left, to_skip: 0, reached: 0, left_out: 0, is_empty: true }
    }

    pub fn of_reply() -> Self {
        Self::new(REPLY_BYTES)
    }

    pub fn of_page() -> Self {
        Self::new(PAGE_BYTES)
    }

    pub fn of_frame() -> Self {
        Self::new(FRAME_BYTES)
    }

    /// Starts counting afresh, and passes over the next `count` things, which an earlier message had.
    pub fn resuming_at(self, count: usize) -> Self {
        Self { to_skip: count, reached: 0, ..self }
    }

    /// Makes room for something that cannot be left out.
    pub fn reserve(&mut self, message: &impl Message) {
        self.bytes_left = self.bytes_left.saturating_sub(message.encoded_len() + FRAMING_BYTES);
    }

    /// Whether the message fits, in which case it is counted as in.
    pub fn admits(&mut self, message: &impl Message) -> bool {
        let bytes = message.encoded_len() + FRAMING_BYTES;
        if bytes > self.bytes_left && !self.is_empty {
            return false;
        }
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
        self.is_empty = false;
        true
    }

    /// Adds as many of `all` to `list` as fit. The rest are never rendered.
    pub fn fill<'a, T, M: Message>(&mut self, list: &mut Vec<M>, all: &'a [T], mut render: impl FnMut(&'a T) -> M) {
        let skipped = self.to_skip.min(all.len());
        self.to_skip -= skipped;
        let mut reached = skipped;
        while self.left_out == 0
            && let Some(message) = all.get(reached).map(&mut render)
            && self.admits(&message)
        {
            // Most lists have one thing, and a message may be large.
            list.reserve_exact(usize::from(list.is_empty()));
            list.push(message);
            reached += 1;
        }
        self.reached += reached;
        self.left_out += all.len() - reached;
    }

    /// What to tell the caller, if anything was left out.
    pub fn omitted(&self, advice: &str) -> Option<v1::Omitted> {
        (self.left_out > 0).then(|| v1::Omitted { count: self.left_out as i64, advice: advice.to_owned() })
    }
}
