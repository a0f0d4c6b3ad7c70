//! All that a run leaves for the checker: what clients sent, what they were told, and when.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::feed::Economy;
use crate::game::Catalog;
use crate::journal::{Account, Item, digest};
use crate::partings::Parting;
use crate::support::*;
use crate::time::{Change, Clock, Moment, Span};
use crate::workload::{Group, Nets, Plan};

#[derive(Clone)]
pub struct History {
    pub calls: Vec<Call>,
    pub reads: Vec<Read>,
    pub accounts: Vec<Account>,
    pub partings: Vec<Parting>,
    /// What `ListBroadcasts` says at the end, by id.
    pub broadcast_claims: BTreeMap<String, i64>,
    pub watches: Vec<Watch>,
    pub economy: Economy,
    pub catalogs: Vec<Change<Catalog>>,
    pub clocks: Vec<Change<Clock>>,
    pub journal_extents: Vec<JournalExtent>,
    /// Set if this history goes on from a backup of another.
    pub restore: Option<Restore>,
}

/// One write, with all of its attempts.
#[derive(Clone)]
pub struct Call {
    pub id: String,
    pub operations: Arc<[Operation]>,
    pub groups: Vec<Group>,
    pub accounts: BTreeSet<String>,
    /// Of the operations that are not optional.
    pub nets: Option<Nets>,
    pub reverses: Option<String>,
    /// Of the letter that it claims.
    pub sender: Option<Player>,
    pub first_sent: Moment,
    /// When the caller first heard that it had taken effect.
    pub acknowledged: Option<Moment>,
    /// Whether any attempt went unanswered.
    pub doubted: bool,
    /// Whether it was sent again on the game's next day, with half of the retention gone.
    pub retried_next_day: bool,
    /// Empty if the caller gave up.
    pub told: Vec<Told>,
    /// Of the whole request, or of its skipped groups.
    pub refusals: Vec<Refusal>,
}

impl Call {
    pub fn new(id: &str, plan: &Plan) -> Self {
        let operations: Arc<[Operation]> = plan.operations.iter().map(Operation::new).collect();
        let mut accounts = BTreeSet::new();
        for operation in operations.iter() {
            accounts.insert(operation.player().account);
            accounts.extend(operation.recipient().map(|recipient| recipient.account));
        }
        Self {
            id: id.to_owned(),
            operations,
            groups: plan.groups.clone(),
            accounts,
            nets: plan.nets.clone(),
            reverses: plan.reverses.clone(),
            sender: plan.sender.clone(),
            first_sent: Moment::now(),
            acknowledged: None,
            doubted: false,
            retried_next_day: false,
            told: Vec::new(),
            refusals: Vec::new(),
        }
    }

    /// Whether it handles a player's letter, whose contents its caller cannot foresee.
    pub fn is_between_mailboxes(&self) -> bool {
        self.nets.is_none() && self.operations[0].name.ends_with("_mail")
    }

    /// Notes a reply that allows it, or the transaction that settling found.
    pub fn acknowledge(&mut self, reply: &Value) {
        let part = |it: &Value| (text(&it["account_id"]), (int(&it["sequence"]), digest(reply, &it["account_id"])));
        let parts = list(&reply["sequences"]).iter().map(part).collect();
        self.told.push(Told::Allowed { replayed: reply["replayed"] != false, parts });
        if self.acknowledged.is_none() {
            let of_groups = list(&reply["results"]).iter().flat_map(|result| list(&result["refusals"]));
            self.refusals.extend(of_groups.map(|refusal| Refusal::new(refusal, Span::since(self.first_sent))));
            self.acknowledged = Some(Moment::now());
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Player {
    pub account: String,
    pub character: String,
}

impl Player {
    pub fn new(player: &Value) -> Self {
        Self { account: text(&player["account_id"]), character: text(&player["character_id"]) }
    }
}

/// One operation of an `Execute`, as it was sent.
#[derive(Debug)]
pub struct Operation {
    pub name: String,
    pub fields: Value,
}

impl Operation {
    fn new(operation: &Value) -> Self {
        let (name, fields) = operation.as_object().unwrap().iter().next().unwrap();
        Self { name: name.clone(), fields: fields.clone() }
    }

    pub fn player(&self) -> Player {
        Player::new(&self.fields["player"])
    }

    pub fn recipient(&self) -> Option<Player> {
        self.fields.get("recipient").map(Player::new)
    }

    /// How many it opens.
    pub fn chests(&self) -> i64 {
        match &*self.name {
            "draw_loot" => int(&self.fields["times"]),
            "redeem_offer" if self.fields["offer_id"] == "chest" => int(&self.fields["quantity"]),
            _ => 0,
        }
    }

    /// Where the items that it grants may go, in order.
    pub fn containers_to_fill(&self) -> &'static [&'static str] {
        if self.fields["when_full"].is_null() { &["bag"] } else { &["bag", "mailbox"] }
    }
}

#[derive(Clone)]
pub enum Told {
    /// With each account's sequence, and a digest of its part of the results.
    Allowed { replayed: bool, parts: BTreeMap<String, (i64, u64)> },
    /// Refused or voided.
    Never,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    /// Of the attempt that was refused.
    pub during: Span,
    /// Without its prefix, like `LIMIT_REACHED`.
    pub reason: String,
    pub operation_index: usize,
    pub blamed_account: String,
    pub subject: String,
    pub item: String,
    pub missing: i64,
}

impl Refusal {
    pub fn new(refusal: &Value, during: Span) -> Self {
        Self {
            during,
            reason: text(&refusal["reason"]).replace("REFUSAL_REASON_", ""),
            operation_index: int(&refusal["operation_index"]) as usize,
            blamed_account: text(&refusal["player"]["account_id"]),
            subject: text(&refusal["subject_id"]),
            item: text(&refusal["item_id"]),
            missing: int(&refusal["missing"]),
        }
    }
}

/// One answer to one of [`Read::RPCS`].
#[derive(Clone)]
pub struct Read {
    pub player: Player,
    pub during: Span,
    pub sequence: i64,
    pub listing: Listing,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Listing {
    Items(Vec<Item>),
    Gold(i64),
    Usages(Vec<Usage>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    pub tag: String,
    pub used: i64,
    pub max_uses: i64,
    pub remaining: i64,
}

impl Read {
    pub const RPCS: [&str; 3] = ["ListItems", "ListBalances", "ListUsage"];

    pub fn new(rpc: &str, player: &Value, reply: &Value, during: Span) -> Self {
        assert_eq!(reply["next_page_token"], "", "all that a player has fits on one page");
        let usage = |usage: &Value| Usage {
            tag: text(&usage["action_tag"]),
            used: int(&usage["used_count"]),
            max_uses: int(&usage["max_uses"]),
            remaining: int(&usage["remaining"]),
        };
        let listing = match rpc {
            "ListItems" => Listing::Items(list(&reply["items"]).iter().map(Item::new).collect()),
            "ListBalances" => Listing::Gold(int(&reply["balances"][0]["amount"])),
            "ListUsage" => Listing::Usages(list(&reply["usages"]).iter().map(usage).collect()),
            other => panic!("{other} is not a read that the checker knows"),
        };
        Self { player: Player::new(player), during, sequence: int(&reply["sequence"]), listing }
    }
}

/// What Postgres held of an account's journal at one instant.
#[derive(Clone)]
pub struct JournalExtent {
    pub account: String,
    pub seen_by: Moment,
    /// With no entries left, the sequence that the next will get.
    pub oldest_sequence: i64,
    /// The account's sequence.
    pub newest_sequence: i64,
    pub entries: i64,
}

#[derive(Clone)]
pub struct Restore {
    /// The history that the backup was taken in, to its end.
    pub before: Arc<History>,
    pub backup_began: Moment,
    /// Each account's sequence in the backup.
    pub sequences: BTreeMap<String, i64>,
}

#[derive(Clone, Default)]
pub struct Watch {
    pub rpc: &'static str,
    pub accounts: Vec<&'static str>,
    pub character: &'static str,
    /// The lists that are compared.
    pub lists: Vec<&'static str>,
    /// Whether it leaves after each update, and stays away until retention has passed its cursor.
    pub oversleeps: bool,
    /// The snapshots and transactions that it was sent.
    pub frames: Vec<Frame>,
    pub folded: Mirror,
    pub listed: Mirror,
}

impl Watch {
    pub fn difference(&self) -> Option<String> {
        let mut folded = self.folded.clone();
        folded.held.retain(|(_, list, _), _| self.lists.contains(list));
        folded.difference(&self.listed)
    }

    /// The sequence of the account's last frame.
    pub fn reached(&self, account: &str) -> Option<i64> {
        self.frames.iter().rfind(|frame| frame.account == account).map(|frame| frame.sequence)
    }
}

#[derive(Clone)]
pub struct Frame {
    pub account: String,
    pub snapshot: bool,
    pub sequence: i64,
    pub request_id: String,
    /// Whether it is the first after a resume from an entry that was known to be pruned.
    pub follows_pruned_cursor: bool,
}
