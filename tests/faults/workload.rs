//! The writes that callers send, and what each should do to players' goods by the caller's own reckoning.

mod mail;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use rand::prelude::*;

use crate::game::{ACCOUNTS, BAG_SLOTS, CHARACTERS, CHEST_PRICE, KIT_PRICE, Limit, OVERFILL, TOLL, UNSOCKET_FEE};
use crate::history::Player;
use crate::support::*;

/// How much of each currency and item definition each account gains.
pub type Nets = BTreeMap<(String, String), i64>;

/// An optional group, and what it moves if it stands.
#[derive(Clone)]
pub struct Group {
    pub operations: Range<usize>,
    pub nets: Nets,
}

#[derive(Default)]
pub struct Plan {
    pub operations: Vec<Value>,
    pub groups: Vec<Group>,
    /// `None` where the amounts cannot be foreseen, as when a character is deleted or a letter claimed.
    pub nets: Option<Nets>,
    /// Names what this reverses, which may happen only once.
    pub reverses: Option<String>,
    /// Of the letter that this claims.
    pub sender: Option<Player>,
    /// What would reverse this, given the id of its request, and what that would move.
    undo: Option<(&'static str, Value, Nets)>,
}

impl Plan {
    fn add(&mut self, name: &str, who: &Value, mut fields: Value) -> &mut Self {
        fields["player"] = who.clone();
        self.operations.push(json!({name: fields}));
        self
    }

    fn gains(&mut self, who: &Value, subject: &str, amount: i64) -> &mut Self {
        *self.nets.get_or_insert_default().entry((text(&who["account_id"]), subject.to_owned())).or_default() += amount;
        self
    }

    fn pay(&mut self, from: &Value, gold: i64, to: &Value) -> &mut Self {
        self.add("transfer_currency", from, json!({"currency_id": "gold", "amount": gold, "recipient": to}));
        self.gains(from, "gold", -gold).gains(to, "gold", gold)
    }

    fn optionally(&mut self, group: Self) {
        let first = self.operations.len();
        self.operations.extend(group.operations);
        self.groups.push(Group { operations: first..self.operations.len(), nets: group.nets.unwrap_or_default() });
    }

    /// The checker counts the apples that pay a toll as gold.
    fn pay_toll(&mut self, who: &Value, item_ids: &[&Value]) -> &mut Self {
        self.add("redeem_offer", who, json!({"offer_id": "toll", "quantity": 1, "payment": {"item_ids": item_ids}}));
        self.gains(who, "gold", -TOLL)
    }

    fn undone_by(&mut self, name: &'static str, who: &Value, mut fields: Value) -> &mut Self {
        fields["player"] = who.clone();
        self.undo = Some((name, fields, self.nets.iter().flatten().map(|(key, net)| (key.clone(), -net)).collect()));
        self
    }
}

/// What callers have learnt from replies. It is often stale, as a game server's would be.
#[derive(Default)]
pub struct Knowledge {
    items: BTreeMap<String, Value>,
    undos: VecDeque<(&'static str, Value, Nets)>,
    /// The fields that would restore the character who was deleted last.
    deletion: Option<Value>,
    pub mail: mail::KnownMail,
}

impl Knowledge {
    pub fn learn(&mut self, plan: &Plan, reply: &Value) {
        for refusal in list(&reply["refusals"]).iter().filter(|it| it["reason"] == "REFUSAL_REASON_ITEM_NOT_HELD") {
            self.items.remove(&text(&refusal["item_id"]));
        }
        for result in list(&reply["results"]) {
            for removed in list(&result["removed_items"]) {
                self.items.remove(&text(&removed["item_id"]));
            }
            self.see(list(&result["items"]).iter().chain(list(&result["sold_items"])));
            if result["operation"] == "delete_character" && plan.operations.len() == 1 {
                self.deletion = Some(json!({"player": result["player"], "original_request_id": reply["request_id"]}));
            }
        }
        self.mail.learn(reply);
        if let Some((name, mut fields, nets)) = plan.undo.clone().filter(|_| reply["allowed"] == true) {
            fields["original_request_id"] = reply["request_id"].clone();
            self.undos.push_front((name, fields, nets));
            self.undos.truncate(8);
        }
    }

    pub fn see<'a>(&mut self, items: impl IntoIterator<Item = &'a Value>) {
        self.items.extend(items.into_iter().map(|item| (text(&item["item_id"]), item.clone())));
    }

    pub fn plan(&self, dice: &mut StdRng, now_millis: i64) -> Plan {
        let mut plan = Plan { nets: Some(Nets::new()), ..Plan::default() };
        match (dice.random_range(0..118), self.items.values().choose(dice), self.undos.iter().choose(dice)) {
            (0..4, _, Some((name, fields, nets))) => {
                (plan.nets, plan.reverses) = (Some(nets.clone()), Some(text(&fields["original_request_id"])));
                plan.operations.push(json!({*name: fields}));
            }
            (4..9, ..) => raid(&mut plan, dice),
            (9..17, ..) => daily_loop(&mut plan, dice),
            (17..24, ..) => open_chests(&mut plan, dice),
            (100..114, ..) => self.mail.plan(&mut plan, dice, now_millis),
            (114.., ..) => self.support(&mut plan, dice),
            (24..70, Some(item), _) => self.handle(item, &mut plan, dice, now_millis),
            _ => without_an_item(&mut plan, dice, now_millis),
        }
        plan
    }

    /// One that touches only counts and gold, which a replica soon remembers all of.
    pub fn small_plan(&self, dice: &mut StdRng, now_millis: i64) -> Plan {
        let is_small = |it: &Value| {
            ["try_consume_action", "adjust_balance", "transfer_currency"].iter().any(|name| it.get(name).is_some())
        };
        loop {
            let plan = self.plan(dice, now_millis);
            if plan.operations.iter().all(is_small) {
                return plan;
            }
        }
    }

    fn support(&self, plan: &mut Plan, dice: &mut StdRng) {
        let who = &anybody(dice);
        match (dice.random_range(0..16), &self.deletion) {
            (0, _) if dice.random() => plan.add("freeze_account", who, json!({})),
            (0..7, _) => plan.add("unfreeze_account", who, json!({})),
            (7..10, Some(deletion)) => {
                (plan.nets, plan.reverses) = (None, Some(text(&deletion["original_request_id"])));
                // So contended a character has nearly always gained something since.
                if dice.random() {
                    plan.add("delete_character", &deletion["player"], json!({}));
                }
                plan.add("restore_character", &deletion["player"], deletion.clone())
            }
            _ => {
                plan.add("redeem_offer", who, json!({"offer_id": "kit", "quantity": 1}));
                plan.gains(who, "gold", -KIT_PRICE).gains(who, "potion", 1).undone_by(
                    "reverse_purchase",
                    who,
                    json!({}),
                )
            }
        };
    }

    fn handle(&self, item: &Value, plan: &mut Plan, dice: &mut StdRng, now_millis: i64) {
        let (id, kind, whole, pieces) =
            (&item["item_id"], &*text(&item["definition_id"]), int(&item["count"]), &item["pieces"]);
        let mut who = item["owner"].clone();
        if who["character_id"] == "" {
            who["character_id"] = json!(CHARACTERS.choose(dice));
        }
        let (who, other, count) = (&who, &stranger(&who, dice), *[1, whole].choose(dice).unwrap());
        let neighbour =
            self.items.values().filter(|it| it["owner"] == item["owner"] && it["definition_id"] == kind).choose(dice);
        let (neighbour, piece) = (&neighbour.unwrap()["item_id"], ["note", "glow", "fresh"].choose(dice));
        // Where the price depends on the item's state, the version pins that state.
        let (alone, pinned) = (json!({"item_id": id}), json!({"item_id": id, "expected_version": item["version"]}));
        let wear = || int(&pieces["durability"]["max"]) - int(&pieces["durability"]["current"]);
        let gem = &pieces["sockets"]["gems"][0]["item_id"];
        let is_near = |it: &&Value| {
            it["owner"]["account_id"] == who["account_id"]
                && [&who["character_id"], &json!("")].contains(&&it["owner"]["character_id"])
        };
        let sword = self.items.values().filter(is_near).filter(|it| it["definition_id"] == "sword").choose(dice);
        if ["bag", "bank", "mailbox"].contains(&&*text(&item["container_id"])) && dice.random_ratio(1, 10) {
            return mail::send(plan, who, json!({"item_ids": [id]}), dice, now_millis);
        }
        match (dice.random_range(0..24), kind) {
            _ if item["container_id"] == "" => plan.add("buy_back_item", who, pinned).gains(who, "gold", -2 * whole),
            _ if item["container_id"] == "worn" => plan.add("unequip_item", who, alone),
            (_, "ruby") if sword.is_some() && dice.random() => {
                plan.add("socket_gem", who, json!({"item_id": sword.unwrap()["item_id"], "gem_item_id": id}))
            }
            _ if gem.is_string() && dice.random_ratio(1, 4) => plan
                .add("unsocket_gem", who, json!({"item_id": id, "gem_item_id": gem}))
                .gains(who, "gold", -UNSOCKET_FEE),
            (0..5, _) => {
                let transfer =
                    json!({"item_id": id, "count": count, "recipient": other, "top_up": dice.random::<bool>()});
                plan.add("transfer_item", who, transfer);
                plan.gains(who, kind, -count).gains(other, kind, count).pay(other, 3, who)
            }
            (5..8, _) => {
                plan.add("destroy_item", who, json!({"item_id": id, "count": count}));
                plan.gains(who, kind, -count).undone_by("restore_item", who, alone)
            }
            (8..10, _) => plan
                .add("sell_item", who, json!({"item_id": id, "count": count, "vendor_id": "shop"}))
                .gains(who, "gold", 2 * count),
            (10..12, _) => {
                plan.add("move_item", who, json!({"item_id": id, "container_id": (["bag", "bank"].choose(dice))}))
            }
            (12, _) => plan.add("swap_items", who, json!({"item_id": id, "other_item_id": neighbour})),
            (13, _) => {
                plan.add("set_item_expiry", who, json!({"item_id": id, "expires_unix_millis": now_millis + 6000}))
            }
            (14, _) => plan.add("set_piece", who, json!({"item_id": id, "piece_id": piece})),
            (15, _) => plan.add(
                "remove_piece",
                who,
                json!({"item_id": id, "piece_id": pieces["custom"][0]["piece_id"].as_str().or(piece.copied())}),
            ),
            (16..18, "sword") => plan.add("wear_items", who, json!({"wear": [{"item_id": id, "amount": 20}]})),
            (18..20, "sword") => plan.add("repair_item", who, pinned).gains(who, "gold", -wear()),
            (20, "sword") => plan.add("equip_item", who, alone),
            (21, "sword") => plan.add("reforge_item", who, alone).gains(who, "gold", -4),
            (_, "sword") => plan.add("enhance_item", who, alone).gains(who, "gold", -3),
            (16..18, _) => plan.add("split_stack", who, json!({"item_id": id, "count": 1})),
            (18..21, "potion") => plan.add("use_item", who, alone).gains(who, kind, -1),
            (18..20, "apple") => plan.pay_toll(who, &[id]),
            _ => plan.add("merge_stacks", who, json!({"item_id": id, "into_item_id": neighbour})),
        };
    }
}

pub fn anybody(dice: &mut StdRng) -> Value {
    json!({"account_id": ACCOUNTS.choose(dice), "character_id": CHARACTERS.choose(dice)})
}

fn stranger(to: &Value, dice: &mut StdRng) -> Value {
    std::iter::repeat_with(|| anybody(dice))
        .find(|it| ["account_id", "character_id"].iter().any(|id| it[id] != to[id]))
        .unwrap()
}

fn old_sword() -> Value {
    json!({"equipment": {"rolled_stats": [{"stat_id": "attack", "value": 150}]}, "durability": {"current": 30}})
}

/// A group for each of three accounts: a condition, and a reward that may not fit.
fn raid(plan: &mut Plan, dice: &mut StdRng) {
    for account in ACCOUNTS.into_iter().sample(dice, 3) {
        let who = &json!({"account_id": account, "character_id": CHARACTERS.choose(dice)});
        let (mut group, amount) = (Plan::default(), dice.random_range(1..4));
        match dice.random() {
            true => group.add("require", who, json!({"quantities": [{"currency_id": "gold", "amount": 40 * amount}]})),
            false => group.add("try_consume_action", who, json!({"action_tag": "Energy", "amount": amount})),
        };
        group.add("adjust_balance", who, json!({"currency_id": "gold", "amount": 2})).gains(who, "gold", 2);
        group.add("create_item", who, json!({"definition_id": "potion", "count": 1})).gains(who, "potion", 1);
        plan.optionally(group);
    }
}

/// The checker takes what dropped from the reply, and judges that against the table.
fn open_chests(plan: &mut Plan, dice: &mut StdRng) {
    let (who, times) = (&anybody(dice), dice.random_range(1..=2));
    match dice.random_range(0..3) {
        0 => {
            plan.add("draw_loot", who, json!({"loot_id": "chest", "times": times, "when_full": "WHEN_FULL_OVERFLOW"}));
        }
        1 => {
            plan.add("redeem_offer", who, json!({"offer_id": "chest", "quantity": times}));
            plan.gains(who, "gold", -CHEST_PRICE * times);
        }
        _ => {
            for account in ACCOUNTS.into_iter().sample(dice, 2) {
                let (who, mut group) =
                    (&json!({"account_id": account, "character_id": CHARACTERS.choose(dice)}), Plan::default());
                group.add("draw_loot", who, json!({"loot_id": "chest", "times": times}));
                group.add("try_consume_action", who, json!({"action_tag": "Energy", "amount": 1}));
                plan.optionally(group);
            }
        }
    }
}

fn daily_loop(plan: &mut Plan, dice: &mut StdRng) {
    let (who, amount) = (&anybody(dice), dice.random_range(1..=OVERFILL));
    match dice.random_range(0..8) {
        0..3 => {
            let (tag, up_to_cap) = (["Energy", "Rest"].choose(dice), dice.random_ratio(1, 4));
            plan.add("grant_uses", who, json!({"action_tag": tag, "amount": amount, "up_to_cap": up_to_cap}))
        }
        3 | 4 => {
            let stage = json!({"offer_id": "stage", "quantity": amount});
            plan.add("redeem_offer", who, stage).undone_by("refund", who, json!({}))
        }
        5 => plan.pay_toll(who, &[]),
        _ => {
            let payout = json!({"currency_id": "gold", "amount": 2 * amount, "action_tag": "Fixed", "up_to_cap": true});
            plan.add("adjust_balance", who, payout).gains(who, "gold", 2 * amount)
        }
    };
}

fn without_an_item(plan: &mut Plan, dice: &mut StdRng, now_millis: i64) {
    let who = &anybody(dice);
    let (other, amount, tag) = (&stranger(who, dice), dice.random_range(1..4), Limit::ALL.choose(dice).unwrap().tag());
    let (kind, count) = *[("sword", 1), ("potion", amount), ("apple", amount)].choose(dice).unwrap();
    let (consume, entry) = (json!({"action_tag": tag, "amount": amount}), json!({"offer_id": "entry", "quantity": 1}));
    match dice.random_range(0..100) {
        0..14 if tag != "Rest" => plan.add("try_consume_action", who, consume).undone_by("refund", who, json!({})),
        0..22 => plan.add("try_consume_action", who, consume.clone()).add("try_consume_action", other, consume),
        22..36 => plan.add("adjust_balance", who, json!({"currency_id": "gold", "amount": 10 * amount})).gains(
            who,
            "gold",
            10 * amount,
        ),
        36..44 => plan.pay(who, 9 * amount, other).pay(other, amount, &stranger(other, dice)),
        44..48 => {
            // Half of them are one import, which each account may have once.
            let id = if dice.random() { 0 } else { dice.random_range(1..1000) };
            let character = &who["character_id"];
            let import = json!({
                "import_id": format!("import-{id}"),
                "items": [{"character_id": character, "definition_id": "sword", "count": 1, "pieces": old_sword()}],
                "balances": [{"character_id": character, "currency_id": "gold", "amount": amount}],
            });
            plan.add("import_account", who, import).gains(who, "sword", 1).gains(who, "gold", amount)
        }
        48..51 => {
            let create = json!({
                "definition_id": "sword", "count": 1, "when_full": "WHEN_FULL_OVERFLOW", "pieces": old_sword(), "label": "new",
            });
            plan.add("create_item", who, create).gains(who, "sword", 1);
            plan.add("wear_items", who, json!({"wear": [{"item_id": "$new", "amount": 5}]}))
        }
        51..66 => {
            let create = json!({"definition_id": kind, "count": count, "when_full": "WHEN_FULL_OVERFLOW"});
            plan.add("create_item", who, create).gains(who, kind, count)
        }
        66..74 => plan.add("take_items", who, json!({"definition_id": kind, "count": count})).gains(who, kind, -count),
        74..80 => plan
            .add("redeem_offer", who, json!({"offer_id": "snack", "quantity": amount}))
            .gains(who, "gold", -5 * amount)
            .gains(who, "apple", amount),
        80..85 => plan.add("redeem_offer", who, entry).gains(who, "gold", -10).undone_by(
            "refund",
            who,
            json!({"include_costs": true}),
        ),
        85..87 => plan.add("reset_usage", who, json!({"action_tag": "Tuned"})),
        87..92 => {
            // Below the catalog's maximum or above it, and for good or for a while.
            let mut fields = json!({"action_tag": "Tuned", "max_uses": dice.random_range(1..=5)});
            if dice.random() {
                fields["expires_unix_millis"] = json!(now_millis + 2 * SECOND);
            }
            plan.add("set_limit_override", who, fields)
        }
        92 => plan.add("set_limit_override", who, json!({"action_tag": "Tuned", "clear": true})),
        93..95 => plan.add("claim_character", who, json!({})),
        95..97 => plan.add("clear_cooldown", who, json!({"cooldown_group_id": "potion"})),
        97..99 => plan.add("resize_container", who, json!({"capacity": BAG_SLOTS + amount - 1})),
        _ => {
            plan.nets = None;
            plan.add("delete_character", who, json!({}))
        }
    };
}
