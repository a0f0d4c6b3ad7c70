//! Sockets: an item holds [gems](super::gem).
//!
//! A socketed gem has no row. It is kept whole among its host's pieces, so whatever moves or ends the host takes
//! the gem along. The journal has the gem's own stack end as it goes in, and begin again as it comes out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::custom::MAX_ITEM_BYTES;
use super::{Act, Pieces, fees};
use crate::rules::costs::{self, Payment, Terms};
use crate::rules::items::{self, ContainerKind, Item, Location, Place, Target, WhenFull};
use crate::rules::kinds::items::{ItemCause, ItemChange};
use crate::rules::{AccountId, Amount, Draft, ItemId, Mistake, Name, Player, Reason, Ruling};

pub const MAX_SOCKETS: i32 = 16;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Static {
    /// What sockets 1, 2, and so on take. A name may repeat.
    pub kinds: Vec<Name>,
}

/// By socket.
pub type Gems = BTreeMap<i32, Gem>;

/// One unit of an item, which has no gems of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gem {
    pub id: ItemId,
    pub definition: Name,
    pub version: i64,
    pub pieces: Pieces,
}

impl Static {
    pub fn numbered(&self) -> impl Iterator<Item = (i32, &Name)> {
        (1..).zip(&self.kinds)
    }
}

impl Gem {
    pub fn is_gone(&self, now_millis: i64) -> bool {
        self.pieces.has_ended(now_millis)
    }

    /// As it is on its way out of `host`.
    pub fn as_item(&self, host: &Item) -> Item {
        let Self { id, definition, version, pieces } = self.clone();
        Item { id, definition, count: 1, version, owner: host.owner.clone(), location: Location::Outside, pieces }
    }
}

fn held_host(draft: &Draft, player: &Player, target: Target) -> Ruling<Item> {
    let host = draft.held(player, target)?;
    draft.must_be_in(&host, &[ContainerKind::Storage, ContainerKind::Equipment])?;
    draft.permit(player, &host, Act::Handle)?;
    Ok(host)
}

/// With no `socket`, into the first that is empty and fits.
pub(in crate::rules) fn socket(
    draft: &mut Draft,
    player: &Player,
    host: Target,
    gem: Target,
    socket: Option<i32>,
) -> Ruling {
    // Both are asked for in one round.
    let (host, stack) = (held_host(draft, player, host), draft.held(player, gem));
    let (Some(mut host), Some(stack)) = (draft.keep_going(host)?, draft.keep_going(stack)?) else { return Ok(()) };
    draft.must_be_in(&stack, &[ContainerKind::Storage])?;
    draft.permit(player, &stack, Act::Handle)?;
    let socket = choose_socket(draft, &host, &stack, socket)?;
    let bytes = host.pieces.custom_bytes() + stack.pieces.custom_bytes();
    if bytes > MAX_ITEM_BYTES {
        let problem = format!("would make the item's pieces {bytes} bytes; the limit is {MAX_ITEM_BYTES}");
        return Err(Mistake::invalid("gem_item_id", problem).into());
    }

    let mut unit = one_unit_of(draft, stack)?;
    if unit.owner != host.owner {
        // One of them is in a container that the account shares, and a gem belongs to its host's owner.
        let beside_host = Place { owner: host.owner.clone(), location: Location::Outside };
        draft.relocate(unit.clone(), beside_host.clone(), ItemCause::Moved);
        unit = beside_host.put(unit);
    }
    super::equipped(draft.statics(&unit)?, player, &mut unit.pieces)?;
    let (id, version) = (unit.id, draft.next_version(&unit));
    host.pieces
        .sockets
        .insert(socket, Gem { id, definition: unit.definition.clone(), version, pieces: unit.pieces.clone() });
    draft.lose(unit, 1, ItemCause::Socketed, Some(host.id));
    draft.gain(host, 0, ItemCause::Socketed, Some(id));
    Ok(())
}

fn choose_socket(draft: &Draft, host: &Item, stack: &Item, wanted: Option<i32>) -> Ruling<i32> {
    let sockets = draft.statics(host)?.sockets.as_ref();
    let sockets = sockets.ok_or_else(|| host.refusal(Reason::NotApplicable, "has no sockets"))?;
    // It may still hold gems from an earlier catalog.
    let gem = draft.statics(stack)?.gem.as_ref().filter(|_| stack.pieces.sockets.is_empty());
    let gem = gem.ok_or_else(|| stack.refusal(Reason::NotApplicable, "is not a gem"))?;

    let considered = sockets.numbered().filter(|(number, _)| wanted.is_none_or(|wanted| wanted == *number));
    let fitting = Vec::from_iter(considered.filter(|(_, kind)| gem.fits(kind)).map(|(number, _)| number));
    if let Some(empty) = fitting.iter().find(|number| !host.pieces.sockets.contains_key(number)) {
        return Ok(*empty);
    }
    let which = wanted.map_or_else(|| "socket".to_owned(), |number| format!("socket {number}"));
    let sought = format!("{which} that takes {}", stack.definition);
    if fitting.is_empty() {
        return Err(host.refusal(Reason::NotApplicable, &format!("has no {sought}")).into());
    }
    Err(host.refusal(Reason::SlotOccupied, &format!("has no empty {sought}")).into())
}

/// The stack if it is one unit, or else a unit that is split off it.
fn one_unit_of(draft: &mut Draft, stack: Item) -> Ruling<Item> {
    if stack.count == 1 {
        return Ok(stack);
    }
    let outside = Place { owner: stack.owner.clone(), location: Location::Outside };
    let units = draft.detach(stack, Amount::ONE, ItemCause::Split)?;
    let unit = outside.clone().put(units.stack.clone());
    draft.put_down(units, outside, ItemCause::Split);
    Ok(unit)
}

/// Into a slot of its own in the bag, so that it keeps its id.
pub(in crate::rules) fn unsocket(
    draft: &mut Draft,
    player: &Player,
    host: Target,
    gem: Target,
    payment: &Payment,
) -> Ruling {
    // The bag is asked for in the same round as the host.
    let slots = draft.slots(player, &items::bag(), &[ContainerKind::Storage]).map(drop);
    draft.keep_going(slots)?;
    let (mut host, id) = (held_host(draft, player, host)?, draft.id_of(gem)?);
    let Some((_, gem)) = host.pieces.sockets.extract_if(.., |_, gem| gem.id == id).next() else {
        return Err(host.refusal(Reason::ItemNotHeld, "does not hold this gem").item(id).into());
    };
    let fee = fees::of(draft.catalog, &draft.catalog.definition(&gem.definition)?.pieces, |fees| &fees.unsocket);
    costs::charge(draft, player, &fee, Terms::sparing(host.id), payment)?;
    move_to_bag(draft, player, host, &gem, WhenFull::Refuse)
}

/// For a host that is being taken from the player, and with no fee. Returns the host without them.
pub(in crate::rules) fn take_all_gems_out(draft: &mut Draft, player: &Player, mut host: Item) -> Ruling<Item> {
    let has_overflow = draft.container_of_kind(ContainerKind::Overflow).is_some();
    let when_full = if has_overflow { WhenFull::Overflow } else { WhenFull::Refuse };
    while let Some((_, gem)) = host.pieces.sockets.pop_first() {
        move_to_bag(draft, player, host.clone(), &gem, when_full)?;
    }
    Ok(host)
}

/// `host` is already without the gem.
fn move_to_bag(draft: &mut Draft, player: &Player, host: Item, gem: &Gem, when_full: WhenFull) -> Ruling {
    let (unit, id, host_id) = (gem.as_item(&host), gem.id, host.id);
    let place = draft.next_place(player, &items::bag(), when_full)?;
    draft.gain(host, 0, ItemCause::Unsocketed, Some(id));
    if place.owner == unit.owner {
        draft.gain(place.put(unit), 1, ItemCause::Unsocketed, Some(host_id));
    } else {
        draft.gain(unit.clone(), 1, ItemCause::Unsocketed, Some(host_id));
        draft.relocate(unit, place, ItemCause::Moved);
    }
    Ok(())
}

/// Each gem that has passed its deadline in this host comes out and expires, so that the journal accounts for it.
pub(in crate::rules) fn expire_lapsed_gems(draft: &mut Draft, account: &AccountId, host: ItemId) {
    let now_millis = draft.now_millis;
    let has_any = |host: &&Item| host.pieces.sockets.values().any(|gem| gem.is_gone(now_millis));
    let Some(mut host) = draft.present_item(account, host).filter(has_any).cloned() else { return };
    for (socket, gem) in host.pieces.sockets.clone() {
        if !gem.is_gone(now_millis) {
            continue;
        }
        host.pieces.sockets.remove(&socket);
        let (cause, related) = (ItemCause::Unsocketed, Some(gem.id));
        draft.record_as_it_is(ItemChange {
            item: host.clone(),
            removed: false,
            delta: 0,
            cause,
            related,
            only_hidden: false,
        });
        draft.gain(gem.as_item(&host), 1, cause, Some(host.id));
        draft.remove(gem.as_item(&host), ItemCause::Expired);
    }
}

/// What is wrong with how a change leaves the gems of an item that had `before`.
pub(in crate::rules) fn unexplained(before: &Gems, change: &ItemChange) -> Option<String> {
    let (host, after) = (change.item.id, &change.item.pieces.sockets);
    let is_recorded = |gem: ItemId, cause| change.cause == cause && change.related == Some(gem);
    if let Some(gem) = only_in(after, before).find(|gem| !is_recorded(*gem, ItemCause::Socketed)) {
        return Some(format!("gem {gem} enters item {host} with no record of that"));
    }
    if let Some(gem) = only_in(before, after).find(|gem| !is_recorded(*gem, ItemCause::Unsocketed)) {
        return Some(format!("gem {gem} leaves item {host} with no record of that"));
    }
    None
}

/// The ids of the gems that `others` lacks.
fn only_in(gems: &Gems, others: &Gems) -> impl Iterator<Item = ItemId> {
    gems.values().map(|gem| gem.id).filter(|id| others.values().all(|other| other.id != *id))
}
