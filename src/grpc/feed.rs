//! The feed as a response stream: each run of entries, cut into frames.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::api::Api;
use super::auth::{Caller, StreamPermit};
use crate::engine::feed::{FeedEntry, FeedReader, Gap, Interruption, Run};
use crate::engine::{Engine, Error, aside};
use crate::messages::render::{self, Room};
use crate::rules::catalog::Catalog;
use crate::v1;

const FRAME_BYTES: usize = 512 << 10;

pub(super) struct FeedStream {
    engine: Arc<Engine>,
    reader: FeedReader,
    /// What is left of the run that is being sent.
    unsent: VecDeque<FeedEntry>,
    /// How much of the first unsent entry's lists earlier frames have had.
    list_items_sent: usize,
    /// The run's last frame, but for its entries.
    last_frame: v1::WatchFeedResponse,
    /// For the run's other frames.
    cursor_before_run: String,
    stopping: CancellationToken,
    _permit: StreamPermit,
}

impl FeedStream {
    pub async fn open(api: &Api, caller: &Caller, cursor: &str) -> Result<Self, Status> {
        Ok(Self {
            _permit: api.access.admit_large_stream(caller)?,
            engine: Arc::clone(&api.engine),
            reader: FeedReader::open(Arc::clone(&api.engine), cursor).await?,
            unsent: VecDeque::new(),
            list_items_sent: 0,
            last_frame: v1::WatchFeedResponse::default(),
            cursor_before_run: String::new(),
            stopping: api.stopping.clone(),
        })
    }

    pub async fn next(mut self) -> Result<Option<(v1::WatchFeedResponse, Self)>, Status> {
        if self.unsent.is_empty() {
            // In a task of its own: a stream whose client reads nothing is not polled, and would keep its connection.
            let (mut reader, stopping) = (self.reader, self.stopping.clone());
            let reading = async move { Ok::<_, Error>((reader.next().await?, reader)) };
            let task =
                tokio_util::task::AbortOnDropHandle::new(tokio::spawn(stopping.run_until_cancelled_owned(reading)));
            let unless_stopping = task.await.map_err(|error| Error::Bug(error.to_string()))?;
            let (run, reader) = unless_stopping.ok_or(Error::Stopping)??;
            self.reader = reader;
            self.begin(run);
        }
        let entries = self.next_entries().await?;
        let frame = if self.unsent.is_empty() {
            self.last_frame.clone()
        } else {
            let (cursor, timeline) = (self.cursor_before_run.clone(), self.last_frame.timeline);
            v1::WatchFeedResponse { cursor, timeline, ..Default::default() }
        };
        Ok(Some((v1::WatchFeedResponse { entries, ..frame }, self)))
    }

    fn begin(&mut self, Run { entries, interruption, is_caught_up, cursor_before, cursor, timeline }: Run) {
        let interruption = interruption.map(|interruption| match interruption {
            Interruption::Gap(Gap { shard, restored, fell_behind, resumes_after_batch }) => v1::FeedInterruption {
                shard: shard as i32,
                restored,
                fell_behind,
                resumes_after_batch,
                resharded: false,
            },
            Interruption::Resharded => v1::FeedInterruption { resharded: true, ..Default::default() },
        });
        self.unsent = entries.into();
        self.cursor_before_run = cursor_before;
        self.last_frame =
            v1::WatchFeedResponse { cursor, entries: Vec::new(), interruption, caught_up: is_caught_up, timeline };
    }

    /// As many as fit a frame, and were written under one catalog.
    async fn next_entries(&mut self) -> Result<Vec<v1::FeedEntry>, Error> {
        let Some(catalog_id) = self.unsent.front().map(|first| first.entry.catalog) else { return Ok(Vec::new()) };
        let catalog = self.engine.catalog(catalog_id).await?;
        let weight = self.unsent.iter().map(|it| it.entry.weight()).sum();
        let fill = || {
            let (mut entries, mut frame) = (Vec::new(), Room::new(FRAME_BYTES));
            while let Some(next) = self.unsent.front().filter(|next| next.entry.catalog == catalog_id) {
                let mut room = Room::of_page().resuming_at(self.list_items_sent);
                let entry = feed_entry(next, &catalog, &mut room);
                if !frame.admits(&entry) {
                    break;
                }
                let has_more = entry.more;
                entries.push(entry);
                if has_more {
                    self.list_items_sent = room.reached;
                    break;
                }
                self.list_items_sent = 0;
                self.unsent.pop_front();
            }
            entries
        };
        Ok(aside::compute(weight, fill).await)
    }
}

fn feed_entry(
    FeedEntry { shard, batch_number, entry }: &FeedEntry,
    catalog: &Catalog,
    room: &mut Room,
) -> v1::FeedEntry {
    let transaction = render::transaction(std::slice::from_ref(entry), catalog, room, "");
    v1::FeedEntry {
        account_id: entry.account.to_string(),
        sequence: entry.position.sequence,
        request_id: entry.callers_request_id().to_string(),
        results: transaction.results,
        time_unix_millis: transaction.time_unix_millis,
        caller: transaction.caller,
        reason: transaction.reason,
        other_account_ids: transaction.other_account_ids,
        voided: transaction.voided,
        shard: *shard as i32,
        batch: *batch_number,
        more: transaction.omitted.is_some(),
    }
}
