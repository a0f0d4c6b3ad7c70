//! The feed's flat form: a line of JSON for each movement. docs/feed.md describes the fields, which every line has.

use serde::Serialize;

use crate::cli::output::inert_json;
use crate::v1;

#[derive(Clone, Copy, Default, Serialize)]
struct Row<'a> {
    timeline: i64,
    shard: i32,
    batch: i64,
    account_id: &'a str,
    sequence: i64,
    line: usize,
    time: &'a str,
    request_id: &'a str,
    caller: &'a str,
    reason: &'a str,
    other_account_id: &'a str,
    operation_index: i32,
    operation: &'a str,
    offer_id: &'a str,
    loot_id: &'a str,
    character_id: &'a str,
    kind: &'a str,
    id: &'a str,
    delta: i64,
    item_id: &'a str,
    related_item_id: &'a str,
    mail_id: &'a str,
    cause: &'a str,
}

/// Lines that are yet to be written.
#[derive(Default)]
pub struct Lines(pub String);

impl Lines {
    fn push(&mut self, row: &Row) -> serde_json::Result<()> {
        self.0 += &inert_json(&serde_json::to_string(row)?);
        self.0.push('\n');
        Ok(())
    }

    pub fn add_interruption(&mut self, interruption: &v1::FeedInterruption, timeline: i64) -> serde_json::Result<()> {
        let row =
            Row { timeline, shard: interruption.shard, batch: interruption.resumes_after_batch, ..Row::default() };
        if interruption.restored {
            self.push(&Row { kind: "restored", ..row })?;
        }
        if interruption.fell_behind {
            self.push(&Row { kind: "fell_behind", ..row })?;
        }
        if interruption.resharded {
            self.push(&Row { kind: "resharded", ..row })?;
        }
        Ok(())
    }

    pub fn add_entry(&mut self, entry: &v1::FeedEntry, timeline: i64) -> serde_json::Result<()> {
        let time = format!("{:.3}", jiff::Timestamp::from_millisecond(entry.time_unix_millis).unwrap_or_default());
        let mut row = Row {
            timeline,
            shard: entry.shard,
            batch: entry.batch,
            account_id: &entry.account_id,
            sequence: entry.sequence,
            time: &time,
            request_id: &entry.request_id,
            caller: &entry.caller,
            reason: &entry.reason,
            other_account_id: if let [only] = &entry.other_account_ids[..] { only } else { "" },
            ..Row::default()
        };
        for result in &entry.results {
            row.operation_index = result.operation_index;
            row.operation = &result.operation;
            row.offer_id = &result.offer_id;
            row.loot_id = result.loot.as_ref().map_or("", |loot| &loot.loot_id);
            for movement in &result.movements {
                self.add_movement(movement, row)?;
                row.line += 1;
            }
            for movement in &result.mail_movements {
                self.add_mail_movement(movement, row)?;
                row.line += 1;
            }
            if result.movements.is_empty() && result.mail_movements.is_empty() {
                let kind = if result.skipped { "skipped" } else { "none" };
                self.push(&Row { kind, character_id: character_of(&result.player), ..row })?;
                row.line += 1;
            }
        }
        if entry.results.is_empty() { self.push(&Row { kind: "none", ..row }) } else { Ok(()) }
    }

    fn add_movement(&mut self, movement: &v1::Movement, row: Row) -> serde_json::Result<()> {
        let row = Row { character_id: character_of(&movement.owner), delta: movement.delta, ..row };
        if !movement.action_tag.is_empty() {
            return self.push(&Row { kind: "uses", id: &movement.action_tag, ..row });
        }
        if !movement.currency_id.is_empty() {
            return self.push(&Row { kind: "currency", id: &movement.currency_id, ..row });
        }
        self.push(&Row {
            kind: "item",
            id: &movement.definition_id,
            item_id: &movement.item_id,
            related_item_id: &movement.related_item_id,
            cause: &plain_cause(movement.cause().as_str_name()),
            ..row
        })
    }

    fn add_mail_movement(&mut self, movement: &v1::MailMovement, row: Row) -> serde_json::Result<()> {
        let is_item = movement.currency_id.is_empty();
        self.push(&Row {
            character_id: character_of(&movement.owner),
            kind: if is_item { "item" } else { "currency" },
            id: if is_item { &movement.definition_id } else { &movement.currency_id },
            delta: movement.delta,
            item_id: &movement.item_id,
            mail_id: &movement.mail_id,
            cause: &plain_cause(movement.cause().as_str_name()),
            ..row
        })
    }
}

fn character_of(player: &Option<v1::Player>) -> &str {
    player.as_ref().map_or("", |player| &player.character_id)
}

/// `ITEM_CAUSE_BOUGHT_BACK` is `bought_back`.
fn plain_cause(name: &str) -> String {
    name.split_once("_CAUSE_").map_or(name, |(_, cause)| cause).to_lowercase()
}
