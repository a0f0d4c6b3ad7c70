//! Item definitions and their static pieces.

use super::results::enhance_outcome;
use super::{Lens, quantities, same_variant, small, v1};
use crate::rules::items::Definition;
use crate::rules::pieces::{StaticPieces, binding, enhance, equipment, fees};
use crate::rules::{Name, Scope};

pub fn definition(lens: Lens, id: &Name, definition: &Definition) -> v1::Definition {
    let pieces = &definition.pieces;
    v1::Definition {
        definition_id: id.to_string(),
        name: definition.name.clone(),
        retired: definition.retired,
        stackable: pieces.stackable.as_ref().map(|it| v1::StackableDefinition { max: it.max }),
        durability: pieces.durability.as_ref().map(|it| v1::DurabilityDefinition {
            max: it.max,
            bonus_stat_id: it.bonus_stat.as_ref().map(Name::to_string).unwrap_or_default(),
        }),
        equipment: pieces.equipment.as_ref().map(|it| gear(lens, it)),
        enhance: pieces
            .enhance
            .as_ref()
            .map(|it| v1::EnhanceDefinition { levels: it.levels.iter().map(|it| level(lens, pieces, it)).collect() }),
        usable: pieces.usable.as_ref().map(|it| v1::UsableDefinition {
            used_up: it.used_up,
            cooldown_millis: it.cooldown_millis,
            cooldown_group_id: it.cooldown_group.to_string(),
            action_tag: it.limit.as_ref().map(ToString::to_string).unwrap_or_default(),
        }),
        expiring: pieces
            .expiring
            .as_ref()
            .map(|it| v1::ExpiringDefinition { after_millis: it.after_millis, round_up_to_millis: it.step_millis }),
        class_restriction: (pieces.class_restriction.as_ref())
            .map(|it| v1::ClassRestrictionDefinition { allow: it.allow.iter().map(Name::to_string).collect() }),
        binding: pieces.binding.as_ref().map(|it| v1::BindingDefinition {
            on: same_variant!(it.on, binding::Moment => v1::BindingMoment: Pickup Equip).into(),
            to: same_variant!(it.to, Scope => v1::Scope: Character Account).into(),
        }),
        fees: Some(v1::Fees {
            repair_per_point: quantities(&fees::of(lens.catalog, pieces, |fees| &fees.repair_per_point)),
            reforge: quantities(&fees::of(lens.catalog, pieces, |fees| &fees.reforge)),
            sell_price: quantities(&fees::of(lens.catalog, pieces, |fees| &fees.sell_price)),
        }),
        custom: pieces.custom.iter().filter_map(|(id, fields)| lens.custom(id, fields, None)).collect(),
    }
}

fn gear(lens: Lens, gear: &equipment::Static) -> v1::EquipmentDefinition {
    let range = |entry: &equipment::PoolEntry| v1::StatRange {
        stat_id: entry.stat.to_string(),
        min: entry.min,
        max: entry.max,
        decimals: lens.decimals(&entry.stat),
        weight: entry.weight,
    };
    v1::EquipmentDefinition {
        gear_slot: gear.gear_slot.to_string(),
        stats: lens.stats(&gear.stats),
        rolls: small(gear.rolls),
        pool: gear.pool.iter().map(range).collect(),
    }
}

fn level(lens: Lens, pieces: &StaticPieces, level: &enhance::Level) -> v1::EnhanceLevel {
    v1::EnhanceLevel {
        cost: quantities(&level.cost_in(lens.catalog, pieces)),
        chance_ppm: small(level.chance_ppm),
        bonus: lens.stats(&level.bonus),
        on_failure: enhance_outcome(enhance::Outcome::Failed(level.on_failure)),
        pity: level.pity.unwrap_or(0).into(),
    }
}
