//! Spreads lists over as many frames as it takes for any client to receive them.

use prost::Message;

use crate::grpc::proto::v1;

/// A frame takes no more once it has reached this size.
const FRAME_BYTES: usize = 64 * 1024;

pub type Frame = v1::WatchPlayersResponse;

pub struct FrameCutter {
    /// The fields that every frame repeats.
    blank: Frame,
    full: Vec<Frame>,
    current: Frame,
    current_bytes: usize,
}

impl FrameCutter {
    pub fn new(blank: Frame) -> Self {
        Self { current: blank.clone(), blank, full: Vec::new(), current_bytes: 0 }
    }

    /// `list` picks the field that the messages go into.
    pub fn add<M: Message>(&mut self, messages: impl Iterator<Item = M>, list: fn(&mut Frame) -> &mut Vec<M>) {
        for message in messages {
            if self.current_bytes >= FRAME_BYTES {
                let full = std::mem::replace(&mut self.current, self.blank.clone());
                self.full.push(Frame { more: true, ..full });
                self.current_bytes = 0;
            }
            self.current_bytes += message.encoded_len();
            list(&mut self.current).push(message);
        }
    }

    /// At least one frame. The last carries the cursor.
    pub fn finish(mut self, cursor: String) -> Vec<Frame> {
        self.full.push(Frame { cursor, ..self.current });
        self.full
    }
}
