//! One thing to import, from whichever file.

use prost::Message;
use smol_str::SmolStr;

use crate::rules::catalog::Catalog;
use crate::rules::import::List;
use crate::rules::{Name, Scope, Tag};
use crate::v1;

pub enum Content {
    Container(v1::ImportedContainer),
    Cooldown(v1::ImportedCooldown),
    Balance(v1::ImportedBalance),
    Usage(v1::ImportedUsage),
    Item(Box<v1::ImportedItem>),
    Pity(v1::ImportedPity),
}

pub struct Line {
    pub content: Content,
    /// By which the [input files](super::problems::InputFiles) find it again.
    pub origin: usize,
    /// Empty if it has none.
    pub external_id: SmolStr,
}

/// What an entry says, whatever its row, its notation and the catalog of the day. An account's
/// entries are sorted by this and their digest names its import, so it must be the same in every run.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub list: List,
    /// Those that name a slot must get it before others take it.
    takes_any_slot: bool,
    pub bytes: Vec<u8>,
}

impl Content {
    pub fn list(&self) -> List {
        match self {
            Self::Container(_) => List::Containers,
            Self::Cooldown(_) => List::Cooldowns,
            Self::Balance(_) => List::Balances,
            Self::Usage(_) => List::Usages,
            Self::Item(_) => List::Items,
            Self::Pity(_) => List::Pity,
        }
    }

    pub fn identity(&self) -> Identity {
        let bytes = match self {
            Self::Container(container) => container.encode_to_vec(),
            Self::Cooldown(cooldown) => cooldown.encode_to_vec(),
            Self::Balance(balance) => balance.encode_to_vec(),
            Self::Usage(usage) => usage.encode_to_vec(),
            Self::Item(item) => without_what_the_catalog_decides(item).encode_to_vec(),
            Self::Pity(pity) => pity.encode_to_vec(),
        };
        Identity { list: self.list(), takes_any_slot: matches!(self, Self::Item(item) if item.slot == 0), bytes }
    }

    /// The id of the currency, limit or container that it is about, and the character who holds that: none for the account.
    pub fn holding<'a>(&'a self, catalog: &Catalog) -> (&'a str, &'a str) {
        let of_container = |id| catalog.containers.get(&Name::trusted(id)).map(|it| it.scope);
        let (subject, character, scope) = match self {
            Self::Container(it) => (&it.container_id, &it.character_id, of_container(&it.container_id)),
            Self::Item(it) => (&it.container_id, &it.character_id, of_container(&it.container_id)),
            Self::Cooldown(it) => (&it.cooldown_group_id, &it.character_id, None),
            Self::Pity(it) => (&it.pity_id, &it.character_id, None),
            Self::Balance(it) => {
                let scope = catalog.currencies.get(&Name::trusted(&it.currency_id)).map(|it| it.scope);
                (&it.currency_id, &it.character_id, scope)
            }
            Self::Usage(it) => {
                let scope = catalog.limit(&Tag::trusted(&it.action_tag)).ok().map(|(_, limit)| limit.scope);
                (&it.action_tag, &it.character_id, scope)
            }
        };
        (subject, if scope == Some(Scope::Account) { "" } else { character })
    }

    pub fn add_to(self, request: &mut v1::ImportAccountRequest) {
        match self {
            Self::Container(container) => request.containers.push(container),
            Self::Cooldown(cooldown) => request.cooldowns.push(cooldown),
            Self::Balance(balance) => request.balances.push(balance),
            Self::Usage(usage) => request.usages.push(usage),
            Self::Item(item) => request.items.push(*item),
            Self::Pity(pity) => request.pity.push(pity),
        }
    }
}

/// Whether a 0 is a value or a database's default, and whom `bound` means, follow from the item's definition.
fn without_what_the_catalog_decides(item: &v1::ImportedItem) -> v1::ImportedItem {
    let mut item = item.clone();
    let pieces = item.pieces.get_or_insert_default();
    pieces.equipment.get_or_insert_default().rolled_stats.retain(|stat| stat.value != 0);
    pieces.enhance.get_or_insert_default();
    pieces.durability.get_or_insert_default();
    if let Some(binding) = &mut pieces.binding {
        binding.bound_to = None;
    }
    item
}
