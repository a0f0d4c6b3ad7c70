//! Players' state in memory, and which parts of it have been loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::catalog::CatalogId;
use super::items::Item;
use super::journal::{Change, Effect, Entry, Position};
use super::limits::Usage;
use super::{AccountId, CharacterId, ItemId, Name, RequestId, TagKey};

/// One number kept for an owner. A tally that was never set is 0.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tally {
    /// The amount held of a currency.
    Balance(Name),
    /// When a cooldown group is ready again, in Unix milliseconds.
    Cooldown(Name),
    /// A container's capacity, where it has been raised above the catalog's.
    Capacity(Name),
    /// The number of the latest `ClaimCharacter`.
    Claim,
    /// Marks something as refunded or restored. The value is the sequence of the entry that was
    /// reversed, so that the mark can leave the database together with that entry.
    Reversal(Name),
}

/// Tallies of one kind as they are listed: by name, and then by owner.
pub type Numbers = BTreeMap<(Name, CharacterId), i64>;

/// A page of a listing: the first `size` items after `after` that match the filters.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ItemPage {
    pub viewer: CharacterId,
    pub container: Option<Name>,
    pub definition: Option<Name>,
    pub after: Option<ItemId>,
    pub size: usize,
}

/// A part of one account's state that can be loaded. Plural parts with a character mean all that
/// this character [sees](CharacterId::sees).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// Only the account's position, which comes with every other part too.
    Head,
    Usage(CharacterId, TagKey),
    Usages(CharacterId),
    Tally(CharacterId, Tally),
    Tallies(CharacterId),
    Item(ItemId),
    Items(CharacterId),
    /// Every item of a definition.
    Stacks(Name),
    /// Which item is in which slot of a container, without the items themselves.
    Slots(CharacterId, Name),
    /// Every item with a deadline that has passed.
    Due,
    Page(Box<ItemPage>),
    /// The journal entry of a request.
    Entry(RequestId),
    /// The journal entry with this sequence, and a bounded run of those after it.
    Since(i64),
}

impl Part {
    /// All of an account but its journal.
    pub fn everything() -> [Self; 3] {
        [Self::Usages, Self::Tallies, Self::Items].map(|part| part(CharacterId::default()))
    }

    /// The part that covers this one for the whole account.
    fn widest(&self) -> Self {
        let all = CharacterId::default();
        match self {
            Self::Usage(..) | Self::Usages(_) => Self::Usages(all),
            Self::Tally(..) | Self::Tallies(_) => Self::Tallies(all),
            Self::Item(_) | Self::Items(_) | Self::Stacks(_) | Self::Slots(..) | Self::Due | Self::Page(_) => {
                Self::Items(all)
            }
            Self::Head | Self::Entry(_) | Self::Since(_) => self.clone(),
        }
    }
}

/// Something that must be loaded before a rule can answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub account: AccountId,
    pub part: Part,
}

impl Need {
    pub fn new(account: &AccountId, part: Part) -> Self {
        Self { account: account.clone(), part }
    }
}

/// What is known of one account. A missing key means "absent" only where `loaded` covers it.
#[derive(Clone, Debug, Default)]
pub struct Account {
    /// The newest journal entry.
    pub head: Position,
    /// The newest entry that has left the journal.
    pub pruned: Position,
    pub erased: bool,
    pub usages: BTreeMap<(CharacterId, TagKey), Usage>,
    pub tallies: BTreeMap<(CharacterId, Tally), i64>,
    /// `None` is an item removed in memory, which a later load must not bring back.
    pub items: BTreeMap<ItemId, Option<Item>>,
    /// Slots as stored. Where `items` knows an item, `items` is right.
    pub slots: BTreeMap<(CharacterId, Name), Vec<(i32, ItemId)>>,
    pub entries: BTreeMap<i64, Arc<Entry>>,
    pub loaded: BTreeSet<Part>,
}

impl Account {
    pub fn has(&self, part: &Part) -> bool {
        *part == Part::Head || self.loaded.contains(part) || self.loaded.contains(&part.widest())
    }

    pub fn entry(&self, request: &RequestId) -> Option<&Arc<Entry>> {
        self.entries.values().find(|entry| entry.request_id == *request)
    }

    pub fn apply(&mut self, change: &Change) {
        let owner = change.character.clone();
        match &change.effect {
            Effect::Usage { tag, usage, .. } => {
                self.usages.insert((owner, tag.clone()), *usage);
            }
            Effect::Tally { tally, value, .. } => {
                self.tallies.insert((owner, tally.clone()), *value);
            }
            Effect::Item(change) => {
                self.items.insert(change.item.id, (!change.removed).then(|| change.item.clone()));
            }
            Effect::Erased => self.erased = true,
        }
    }
}

/// Some accounts as they stood at one instant.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub now_millis: i64,
    pub catalog: CatalogId,
    pub accounts: HashMap<AccountId, Account>,
}

impl State {
    /// The account, if `part` of it has been loaded.
    pub fn get(&self, account: &AccountId, part: Part) -> Result<&Account, Need> {
        self.accounts.get(account).filter(|known| known.has(&part)).ok_or_else(|| Need::new(account, part))
    }

    /// Moves on to the state after `entry`.
    pub fn apply(&mut self, entry: &Arc<Entry>) {
        let account = self.accounts.entry(entry.account.clone()).or_default();
        entry.changes().for_each(|change| account.apply(change));
        account.head = entry.position;
        account.entries.insert(entry.position.sequence, Arc::clone(entry));
    }
}
