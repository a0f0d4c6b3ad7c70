//! When each reason for a refusal holds, for the operations that the workload sends.

use super::model::{Situation, State};
use super::reasons_of_mail as mail;
use super::timeline::Timeline;
use crate::game::{self, Limit};
use crate::history::{Operation, Player, Refusal};
use crate::journal::Item;
use crate::letters::gold_in;
use crate::support::*;

pub struct Reason {
    pub name: &'static str,
    pub holds: fn(&Case) -> bool,
}

/// Every reason that the workload can meet. A refusal for any other is a violation.
pub const REASONS: [Reason; 25] = [
    Reason { name: "LIMIT_REACHED", holds: limit_reached },
    Reason { name: "INSUFFICIENT_BALANCE", holds: insufficient_balance },
    Reason { name: "INSUFFICIENT_ITEMS", holds: insufficient_items },
    Reason { name: "ITEM_NOT_HELD", holds: item_not_held },
    Reason { name: "VERSION_MISMATCH", holds: version_mismatch },
    Reason { name: "CONTAINER_FULL", holds: container_full },
    Reason { name: "SLOT_OCCUPIED", holds: slot_occupied },
    Reason { name: "WRONG_CONTAINER", holds: wrong_container },
    Reason { name: "STACKS_DIFFER", holds: stacks_differ },
    Reason { name: "STACK_FULL", holds: stack_full },
    Reason { name: "ITEM_BROKEN", holds: item_broken },
    Reason { name: "ITEM_EQUIPPED", holds: item_equipped },
    Reason { name: "ON_COOLDOWN", holds: on_cooldown },
    Reason { name: "NOTHING_TO_DO", holds: nothing_to_do },
    Reason { name: "ALREADY_REVERSED", holds: already_reversed },
    Reason { name: "COUNT_ENDED", holds: count_ended },
    Reason { name: "ALREADY_IMPORTED", holds: already_imported },
    Reason { name: "CLOSED", holds: closed },
    Reason { name: "OVERFILL_EXCEEDED", holds: overfill_exceeded },
    Reason { name: "HAS_STATE", holds: has_state },
    Reason { name: "MAIL_NOT_HELD", holds: mail::mail_not_held },
    Reason { name: "MAILBOX_FULL", holds: mail::mailbox_full },
    Reason { name: "HAS_ATTACHMENTS", holds: mail::has_attachments },
    Reason { name: "NOT_APPLICABLE", holds: mail::not_applicable },
    Reason { name: "ACCOUNT_FROZEN", holds: mail::account_frozen },
];

/// A refusal, and one situation in which it may have been decided.
pub struct Case<'a> {
    pub refusal: &'a Refusal,
    pub operation: &'a Operation,
    pub earlier_operations: &'a [Operation],
    /// Who stands in the way.
    pub player: &'a Player,
    pub situation: Situation<'a>,
    pub timeline: &'a Timeline<'a>,
}

impl Case<'_> {
    pub fn name(&self) -> &str {
        &self.operation.name
    }

    pub fn field(&self, name: &str) -> &Value {
        &self.operation.fields[name]
    }

    /// Whether `available` falls short of `needed`, by just as much as the refusal says.
    fn falls_short(&self, available: i64, needed: i64) -> bool {
        available < needed && self.refusal.missing == needed - available
    }

    /// The item, if it is the player's to act on: at a vendor for a buyback, and else in a container.
    fn held(&self, id: &Value) -> Option<Item> {
        let items = self.situation.items(&self.player.character);
        items.into_iter().find(|item| *id == item.id && item.is_sold() == (self.name() == "buy_back_item"))
    }

    /// The id of the item that the refusal is about, if the operation names that.
    fn blamed_id(&self) -> Option<&Value> {
        let worn = &self.field("wear")[0]["item_id"];
        let paying = &self.field("payment")["item_ids"][0];
        let attached = &self.field("item_ids")[0];
        let named = ["item_id", "other_item_id", "into_item_id", "gem_item_id"].map(|name| self.field(name));
        named.into_iter().chain([worn, paying, attached]).find(|id| **id == self.refusal.item)
    }

    fn blamed_item(&self) -> Option<Item> {
        self.held(self.blamed_id()?)
    }

    fn stacks_in(&self, container: &str) -> Vec<Item> {
        let mut items = self.situation.items(&self.player.character);
        items.retain(|item| item.container == container);
        items
    }

    fn is_full(&self, container: &str) -> bool {
        self.situation.free_slots(&self.player.character, container) == 0
    }

    /// Whether new units find neither a free slot in these containers, nor room on equal stacks.
    fn has_no_room_for_grant(&self, containers: &[&str], definition: &str, count: i64) -> bool {
        let expires_millis = game::expiry_of_new_item_millis(definition, self.situation.now_millis);
        let mut room = 0;
        for container in containers {
            if !self.is_full(container) {
                return false;
            }
            for stack in self.stacks_in(container) {
                if stack.definition == definition
                    && stack.expires_millis == expires_millis
                    && stack.custom_pieces.is_empty()
                {
                    room += game::max_stack(definition) - stack.count;
                }
            }
        }
        room < count
    }
}

struct Uses {
    limit: Limit,
    amount: i64,
}

fn uses_taken_by(operation: &Operation) -> Option<Uses> {
    let fields = &operation.fields;
    Some(match &*operation.name {
        "try_consume_action" => {
            Uses { limit: Limit::with_tag(&text(&fields["action_tag"]))?, amount: int(&fields["amount"]) }
        }
        "redeem_offer" if fields["offer_id"] == "snack" => {
            Uses { limit: Limit::Fixed, amount: int(&fields["quantity"]) }
        }
        "redeem_offer" if fields["offer_id"] == "stage" => {
            Uses { limit: Limit::Energy, amount: game::STAGE_ENERGY * int(&fields["quantity"]) }
        }
        "redeem_offer" if fields["offer_id"] == "entry" => {
            Uses { limit: Limit::Lifetime, amount: int(&fields["quantity"]) }
        }
        "use_item" => Uses { limit: Limit::Tuned, amount: 1 },
        _ => return None,
    })
}

fn limit_reached(case: &Case) -> bool {
    let Some(Uses { limit, amount }) = uses_taken_by(case.operation) else { return false };
    let mut remaining = case.situation.usage(&case.player.character, limit).remaining;
    for earlier in case.earlier_operations {
        let Some(taken) = uses_taken_by(earlier) else { continue };
        let user = earlier.player();
        let same_owner =
            user.account == case.player.account && limit.owner(&user.character) == limit.owner(&case.player.character);
        if same_owner && taken.limit == limit && taken.amount <= remaining {
            remaining -= taken.amount;
        }
    }
    case.refusal.subject == limit.tag() && case.falls_short(remaining, amount)
}

fn gold_taken(case: &Case) -> Option<i64> {
    Some(match case.name() {
        "transfer_currency" => int(case.field("amount")),
        "redeem_offer" if case.field("offer_id") == "snack" => game::SNACK_PRICE * int(case.field("quantity")),
        "redeem_offer" if case.field("offer_id") == "entry" => game::ENTRY_PRICE * int(case.field("quantity")),
        "redeem_offer" if case.field("offer_id") == "chest" => game::CHEST_PRICE * case.operation.chests(),
        "redeem_offer" if case.field("offer_id") == "kit" => game::KIT_PRICE,
        "send_mail" => gold_in(case.field("currencies")),
        "claim_mail" => mail::letter(case)?.price,
        "unsocket_gem" => game::UNSOCKET_FEE,
        "require" => int(&case.field("quantities")[0]["amount"]),
        "enhance_item" => game::ENHANCE_FEE,
        "reforge_item" => game::REFORGE_FEE,
        "buy_back_item" => game::SELL_PRICE * case.held(case.field("item_id"))?.count,
        "repair_item" => {
            let durability = case.held(case.field("item_id"))?.durability?;
            durability.max - durability.current
        }
        _ => return None,
    })
}

fn insufficient_balance(case: &Case) -> bool {
    let mut gold = case.situation.gold(&case.player.character);
    for earlier in case.earlier_operations {
        if earlier.name == "transfer_currency" && earlier.recipient().as_ref() == Some(case.player) {
            gold += int(&earlier.fields["amount"]);
        }
    }
    gold_taken(case).is_some_and(|cost| case.falls_short(gold, cost))
}

fn insufficient_items(case: &Case) -> bool {
    if case.field("offer_id") == "toll" {
        let character = &case.player.character;
        return case.falls_short(case.situation.stored_apples(character) + case.situation.gold(character), game::TOLL);
    }
    if case.name() == "reverse_purchase" {
        let purchase = case.timeline.entry_of(&text(case.field("original_request_id")));
        let was_bought = |item: &Item| purchase.is_some_and(|entry| entry.movements().any(|it| it.item == item.id));
        let will_do =
            |it: &Item| it.definition == "potion" && !it.is_sold() && (it.expires_millis.is_none() || was_bought(it));
        return case.falls_short(case.situation.items(&case.player.character).iter().any(will_do).into(), 1);
    }
    let Some(count) = case.field("count").as_i64() else { return false };
    if case.name() == "take_items" {
        let mut stacks = case.stacks_in("bag");
        stacks.retain(|stack| *case.field("definition_id") == stack.definition);
        return case.falls_short(stacks.iter().map(|stack| stack.count).sum(), count);
    }
    // A split must leave one unit behind.
    let needed = if case.name() == "split_stack" { count + 1 } else { count };
    case.blamed_item().is_some_and(|item| case.falls_short(item.count, needed))
}

fn item_not_held(case: &Case) -> bool {
    if case.name() == "claim_mail" {
        return mail::is_spoiled(case);
    }
    let Some(id) = case.blamed_id() else { return false };
    if case.name() == "unsocket_gem" && id == case.field("gem_item_id") {
        return case.held(case.field("item_id")).is_some_and(|host| host.gem.is_none_or(|gem| *id != gem.id));
    }
    case.held(id).is_none()
}

fn version_mismatch(case: &Case) -> bool {
    let Some(expected) = case.field("expected_version").as_i64() else { return false };
    case.blamed_item().is_some_and(|item| item.version != expected)
}

fn container_full(case: &Case) -> bool {
    let blamed = &*case.refusal.subject;
    let item = case.held(case.field("item_id"));
    let containers = case.operation.containers_to_fill();
    match case.name() {
        _ if case.operation.chests() > 0 => {
            containers.last() == Some(&blamed) && !case.situation.has_room_for_chests(case.operation)
        }
        "create_item" => {
            let (definition, count) = (text(case.field("definition_id")), int(case.field("count")));
            containers.last() == Some(&blamed) && case.has_no_room_for_grant(containers, &definition, count)
        }
        "redeem_offer" if case.field("offer_id") == "snack" => {
            blamed == "bag" && case.has_no_room_for_grant(&["bag"], "apple", int(case.field("quantity")))
        }
        "redeem_offer" if case.field("offer_id") == "kit" => {
            blamed == "bag" && case.has_no_room_for_grant(&["bag"], "potion", 1)
        }
        "import_account" | "claim_mail" => blamed == "bag" && case.is_full("bag"),
        "move_item" => case.field("container_id") == blamed && case.is_full(blamed),
        "split_stack" => item.is_some_and(|item| item.container == blamed) && case.is_full(blamed),
        // What was worn goes into the bag, and needs a slot unless the new item leaves one there.
        "equip_item" => {
            let displaces = !case.stacks_in("worn").is_empty() && item.is_some_and(|item| item.container != "bag");
            displaces && blamed == "bag" && case.is_full("bag")
        }
        "transfer_item" | "unequip_item" | "buy_back_item" | "restore_item" | "unsocket_gem" => {
            blamed == "bag" && case.is_full("bag")
        }
        _ => false,
    }
}

fn slot_occupied(case: &Case) -> bool {
    if case.name() == "socket_gem" {
        return case.blamed_item().is_some_and(|host| host.gem.is_some());
    }
    let Some(capacity) = case.field("capacity").as_i64() else { return false };
    case.stacks_in("bag").iter().any(|item| item.id == case.refusal.item && item.slot > capacity)
}

fn wrong_container(case: &Case) -> bool {
    let Some(item) = case.blamed_item() else { return false };
    match case.name() {
        "unequip_item" => item.container != "worn",
        "merge_stacks" => item.container == "mailbox" && *case.field("into_item_id") == item.id,
        "socket_gem" | "unsocket_gem" | "send_mail" => item.container == "mailbox",
        "transfer_item" | "swap_items" | "sell_item" | "split_stack" | "equip_item" | "use_item" | "redeem_offer" => {
            item.container == "mailbox"
        }
        _ => false,
    }
}

fn stacks_differ(case: &Case) -> bool {
    let Some(source) = case.held(case.field("item_id")) else { return false };
    let Some(target) = case.held(case.field("into_item_id")) else { return false };
    source.definition != target.definition
        || source.expires_millis != target.expires_millis
        || source.custom_pieces != target.custom_pieces
}

fn stack_full(case: &Case) -> bool {
    let Some(source) = case.held(case.field("item_id")) else { return false };
    let Some(target) = case.held(case.field("into_item_id")) else { return false };
    case.falls_short(game::max_stack(&target.definition) - target.count, source.count)
}

fn item_broken(case: &Case) -> bool {
    let durability = case.blamed_item().and_then(|item| item.durability);
    case.name() == "equip_item" && durability.is_some_and(|durability| durability.current == 0)
}

fn item_equipped(case: &Case) -> bool {
    let needs_it_stored =
        ["transfer_item", "swap_items", "sell_item", "move_item", "equip_item", "send_mail"].contains(&case.name());
    needs_it_stored && case.blamed_item().is_some_and(|item| item.container == "worn")
}

fn on_cooldown(case: &Case) -> bool {
    case.name() == "use_item" && case.situation.is_on_cooldown(&case.player.character)
}

fn nothing_to_do(case: &Case) -> bool {
    match case.name() {
        "freeze_account" => return case.situation.state.is_frozen,
        "unfreeze_account" => return !case.situation.state.is_frozen,
        "read_mail" => return mail::letter(case).is_some_and(|letter| letter.is_read),
        _ => {}
    }
    let Some(item) = case.blamed_item() else { return false };
    match case.name() {
        "move_item" => *case.field("container_id") == item.container,
        "merge_stacks" => case.field("item_id") == case.field("into_item_id"),
        "repair_item" => item.durability.is_some_and(|durability| durability.current == durability.max),
        "remove_piece" => !item.custom_pieces.iter().any(|piece| *case.field("piece_id") == piece.id),
        _ => false,
    }
}

fn already_reversed(case: &Case) -> bool {
    let Some(original) = case.field("original_request_id").as_str() else { return false };
    case.timeline.was_reversed_by(original, case.situation.sequence)
}

fn count_ended(case: &Case) -> bool {
    let Some(original) = case.field("original_request_id").as_str() else { return false };
    let Some(entry) = case.timeline.entry_of(original) else { return false };
    if entry.sequence > case.situation.sequence {
        return false;
    }
    for consumed in entry.movements() {
        if let Some(limit) = Limit::with_tag(&consumed.subject) {
            let began_at = |state: &State| state.count(&consumed.character, limit).began_at_sequence;
            let then = &case.timeline.stages[entry.sequence as usize].state;
            let another_began = began_at(case.situation.state) != began_at(then);
            let is_empty = case.situation.outstanding(&consumed.character, limit) == 0;
            return another_began || is_empty;
        }
    }
    false
}

fn already_imported(case: &Case) -> bool {
    case.field("import_id").as_str().is_some_and(|id| case.situation.state.import_ids.contains(id))
}

fn closed(case: &Case) -> bool {
    case.field("offer_id") == "toll" && !game::toll_is_open(case.situation.now_millis)
}

fn overfill_exceeded(case: &Case) -> bool {
    let Some(limit) = case.field("action_tag").as_str().and_then(Limit::with_tag) else { return false };
    let room = game::STOCK + game::OVERFILL - case.situation.usage(&case.player.character, limit).remaining;
    case.name() == "grant_uses" && case.field("up_to_cap") == false && case.falls_short(room, int(case.field("amount")))
}

fn has_state(case: &Case) -> bool {
    let is_in_use = case.situation.state.in_use.contains(&case.player.character);
    case.name() == "restore_character" && case.earlier_operations.is_empty() && is_in_use
}
