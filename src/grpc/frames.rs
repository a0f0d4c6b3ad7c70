//! A watch's update, cut into frames that any client can receive. Each is made only when it is wanted.

use itertools::Itertools;

use crate::engine::watch::{Update, UpdateCause};
use crate::messages::render::{self, Audience, Frame, Presenter, Room};
use crate::rules::view::View;
use crate::rules::weight::HEAVY;
use crate::v1;

pub struct FrameCutter {
    update: Update,
    audience: Audience,
    /// The fields that every frame repeats.
    blank: Frame,
    view: View,
    /// How much of `view` earlier frames had.
    shown: usize,
    /// Of the views that it has made since [`take_weight`](Self::take_weight).
    weight: usize,
}

impl FrameCutter {
    /// `None` if the update has nothing for this audience.
    pub fn new(mut update: Update, audience: Audience) -> Option<Self> {
        let view = update.next_view().unwrap_or_default();
        // Only a watcher who caches definitions needs to hear that those alone have changed.
        if update.cause == UpdateCause::Catalog && !view.shows_in_frames() && audience.wants_static_data {
            return None;
        }
        Some(Self { blank: blank_frame(&update, audience), update, audience, view, shown: 0, weight: 0 })
    }

    /// The last one has the cursor, and no `more`.
    pub fn next_frame(&mut self) -> Frame {
        let mut frame = self.blank.clone();
        let mut room = Room::of_frame();
        loop {
            room = room.resuming_at(self.shown);
            let presenter = Presenter { catalog: &self.update.catalog, audience: self.audience };
            render::fill_frame(presenter, &self.view, &mut frame, &mut room);
            if room.left_out > 0 {
                self.shown = room.reached;
                return Frame { more: true, ..frame };
            }
            let Some(next) = self.update.next_view() else {
                return Frame { cursor: self.update.cursor.take().unwrap_or_default(), ..frame };
            };
            (self.view, self.shown) = (next, 0);
            // A view may take much work and show little, where characters share most of what they have.
            self.weight += self.update.catalog.snapshot_weight();
            if self.weight > HEAVY {
                return Frame { more: true, ..frame };
            }
        }
    }

    pub fn take_weight(&mut self) -> usize {
        std::mem::take(&mut self.weight)
    }
}

fn blank_frame(update: &Update, audience: Audience) -> Frame {
    let mut blank = Frame {
        sequence: update.sequence,
        snapshot: update.cause == UpdateCause::Snapshot,
        server_time_unix_millis: update.time_millis,
        account_id: update.account.as_ref().map(ToString::to_string).unwrap_or_default(),
        catalog_version: update.catalog.version,
        ..Frame::default()
    };
    let cause = match &update.cause {
        UpdateCause::Snapshot => v1::FrameCause::Snapshot,
        UpdateCause::Catalog => v1::FrameCause::Catalog,
        UpdateCause::Clock => v1::FrameCause::Clock,
        UpdateCause::Broadcasts => v1::FrameCause::Broadcasts,
        UpdateCause::Heartbeat => v1::FrameCause::Heartbeat,
        UpdateCause::Transaction { request_id, operations } => {
            let shown = operations.iter().filter(|it| audience.sees_hidden || !it.only_hidden);
            blank.operations = shown.map(|it| it.name.to_string()).unique().collect();
            // The frame is sent all the same, or the player's copy of the item would keep an old version.
            if !blank.operations.is_empty() {
                blank.request_id = request_id.to_string();
            }
            v1::FrameCause::Transaction
        }
    };
    blank.set_cause(cause);
    blank
}
