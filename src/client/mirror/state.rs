//! What a mirror holds.

use std::time::Duration;

use tokio::time::Instant;

use super::limits::usage_at;
use super::table::{Key, Table};
use super::{Change, MirrorStatus, Update};
use crate::v1::{self, FrameCause};

/// One player's limits, items, balances and mail.
///
/// A character's mirror has what is that character's, and what the account shares. An account's mirror has every
/// character's: find those in the lists, since a look-up by id finds only what is shared.
#[derive(Clone, Debug)]
pub struct PlayerState {
    player: v1::Player,
    pub(super) status: MirrorStatus,
    sequence: i64,
    catalog_version: i64,
    clock: Option<ServerClock>,
    usages: Table<v1::Usage>,
    items: Table<v1::Item>,
    balances: Table<v1::Balance>,
    mail: Table<v1::Mail>,
    cooldowns: Table<v1::Cooldown>,
    containers: Table<v1::Container>,
    pity: Table<v1::Pity>,
}

/// The server's time, and when it was heard.
#[derive(Clone, Copy, Debug)]
struct ServerClock {
    unix_millis: i64,
    heard: Instant,
}

impl PlayerState {
    /// Whom it is about.
    pub fn player(&self) -> &v1::Player {
        &self.player
    }

    /// Whether it is up to date.
    pub fn status(&self) -> &MirrorStatus {
        &self.status
    }

    /// The account's sequence that it has reached. It falls only after a restore from backup.
    pub fn sequence(&self) -> i64 {
        self.sequence
    }

    /// Definitions that you have cached under another version may have changed.
    pub fn catalog_version(&self) -> i64 {
        self.catalog_version
    }

    /// The server's clock, whatever this machine's says. It is 0 before the first frame.
    pub fn now_unix_millis(&self) -> i64 {
        let Some(ServerClock { unix_millis, heard }) = self.clock else { return 0 };
        unix_millis.saturating_add(heard.elapsed().as_millis().try_into().unwrap_or(i64::MAX))
    }

    /// The countdown to any of the server's times, such as a deadline or a refill. It stops at zero.
    pub fn time_until(&self, unix_millis: i64) -> Duration {
        Duration::from_millis(unix_millis.saturating_sub(self.now_unix_millis()).try_into().unwrap_or(0))
    }

    /// A limit as it stands now, with the refills since its last frame. The tag may be in any letter case.
    pub fn usage(&self, action_tag: &str) -> Option<v1::Usage> {
        let usage = self.usages.find(&action_tag.to_lowercase(), &self.player)?;
        Some(usage_at(usage, self.now_unix_millis()))
    }

    /// Whether so many uses remain, for a button's state. Only a write decides.
    pub fn can_use_action(&self, action_tag: &str, amount: i64) -> bool {
        self.usage(action_tag).is_some_and(|usage| !usage.closed && (1..=usage.remaining).contains(&amount))
    }

    /// Every limit, as it stands now.
    pub fn usages(&self) -> impl Iterator<Item = v1::Usage> {
        let now_millis = self.now_unix_millis();
        self.usages.rows().map(move |usage| usage_at(usage, now_millis))
    }

    /// The amount of a currency.
    pub fn balance(&self, currency_id: &str) -> Option<i64> {
        Some(self.balances.find(currency_id, &self.player)?.amount)
    }

    /// Every balance, zeros included.
    pub fn balances(&self) -> impl Iterator<Item = &v1::Balance> {
        self.balances.rows()
    }

    /// One stack.
    pub fn item(&self, item_id: &str) -> Option<&v1::Item> {
        self.items.find(item_id, &self.player)
    }

    /// Every stack, by id.
    pub fn items(&self) -> impl Iterator<Item = &v1::Item> {
        self.items.rows()
    }

    /// Every letter that waits, by id.
    pub fn mail(&self) -> impl Iterator<Item = &v1::Mail> {
        self.mail.rows()
    }

    /// How long until the items of a group can be used again.
    pub fn cooldown_left(&self, cooldown_group_id: &str) -> Duration {
        let cooldown = self.cooldowns.find(cooldown_group_id, &self.player);
        cooldown.map_or(Duration::ZERO, |cooldown| self.time_until(cooldown.ready_unix_millis))
    }

    /// Every cooldown. Some may have run out.
    pub fn cooldowns(&self) -> impl Iterator<Item = &v1::Cooldown> {
        self.cooldowns.rows()
    }

    /// Every container, with its capacity.
    pub fn containers(&self) -> impl Iterator<Item = &v1::Container> {
        self.containers.rows()
    }

    /// Every pity counter that is not at 0.
    pub fn pity(&self) -> impl Iterator<Item = &v1::Pity> {
        self.pity.rows()
    }

    pub(super) fn new(player: v1::Player) -> Self {
        Self {
            player,
            status: MirrorStatus::Connecting,
            sequence: 0,
            catalog_version: 0,
            clock: None,
            usages: Table::default(),
            items: Table::default(),
            balances: Table::default(),
            mail: Table::default(),
            cooldowns: Table::default(),
            containers: Table::default(),
            pity: Table::default(),
        }
    }

    /// Applies the frames of one update. `None` if they change nothing.
    pub(super) fn apply(&mut self, frames: Vec<v1::WatchPlayersResponse>) -> Option<Update> {
        let first = frames.first()?;
        let (cause, request_id, operations) = (first.cause(), first.request_id.clone(), first.operations.clone());
        self.sequence = first.sequence;
        self.catalog_version = first.catalog_version;
        // A transaction has the time at which it was decided, which may be long ago.
        if cause != FrameCause::Transaction || first.server_time_unix_millis > self.now_unix_millis() {
            self.clock = Some(ServerClock { unix_millis: first.server_time_unix_millis, heard: Instant::now() });
        }
        if first.snapshot {
            self.clear();
        } else if cause == FrameCause::Broadcasts {
            self.mail.remove_if(|letter| letter.kind() == v1::MailKind::Broadcast);
        }
        frames.into_iter().for_each(|frame| self.store(frame));
        let changes = self.take_changes();
        (!changes.is_empty()).then_some(Update { cause, request_id, operations, changes })
    }

    fn clear(&mut self) {
        self.usages.clear();
        self.items.clear();
        self.balances.clear();
        self.mail.clear();
        self.cooldowns.clear();
        self.containers.clear();
        self.pity.clear();
    }

    fn store(&mut self, frame: v1::WatchPlayersResponse) {
        frame.removed_items.iter().for_each(|item| self.items.remove(Key::unique(&item.item_id)));
        frame.removed_mail.iter().for_each(|letter| self.mail.remove(Key::unique(&letter.mail_id)));
        self.usages.store(frame.usages);
        self.items.store(frame.items);
        self.balances.store(frame.balances);
        self.mail.store(frame.mail);
        self.cooldowns.store(frame.cooldowns);
        self.containers.store(frame.containers);
        self.pity.store(frame.pity);
    }

    fn take_changes(&mut self) -> Vec<Change> {
        let mut changes = Vec::new();
        changes.extend(self.usages.take_changes().map(Change::Usage));
        changes.extend(self.items.take_changes().map(Change::Item));
        changes.extend(self.balances.take_changes().map(Change::Balance));
        changes.extend(self.mail.take_changes().map(Change::Mail));
        changes.extend(self.cooldowns.take_changes().map(Change::Cooldown));
        changes.extend(self.containers.take_changes().map(Change::Container));
        changes.extend(self.pity.take_changes().map(Change::Pity));
        changes
    }
}
