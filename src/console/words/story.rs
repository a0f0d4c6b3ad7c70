//! What an operation did, in a sentence: "Sold Iron Sword to James for 50 gold".

use indexmap::IndexMap;
use maud::{Markup, html};

use super::events::operation;
use super::{Thing, ThingKind, Words, grouped, limit, listed, pieces, title};
use crate::calling::change_of_holding;
use crate::v1::{self, EnhanceOutcome, ItemCause};

/// How much more of its thing the owner has, after a movement of `result`.
pub fn gain(result: &v1::OperationResult, movement: &v1::Movement) -> i64 {
    // A limit's movement counts uses spent.
    if movement.action_tag.is_empty() { change_of_holding(result, movement) } else { movement.delta.saturating_neg() }
}

pub fn thing_of(movement: &v1::Movement) -> Thing {
    Thing::of(&movement.currency_id, &movement.definition_id, &movement.action_tag)
}

/// What time did before the operation ran is recorded with it, and is no part of what it did.
pub fn is_by_time(movement: &v1::Movement) -> bool {
    matches!(movement.cause(), ItemCause::Expired | ItemCause::BuybackLapsed)
}

/// Of the player who acted or, in the part of an account that did not, of that account.
struct NetGains(IndexMap<Thing, i64>);

impl NetGains {
    fn of<'a>(result: &v1::OperationResult, movements: impl Iterator<Item = &'a v1::Movement>) -> Self {
        let mut net = IndexMap::new();
        for movement in movements {
            let sum: &mut i64 = net.entry(thing_of(movement)).or_default();
            *sum = sum.saturating_add(gain(result, movement));
        }
        Self(net)
    }

    fn amounts(&self, words: &Words, is_wanted: impl Fn(&Thing, i64) -> bool) -> Vec<String> {
        let wanted = self.0.iter().filter(|(thing, net)| is_wanted(thing, **net));
        wanted.map(|(thing, net)| words.amount(thing, net.saturating_abs())).collect()
    }
}

struct Story<'a> {
    words: &'a Words,
    result: &'a v1::OperationResult,
    gained: Vec<String>,
    /// Items and currency.
    lost: Vec<String>,
    uses_spent: Vec<String>,
}

fn is_own(actor: &v1::Player, owner: &v1::Player) -> bool {
    owner.account_id == actor.account_id && (owner.character_id.is_empty() || owner.character_id == actor.character_id)
}

/// `others` are the accounts that took part, and whose side `result` does not show.
pub fn tell(words: &Words, result: &v1::OperationResult, others: &[String]) -> Markup {
    let belongs = |movement: &&v1::Movement| match (&result.player, &movement.owner) {
        (Some(actor), Some(owner)) => is_own(actor, owner),
        _ => true,
    };
    let gains = NetGains::of(result, result.movements.iter().filter(belongs).filter(|it| !is_by_time(it)));
    let story = Story {
        words,
        result,
        gained: gains.amounts(words, |_, net| net > 0),
        lost: gains.amounts(words, |thing, net| net < 0 && thing.kind != ThingKind::Uses),
        uses_spent: gains.amounts(words, |thing, net| net < 0 && thing.kind == ThingKind::Uses),
    };
    if result.skipped {
        return html! { (operation(&result.operation)) ", skipped" };
    }
    let sentence =
        story.of_trade().or_else(|| story.of_mail()).or_else(|| story.of_gear()).or_else(|| story.of_support());
    let counterpart = story.counterpart().or(if let [only] = others { Some(only) } else { None });
    match (story.of_transfer(), counterpart) {
        (Some((told, preposition)), Some(name)) => html! { (told) " " (preposition) " " bdi { (name) } },
        (Some((told, _)), None) => html! { (told) },
        (None, _) => html! { (sentence.unwrap_or_else(|| operation(&result.operation))) },
    }
}

impl Story<'_> {
    fn gained(&self) -> String {
        listed(self.gained.clone())
    }

    fn lost(&self) -> String {
        listed(self.lost.clone())
    }

    /// Like " for 25 gold", or nothing.
    fn price(&self) -> String {
        if self.lost.is_empty() { String::new() } else { format!(" for {}", self.lost()) }
    }

    /// The item that an operation on one item was about.
    fn item(&self) -> String {
        let has = |cause| self.result.movements.iter().find(move |it| it.cause() == cause);
        let about = has(ItemCause::Shattered).or(has(ItemCause::Updated)).or(has(ItemCause::Used));
        let about = about.or_else(|| self.result.movements.iter().find(|it| !it.item_id.is_empty() && !is_by_time(it)));
        about.map_or_else(|| "an item".to_owned(), |it| self.words.item(&it.definition_id))
    }

    fn gem(&self) -> String {
        let is_gem = |id: &&String| self.words.definition(id).is_some_and(|it| it.pieces.gem.is_some());
        let gem = self.result.movements.iter().map(|movement| &movement.definition_id).find(is_gem);
        gem.map_or_else(|| "a gem".to_owned(), |id| self.words.item(id))
    }

    fn limit(&self) -> String {
        self.result.usages.first().map_or_else(|| "a limit".to_owned(), |usage| limit(&usage.action_tag))
    }

    fn counterpart(&self) -> Option<&String> {
        let actor = self.result.player.as_ref()?;
        let owners = self.result.movements.iter().filter_map(|it| it.owner.as_ref());
        let mailboxes = self.result.mail.iter().filter_map(|it| it.owner.as_ref());
        let addressees = self.result.sent_mail.iter().filter_map(|it| it.other_player.as_ref());
        let other = owners.chain(mailboxes).chain(addressees).find(|owner| !is_own(actor, owner))?;
        Some(if other.account_id == actor.account_id { &other.character_id } else { &other.account_id })
    }

    /// What happened, and the word that goes before the other player's name.
    fn of_transfer(&self) -> Option<(String, &'static str)> {
        let is_actor = self.result.player.is_some();
        Some(match self.result.operation.as_str() {
            "transfer_item" | "transfer_currency" if is_actor => (format!("Gave {}", self.lost()), "to"),
            "transfer_item" | "transfer_currency" => (format!("Received {}", self.gained()), "from"),
            "send_mail" if is_actor && self.lost.is_empty() => ("Sent a letter".to_owned(), "to"),
            "send_mail" if is_actor => (format!("Mailed {}", self.lost()), "to"),
            "send_mail" => (format!("Got {}", self.letter()), "from"),
            "claim_mail" if !is_actor && self.gained.is_empty() => ("A letter was claimed".to_owned(), "by"),
            "claim_mail" if !is_actor => (format!("Was paid {} for a letter", self.gained()), "by"),
            _ => return None,
        })
    }

    fn of_trade(&self) -> Option<String> {
        Some(match self.result.operation.as_str() {
            "try_consume_action" => format!("Spent {}", listed(self.uses_spent.clone())),
            "create_item" | "grant_uses" => format!("Received {}", self.gained()),
            "adjust_balance" if self.lost.is_empty() => format!("Earned {}", self.gained()),
            "adjust_balance" => format!("Paid {}", self.lost()),
            "take_items" => format!("Handed in {}", self.lost()),
            "destroy_item" => format!("Destroyed {}", self.lost()),
            "redeem_offer" => self.of_offer(),
            "draw_loot" => format!("Looted {} from {}", self.gained(), title(&self.result.loot.as_ref()?.loot_id)),
            "sell_item" => {
                let terms = self.result.sold_items.iter().find_map(|it| it.pieces.as_ref()?.sold_to_vendor.as_ref());
                let vendor = terms.map_or_else(|| "a vendor".to_owned(), |terms| title(&terms.vendor_id));
                format!("Sold {} to {vendor} for {}", self.lost(), self.gained())
            }
            "buy_back_item" => format!("Bought back {}{}", self.item(), self.price()),
            "use_item" if self.gained.is_empty() => format!("Used {}", self.item()),
            "use_item" => format!("Used {} and got {}", self.item(), self.gained()),
            "sweep" => self.of_deadlines(),
            _ => return None,
        })
    }

    fn of_deadlines(&self) -> String {
        let expired = NetGains::of(self.result, self.result.movements.iter()).amounts(self.words, |_, net| net < 0);
        match self.result.movements.first() {
            _ if !expired.is_empty() => format!("{} expired", listed(expired)),
            Some(sold) => format!("The time to buy back {} ran out", self.words.item(&sold.definition_id)),
            None => "A letter's deadline passed".to_owned(),
        }
    }

    fn of_offer(&self) -> String {
        let offer = title(&self.result.offer_id);
        match (self.gained.is_empty(), self.lost.is_empty()) {
            (false, false) if self.result.loot.is_some() => {
                format!("Paid {} for {offer}, and got {}", self.lost(), self.gained())
            }
            (false, false) => format!("Bought {} for {}", self.gained(), self.lost()),
            (false, true) => format!("Claimed {} from {offer}", self.gained()),
            (true, false) => format!("Paid {} for {offer}", self.lost()),
            (true, true) => format!("Spent {} on {offer}", listed(self.uses_spent.clone())),
        }
    }

    fn letter(&self) -> String {
        match self.result.mail.first().map(|letter| self.words.enclosed(letter)) {
            Some(enclosed) if !enclosed.is_empty() => format!("a letter with {}", listed(enclosed)),
            _ => "a letter".to_owned(),
        }
    }

    fn of_mail(&self) -> Option<String> {
        Some(match self.result.operation.as_str() {
            "grant_by_mail" => format!("Was sent {}", self.letter()),
            "claim_mail" => format!("Claimed {} from a letter{}", self.gained(), self.price()),
            "return_mail" if self.result.player.is_some() => "A letter was sent back or withdrawn".to_owned(),
            "return_mail" => format!("Got back {}", self.letter()),
            "read_mail" => "Read a letter".to_owned(),
            "delete_mail" => "Deleted a letter".to_owned(),
            _ => return None,
        })
    }

    fn of_gear(&self) -> Option<String> {
        let (item, price) = (self.item(), self.price());
        Some(match self.result.operation.as_str() {
            "move_item" => format!("Moved {item} to {}", pieces::place_of(self.result.items.first()?)),
            "swap_items" => format!("Swapped {item} with another item"),
            "split_stack" => format!("Split a stack of {item}"),
            "merge_stacks" => format!("Merged stacks of {item}"),
            "wear_items" => format!("{item} took wear"),
            "repair_item" => format!("Repaired {item}{price}"),
            "equip_item" => format!("Equipped {item}"),
            "unequip_item" => format!("Took off {item}"),
            "reforge_item" => format!("Reforged {item}{price}"),
            "enhance_item" => self.of_enhancement(&item),
            "socket_gem" => format!("Put {} into a socket", self.gem()),
            "unsocket_gem" => format!("Took {} out of its socket{price}", self.gem()),
            "set_piece" | "remove_piece" => format!("The game changed {item}"),
            "set_item_expiry" => format!("The deadline of {item} changed"),
            "claim_character" => "Logged in".to_owned(),
            "import_account" => "Was imported".to_owned(),
            "clear_cooldown" => "A cooldown was cleared".to_owned(),
            "resize_container" => {
                let container = self.result.containers.first()?;
                format!("{} now has {} slots", title(&container.container_id), grouped(container.capacity.into()))
            }
            _ => return None,
        })
    }

    fn of_enhancement(&self, item: &str) -> String {
        let level = self.result.items.iter().find_map(|it| it.pieces.as_ref()?.enhance).map_or(0, |it| it.level);
        match self.result.enhance_outcome() {
            EnhanceOutcome::Succeeded => format!("Enhanced {item} to +{level}{}", self.price()),
            EnhanceOutcome::Dropped => format!("Failed to enhance {item}, which fell to +{level}"),
            EnhanceOutcome::Destroyed => format!("Failed to enhance {item}, which shattered"),
            EnhanceOutcome::Protected => format!("Failed to enhance {item}, which was protected"),
            EnhanceOutcome::Stayed | EnhanceOutcome::Unspecified => format!("Failed to enhance {item}"),
        }
    }

    fn of_support(&self) -> Option<String> {
        Some(match self.result.operation.as_str() {
            "refund" => format!("Was refunded {}", self.gained()),
            "restore_item" => format!("Got back {}", self.gained()),
            "reverse_purchase" => match &self.result.shortfall {
                None => format!("A purchase was reversed: gave back {} and got {}", self.lost(), self.gained()),
                Some(owed) => {
                    let owed = [self.words.quantities(&owed.quantities), self.words.uses(&owed.uses)].concat();
                    let rest =
                        if owed.is_empty() { String::new() } else { format!(", with {} still owed", listed(owed)) };
                    format!("A chargeback took {}{rest}", self.lost())
                }
            },
            "reset_usage" => format!("{} was reset", self.limit()),
            "set_limit_override" => match self.result.usages.first() {
                Some(usage) if usage.overridden => {
                    format!("The maximum of {} was set to {}", self.limit(), usage.max_uses)
                }
                _ => format!("The maximum of {} is the catalog's again", self.limit()),
            },
            "delete_character" if self.result.player.is_some() => "The character was deleted".to_owned(),
            "restore_character" => "The character was restored".to_owned(),
            "settle_request" => "The game cancelled a request before it ran".to_owned(),
            "freeze_account" => "The account was frozen".to_owned(),
            "unfreeze_account" => "The account was unfrozen".to_owned(),
            _ => return None,
        })
    }
}
