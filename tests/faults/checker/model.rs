//! An account's state, folded from its journal.
//!
//! Gold and counts are added up from the movements, and overrides come from the requests that set them.
//! Items, letters, cooldowns, pity and bag sizes are taken as each entry shows them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::stocks::Stocks;
use crate::game::{BAG_SLOTS, BANK_SLOTS, Catalog, Limit, MAILBOX_SLOTS, WHOLE_ACCOUNT};
use crate::history::{Call, Operation, Usage};
use crate::journal::{Entry, Item, Movement, Step};
use crate::letters::Letter;
use crate::support::*;

/// Its maps are by character.
#[derive(Clone, Default)]
pub struct State {
    /// In order of id. Those past a deadline stay until an entry removes them.
    items: Vec<Arc<Item>>,
    gold: BTreeMap<String, i64>,
    counts: BTreeMap<(String, Limit), Count>,
    stocks: BTreeMap<String, Stocks>,
    cooldown_ends_millis: BTreeMap<String, i64>,
    bag_slots: BTreeMap<String, i64>,
    pity_misses: BTreeMap<String, i64>,
    /// The characters that have been written to since they were last deleted.
    pub in_use: BTreeSet<String>,
    letters: Vec<Arc<Letter>>,
    pub is_frozen: bool,
    /// This and the rest are of the whole account, and shared, since most states have the same.
    pub import_ids: Arc<BTreeSet<String>>,
    pub claimed_mail_ids: Arc<BTreeSet<String>>,
    /// By the request that deleted them.
    deleted_limits: Arc<BTreeMap<String, Limits>>,
}

/// One character's.
#[derive(Clone)]
struct Limits {
    counts: Vec<((String, Limit), Count)>,
    stocks: Stocks,
}

/// One owner's uses of one limit.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub used: i64,
    /// The window of the uses. A clock that steps back stays in it, until a reset.
    window: i64,
    /// The sequence of the first of the uses.
    pub began_at_sequence: i64,
    own_maximum: Option<Override>,
}

#[derive(Clone, Copy)]
struct Override {
    max_uses: i64,
    expires_millis: Option<i64>,
}

fn has_passed(deadline_millis: Option<i64>, now_millis: i64) -> bool {
    deadline_millis.is_some_and(|deadline_millis| deadline_millis <= now_millis)
}

impl Count {
    /// The maximum of the override that is in force, if one is.
    pub fn overridden_max_uses(&self, now_millis: i64) -> Option<i64> {
        let in_force = self.own_maximum.filter(|it| !has_passed(it.expires_millis, now_millis))?;
        Some(in_force.max_uses)
    }

    fn used_at(&self, limit: Limit, now_millis: i64) -> i64 {
        if limit.window(now_millis) > self.window { 0 } else { self.used }
    }
}

impl State {
    pub fn count(&self, character: &str, limit: Limit) -> Count {
        self.counts.get(&(limit.owner(character).to_owned(), limit)).copied().unwrap_or_default()
    }

    pub fn stocks(&self, character: &str) -> Stocks {
        self.stocks.get(character).copied().unwrap_or_default()
    }

    fn count_mut(&mut self, character: &str, limit: Limit) -> &mut Count {
        self.counts.entry((limit.owner(character).to_owned(), limit)).or_default()
    }

    /// `call` is the one that made the entry, unless the sweeper did.
    pub fn apply(&mut self, entry: &Entry, call: Option<&Call>) {
        if entry.voided {
            return;
        }
        self.in_use.extend(entry.shown.iter().map(|(owner, _)| owner.clone()));
        // An account that was discovered is not the operation's player.
        let call = call.filter(|_| entry.derived_id.is_none());
        for step in entry.steps.iter().filter(|step| !step.skipped) {
            let operation = call.and_then(|call| call.operations.get(step.operation_index));
            self.apply_to_letters(step);
            self.apply_to_items(step);
            self.cooldown_ends_millis.extend(step.cooldown_ends_millis.clone());
            self.bag_slots.extend(step.bag_slots.clone());
            self.pity_misses.extend(step.pity_misses.clone());
            if let Some(deletion) = operation.filter(|it| it.name == "delete_character") {
                self.put_limits_aside(&entry.request_id, &deletion.player().character);
            }
            for movement in &step.movements {
                self.apply_movement(entry, step, movement);
            }
            if let Some(operation) = operation {
                self.is_frozen =
                    operation.name == "freeze_account" || (self.is_frozen && operation.name != "unfreeze_account");
                self.apply_to_limits(entry, operation);
                if let Some(id) = operation.fields["import_id"].as_str() {
                    Arc::make_mut(&mut self.import_ids).insert(id.to_owned());
                }
            }
        }
    }

    fn put_limits_aside(&mut self, request_id: &str, character: &str) {
        let counts = self.counts.iter().filter(|((owner, _), _)| owner == character);
        let limits = Limits {
            counts: counts.map(|(key, count)| (key.clone(), *count)).collect(),
            stocks: self.stocks(character),
        };
        Arc::make_mut(&mut self.deleted_limits).insert(request_id.to_owned(), limits);
    }

    fn apply_to_letters(&mut self, step: &Step) {
        let is_replaced =
            |id: &String| step.removed_letter_ids.contains(id) || step.letters.iter().any(|it| it.id == *id);
        self.letters.retain(|letter| !is_replaced(&letter.id));
        self.letters.extend(step.letters.iter().cloned());
        if step.operation == "claim_mail" {
            Arc::make_mut(&mut self.claimed_mail_ids).extend(step.removed_letter_ids.iter().cloned());
        }
    }

    fn apply_to_items(&mut self, step: &Step) {
        self.items.retain(|item| !step.removed_item_ids.contains(&item.id));
        // The end of a stack that a vendor holds shows in the movements alone.
        for movement in &step.movements {
            if ["BUYBACK_LAPSED", "CHARACTER_DELETED"].contains(&&*movement.cause) {
                self.items.retain(|item| item.id != movement.item);
            }
        }
        for item in &step.items {
            match self.items.binary_search_by(|held| held.id.cmp(&item.id)) {
                Ok(place) => self.items[place] = Arc::clone(item),
                Err(place) => self.items.insert(place, Arc::clone(item)),
            }
        }
    }

    fn apply_movement(&mut self, entry: &Entry, step: &Step, movement: &Movement) {
        if movement.subject == "gold" {
            *self.gold.entry(movement.character.clone()).or_default() += movement.delta;
        }
        let Some(limit) = Limit::with_tag(&movement.subject) else { return };
        if limit.is_a_stock() {
            if movement.delta > 0 && self.stocks(&movement.character).outstanding(limit, entry.time_millis) == 0 {
                self.count_mut(&movement.character, limit).began_at_sequence = entry.sequence;
            }
            let stocks = self.stocks.entry(movement.character.clone()).or_default();
            stocks.apply(limit, movement.delta, step.operation == "refund", entry.time_millis);
        } else {
            let count = self.count_mut(&movement.character, limit);
            if movement.delta > 0 && count.used_at(limit, entry.time_millis) == 0 {
                count.used = 0;
                count.window = count.window.max(limit.window(entry.time_millis));
                count.began_at_sequence = entry.sequence;
            }
            count.used += movement.delta;
        }
    }

    /// What an operation does to limits, beyond its movements.
    fn apply_to_limits(&mut self, entry: &Entry, operation: &Operation) {
        let (character, fields) = (operation.player().character, &operation.fields);
        let limit = fields["action_tag"].as_str().and_then(Limit::with_tag);
        match (&*operation.name, limit) {
            ("delete_character", _) => {
                self.counts.retain(|(owner, _), _| *owner != character);
                self.stocks.remove(&character);
                self.in_use.remove(&character);
            }
            ("restore_character", _) => {
                if let Some(Limits { counts, stocks }) = self.deleted_limits.get(&text(&fields["original_request_id"]))
                {
                    self.counts.retain(|(owner, _), _| *owner != character);
                    self.counts.extend(counts.clone());
                    self.stocks.insert(character.clone(), *stocks);
                }
                self.in_use.insert(character);
            }
            ("grant_uses", Some(limit)) => {
                self.stocks.entry(character).or_default().apply(limit, 0, false, entry.time_millis)
            }
            ("reset_usage", Some(limit)) => {
                let count = self.count_mut(&character, limit);
                count.used = 0;
                count.window = count.window.min(limit.window(entry.time_millis));
            }
            ("set_limit_override", Some(limit)) => {
                let expires_millis = fields["expires_unix_millis"].as_i64();
                let own_maximum = fields["max_uses"].as_i64().map(|max_uses| Override { max_uses, expires_millis });
                self.count_mut(&character, limit).own_maximum = own_maximum;
            }
            _ => {}
        }
    }

    /// Enough instants of `range` to meet every way that this state looks within it.
    pub fn telling_instants_millis(&self, range: RangeInclusive<i64>) -> Vec<i64> {
        let mut instants = vec![*range.start()];
        // Windows end on whole seconds, and just after one a new apple gets a later deadline.
        for second in range.start() / SECOND..=range.end() / SECOND {
            instants.extend([second * SECOND, second * SECOND + 1]);
        }
        instants.extend(self.letters.iter().filter_map(|letter| letter.expires_millis));
        for item in self.items.iter().map(|it| &**it).chain(self.letters.iter().flat_map(|letter| &letter.items)) {
            instants.extend(item.expires_millis);
            instants.extend(item.buyback_ends_millis);
            instants.extend(item.gem.as_ref().and_then(|gem| gem.expires_millis));
            instants.extend(item.custom_pieces.iter().filter_map(|piece| piece.expires_millis));
        }
        instants.extend(self.stocks.values().flat_map(Stocks::refills_millis));
        instants.extend(self.cooldown_ends_millis.values());
        instants.extend(self.counts.values().filter_map(|count| count.own_maximum?.expires_millis));
        instants.retain(|instant| range.contains(instant));
        instants
    }
}

/// All that an answer may rest on: an account's state, the game's time, and the live catalog.
pub struct Situation<'a> {
    pub sequence: i64,
    pub state: &'a State,
    pub now_millis: i64,
    pub catalog: Catalog,
}

impl Situation<'_> {
    pub fn gold(&self, character: &str) -> i64 {
        self.state.gold.get(character).copied().unwrap_or(0)
    }

    pub fn usage(&self, character: &str, limit: Limit) -> Usage {
        if limit.is_a_stock() {
            let stocks = self.state.stocks(character);
            let (used, remaining) = (stocks.used(limit, self.now_millis), stocks.remaining(limit, self.now_millis));
            return Usage { tag: limit.tag().to_owned(), used, max_uses: self.catalog.max_uses(limit), remaining };
        }
        let count = self.state.count(character, limit);
        let used = count.used_at(limit, self.now_millis);
        let max_uses = count.overridden_max_uses(self.now_millis).unwrap_or(self.catalog.max_uses(limit));
        Usage { tag: limit.tag().to_owned(), used, max_uses, remaining: (max_uses - used).max(0) }
    }

    /// How many uses a refund could return.
    pub fn outstanding(&self, character: &str, limit: Limit) -> i64 {
        if limit.is_a_stock() {
            return self.state.stocks(character).outstanding(limit, self.now_millis);
        }
        self.usage(character, limit).used
    }

    /// Those that can pay a toll.
    pub fn stored_apples(&self, character: &str) -> i64 {
        let can_pay = |item: &Item| item.definition == "apple" && ["bag", "bank"].contains(&&*item.container);
        self.items(character).into_iter().filter(can_pay).map(|item| item.count).sum()
    }

    pub fn is_on_cooldown(&self, character: &str) -> bool {
        self.state.cooldown_ends_millis.get(character).is_some_and(|ends_millis| self.now_millis < *ends_millis)
    }

    pub fn bag_slots(&self, character: &str) -> i64 {
        self.state.bag_slots.get(character).copied().unwrap_or(BAG_SLOTS)
    }

    pub fn free_slots(&self, character: &str, container: &str) -> i64 {
        let slots = match container {
            "bag" => self.bag_slots(character),
            "bank" => BANK_SLOTS,
            "mailbox" => MAILBOX_SLOTS,
            _ => return i64::MAX,
        };
        let taken = self.items(character).iter().filter(|item| item.container == container).count();
        (slots - taken as i64).max(0)
    }

    /// Whether there is a slot for the sword that each chest of the operation could hold.
    pub fn has_room_for_chests(&self, operation: &Operation) -> bool {
        let character = &operation.player().character;
        let free = operation.containers_to_fill().iter().map(|container| self.free_slots(character, container));
        free.sum::<i64>() >= operation.chests()
    }

    /// In the mailboxes of the character and of the whole account. An own letter is here only once it has been swept back.
    pub fn letters(&self, character: &str) -> impl Iterator<Item = &Letter> {
        let letters = self.state.letters.iter().filter(|letter| !has_passed(letter.expires_millis, self.now_millis));
        letters.map(|it| &**it).filter(move |letter| [character, WHOLE_ACCOUNT].contains(&&*letter.owner.character))
    }

    pub fn pity_misses(&self, character: &str) -> i64 {
        self.state.pity_misses.get(character).copied().unwrap_or(0)
    }

    /// The items of the character and of the whole account, sold ones included, as time has left them.
    pub fn items(&self, character: &str) -> Vec<Item> {
        let mut items = Vec::new();
        for item in &self.state.items {
            let is_gone = has_passed(item.expires_millis, self.now_millis)
                || has_passed(item.buyback_ends_millis, self.now_millis);
            if !is_gone && (item.character == character || item.character == WHOLE_ACCOUNT) {
                let mut item = Item::clone(item);
                item.gem = item.gem_at(self.now_millis);
                item.custom_pieces.retain(|piece| !has_passed(piece.expires_millis, self.now_millis));
                items.push(item);
            }
        }
        items
    }
}
