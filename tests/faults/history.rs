//! All that a run leaves for the checker, as it came over the wire.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::support::*;
use crate::workload::{Nets, Plan};

const SHOWN: [&str; 6] = ["usages", "items", "removed_items", "balances", "cooldowns", "containers"];

#[derive(Clone)]
pub struct History {
    pub calls: Vec<Call>,
    pub accounts: Vec<Account>,
    pub watches: Vec<Watch>,
}

#[derive(Clone)]
pub struct Call {
    pub id: String,
    pub operations: u64,
    pub accounts: BTreeSet<String>,
    pub nets: Option<Nets>,
    pub reverses: Option<String>,
    /// Whether any attempt went unanswered.
    pub doubted: bool,
    /// Empty if the caller gave up.
    pub told: Vec<Told>,
}

impl Call {
    pub fn new(id: &str, plan: &Plan) -> Self {
        let fields = plan.operations.iter().flat_map(|operation| operation.as_object().unwrap().values());
        let named = fields.flat_map(|it| ["player", "recipient"].map(|who| it[who]["account_id"].as_str()));
        Self {
            id: id.to_owned(),
            operations: plan.operations.len() as u64,
            accounts: named.flatten().map(str::to_owned).collect(),
            nets: plan.nets.clone(),
            reverses: plan.reverses.clone(),
            doubted: false,
            told: Vec::new(),
        }
    }
}

#[derive(Clone)]
pub enum Told {
    /// With each account's sequence, and a digest of its part of the results.
    Allowed { replayed: bool, parts: BTreeMap<String, (i64, u64)> },
    /// Refused or voided.
    Never,
}

impl Told {
    /// From a reply, or from the transaction that settling found.
    pub fn allowed(reply: &Value) -> Self {
        let part = |it: &Value| (text(&it["account_id"]), (int(&it["sequence"]), digest(reply, &it["account_id"])));
        Self::Allowed {
            replayed: reply["replayed"] != false,
            parts: list(&reply["sequences"]).iter().map(part).collect(),
        }
    }
}

fn members<'a>(reply: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    list(&reply["results"]).iter().flat_map(move |result| list(&result[name]))
}

fn digest(reply: &Value, account: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    let all = SHOWN.into_iter().chain(["sold_items"]).flat_map(|name| members(reply, name));
    all.filter(|it| it["owner"]["account_id"] == *account).for_each(|it| it.hash(&mut hasher));
    hasher.finish()
}

fn owner(member: &Value) -> String {
    text(&member["owner"]["character_id"])
}

#[derive(Clone)]
pub struct Entry {
    pub sequence: i64,
    pub request_id: String,
    pub time_millis: i64,
    pub voided: bool,
    pub digest: u64,
    pub steps: Vec<Step>,
    /// Each item that it leaves in the account, with its version.
    pub versions: BTreeSet<(String, i64)>,
    /// Whose things it changed, and whether each is a limit.
    pub shown: BTreeSet<(String, bool)>,
}

#[derive(Clone)]
pub struct Step {
    pub operation: String,
    pub character: String,
    pub movements: Vec<Movement>,
}

#[derive(Clone)]
pub struct Movement {
    pub character: String,
    /// A tag, a currency or a definition.
    pub subject: String,
    /// Empty unless it is an item's.
    pub item: String,
    pub cause: String,
    pub delta: i64,
}

impl Entry {
    fn new(transaction: &Value) -> Self {
        let movement = |it: &Value| Movement {
            character: owner(it),
            subject: ["action_tag", "currency_id", "definition_id"].map(|field| text(&it[field])).concat(),
            item: text(&it["item_id"]),
            cause: text(&it["cause"]).replace("ITEM_CAUSE_", ""),
            delta: int(&it["delta"]),
        };
        let step = |it: &Value| Step {
            operation: text(&it["operation"]),
            character: it["player"]["character_id"].as_str().unwrap_or_default().to_owned(),
            movements: list(&it["movements"]).iter().map(movement).collect(),
        };
        let (place, kept) =
            (&transaction["sequences"][0], members(transaction, "items").chain(members(transaction, "sold_items")));
        Self {
            sequence: int(&place["sequence"]),
            request_id: text(&transaction["request_id"]),
            time_millis: int(&transaction["time_unix_millis"]),
            voided: transaction["voided"] == true,
            digest: digest(transaction, &place["account_id"]),
            steps: list(&transaction["results"]).iter().map(step).collect(),
            versions: kept.map(|item| (text(&item["item_id"]), int(&item["version"]))).collect(),
            shown: SHOWN
                .iter()
                .flat_map(|name| members(transaction, name).map(|it| (owner(it), *name == "usages")))
                .collect(),
        }
    }
}

#[derive(Clone, Default)]
pub struct Account {
    pub id: String,
    /// Oldest first.
    pub journal: Vec<Entry>,
    /// What it ends with, by character and by currency, item id or the tag that never resets.
    pub holdings: BTreeMap<(String, String), i64>,
    /// Each item's id, and its slot unless it is sold.
    pub items: Vec<(String, Option<String>)>,
}

impl Account {
    pub async fn export(replica: &Client, id: &str) -> Self {
        let mut account = Self { id: id.to_owned(), ..Self::default() };
        let mut parts = replica.watch("ExportAccount", json!({"account_id": id})).await;
        while let Some(part) = parts.0.message().await.unwrap() {
            account.journal.extend(list(&part["transactions"]).iter().map(Entry::new));
            for (name, key, amount) in [
                ("balances", "currency_id", "amount"),
                ("items", "item_id", "count"),
                ("usages", "action_tag", "used_count"),
            ] {
                let held = list(&part[name]).iter().filter(|it| name != "usages" || it[key] == "Lifetime");
                account.holdings.extend(held.map(|it| ((owner(it), text(&it[key])), int(&it[amount]))));
            }
            account.items.extend(list(&part["items"]).iter().map(|it| {
                (
                    text(&it["item_id"]),
                    (it["slot"] != 0).then(|| format!("{} {} {}", it["owner"], it["container_id"], it["slot"])),
                )
            }));
        }
        account.journal.reverse();
        account
    }
}

#[derive(Clone, Default)]
pub struct Watch {
    pub rpc: &'static str,
    pub accounts: Vec<&'static str>,
    pub character: &'static str,
    /// The lists that are compared.
    pub lists: Vec<&'static str>,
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
}

#[derive(Clone)]
pub struct Frame {
    pub account: String,
    pub snapshot: bool,
    pub sequence: i64,
    pub request_id: String,
}
