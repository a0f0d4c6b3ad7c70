//! The columns that give an item its pieces.
//!
//! A database has a 0 where a column does not apply. So a 0 for a piece that the definition lacks means nothing.

use std::collections::BTreeMap;

use super::{RowReader, is_null};
use crate::catalog::{Cause, Severity, custom_values};
use crate::cli::import::table::{Column, Field};
use crate::messages::render::custom_field;
use crate::rules::items::ContainerKind;
use crate::rules::pieces::StaticPieces;
use crate::rules::pieces::binding::Moment;
use crate::rules::{AccountId, LATEST_MILLIS, Name, Scope};
use crate::sheet::{Cell, Misread};
use crate::v1;

/// Programs write an unset time as the start of the year 1 or of 1970, in some time zone.
const ZERO_TIMES_END_MILLIS: i64 = 86_400_000;

/// What the column `expires` says.
enum Expiry {
    At { unix_millis: i64 },
    Never,
}

impl RowReader<'_> {
    pub(super) fn add_pieces(&mut self, item: &mut v1::ImportedItem, account: &AccountId, statics: &StaticPieces) {
        let mut pieces = v1::Pieces {
            durability: self.durability(statics),
            equipment: self.rolls(item, statics),
            enhance: self.enhancement(),
            custom: self.custom_pieces(),
            sockets: self.sockets(),
            binding: self.binding(item, account, statics),
            ..Default::default()
        };
        match self.expiry() {
            Some(Expiry::At { unix_millis }) => {
                pieces.expiring = Some(v1::ExpiringPiece { expires_unix_millis: unix_millis })
            }
            Some(Expiry::Never) => item.never_expires = true,
            None => {}
        }
        item.pieces = Some(pieces).filter(|pieces| *pieces != v1::Pieces::default());
    }

    fn durability(&mut self, statics: &StaticPieces) -> Option<v1::DurabilityPiece> {
        let max = self.whole(Field::DurabilityMax, 0..=i64::MAX).filter(|max| *max > 0);
        let current = self.whole(Field::Durability, 0..=i64::MAX).or(max)?;
        let piece = v1::DurabilityPiece { current, max: max.unwrap_or(0) };
        (statics.durability.is_some() || piece != Default::default()).then_some(piece)
    }

    fn enhancement(&mut self) -> Option<v1::EnhancePiece> {
        let level = self.whole(Field::EnhanceLevel, 0..=i32::MAX.into()).unwrap_or(0) as i32;
        let failures = self.whole(Field::EnhanceFailures, 0..=u32::MAX.into()).unwrap_or(0);
        Some(v1::EnhancePiece { level, failures }).filter(|piece| *piece != Default::default())
    }

    /// A row with any stat gives all of the item's rolls.
    fn rolls(&mut self, item: &v1::ImportedItem, statics: &StaticPieces) -> Option<v1::EquipmentPiece> {
        let is_in_pool = |id: &Name| statics.equipment.iter().flat_map(|it| &it.pool).any(|entry| entry.stat == *id);
        let (mut rolled_stats, mut has_any) = (Vec::new(), false);
        for cell in self.row.cells().filter(|cell| !is_null(*cell)) {
            let Some(Column::Stat(id)) = self.table.column_of(cell) else { continue };
            has_any = true;
            let decimals = self.catalog.stats.get(id).map_or(0, |stat| stat.decimals);
            let expected = format_args!("a number with at most {decimals} decimals");
            let value = self.read(cell, expected, |cell| cell.scaled(decimals)?.ok_or(Misread::Other));
            if let Some(value) = value.filter(|value| *value != 0 || is_in_pool(id)) {
                if !is_in_pool(id) && statics.equipment.as_ref().is_some_and(|it| it.stats.contains_key(id)) {
                    let place = self.table.place(self.row, Some(cell.column()));
                    let message = format!(
                        "{} will be added to the fixed {id} of {}; give only what was rolled",
                        place.subject, item.definition_id
                    );
                    self.problems.note(Severity::Warning, place, Cause::like("fixed"), message);
                }
                rolled_stats.push(v1::Stat { stat_id: id.to_string(), value, decimals: 0 });
            }
        }
        if statics.has_rolls() && !has_any {
            let message = format!("{} has no stat in this row, so its stats will be rolled anew", item.definition_id);
            self.problems.note(Severity::Warning, self.table.place(self.row, None), Cause::like("rolled"), message);
        }
        rolled_stats.sort_by(|a, b| a.stat_id.cmp(&b.stat_id));
        let is_given = !rolled_stats.is_empty() || (has_any && statics.has_rolls());
        is_given.then(|| v1::EquipmentPiece { rolled_stats, ..Default::default() })
    }

    fn sockets(&mut self) -> Option<v1::SocketsPiece> {
        let mut gems = Vec::new();
        for cell in self.row.cells().filter(|cell| !is_null(*cell)) {
            let Some(Column::Gem(socket)) = self.table.column_of(cell) else { continue };
            let is_empty = |id: &str| id == "0" && !self.catalog.items.contains_key(&Name::trusted(id));
            if !is_empty(cell.raw())
                && let Some(id) = self.read(cell, "the id of a gem", Cell::id)
            {
                gems.push(v1::Gem { socket: *socket, definition_id: id.to_owned(), ..Default::default() });
            }
        }
        gems.sort_by_key(|gem| gem.socket);
        (!gems.is_empty()).then_some(v1::SocketsPiece { gems, ..Default::default() })
    }

    fn custom_pieces(&mut self) -> Vec<v1::CustomPiece> {
        let mut pieces = BTreeMap::<&Name, Vec<v1::CustomField>>::new();
        let mut absent = Vec::new();
        for cell in self.row.cells().filter(|cell| !is_null(*cell)) {
            let Some(Column::Custom { piece, field }) = self.table.column_of(cell) else { continue };
            let Some(field) = field else {
                match self.read(cell, "true or false", Cell::flag) {
                    Some(true) => {
                        pieces.entry(piece).or_default();
                    }
                    Some(false) => absent.push(piece),
                    None => {}
                }
                continue;
            };
            let declared = self.catalog.pieces.get(piece).and_then(|it| it.fields.get(field));
            let value =
                self.read(cell, custom_values::expected(declared), |cell| custom_values::of_cell(cell, declared));
            pieces.entry(piece).or_default().extend(value.map(|value| custom_field(field, &value)));
        }
        pieces.retain(|piece, _| !absent.contains(piece));
        let piece = |(id, mut fields): (&Name, Vec<v1::CustomField>)| {
            fields.sort_by(|a, b| a.name.cmp(&b.name));
            v1::CustomPiece { piece_id: id.to_string(), fields, expires_unix_millis: 0 }
        };
        pieces.into_iter().map(piece).collect()
    }

    fn binding(
        &mut self,
        item: &v1::ImportedItem,
        account: &AccountId,
        statics: &StaticPieces,
    ) -> Option<v1::BindingPiece> {
        let cell = self.cell(Field::Bound)?;
        let usual = if item.character_id.is_empty() { Scope::Account } else { Scope::Character };
        let scope =
            self.read(cell, "true, false, character or account", |cell| match cell.raw().to_lowercase().as_str() {
                "character" => Ok(Some(Scope::Character)),
                "account" => Ok(Some(Scope::Account)),
                _ => Ok(cell.flag()?.then(|| statics.binding.as_ref().map_or(usual, |it| it.to))),
            })?;
        let character_id = match scope {
            Some(Scope::Account) => String::new(),
            Some(Scope::Character) if item.character_id.is_empty() => {
                self.reject(cell, "nobody", "binds the item to a character, and character_id is empty");
                return None;
            }
            Some(Scope::Character) => item.character_id.clone(),
            None => {
                self.check_may_be_unbound(cell, item, statics);
                return None;
            }
        };
        Some(v1::BindingPiece {
            bound_to: Some(v1::Player { account_id: account.to_string(), character_id, claim: 0 }),
        })
    }

    fn check_may_be_unbound(&mut self, cell: Cell, item: &v1::ImportedItem, statics: &StaticPieces) {
        let container = self.catalog.containers.get(&Name::trusted(&item.container_id));
        let is_worn = container.is_some_and(|it| it.kind == ContainerKind::Equipment);
        let when = match statics.binding.as_ref().map(|it| it.on) {
            Some(Moment::Pickup) => "on pickup",
            Some(Moment::Equip) if is_worn => "when it is worn",
            _ => return,
        };
        self.reject(
            cell,
            "binds",
            &format!("says no, and {} binds {when}; leave the cell empty to let it", item.definition_id),
        );
    }

    fn expiry(&mut self) -> Option<Expiry> {
        let cell = self.cell(Field::Expires).filter(|cell| cell.raw() != "0")?;
        let says_never = ["never", "infinity"].iter().any(|word| cell.raw().eq_ignore_ascii_case(word));
        if says_never || cell.raw().starts_with("9999-") {
            return Some(Expiry::Never);
        }
        let zone = self.time_zone;
        let unix_millis = self.read(cell, "a time like 2027-03-01T10:00:00Z, a Unix time, or never", |cell| {
            cell.instant(zone, "pass --time-zone")
        })?;
        if unix_millis < ZERO_TIMES_END_MILLIS {
            self.reject(
                cell,
                "zero",
                &format!("is {}, which may stand for no time; leave it empty, or write never", cell.raw()),
            );
        }
        Some(if unix_millis > LATEST_MILLIS { Expiry::Never } else { Expiry::At { unix_millis } })
    }
}
