//! `tallykeep feed`

mod cursor_file;
mod rows;

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use tokio::time::{sleep, timeout};

use super::output::{explain, inert};
use super::remote::Remote;
use crate::calling::{Code, Connection, Status};
use crate::client::is_passing;
use crate::v1::{self, economy_service_client::EconomyServiceClient};
use rows::Lines;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// With `--once`, it gives up after so many failures in a row.
const ATTEMPTS: u32 = 8;
/// Several heartbeats, at their default.
const SILENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// Where to keep the place in the feed. With no such file, or no flag, it starts at the oldest entry
    #[arg(long, value_name = "FILE")]
    cursor_file: Option<PathBuf>,
    /// Stop once it has caught up, rather than follow the feed
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    remote: Remote,
}

struct Follower {
    args: Args,
    cursor: String,
    /// Standard output, unbuffered.
    output: File,
    failures_in_a_row: u32,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let cursor = match &args.cursor_file {
        Some(path) => cursor_file::read(path).with_context(|| format!("cannot read {}", path.display()))?,
        None => String::new(),
    };
    if let Some(path) = args.cursor_file.as_ref().filter(|_| cursor.is_empty()) {
        // So that a wrong path shows before any line is written.
        cursor_file::write(path, "").with_context(|| format!("cannot write {}", path.display()))?;
    }
    let connection = args.remote.connect().await?;
    let output = standard_output()?;
    let mut follower = Follower { args, cursor, output, failures_in_a_row: 0 };
    loop {
        let Err(error) = follower.follow(&connection).await else { return Ok(()) };
        follower.failures_in_a_row += 1;
        let may_pass = error.downcast_ref().is_some_and(|status: &Status| is_passing(status.code()));
        if !may_pass || (follower.args.once && follower.failures_in_a_row >= ATTEMPTS) {
            return Err(error);
        }
        if follower.failures_in_a_row == 1 {
            eprintln!("warning: {}; trying again", inert(&explain(&error)));
        }
        sleep(LONGEST_PAUSE.min(FIRST_PAUSE * 2u32.saturating_pow(follower.failures_in_a_row))).await;
    }
}

/// As a file, which can be synced.
fn standard_output() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    handle.map(File::from)
}

impl Follower {
    /// Reads one stream. It ends well only with `--once`.
    async fn follow(&mut self, connection: &Connection) -> anyhow::Result<()> {
        let request = v1::WatchFeedRequest { cursor: self.cursor.clone() };
        let mut client = EconomyServiceClient::new(connection.clone()).max_decoding_message_size(usize::MAX);
        let mut frames = match client.watch_feed(request).await {
            Err(status) if status.code() == Code::InvalidArgument => {
                let path = self.args.cursor_file.clone().unwrap_or_default();
                return Err(status).context(format!("{} is damaged; without it, the feed starts over", path.display()));
            }
            opened => opened?.into_inner(),
        };
        let mut first_parts = None;
        let mut was_waiting = false;
        loop {
            let frame = timeout(SILENCE, frames.message()).await;
            let frame = frame.map_err(|_| Status::unavailable("the server has fallen silent"))??;
            let frame = frame.ok_or_else(|| Status::unavailable("the stream has ended"))?;
            self.failures_in_a_row = 0;

            // One such frame is normal just after a write. A second in a row means that a whole heartbeat has passed.
            let is_waiting = !frame.caught_up && frame.entries.is_empty() && frame.cursor == self.cursor;
            if is_waiting && was_waiting {
                eprintln!("warning: the server has yet to put its newest writes in the feed; its log may say why");
            }
            was_waiting = is_waiting;

            let mut lines = Lines::default();
            if let Some(interruption) = &frame.interruption {
                warn_of(interruption);
                lines.add_interruption(interruption, frame.timeline)?;
            }
            for part in frame.entries {
                let entry = with_next_part(first_parts.take(), part);
                if entry.more {
                    first_parts = Some(entry);
                } else {
                    lines.add_entry(&entry, frame.timeline)?;
                }
            }
            self.deliver(&lines, frame.cursor)?;
            if frame.caught_up && self.args.once {
                return Ok(());
            }
        }
    }

    /// The lines are safe before the cursor moves, so a crash can repeat some and never lose any.
    fn deliver(&mut self, lines: &Lines, cursor: String) -> anyhow::Result<()> {
        self.output.write_all(lines.0.as_bytes())?;
        if let Some(path) = self.args.cursor_file.as_ref().filter(|_| cursor != self.cursor) {
            // On Windows, only a file is sure to have metadata.
            if self.output.metadata().is_ok_and(|output| output.is_file()) {
                self.output.sync_data()?;
            }
            cursor_file::write(path, &cursor).with_context(|| format!("cannot write {}", path.display()))?;
        }
        self.cursor = cursor;
        Ok(())
    }
}

/// Puts the movements of an entry's parts together again.
fn with_next_part(first_parts: Option<v1::FeedEntry>, part: v1::FeedEntry) -> v1::FeedEntry {
    let Some(mut entry) = first_parts else { return part };
    for (result, next) in entry.results.iter_mut().zip(part.results) {
        result.movements.extend(next.movements);
        result.mail_movements.extend(next.mail_movements);
    }
    v1::FeedEntry { more: part.more, ..entry }
}

fn warn_of(
    &v1::FeedInterruption { restored, fell_behind, resumes_after_batch, shard, resharded }: &v1::FeedInterruption,
) {
    if restored {
        eprintln!(
            "warning: the database was restored; discard the earlier lines with a batch above {resumes_after_batch} in shard {shard}"
        );
    }
    if fell_behind {
        eprintln!(
            "warning: the reader fell behind retention; entries up to batch {resumes_after_batch} in shard {shard} are missing"
        );
    }
    if resharded {
        eprintln!("warning: the database was resharded; the feed starts again at its oldest entry");
    }
}
