//! Giving an account what it owns in another system, once for good.
//!
//! A request id is forgotten with the journal, so an import also leaves a mark among the account's
//! tallies. Its items' ids follow from that mark, and so can be told again at any time.

mod numbers;
mod rehearsal;
mod stacks;

use std::fmt;

pub use numbers::{ImportedBalance, ImportedCapacity, ImportedCooldown, ImportedPity, ImportedUsage};
pub use rehearsal::rehearse;
pub use stacks::ImportedItem;

use itertools::Itertools;

use super::journal::Note;
use super::kinds::tallies::Tally;
use super::kinds::{Kind, Part};
use super::{AccountId, CharacterId, Draft, Holder, ItemId, Mistake, Name, Owner, Player, Reason, Refusal, Ruling};
use super::{Stop, Viewer, totals};

pub const MAX_ENTRIES: usize = 10_000;

#[derive(Clone, Debug, Default)]
pub struct Import {
    pub id: Name,
    /// Those who must have no state.
    pub empty_holders: Vec<Holder>,
    pub items: Vec<ImportedItem>,
    pub balances: Vec<ImportedBalance>,
    pub usages: Vec<ImportedUsage>,
    pub capacities: Vec<ImportedCapacity>,
    pub cooldowns: Vec<ImportedCooldown>,
    pub pity: Vec<ImportedPity>,
    pub fidelity: Fidelity,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fidelity {
    /// It must obey today's catalog, which also supplies the pieces that are not given.
    #[default]
    ByCatalog,
    /// It is a copy of a player here, with whatever past catalogs have left them.
    ExactCopy,
}

impl Import {
    pub fn entries(&self) -> usize {
        let tallies = self.balances.len() + self.capacities.len() + self.cooldowns.len() + self.pity.len();
        self.items.len() + self.usages.len() + tallies
    }
}

/// The lists of an import, under their names in the request. Their order is part of the ids that `tallykeep import` makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum List {
    Containers,
    Cooldowns,
    Balances,
    Usages,
    Items,
    Pity,
}

/// One entry of one list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryRef {
    pub list: List,
    pub index: usize,
}

impl fmt::Display for EntryRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.list, self.index)
    }
}

/// What is wrong with one entry.
#[derive(Debug)]
pub struct Flaw {
    pub entry: EntryRef,
    /// Like `slot` or `pieces.durability`.
    pub field: String,
    pub objection: Objection,
}

#[derive(Debug)]
pub enum Objection {
    /// Says what is wrong with the field, as in "is 9, and the highest is 4".
    Invalid(String),
    Unknown(Mistake),
    Refused(Box<Refusal>),
}

/// One pass through an import. It goes on past flaws, so as to find them all.
struct Importer<'d, 'a> {
    draft: &'d mut Draft<'a>,
    account: &'d AccountId,
    fidelity: Fidelity,
    flaws: Vec<Flaw>,
}

impl Importer<'_, '_> {
    fn player(&self, character: &Option<CharacterId>) -> Player {
        Player { account: self.account.clone(), character: character.clone() }
    }

    /// Notes whatever stopped an entry.
    fn note(&mut self, entry: EntryRef, ruling: Ruling) {
        let (field, objection) = match ruling {
            Ok(()) => return,
            Err(Stop::Needs(needs)) => return self.draft.needs.extend(needs),
            Err(Stop::Mistake(Mistake::Invalid { field, problem })) => (field, Objection::Invalid(problem)),
            Err(Stop::Mistake(mistake)) => (field_naming(&mistake), Objection::Unknown(mistake)),
            Err(Stop::Refused(mut refusal)) => (refusal.field.take().unwrap_or_default(), Objection::Refused(refusal)),
        };
        self.flaws.push(Flaw { entry, field, objection });
    }

    /// Returns how many units were left out because they had expired.
    fn import(&mut self, import: &Import, first_item: ItemId) -> i64 {
        self.import_numbers(import);
        self.import_stacks(&import.items, first_item)
    }
}

fn field_naming(unknown: &Mistake) -> String {
    match unknown {
        Mistake::Unknown { kind: "item definition", .. } => "definition_id",
        Mistake::Unknown { kind: "container", .. } => "container_id",
        Mistake::Unknown { kind: "currency", .. } => "currency_id",
        Mistake::Unknown { kind: "action tag", .. } => "action_tag",
        Mistake::Unknown { kind: "pity counter", .. } => "pity_id",
        _ => "pieces",
    }
    .to_owned()
}

/// Has a refusal name the field of the entry that it is about.
fn blaming<T>(field: &str, ruling: Ruling<T>) -> Ruling<T> {
    ruling.map_err(|stop| stop.with_refusal(|refusal| Refusal { field: Some(field.to_owned()), ..refusal }))
}

/// Nobody chooses it: the account, the import and its time all have a say. The low bits are left for counting up.
fn first_item_id(account: &AccountId, import: &Name, time_millis: i64) -> ItemId {
    let digest = blake3::hash(format!("{time_millis}\n{account}\n{import}").as_bytes());
    let mut random = [0; 10];
    random.copy_from_slice(&digest.as_bytes()[..10]);
    random[2] &= 0b0001_1111;
    ItemId(uuid::Builder::from_unix_timestamp_millis(time_millis.unsigned_abs(), &random).into_uuid())
}

pub(super) fn run(draft: &mut Draft, account: &AccountId, import: &Import) -> Ruling<Note> {
    let (owner, mark) = (Owner::new(account, &Holder::Account), Tally::Import(import.id.clone()));
    let marked = draft.tally(&owner, &mark);
    if let Some(marked_millis @ 1..) = draft.keep_going(marked)? {
        let message = format!("this account has had the import {}", import.id);
        let refusal = Refusal::new(Reason::AlreadyImported, message).about(&import.id);
        return Err(refusal.item(first_item_id(account, &import.id, marked_millis)).into());
    }
    match check_empty(draft, account, &import.empty_holders) {
        // The entries run all the same, so that one load brings what they need too.
        Err(Stop::Needs(needs)) => draft.needs.extend(needs),
        checked => checked?,
    }

    let time_millis = draft.now_millis.max(1);
    let first_item = first_item_id(account, &import.id, time_millis);
    let mut importer = Importer { draft, account, fidelity: import.fidelity, flaws: Vec::new() };
    let ungranted = importer.import(import, first_item);
    for Flaw { entry, field, objection } in importer.flaws {
        let field = format!("{entry}.{field}");
        let stop = match objection {
            Objection::Invalid(problem) => Mistake::Invalid { field, problem }.into(),
            Objection::Unknown(mistake) => mistake.into(),
            Objection::Refused(refusal) => Refusal { field: Some(field), ..*refusal }.into(),
        };
        draft.keep_going::<()>(Err(stop))?;
    }
    draft.set_tally(&owner, mark, time_millis)?;
    // Or a refund of the import would give its counts back.
    let paid_uses = import.usages.iter().map(|usage| usage.tag.key()).unique().collect();
    Ok(Note { ungranted, paid_uses, first_item: draft.seed.map(|_| first_item), ..Note::default() })
}

/// The imports that the account has had.
pub fn past_ids<'a>(draft: &Draft<'a>, account: &AccountId) -> Ruling<impl Iterator<Item = &'a Name> + use<'a>> {
    let tallies = &draft.require(account, [Part::All(Kind::Tallies, Viewer::WholeAccount)])?.rows.tallies;
    Ok(tallies.keys().filter_map(|key| if let Tally::Import(id) = &key.tally { Some(id) } else { None }))
}

/// It goes by the state before the request.
fn check_empty(draft: &Draft, account: &AccountId, holders: &[Holder]) -> Ruling {
    if holders.is_empty() || draft.sequence(account)? == 0 {
        return Ok(());
    }
    let totals = totals::by_holder(draft, account)?;
    let Some(holder) = holders.iter().find(|holder| totals.contains_key(holder)) else { return Ok(()) };
    let message = match holder {
        Holder::Account => "what the characters share already has items, currency or counts".to_owned(),
        Holder::Character(character) => format!("the character {character} already has items, currency or counts"),
    };
    Err(Refusal::new(Reason::HasState, message).blaming(&Owner::new(account, holder).as_player()).into())
}
