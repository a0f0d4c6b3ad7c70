//! What stays true of an account for as long as its journal does not move, packed to take little room.

use std::collections::BTreeMap;

use super::journal::Position;
use super::kinds::items::{ContainerKey, KnownItem, TakenSlot};
use super::kinds::tallies::TallyKey;
use super::kinds::usages::UsageKey;
use super::kinds::{Kind, Part, Rows};
use super::limits::Usage;
use super::pieces::Pieces;
use super::state::Account;
use super::weight::HEAVY;
use super::{ItemId, RequestId};

/// Each batch unpacks and packs all that is remembered of its accounts. Above this weight, a narrow load costs less.
const MAX_WEIGHT: usize = HEAVY / 8;
/// For the text of an id that is too long to be kept inline, and the allocator's share.
const BYTES_BESIDE_A_ROW: usize = 48;

pub struct Remembered {
    head: Position,
    pruned: Position,
    created_millis: i64,
    turn: i64,
    newest_request: Option<RequestId>,
    next_due_millis: Option<i64>,
    loaded: Box<[Part]>,
    usages: Box<[(UsageKey, Usage)]>,
    tallies: Box<[(TallyKey, i64)]>,
    items: Box<[(ItemId, KnownItem)]>,
    slots: Box<[(ContainerKey, Vec<TakenSlot>)]>,
}

/// Entries are pruned, and mail follows the time and the broadcasts, with no write to the account. So those are loaded afresh.
fn lasts(part: &Part) -> bool {
    match part {
        Part::All(kind, _) => *kind != Kind::Mail,
        Part::Usage(_) | Part::Tally(_) | Part::Item(_) | Part::Stacks(_) | Part::Slots(_) => true,
        // `next_due_millis` says for how long.
        Part::DueItems => true,
        Part::Head | Part::Entry(_) | Part::EntriesFrom(_) | Part::ItemPage(_) => false,
        Part::Letter(_) | Part::Outlines | Part::DueLetters | Part::Broadcasts => false,
    }
}

impl Remembered {
    /// `None` for an account that is erased, or too large.
    #[deny(unused_variables, reason = "rules would take a row that is not packed for absent")]
    pub fn pack(account: Account) -> Option<Self> {
        if account.erased || account.weight() > MAX_WEIGHT {
            return None;
        }
        let Account {
            head,
            pruned,
            created_millis,
            turn,
            newest_request,
            next_due_millis,
            rows,
            loaded,
            erased: _,
            entries: _,
            sequences_by_request: _,
            indexes: _,
        } = account;
        let Rows { usages, tallies, items, slots, letters: _, outlines: _ } = rows;
        let packed = Self {
            head,
            pruned,
            created_millis,
            turn,
            newest_request,
            next_due_millis,
            loaded: Vec::from_iter(loaded.into_iter().filter(lasts)).as_slice().into(),
            usages: usages.into_iter().collect(),
            tallies: tallies.into_iter().collect(),
            items: items.into_iter().collect(),
            slots: slots.into_iter().collect(),
        };
        // Parts that were looked for and not found weigh nothing, and add up all the same.
        (packed.loaded.len() <= MAX_WEIGHT).then_some(packed)
    }

    pub fn unpack(self) -> Account {
        let Self { head, pruned, created_millis, turn, newest_request, next_due_millis, .. } = self;
        let mut account =
            Account { head, pruned, created_millis, turn, newest_request, next_due_millis, ..Account::default() };
        account.loaded.extend(self.loaded);
        account.rows.usages.extend(self.usages);
        account.rows.tallies.extend(self.tallies);
        account.rows.items.extend(self.items);
        account.rows.slots.extend(self.slots);
        account
    }

    /// About how much memory it holds beyond its own size.
    pub fn heap_bytes(&self) -> usize {
        let mut bytes = BYTES_BESIDE_A_ROW + of_rows(&self.loaded) + of_rows(&self.usages) + of_rows(&self.tallies);
        bytes += of_rows(&self.items) + of_rows(&self.slots);
        for item in self.items.iter().filter_map(|(_, known)| known.present()) {
            bytes += size_of_val(item) + item.pieces.custom_bytes() + of_pieces(&item.pieces);
        }
        bytes + self.slots.iter().map(|(_, taken)| size_of_val(taken.as_slice())).sum::<usize>()
    }
}

fn of_rows<T>(rows: &[T]) -> usize {
    size_of_val(rows) + rows.len() * BYTES_BESIDE_A_ROW
}

fn of_pieces(pieces: &Pieces) -> usize {
    let stats = pieces.equipment.as_ref().map_or(0, |rolls| of_map(&rolls.stats));
    let fields: usize = pieces.custom.values().map(|piece| of_map(&piece.fields)).sum();
    let gems: usize = pieces.sockets.values().map(|gem| of_pieces(&gem.pieces)).sum();
    stats + of_map(&pieces.custom) + fields + of_map(&pieces.sockets) + gems
}

/// A node has room for 11 entries, and is at least about half full.
fn of_map<K, V>(map: &BTreeMap<K, V>) -> usize {
    map.len().div_ceil(6) * 11 * size_of::<(K, V)>()
}
