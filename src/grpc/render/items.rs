//! Items and their dynamic pieces.

use super::{balance, cooldown, player, quantities, same_variant, small, usage, v1};
use crate::rules::catalog::Catalog;
use crate::rules::items::{Item, Kind};
use crate::rules::journal::Cause;
use crate::rules::pieces::{StaticPieces, custom, durability, enhance, equipment, usable};
use crate::rules::state::Account;
use crate::rules::view::{Held, View};
use crate::rules::{ItemId, Name, Player};

/// How items look to one caller.
#[derive(Clone, Copy)]
pub struct Lens<'a> {
    pub catalog: &'a Catalog,
    pub hidden: bool,
}

pub(super) fn id(id: ItemId) -> String {
    if id.is_placeholder() { String::new() } else { id.to_string() }
}

pub(super) fn cause(cause: Cause) -> i32 {
    same_variant!(cause, Cause => v1::ItemCause: Updated Created Split Merged Moved Transferred Sold BoughtBack Used Taken
        Spent Destroyed Expired Shattered BuybackLapsed Restored Refunded CharacterDeleted)
    .into()
}

impl Lens<'_> {
    pub fn item(self, item: &Item) -> v1::Item {
        let none = StaticPieces::default();
        let statics = self.catalog.items.get(&item.definition).map_or(&none, |definition| &definition.pieces);
        v1::Item {
            item_id: id(item.id),
            definition_id: item.definition.to_string(),
            count: item.count,
            version: item.version,
            container_id: item.container.to_string(),
            slot: item.slot,
            pieces: Some(self.pieces(statics, item)),
            owner: player(&item.owner),
        }
    }

    /// An item that is being read, which shows the cooldown of its holder or else of the reader.
    pub fn item_in(self, item: &Item, account: &Account, reader: &Player, now_millis: i64) -> v1::Item {
        let user = if item.owner.character.is_account() { reader } else { &item.owner };
        let statics = self.catalog.items.get(&item.definition).map(|definition| &definition.pieces);
        let blocking = statics.and_then(|statics| usable::blocking(statics, account, &user.character, now_millis));
        let mut message = self.item(item);
        message.pieces.get_or_insert_default().cooldown =
            blocking.map(|(group, value)| cooldown(&Held { owner: user.clone(), id: group.clone(), value }));
        message
    }

    fn pieces(self, statics: &StaticPieces, item: &Item) -> v1::Pieces {
        let pieces = &item.pieces;
        v1::Pieces {
            durability: durability::of(statics, item)
                .map(|it| v1::DurabilityPiece { current: it.current, max: it.max }),
            equipment: (statics.equipment.is_some() || pieces.equipment.is_some()).then(|| v1::EquipmentPiece {
                rolled_stats: pieces.equipment.as_ref().map(|rolls| self.stats(&rolls.stats)).unwrap_or_default(),
                effective_stats: self.stats(&equipment::effective_stats(statics, item)),
            }),
            enhance: enhance::of(statics, item)
                .map(|it| v1::EnhancePiece { level: small(it.level), failures: it.failures.into() }),
            cooldown: None,
            binding: (pieces.binding.as_ref())
                .map(|it| v1::BindingPiece { bound_to: player(&Player::new(&item.owner.account, &it.character)) }),
            expiring: pieces.expiring.map(|it| v1::ExpiringPiece { expires_unix_millis: it.deadline_millis }),
            sold_to_vendor: pieces.sold_to_vendor.as_ref().map(|it| v1::SoldToVendorPiece {
                vendor_id: it.vendor.to_string(),
                price: quantities(&it.price),
                expires_unix_millis: it.deadline_millis,
            }),
            custom: (custom::of(self.catalog, statics, item).iter())
                .filter_map(|(id, piece)| self.custom(id, &piece.fields, piece.deadline_millis))
                .collect(),
        }
    }

    pub(super) fn decimals(self, stat: &Name) -> i32 {
        self.catalog.stats.get(stat).map_or(0, |stat| stat.decimals.into())
    }

    pub(super) fn stats(self, stats: &equipment::Stats) -> Vec<v1::Stat> {
        stats
            .iter()
            .map(|(id, value)| v1::Stat { stat_id: id.to_string(), value: *value, decimals: self.decimals(id) })
            .collect()
    }

    pub(super) fn custom(
        self,
        id: &Name,
        fields: &custom::Fields,
        deadline_millis: Option<i64>,
    ) -> Option<v1::CustomPiece> {
        use v1::custom_field::Value as Wire;
        let field = |(name, value): (&Name, &custom::Value)| v1::CustomField {
            name: name.to_string(),
            value: Some(match value {
                custom::Value::Flag(flag) => Wire::Flag(*flag),
                custom::Value::Integer(integer) => Wire::Integer(*integer),
                custom::Value::Text(text) => Wire::Text(text.clone()),
            }),
        };
        (self.hidden || self.catalog.pieces.get(id).is_some_and(|piece| !piece.hidden)).then(|| v1::CustomPiece {
            piece_id: id.to_string(),
            fields: fields.iter().map(field).collect(),
            expires_unix_millis: deadline_millis.unwrap_or(0),
        })
    }

    pub fn container(self, held: &Held) -> v1::Container {
        let container = self.catalog.containers.get(&held.id);
        let kind = container.map(|it| same_variant!(it.kind, Kind => v1::ContainerKind: Storage Equipment Overflow));
        v1::Container {
            container_id: held.id.to_string(),
            capacity: small(held.value),
            kind: kind.unwrap_or_default().into(),
            gear_slots: container.iter().flat_map(|it| &it.gear_slots).map(Name::to_string).collect(),
            owner: player(&held.owner),
        }
    }

    /// A view's lists, in the message that has them all.
    pub fn view(self, view: &View) -> v1::OperationResult {
        let removed = |(item, why): &(Item, Cause)| v1::RemovedItem {
            item_id: id(item.id),
            definition_id: item.definition.to_string(),
            count: item.count,
            cause: cause(*why),
            owner: player(&item.owner),
        };
        v1::OperationResult {
            usages: view.usages.iter().map(usage).collect(),
            items: view.items.iter().map(|item| self.item(item)).collect(),
            removed_items: view.removed.iter().map(removed).collect(),
            sold_items: view.sold.iter().map(|item| self.item(item)).collect(),
            balances: view.balances.iter().map(balance).collect(),
            cooldowns: view.cooldowns.iter().map(cooldown).collect(),
            containers: view.capacities.iter().map(|held| self.container(held)).collect(),
            claim: view.claim.unwrap_or(0),
            ..Default::default()
        }
    }
}
