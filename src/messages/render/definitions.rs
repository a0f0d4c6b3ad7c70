//! Item definitions and their static pieces.

use super::common::{optional_id, quantities, small, uses};
use super::items::{Presenter, enhance_outcome};
use crate::messages::piece_kinds;
use crate::rules::items::Definition;
use crate::rules::pieces::{StaticPieces, binding, enhance, equipment, fees};
use crate::rules::{Name, Scope};
use crate::v1;

pub fn definition(presenter: Presenter, id: &Name, definition: &Definition) -> v1::Definition {
    let pieces = &definition.pieces;
    let mut message = v1::Definition {
        definition_id: id.to_string(),
        name: definition.name.clone(),
        retired: definition.retired,
        tags: definition.tags.iter().map(Name::to_string).collect(),
        required_attributes: (pieces.requires.iter())
            .map(|(name, least)| v1::Attribute { name: name.to_string(), value: *least })
            .collect(),
        stackable: pieces.stackable.as_ref().map(|it| v1::StackableDefinition { max: it.max }),
        durability: pieces
            .durability
            .as_ref()
            .map(|it| v1::DurabilityDefinition { max: it.max, bonus_stat_id: optional_id(&it.bonus_stat) }),
        equipment: pieces.equipment.as_ref().map(|it| gear(presenter, it)),
        enhance: pieces.enhance.as_ref().map(|it| v1::EnhanceDefinition {
            levels: it.levels.iter().map(|it| level(presenter, pieces, it)).collect(),
        }),
        usable: pieces.usable.as_ref().map(|it| v1::UsableDefinition {
            used_up: it.used_up,
            cooldown_millis: it.cooldown_millis,
            cooldown_group_id: it.cooldown_group.to_string(),
            action_tag: it.limit.as_ref().map(ToString::to_string).unwrap_or_default(),
            grants: quantities(&it.grants.goods),
            granted_uses: uses(&it.grants.uses),
            loot_id: optional_id(&it.grants.loot),
        }),
        expiring: pieces.expiring.as_ref().map(|it| v1::ExpiringDefinition {
            after_millis: it.after_millis.unwrap_or(0),
            round_up_to_millis: it.step_millis,
            at_unix_millis: it.at_millis.unwrap_or(0),
        }),
        class_restriction: (pieces.class_restriction.as_ref())
            .map(|it| v1::ClassRestrictionDefinition { allow: it.allow.iter().map(Name::to_string).collect() }),
        binding: pieces.binding.as_ref().map(bond),
        fees: Some(v1::Fees {
            repair_per_point: quantities(&fees::of(presenter.catalog, pieces, |fees| &fees.repair_per_point).shown()),
            reforge: quantities(&fees::of(presenter.catalog, pieces, |fees| &fees.reforge).shown()),
            sell_price: quantities(&fees::of(presenter.catalog, pieces, |fees| &fees.sell_price)),
            unsocket: quantities(&fees::of(presenter.catalog, pieces, |fees| &fees.unsocket).shown()),
        }),
        sockets: (pieces.sockets.as_ref())
            .map(|it| v1::SocketsDefinition { kinds: it.kinds.iter().map(Name::to_string).collect() }),
        gem: pieces.gem.as_ref().map(|it| v1::GemDefinition {
            fits: it.fits.iter().map(Name::to_string).collect(),
            stats: presenter.stats(&it.stats),
        }),
        custom: pieces.custom.iter().filter_map(|(id, fields)| presenter.custom(id, fields, None)).collect(),
        piece_kinds: Vec::new(),
    };
    piece_kinds::list_in_definition(&mut message);
    message
}

fn bond(binding: &binding::Static) -> v1::BindingDefinition {
    let on = match binding.on {
        binding::Moment::Pickup => v1::BindingMoment::Pickup,
        binding::Moment::Equip => v1::BindingMoment::Equip,
    };
    let to = match binding.to {
        Scope::Character => v1::Scope::Character,
        Scope::Account => v1::Scope::Account,
    };
    v1::BindingDefinition { on: on.into(), to: to.into() }
}

pub(super) fn stat_range(presenter: Presenter, entry: &equipment::PoolEntry) -> v1::StatRange {
    v1::StatRange {
        stat_id: entry.stat.to_string(),
        min: entry.min,
        max: entry.max,
        decimals: presenter.decimals(&entry.stat),
        weight: entry.weight,
    }
}

fn gear(presenter: Presenter, gear: &equipment::Static) -> v1::EquipmentDefinition {
    v1::EquipmentDefinition {
        gear_slot: gear.gear_slot.to_string(),
        stats: presenter.stats(&gear.stats),
        rolls: small(gear.rolls),
        pool: gear.pool.iter().map(|entry| stat_range(presenter, entry)).collect(),
        blocks: gear.blocks.iter().map(Name::to_string).collect(),
    }
}

pub(super) fn level(presenter: Presenter, pieces: &StaticPieces, level: &enhance::Level) -> v1::EnhanceLevel {
    v1::EnhanceLevel {
        cost: quantities(&level.cost_in(presenter.catalog, pieces).shown()),
        chance_ppm: small(level.chance_ppm),
        bonus: presenter.stats(&level.bonus),
        on_failure: enhance_outcome(enhance::Outcome::Failed(level.on_failure)),
        pity: level.pity.unwrap_or(0).into(),
        chance_per_failure_ppm: small(level.chance_per_failure_ppm),
        boosters: level.boosters.iter().map(|(id, it)| booster(presenter, id, it)).collect(),
        protectable: level.protection.is_some(),
        protection: level.protection.iter().flat_map(|cost| quantities(&cost.shown())).collect(),
    }
}

fn booster(presenter: Presenter, id: &Name, booster: &enhance::Booster) -> v1::Booster {
    let mut most = v1::Quantity { amount: booster.max, ..Default::default() };
    if presenter.catalog.currencies.contains_key(id) {
        most.currency_id = id.to_string();
    } else {
        most.definition_id = id.to_string();
    }
    v1::Booster { most: Some(most), chance_ppm: small(booster.chance_ppm) }
}
