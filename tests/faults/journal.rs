//! An account's journal and final state, as `ListHistory` and `ExportAccount` show them.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::letters::{Letter, MailMovement};
use crate::support::*;

/// The lists of a result that streams carry too.
const SHOWN: [&str; 9] =
    ["usages", "items", "removed_items", "balances", "cooldowns", "containers", "pity", "mail", "removed_mail"];

fn members<'a>(reply: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    list(&reply["results"]).iter().flat_map(move |result| list(&result[name]))
}

/// A hash of one account's part of a request's results.
pub fn digest(reply: &Value, account: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    let all = SHOWN.into_iter().chain(["sold_items"]).flat_map(|name| members(reply, name));
    all.filter(|it| it["owner"]["account_id"] == *account).for_each(|it| it.hash(&mut hasher));
    hasher.finish()
}

fn owner(member: &Value) -> String {
    text(&member["owner"]["character_id"])
}

fn subject(member: &Value) -> String {
    ["action_tag", "currency_id", "definition_id"].map(|field| member[field].as_str().unwrap_or_default()).concat()
}

#[derive(Clone)]
pub struct Entry {
    pub sequence: i64,
    /// Of the call that made it. Callers repeat that as their reason, which a discovered account's entry has too.
    pub request_id: String,
    /// Set in an account that the request did not name.
    pub derived_id: Option<String>,
    pub time_millis: i64,
    pub voided: bool,
    pub digest: u64,
    pub steps: Vec<Step>,
    /// Whose things it changed, and whether each is a limit.
    pub shown: BTreeSet<(String, bool)>,
}

impl Entry {
    pub fn new(transaction: &Value) -> Self {
        let place = &transaction["sequences"][0];
        let (own_id, reason) = (text(&transaction["request_id"]), text(&transaction["reason"]));
        Self {
            sequence: int(&place["sequence"]),
            derived_id: own_id.starts_with("derived-").then(|| own_id.clone()),
            request_id: if reason.is_empty() { own_id } else { reason },
            time_millis: int(&transaction["time_unix_millis"]),
            voided: transaction["voided"] == true,
            digest: digest(transaction, &place["account_id"]),
            steps: list(&transaction["results"]).iter().map(Step::new).collect(),
            shown: SHOWN
                .iter()
                .flat_map(|name| members(transaction, name).map(|it| (owner(it), *name == "usages")))
                .collect(),
        }
    }

    pub fn movements(&self) -> impl Iterator<Item = &Movement> {
        self.steps.iter().flat_map(|step| &step.movements)
    }
}

/// What one operation did to the account.
#[derive(Clone)]
pub struct Step {
    pub operation_index: usize,
    pub operation: String,
    pub offer: String,
    pub skipped: bool,
    /// Whether it says why its group was skipped.
    pub has_refusals: bool,
    pub ungranted: i64,
    pub movements: Vec<Movement>,
    /// The stacks that it made or changed, sold ones included.
    pub items: Vec<Arc<Item>>,
    pub removed_item_ids: Vec<String>,
    /// When the potion can next be used, for each character for whom that changed.
    pub cooldown_ends_millis: BTreeMap<String, i64>,
    /// The bag's size, for each character for whom that changed.
    pub bag_slots: BTreeMap<String, i64>,
    /// The draws since the last sword, for each character for whom that changed.
    pub pity_misses: BTreeMap<String, i64>,
    /// Set if it opened a loot table.
    pub loot: Option<Loot>,
    pub letters: Vec<Arc<Letter>>,
    pub removed_letter_ids: Vec<String>,
    pub mail_movements: Vec<MailMovement>,
}

#[derive(Clone)]
pub struct Loot {
    pub times: i64,
    /// By currency or definition.
    pub gained: BTreeMap<String, i64>,
}

impl Loot {
    fn new(loot: &Value) -> Self {
        let gained = list(&loot["gained"]).iter().map(|it| (subject(it), int(&it["amount"])));
        Self { times: int(&loot["times"]), gained: gained.collect() }
    }

    pub fn of(&self, subject: &str) -> i64 {
        self.gained.get(subject).copied().unwrap_or(0)
    }
}

impl Step {
    fn new(result: &Value) -> Self {
        let items = list(&result["items"]).iter().chain(list(&result["sold_items"]));
        let by_owner =
            |name: &str, field: &str| list(&result[name]).iter().map(|it| (owner(it), int(&it[field]))).collect();
        Self {
            operation_index: int(&result["operation_index"]) as usize,
            operation: text(&result["operation"]),
            offer: text(&result["offer_id"]),
            skipped: result["skipped"] == true,
            has_refusals: !list(&result["refusals"]).is_empty(),
            ungranted: int(&result["ungranted_count"]),
            movements: list(&result["movements"]).iter().map(Movement::new).collect(),
            items: items.map(|item| Arc::new(Item::new(item))).collect(),
            removed_item_ids: list(&result["removed_items"]).iter().map(|it| text(&it["item_id"])).collect(),
            cooldown_ends_millis: by_owner("cooldowns", "ready_unix_millis"),
            bag_slots: by_owner("containers", "capacity"),
            pity_misses: by_owner("pity", "misses"),
            loot: result["loot"].is_object().then(|| Loot::new(&result["loot"])),
            letters: list(&result["mail"]).iter().map(|it| Arc::new(Letter::new(it))).collect(),
            removed_letter_ids: list(&result["removed_mail"]).iter().map(|it| text(&it["mail_id"])).collect(),
            mail_movements: list(&result["mail_movements"]).iter().map(MailMovement::new).collect(),
        }
    }

    /// Whether that is a gem's movement, and its sword moves just so.
    pub fn has_host_of(&self, gem: &Movement) -> bool {
        let is_host = |it: &Movement| it.subject == "sword" && it.item == gem.related_item && it.delta == gem.delta;
        gem.subject == "ruby" && self.movements.iter().any(is_host)
    }
}

#[derive(Clone, PartialEq)]
pub struct Movement {
    pub character: String,
    /// A tag, a currency or a definition.
    pub subject: String,
    /// Empty unless it is an item's.
    pub item: String,
    pub related_item: String,
    pub cause: String,
    pub delta: i64,
}

impl Movement {
    fn new(movement: &Value) -> Self {
        Self {
            character: owner(movement),
            subject: subject(movement),
            item: text(&movement["item_id"]),
            related_item: text(&movement["related_item_id"]),
            cause: text(&movement["cause"]).replace("ITEM_CAUSE_", ""),
            delta: int(&movement["delta"]),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub id: String,
    pub definition: String,
    pub count: i64,
    pub version: i64,
    pub character: String,
    pub container: String,
    pub slot: i64,
    pub expires_millis: Option<i64>,
    /// Set while a vendor holds it.
    pub buyback_ends_millis: Option<i64>,
    pub durability: Option<Durability>,
    pub custom_pieces: Vec<CustomPiece>,
    /// The ruby in its one socket.
    pub gem: Option<Gem>,
    /// Its stats and its enhancement, which are only ever compared.
    pub rolls: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Gem {
    pub id: String,
    pub expires_millis: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Durability {
    pub current: i64,
    pub max: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CustomPiece {
    pub id: String,
    pub expires_millis: Option<i64>,
}

impl Item {
    pub fn new(item: &Value) -> Self {
        let pieces = &item["pieces"];
        let durability = &pieces["durability"];
        let custom_piece = |piece: &Value| CustomPiece {
            id: text(&piece["piece_id"]),
            expires_millis: Some(int(&piece["expires_unix_millis"])).filter(|millis| *millis != 0),
        };
        let gem = |gem: &Value| Gem {
            id: text(&gem["item_id"]),
            expires_millis: gem["pieces"]["expiring"]["expires_unix_millis"].as_i64(),
        };
        Self {
            id: text(&item["item_id"]),
            definition: text(&item["definition_id"]),
            count: int(&item["count"]),
            version: int(&item["version"]),
            character: owner(item),
            container: text(&item["container_id"]),
            slot: int(&item["slot"]),
            expires_millis: pieces["expiring"]["expires_unix_millis"].as_i64(),
            buyback_ends_millis: pieces["sold_to_vendor"]["expires_unix_millis"].as_i64(),
            durability: durability["max"].as_i64().map(|max| Durability { current: int(&durability["current"]), max }),
            custom_pieces: list(&pieces["custom"]).iter().map(custom_piece).collect(),
            gem: pieces["sockets"]["gems"].get(0).map(gem),
            rolls: format!("{} {}", pieces["equipment"], pieces["enhance"]),
        }
    }

    /// Its gem, unless that has expired.
    pub fn gem_at(&self, now_millis: i64) -> Option<Gem> {
        self.gem.clone().filter(|gem| gem.expires_millis.is_none_or(|expires_millis| now_millis < expires_millis))
    }

    pub fn is_sold(&self) -> bool {
        self.buyback_ends_millis.is_some()
    }
}

#[derive(Clone, Default)]
pub struct Account {
    pub id: String,
    /// Every entry that it ever had, pruned or not, oldest first.
    pub journal: Vec<Entry>,
    /// What it ends with, by character and by currency, item id or the tag that never resets.
    pub holdings: BTreeMap<(String, String), i64>,
    pub items: Vec<Item>,
    /// Those in its mailboxes.
    pub letters: Vec<Letter>,
}

impl Account {
    /// Exports the account. What retention has taken from its journal is filled in from `collected`.
    pub async fn export(replica: &Client, id: &str, collected: &[Entry]) -> Self {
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
            account.items.extend(list(&part["items"]).iter().map(Item::new));
            account.letters.extend(list(&part["mail"]).iter().map(Letter::new).filter(|it| it.kind != "SENT"));
        }
        for item in &account.items {
            account.holdings.extend(item.gem.clone().map(|gem| ((item.character.clone(), gem.id), 1)));
        }
        let oldest_exported = account.journal.last().map_or(i64::MAX, |entry| entry.sequence);
        account.journal.extend(collected.iter().rev().filter(|entry| entry.sequence < oldest_exported).cloned());
        account.journal.reverse();
        account
    }
}
