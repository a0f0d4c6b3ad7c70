//! A watch's update, cut into frames that any client can receive.

use super::cutter::{Frame, FrameCutter};
use super::items::{Audience, Presenter};
use super::view;
use crate::engine::watch::{Update, UpdateCause};
use crate::grpc::proto::v1;

pub fn frames(update: Update, audience: Audience) -> Vec<Frame> {
    let mut blank = Frame {
        sequence: update.sequence,
        snapshot: update.cause == UpdateCause::Snapshot,
        server_time_unix_millis: update.time_millis,
        account_id: update.account.map(|account| account.to_string()).unwrap_or_default(),
        ..Frame::default()
    };
    let cause = match update.cause {
        UpdateCause::Snapshot => v1::FrameCause::Snapshot,
        UpdateCause::Catalog => v1::FrameCause::Catalog,
        UpdateCause::Clock => v1::FrameCause::Clock,
        UpdateCause::Heartbeat => v1::FrameCause::Heartbeat,
        UpdateCause::Transaction { request_id, operations } => {
            blank.request_id = request_id.to_string();
            blank.operations = operations.iter().map(ToString::to_string).collect();
            v1::FrameCause::Transaction
        }
    };
    blank.set_cause(cause);

    let mut cutter = FrameCutter::new(blank);
    view::fill_frames(Presenter { catalog: &update.catalog, audience }, &update.view, &mut cutter);
    cutter.finish(update.cursor.unwrap_or_default())
}
