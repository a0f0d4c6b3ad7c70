//! `[items]` with their static pieces, and the `[stats]` and custom `[pieces]` that they refer to.

use std::collections::{BTreeMap, BTreeSet};

use super::{Fields, Node, amounts, dates, economy, enhance, limits};
use crate::catalog::custom_values;
use crate::catalog::findings::Section;
use crate::rules::Name;
use crate::rules::catalog::Catalog;
use crate::rules::items::Definition;
use crate::rules::pieces::binding::Moment;
use crate::rules::pieces::sockets::MAX_SOCKETS;
use crate::rules::pieces::{self, StaticPieces, custom, equipment};

/// So that a definition, and any item of it, fits a reply.
const MAX_DEFINITION_BYTES: usize = 512 * 1024;
const MAX_DECIMALS: u8 = 6;

pub fn stat(node: &Node) -> equipment::Stat {
    let decimals = node.fields(|fields| fields.get("decimals").map_or(0, |node| node.integer(0..=MAX_DECIMALS)));
    // A stat that is wrong allows the most, so that its values get no errors of their own.
    equipment::Stat { decimals: if node.is_sound() { decimals } else { MAX_DECIMALS } }
}

pub fn custom_declaration(node: &Node) -> custom::Declaration {
    let declaration = node.fields(|fields| custom::Declaration {
        fields: fields.get("fields").map(|node| custom_fields(&node, &custom::Fields::new())).unwrap_or_default(),
        hidden: fields.flag("hidden"),
        lasts_millis: fields.get("lasts").map(|node| node.duration_millis()),
        temporary: fields.flag("temporary"),
    });
    if let Err(problem) = declaration.fill(custom::Fields::new(), &declaration.fields) {
        node.error(problem);
    }
    if !node.is_sound() {
        node.spot.mark_incomplete(Section::Pieces);
    }
    declaration
}

/// A cell is read by the type that its field has in `declared`.
fn custom_fields(node: &Node, declared: &custom::Fields) -> custom::Fields {
    let mut fields = custom::Fields::new();
    for (name, node) in node.named_entries() {
        let declared = declared.get(&name);
        let stand_in = declared.cloned().unwrap_or(custom::Value::Integer(0));
        let value =
            node.expect_read(custom_values::read(node.value(), declared), custom_values::expected(declared), stand_in);
        fields.insert(name, value);
    }
    fields
}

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
        equipment: piece(item, "equipment", |fields| equipment(fields, catalog)),
        enhance: piece(item, "enhance", |fields| pieces::enhance::Static {
            levels: filled_list(fields, "levels")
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
            allow: filled_list(fields, "allow").iter().map(Node::name).collect(),
        }),
        binding: piece(item, "binding", |fields| pieces::binding::Static {
            on: fields
                .require("on")
                .map_or(Moment::Pickup, |node| node.choice(&[("pickup", Moment::Pickup), ("equip", Moment::Equip)])),
            to: super::scope(fields, "to"),
        }),
        fees: item.get("fees").map(|node| economy::fees(&node, catalog)),
        custom: item.get("custom").map(|node| custom_statics(&node, catalog)).unwrap_or_default(),
        requires: item.get("requires").iter().flat_map(Node::named_entries).map(requirement).collect(),
        sockets: piece(item, "sockets", |fields| pieces::sockets::Static {
            kinds: filled_list(fields, "kinds").iter().map(Node::name).collect(),
        }),
        gem: piece(item, "gem", |fields| pieces::gem::Static {
            fits: names(fields.get("fits")),
            stats: stats(fields.get("stats"), catalog),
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

fn filled_list<'a>(fields: &Fields<'_, 'a>, key: &'static str) -> Vec<Node<'a>> {
    let Some(node) = fields.require(key) else { return Vec::new() };
    let list = node.list();
    if list.is_empty() {
        node.error("must not be empty");
    }
    list
}

fn decimals(node: &Node, stat: &Name, catalog: &Catalog) -> u8 {
    node.refer("stat", stat, &catalog.stats).map_or(6, |stat| stat.decimals)
}

pub fn stats(node: Option<Node>, catalog: &Catalog) -> equipment::Stats {
    let entries = node.iter().flat_map(Node::named_entries);
    entries.map(|(stat, node)| (stat.clone(), node.scaled(decimals(&node, &stat, catalog)))).collect()
}

fn gear_slot(node: &Node, catalog: &Catalog) -> Name {
    let gear_slot = node.name();
    let declared = || catalog.containers.values().flat_map(|container| &container.gear_slots);
    if !declared().any(|it| *it == gear_slot) && !node.spot.is_incomplete(Section::Containers) {
        node.unknown("gear slot of the equipment container", gear_slot.as_str(), declared().map(Name::as_str));
    }
    gear_slot
}

fn equipment(fields: &Fields, catalog: &Catalog) -> equipment::Static {
    let own_slot = fields.require("gear_slot").map(|node| gear_slot(&node, catalog));
    let blocks = fields.get("blocks").iter().flat_map(Node::list).map(|node| gear_slot(&node, catalog)).collect();
    let rolled = [fields.get("pool"), fields.get("rolls")].iter().any(Option::is_some);
    let entries = if rolled { filled_list(fields, "pool") } else { Vec::new() };
    let pool: Vec<_> = entries.iter().map(|node| pool_entry(node, catalog)).collect();
    let rolls =
        fields.get("rolls").filter(|_| !pool.is_empty()).map_or(pool.len(), |node| node.integer(1..=pool.len()));
    equipment::Static {
        gear_slot: own_slot.unwrap_or_default(),
        blocks,
        stats: stats(fields.get("stats"), catalog),
        rolls,
        pool,
        ..equipment::Static::default()
    }
}

fn pool_entry(node: &Node, catalog: &Catalog) -> equipment::PoolEntry {
    node.fields(|fields| {
        let stat = fields.require("stat").map(|node| (node.name(), node));
        let decimals = stat.as_ref().map_or(6, |(stat, node)| decimals(node, stat, catalog));
        let [min, max] = ["min", "max"].map(|key| fields.require(key).map(|node| node.scaled(decimals)));
        if min.zip(max).is_some_and(|(min, max)| min > max) {
            node.error("has a min above its max");
        }
        let weight = fields.get("weight").map_or(1, |node| node.integer(1..=1_000_000_000));
        equipment::PoolEntry {
            stat: stat.map(|(stat, _)| stat).unwrap_or_default(),
            min: min.unwrap_or(0),
            max: max.unwrap_or(0),
            weight,
        }
    })
}

fn custom_statics(node: &Node, catalog: &Catalog) -> BTreeMap<Name, custom::Fields> {
    let no_fields = custom::Fields::new();
    let filled = node.named_entries().into_iter().filter_map(|(name, node)| {
        let declaration = node.refer("custom piece", &name, &catalog.pieces)?;
        // The type of a field whose default is wrong is not known.
        let are_types_known = !node.spot.is_incomplete(Section::Pieces);
        let given = custom_fields(&node, if are_types_known { &declaration.fields } else { &no_fields });
        let fields = declaration.fill(declaration.fields.clone(), &given);
        if let Err(problem) = &fields
            && are_types_known
        {
            node.error(problem);
        }
        Some((name, fields.ok()?))
    });
    filled.collect()
}
