//! `[items]` with their static pieces.

use std::collections::{BTreeMap, BTreeSet};

use super::{Fields, Node, amounts, custom, dates, economy, enhance, equipment, limits};
use crate::rules::Name;
use crate::rules::catalog::Catalog;
use crate::rules::items::Definition;
use crate::rules::pieces::binding::Moment;
use crate::rules::pieces::sockets::MAX_SOCKETS;
use crate::rules::pieces::{self, StaticPieces};

/// So that a definition, and any item of it, fits a reply.
const MAX_DEFINITION_BYTES: usize = 512 * 1024;

fn names(node: Option<Node>) -> BTreeSet<Name> {
    node.iter().flat_map(Node::list).map(|node| node.name()).collect()
}

/// As much of a definition as other entries' costs refer to.
pub fn outline(node: &Node) -> Definition {
    Definition { tags: names(node.field("tags")), ..Definition::default() }
}

pub fn definition(id: &Name, node: &Node, catalog: &Catalog) -> Definition {
    if catalog.currencies.contains_key(id) {
        node.error("has the id of a currency, so a cost could mean either");
    }
    let definition = node.fields(|fields| Definition {
        name: fields.get("name").map_or_else(|| id.to_string(), |node| node.text().to_owned()),
        retired: fields.flag("retired"),
        tags: names(fields.get("tags")),
        pieces: static_pieces(id, fields, catalog),
    });
    let bytes = serde_json::to_vec(&definition).map_or(0, |stored| stored.len());
    if bytes > MAX_DEFINITION_BYTES {
        node.error(format!("takes {bytes} bytes; the limit for a definition is {MAX_DEFINITION_BYTES}"));
    }
    definition
}

fn static_pieces(id: &Name, item: &Fields, catalog: &Catalog) -> StaticPieces {
    let pieces = StaticPieces {
        stackable: piece(item, "stackable", |fields| pieces::stackable::Static { max: positive(fields, "max") }),
        durability: piece(item, "durability", |fields| pieces::durability::Static {
            max: positive(fields, "max"),
            bonus_stat: fields.get("bonus_stat").map(|node| node.name()),
        }),
        equipment: piece(item, "equipment", |fields| equipment::piece(fields, catalog)),
        enhance: piece(item, "enhance", |fields| pieces::enhance::Static {
            levels: fields
                .filled_list("levels")
                .iter()
                .map(|node| node.fields(|fields| enhance::level(fields, catalog)))
                .collect(),
        }),
        usable: piece(item, "usable", |fields| pieces::usable::Static {
            used_up: fields.flag("used_up"),
            cooldown_millis: fields.get("cooldown").map_or(0, |node| node.duration_millis()),
            cooldown_group: fields.get("cooldown_group").map_or_else(|| id.clone(), |node| node.name()),
            limit: fields.get("limit").and_then(|node| limits::reference(&node, catalog)),
            grants: amounts::reward(fields, catalog),
        }),
        expiring: piece(item, "expiring", expiring),
        class_restriction: piece(item, "class_restriction", |fields| pieces::class_restriction::Static {
            allow: fields.filled_list("allow").iter().map(Node::name).collect(),
        }),
        binding: piece(item, "binding", |fields| pieces::binding::Static {
            on: fields
                .require("on")
                .map_or(Moment::Pickup, |node| node.choice(&[("pickup", Moment::Pickup), ("equip", Moment::Equip)])),
            to: super::scope(fields, "to"),
        }),
        fees: item.get("fees").map(|node| economy::fees(&node, catalog)),
        custom: item.get("custom").map(|node| custom::of_definition(&node, catalog)).unwrap_or_default(),
        requires: item.get("requires").iter().flat_map(Node::named_entries).map(requirement).collect(),
        sockets: piece(item, "sockets", |fields| pieces::sockets::Static {
            kinds: fields.filled_list("kinds").iter().map(Node::name).collect(),
        }),
        gem: piece(item, "gem", |fields| pieces::gem::Static {
            fits: names(fields.get("fits")),
            stats: equipment::stats(fields.get("stats"), catalog),
        }),
    };
    check_together(id, item, &pieces);
    pieces
}

/// What is wrong with pieces that are each sound.
fn check_together(id: &Name, item: &Fields, pieces: &StaticPieces) {
    if let Some((node, sockets)) = item.get("sockets").zip(pieces.sockets.as_ref()) {
        if pieces.gem.is_some() {
            node.error("cannot be combined with gem: a gem has no sockets of its own");
        }
        if sockets.kinds.len() > MAX_SOCKETS as usize {
            node.error(format!("has {} sockets; the limit is {MAX_SOCKETS}", sockets.kinds.len()));
        }
    }
    if let Some(node) = item.get("stackable").filter(|_| pieces.is_one_of_a_kind()) {
        node.error(
            "cannot be combined with durability, enhance, sockets or a pool of stats, whose state a stack could not share",
        );
    }
    let binds_on_equip = pieces.binding.as_ref().is_some_and(|it| it.on == Moment::Equip);
    if let Some(node) =
        item.get("binding").filter(|_| binds_on_equip && pieces.equipment.is_none() && pieces.gem.is_none())
    {
        node.warn("is on equip, and the item is not equipment, so it never binds");
    }
    let is_restricted = pieces.class_restriction.is_some() || !pieces.requires.is_empty();
    if let Some(node) = item.get("gem").filter(|_| is_restricted) {
        node.warn("can be socketed by anybody: class_restriction and requires hold only for using and equipping");
    }
    if let Some(node) = item.get("usable").filter(|_| pieces.usable.as_ref().is_some_and(|it| is_endless(id, it))) {
        node.warn("grants something without end: it is never used up, and has no cooldown or limit");
    }
    let rolled = |stat: &Name| pieces.equipment.iter().flat_map(|it| &it.pool).any(|entry| entry.stat == *stat);
    let pool_is_known = item.get("equipment").is_none_or(|node| node.is_sound());
    let bonus_stat = pieces.durability.as_ref().and_then(|it| it.bonus_stat.as_ref()).filter(|_| pool_is_known);
    if let Some((node, stat)) = item.get("durability").zip(bonus_stat.filter(|stat| !rolled(stat))) {
        node.error(format!("has the bonus_stat {stat}, which is not in the item's pool"));
    }
}

fn is_endless(id: &Name, usable: &pieces::usable::Static) -> bool {
    let is_kept = !usable.used_up || usable.grants.goods.items.contains_key(id);
    usable.grants.parts() > 0 && is_kept && usable.cooldown_millis == 0 && usable.limit.is_none()
}

/// Once all definitions are read.
pub fn warn_of_retired_grants(definition: &Definition, node: &Node, catalog: &Catalog) {
    let granted = definition.pieces.usable.iter().flat_map(|usable| usable.grants.goods.items.keys());
    for id in granted.filter(|id| catalog.items.get(*id).is_some_and(|it| it.retired)) {
        node.warn(format!("cannot be used, because it grants {id}, which is retired"));
    }
}

/// Once all definitions are read. A kind that no socket has is most likely misspelt.
pub fn warn_of_misfit_gems(nodes: &BTreeMap<Name, Node>, catalog: &Catalog) {
    let sockets = catalog.items.values().filter_map(|definition| definition.pieces.sockets.as_ref());
    let kinds = BTreeSet::from_iter(sockets.flat_map(|sockets| &sockets.kinds));
    for (definition, node) in catalog.items.values().zip(nodes.values()) {
        for kind in definition.pieces.gem.iter().flat_map(|gem| &gem.fits).filter(|kind| !kinds.contains(kind)) {
            node.warn(format!("fits {kind} sockets, which no item has"));
        }
    }
}

fn expiring(fields: &Fields) -> pieces::expiring::Static {
    let at = fields.get("at");
    let after = if at.is_some() { fields.get("after") } else { fields.require("after") };
    if let Some(node) = fields.get("round_up_to").filter(|_| at.is_some() && after.is_none()) {
        node.warn("has no effect without after");
    }
    let zone = dates::zone_for(fields, &["at"]);
    pieces::expiring::Static {
        after_millis: after.map(|node| node.duration_millis()),
        step_millis: fields.get("round_up_to").map_or(1, |node| node.duration_millis()),
        at_millis: at.and_then(|node| dates::instant(&node, zone.as_ref())),
    }
}

fn requirement((attribute, least): (Name, Node)) -> (Name, i64) {
    (attribute, least.expect_read(least.as_integer(), "a whole number", 0))
}

fn piece<T>(item: &Fields, key: &'static str, read: impl FnOnce(&Fields) -> T) -> Option<T> {
    item.get(key).map(|node| node.fields(read))
}

fn positive(fields: &Fields, key: &'static str) -> i64 {
    fields.require(key).map_or(1, |node| node.integer(1..=i64::MAX))
}
