//! A watch's update, cut into frames that any client can receive.

use prost::Message;

use super::{Lens, v1};
use crate::engine::watch::{Cause, Update};

/// A frame takes no more once it has reached this size.
const FRAME_BYTES: usize = 64 * 1024;

type Frame = v1::WatchPlayersResponse;

struct Cutter {
    blank: Frame,
    frames: Vec<Frame>,
    bytes: usize,
}

impl Cutter {
    fn add<M: Message>(&mut self, messages: Vec<M>, list: fn(&mut Frame) -> &mut Vec<M>) {
        for message in messages {
            if self.bytes >= FRAME_BYTES {
                self.frames.push(self.blank.clone());
                self.bytes = 0;
            }
            self.bytes += message.encoded_len();
            if let Some(frame) = self.frames.last_mut() {
                list(frame).push(message);
            }
        }
    }
}

pub fn frames(update: Update, hidden: bool) -> Vec<Frame> {
    let mut blank = Frame {
        sequence: update.sequence,
        snapshot: update.cause == Cause::Snapshot,
        more: true,
        server_time_unix_millis: update.time_millis,
        account_id: update.account.to_string(),
        ..Frame::default()
    };
    let cause = match update.cause {
        Cause::Snapshot => v1::FrameCause::Snapshot,
        Cause::Catalog => v1::FrameCause::Catalog,
        Cause::Clock => v1::FrameCause::Clock,
        Cause::Heartbeat => v1::FrameCause::Heartbeat,
        Cause::Transaction { request_id, operations } => {
            blank.request_id = request_id.to_string();
            blank.operations = operations.iter().map(ToString::to_string).collect();
            v1::FrameCause::Transaction
        }
    };
    blank.set_cause(cause);

    let all = Lens { catalog: &update.catalog, hidden }.view(&update.view);
    let mut cutter = Cutter { frames: vec![blank.clone()], blank, bytes: 0 };
    cutter.add(all.usages, |frame| &mut frame.usages);
    cutter.add(all.removed_items, |frame| &mut frame.removed_items);
    cutter.add(all.items, |frame| &mut frame.items);
    cutter.add(all.balances, |frame| &mut frame.balances);
    cutter.add(all.cooldowns, |frame| &mut frame.cooldowns);
    cutter.add(all.containers, |frame| &mut frame.containers);
    if let Some(last) = cutter.frames.last_mut() {
        (last.more, last.cursor) = (false, update.cursor);
    }
    cutter.frames
}
