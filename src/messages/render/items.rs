//! Items and their dynamic pieces.

use prost::Message;

use super::common::{cooldown, item_id, owner, quantities, small};
use crate::messages::piece_kinds;
use crate::rules::catalog::Catalog;
use crate::rules::items::{ContainerKind, Item};
use crate::rules::kinds::Rows;
use crate::rules::kinds::items::ItemCause;
use crate::rules::pieces::enhance::{Failure, Outcome};
use crate::rules::pieces::sockets::Gem;
use crate::rules::pieces::{StaticPieces, custom, durability, enhance, equipment, usable};
use crate::rules::view::{OwnedNumber, RemovedItem};
use crate::rules::{Holder, Name, Owner, Player};
use crate::v1;

/// For all the gems of an item, or all the items of a letter. Those cannot be cut short or paged.
const MAX_NESTED_BYTES: usize = 1 << 20;

/// Shows items to one audience, under one catalog.
#[derive(Clone, Copy)]
pub struct Presenter<'a> {
    pub catalog: &'a Catalog,
    pub audience: Audience,
}

#[derive(Clone, Copy)]
pub struct Audience {
    /// Keys do, and player tokens do not.
    pub sees_hidden: bool,
    /// Whether items show the custom pieces that their definitions give them.
    pub wants_static_data: bool,
}

impl Audience {
    /// For history, which shows everything.
    pub const STUDIO: Self = Self { sees_hidden: true, wants_static_data: true };
}

/// Items that are within another thing.
pub(super) struct Nested<M> {
    pub messages: Vec<M>,
    pub static_data_omitted: bool,
}

impl Presenter<'_> {
    /// Renders all of them, without their static data if that would take too much room.
    pub(super) fn nested<T, M: Message>(
        self,
        all: impl Iterator<Item = T> + Clone,
        render: impl Fn(Self, T) -> M,
    ) -> Nested<M> {
        let (mut messages, mut bytes) = (Vec::new(), 0);
        for one in all.clone() {
            let message = render(self, one);
            bytes += message.encoded_len();
            if bytes > MAX_NESTED_BYTES && self.audience.wants_static_data {
                let sparing = Self { audience: Audience { wants_static_data: false, ..self.audience }, ..self };
                return Nested { messages: all.map(|one| render(sparing, one)).collect(), static_data_omitted: true };
            }
            messages.push(message);
        }
        Nested { messages, static_data_omitted: false }
    }

    pub fn item(self, item: &Item) -> v1::Item {
        v1::Item {
            item_id: item_id(item.id),
            definition_id: item.definition.to_string(),
            count: item.count,
            version: item.version,
            container_id: item.location.container().map(Name::to_string).unwrap_or_default(),
            slot: item.location.slot().unwrap_or(0),
            pieces: Some(self.pieces(item)),
            owner: owner(&item.owner),
        }
    }

    /// An item that is being read, which shows the cooldown of its holder or else of the reader.
    pub fn item_with_cooldown(self, item: &Item, rows: &Rows, reader: &Player, now_millis: i64) -> v1::Item {
        let user = if item.owner.holder == Holder::Account { reader.as_owner() } else { item.owner.clone() };
        let definition = self.catalog.items.get(&item.definition);
        let blocking = definition.and_then(|it| usable::blocking_cooldown(&it.pieces, rows, user, now_millis));
        let mut message = self.item(item);
        if let (Some(pieces), Some(blocking)) = (&mut message.pieces, blocking) {
            pieces.cooldown = Some(cooldown(&blocking));
            piece_kinds::list_in_pieces(pieces);
        }
        message
    }

    fn pieces(self, item: &Item) -> v1::Pieces {
        let none = StaticPieces::default();
        let statics = self.catalog.items.get(&item.definition).map_or(&none, |definition| &definition.pieces);
        let pieces = &item.pieces;
        let shown_statics = if self.audience.wants_static_data { statics } else { &none };
        let mut message = v1::Pieces {
            durability: durability::of(statics, item)
                .map(|it| v1::DurabilityPiece { current: it.current, max: it.max }),
            equipment: (statics.equipment.is_some() || pieces.equipment.is_some()).then(|| v1::EquipmentPiece {
                rolled_stats: pieces.equipment.as_ref().map(|rolls| self.stats(&rolls.stats)).unwrap_or_default(),
                effective_stats: self.stats(&equipment::effective_stats(self.catalog, statics, pieces)),
            }),
            enhance: enhance::of(statics, item)
                .map(|it| v1::EnhancePiece { level: small(it.level), failures: it.failures.into() }),
            cooldown: None,
            binding: (pieces.binding.as_ref())
                .map(|it| v1::BindingPiece { bound_to: owner(&Owner::new(&item.owner.account, &it.to)) }),
            expiring: pieces.expiring.map(|it| v1::ExpiringPiece { expires_unix_millis: it.deadline_millis }),
            sold_to_vendor: pieces.sold_to_vendor.as_ref().map(|it| v1::SoldToVendorPiece {
                vendor_id: it.vendor.to_string(),
                price: quantities(&it.price),
                expires_unix_millis: it.deadline_millis,
            }),
            custom: (custom::of(self.catalog, shown_statics, item).iter())
                .filter_map(|(id, piece)| self.custom(id, &piece.fields, piece.deadline_millis))
                .collect(),
            sockets: (!pieces.sockets.is_empty()).then(|| self.sockets(item)),
            piece_kinds: Vec::new(),
        };
        piece_kinds::list_in_pieces(&mut message);
        message
    }

    fn sockets(self, host: &Item) -> v1::SocketsPiece {
        let gem = |presenter: Self, (socket, gem): (&i32, &Gem)| v1::Gem {
            socket: *socket,
            item_id: item_id(gem.id),
            definition_id: gem.definition.to_string(),
            pieces: Some(presenter.pieces(&gem.as_item(host))),
            added_stats: self.stats(&equipment::added_by(self.catalog, gem)),
        };
        let bond = host.pieces.sockets.values().filter_map(|gem| gem.pieces.binding.as_ref()).max();
        let Nested { messages: gems, static_data_omitted } = self.nested(host.pieces.sockets.iter(), gem);
        v1::SocketsPiece {
            gems,
            static_data_omitted,
            bound_to: bond.and_then(|bond| owner(&Owner::new(&host.owner.account, &bond.to))),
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
        let is_public = self.catalog.pieces.get(id).is_some_and(|piece| !piece.hidden);
        (is_public || self.audience.sees_hidden).then(|| v1::CustomPiece {
            piece_id: id.to_string(),
            fields: fields.iter().map(|(name, value)| custom_field(name, value)).collect(),
            expires_unix_millis: deadline_millis.unwrap_or(0),
        })
    }

    pub fn container(self, capacity: &OwnedNumber) -> v1::Container {
        let container = self.catalog.containers.get(&capacity.id);
        let kind = container.map(|it| match it.kind {
            ContainerKind::Storage => v1::ContainerKind::Storage,
            ContainerKind::Equipment => v1::ContainerKind::Equipment,
            ContainerKind::Overflow => v1::ContainerKind::Overflow,
        });
        v1::Container {
            container_id: capacity.id.to_string(),
            capacity: small(capacity.value),
            kind: kind.unwrap_or_default().into(),
            gear_slots: container.iter().flat_map(|it| &it.gear_slots).map(Name::to_string).collect(),
            owner: owner(&capacity.owner),
        }
    }
}

pub fn custom_field(name: &Name, value: &custom::Value) -> v1::CustomField {
    use v1::custom_field::Value as Wire;
    let value = match value {
        custom::Value::Flag(flag) => Wire::Flag(*flag),
        custom::Value::Integer(integer) => Wire::Integer(*integer),
        custom::Value::Text(text) => Wire::Text(text.clone()),
        custom::Value::Decimal(number) => Wire::Decimal(number.to_string()),
        custom::Value::List(values) => Wire::List(v1::CustomList { values: values.iter().map(list_entry).collect() }),
    };
    v1::CustomField { name: name.to_string(), value: Some(value) }
}

fn list_entry(value: &custom::Value) -> v1::CustomValue {
    use v1::custom_value::Value as Wire;
    let value = match value {
        custom::Value::Flag(flag) => Some(Wire::Flag(*flag)),
        custom::Value::Integer(integer) => Some(Wire::Integer(*integer)),
        custom::Value::Text(text) => Some(Wire::Text(text.clone())),
        custom::Value::Decimal(number) => Some(Wire::Decimal(number.to_string())),
        custom::Value::List(_) => None,
    };
    v1::CustomValue { value }
}

pub fn removed_item(RemovedItem { item, cause: why }: &RemovedItem) -> v1::RemovedItem {
    v1::RemovedItem {
        item_id: item_id(item.id),
        definition_id: item.definition.to_string(),
        count: item.count,
        cause: cause(*why).into(),
        owner: owner(&item.owner),
    }
}

pub fn cause(cause: ItemCause) -> v1::ItemCause {
    match cause {
        ItemCause::Updated => v1::ItemCause::Updated,
        ItemCause::Created => v1::ItemCause::Created,
        ItemCause::Split => v1::ItemCause::Split,
        ItemCause::Merged => v1::ItemCause::Merged,
        ItemCause::Moved => v1::ItemCause::Moved,
        ItemCause::Transferred => v1::ItemCause::Transferred,
        ItemCause::Sold => v1::ItemCause::Sold,
        ItemCause::BoughtBack => v1::ItemCause::BoughtBack,
        ItemCause::Used => v1::ItemCause::Used,
        ItemCause::Taken => v1::ItemCause::Taken,
        ItemCause::Spent => v1::ItemCause::Spent,
        ItemCause::Destroyed => v1::ItemCause::Destroyed,
        ItemCause::Expired => v1::ItemCause::Expired,
        ItemCause::Shattered => v1::ItemCause::Shattered,
        ItemCause::BuybackLapsed => v1::ItemCause::BuybackLapsed,
        ItemCause::Restored => v1::ItemCause::Restored,
        ItemCause::Refunded => v1::ItemCause::Refunded,
        ItemCause::CharacterDeleted => v1::ItemCause::CharacterDeleted,
        ItemCause::Socketed => v1::ItemCause::Socketed,
        ItemCause::Unsocketed => v1::ItemCause::Unsocketed,
        ItemCause::Mailed => v1::ItemCause::Mailed,
        ItemCause::Claimed => v1::ItemCause::Claimed,
        ItemCause::Reversed => v1::ItemCause::Reversed,
        ItemCause::GrantedAgain => v1::ItemCause::GrantedAgain,
    }
}

pub fn enhance_outcome(outcome: Outcome) -> i32 {
    match outcome {
        Outcome::Succeeded => v1::EnhanceOutcome::Succeeded,
        Outcome::Failed(Failure::Stay) => v1::EnhanceOutcome::Stayed,
        Outcome::Failed(Failure::Drop) => v1::EnhanceOutcome::Dropped,
        Outcome::Failed(Failure::Destroy) => v1::EnhanceOutcome::Destroyed,
        Outcome::Protected => v1::EnhanceOutcome::Protected,
    }
    .into()
}
