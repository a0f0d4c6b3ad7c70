//! From a table's row to an entry of a request. The game's rules judge that entry afterwards.

mod pieces;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jiff::tz::TimeZone;

use super::line::{Content, Line};
use super::problems::Problems;
use super::table::{Field, Table};
use crate::catalog::{Cause, Severity};
use crate::rules::catalog::Catalog;
use crate::rules::import::List;
use crate::rules::items::{self, MAX_SLOTS};
use crate::rules::{AccountId, CharacterId, Mistake, Name, Tag, quoted};
use crate::sheet::{Cell, Misread, Row};
use crate::v1;

/// Its methods return `None` for a cell that is empty, and for one that they have reported as wrong.
pub struct RowReader<'a> {
    pub table: &'a Table,
    pub row: Row<'a>,
    pub catalog: &'a Catalog,
    pub time_zone: Option<&'a TimeZone>,
    pub problems: &'a mut Problems,
}

/// As databases write an empty value.
pub fn is_null(cell: Cell) -> bool {
    matches!(cell.raw(), "NULL" | "\\N")
}

impl<'a> RowReader<'a> {
    /// `None` too for a row that cannot be trusted to have its cells under their headings.
    pub fn account(mut self) -> Option<AccountId> {
        if let Some(misfit) = self.row.misfit() {
            self.problems.error(self.table.place(self.row, None), "misfit", misfit.to_string());
            return None;
        }
        self.require(Field::AccountId)?;
        self.id(Field::AccountId, AccountId::parse)
    }

    pub fn line(mut self, account: &AccountId) -> Option<Line> {
        let errors_before = self.problems.errors();
        for cell in self.row.cells().filter(|cell| self.table.column_of(*cell).is_none()) {
            self.reject(cell, "headless", "has a value in a column with no heading");
        }
        let character = self.id(Field::CharacterId, CharacterId::parse);
        let character_id = character.as_ref().map(CharacterId::to_string).unwrap_or_default();
        let content = match self.table.list {
            List::Items => self.item(account, character_id),
            List::Balances => self.balance(character_id),
            List::Usages => self.usage(character_id),
            List::Containers => self.container(character_id),
            List::Cooldowns | List::Pity => unreachable!("no flag names such a table"),
        };
        let external_id = self.cell(Field::ExternalId).and_then(|cell| self.read(cell, "an id", Cell::id));
        let line =
            Line { content: content?, origin: self.row.index, external_id: external_id.unwrap_or_default().into() };
        (self.problems.errors() == errors_before).then_some(line)
    }

    fn item(&mut self, account: &AccountId, character_id: String) -> Option<Content> {
        let definition =
            self.require(Field::DefinitionId).and_then(|cell| self.declared(cell, "item", &self.catalog.items));
        let container =
            self.cell(Field::ContainerId).and_then(|cell| self.declared(cell, "container", &self.catalog.containers));
        let mut item = v1::ImportedItem {
            character_id,
            count: self.whole(Field::Count, 1..=i64::MAX).unwrap_or(1),
            container_id: container.map_or_else(items::bag, |(id, _)| id.clone()).to_string(),
            slot: self.whole(Field::Slot, 1..=MAX_SLOTS.into()).unwrap_or(0) as i32,
            ..Default::default()
        };
        let (id, definition) = definition?;
        item.definition_id = id.to_string();
        self.add_pieces(&mut item, account, &definition.pieces);
        Some(Content::Item(item.into()))
    }

    fn balance(&mut self, character_id: String) -> Option<Content> {
        let currency =
            self.require(Field::CurrencyId).and_then(|cell| self.declared(cell, "currency", &self.catalog.currencies));
        let amount = self.require(Field::Amount).and_then(|_| self.whole(Field::Amount, 0..=i64::MAX));
        Some(Content::Balance(v1::ImportedBalance {
            character_id,
            currency_id: currency?.0.to_string(),
            amount: amount?,
        }))
    }

    fn usage(&mut self, character_id: String) -> Option<Content> {
        let tag = self.require(Field::ActionTag).and_then(|_| self.id(Field::ActionTag, Tag::parse));
        let used_count = self.require(Field::UsedCount).and_then(|_| self.whole(Field::UsedCount, 0..=i64::MAX));
        let [banked_count, granted_count] =
            [Field::BankedCount, Field::GrantedCount].map(|field| self.whole(field, 0..=i64::MAX).unwrap_or(0));
        let (tag, used_count) = (tag?, used_count?);
        if self.catalog.limit(&tag).is_err() {
            let known = self.catalog.limits.values().map(|limit| limit.tag.as_str());
            self.problems.unknown(self.table.place_of(self.row, Field::ActionTag), "limit", tag.as_str(), known);
        }
        Some(Content::Usage(v1::ImportedUsage {
            character_id,
            action_tag: tag.key().to_string(),
            used_count,
            banked_count,
            granted_count,
            ..Default::default()
        }))
    }

    fn container(&mut self, character_id: String) -> Option<Content> {
        let container = self
            .require(Field::ContainerId)
            .and_then(|cell| self.declared(cell, "container", &self.catalog.containers));
        let capacity = self.require(Field::Capacity).and_then(|_| self.whole(Field::Capacity, 0..=MAX_SLOTS.into()));
        let container_id = container?.0.to_string();
        Some(Content::Container(v1::ImportedContainer { character_id, container_id, capacity: capacity? as i32 }))
    }

    fn cell(&self, field: Field) -> Option<Cell<'a>> {
        self.row.cell(self.table.position_of(field)?).filter(|cell| !is_null(*cell))
    }

    fn require(&mut self, field: Field) -> Option<Cell<'a>> {
        let cell = self.cell(field);
        if cell.is_none() {
            let place = self.table.place_of(self.row, field);
            let message = format!("{} is empty", place.subject);
            self.problems.error(place, "empty", message);
        }
        cell
    }

    fn reject(&mut self, cell: Cell, kind: &str, problem: &str) {
        let place = self.table.place(self.row, Some(cell.column()));
        let message = format!("{} {problem}", place.subject);
        self.problems.note(Severity::Error, place, Cause::like(kind).blaming(quoted(cell.raw())), message);
    }

    fn read<T>(
        &mut self,
        cell: Cell<'a>,
        expected: impl std::fmt::Display,
        read: impl FnOnce(Cell<'a>) -> Result<T, Misread>,
    ) -> Option<T> {
        match read(cell) {
            Ok(value) => return Some(value),
            Err(Misread::Other) => {
                self.reject(cell, "other", &format!("must be {expected}, not {}", quoted(cell.raw())))
            }
            Err(Misread::Fault(fault)) => self.reject(cell, "fault", &fault),
        }
        None
    }

    fn id<T>(&mut self, field: Field, parse: fn(&str, &str) -> Result<T, Mistake>) -> Option<T> {
        let as_fault = |mistake: Mistake| Misread::Fault(mistake.to_string());
        self.read(self.cell(field)?, "an id", |cell| parse("is an id that", cell.id()?).map_err(as_fault))
    }

    fn whole(&mut self, field: Field, range: RangeInclusive<i64>) -> Option<i64> {
        let (least, most) = (*range.start(), *range.end());
        let expected = std::fmt::from_fn(|f| match most {
            i64::MAX => write!(f, "a whole number of at least {least}"),
            _ => write!(f, "a whole number from {least} to {most}"),
        });
        self.read(self.cell(field)?, expected, |cell| {
            Some(cell.exact_whole()?).filter(|it| range.contains(it)).ok_or(Misread::Other)
        })
    }

    /// What the cell names in a section of the catalog.
    fn declared<T>(&mut self, cell: Cell<'a>, what: &str, all: &'a BTreeMap<Name, T>) -> Option<(&'a Name, &'a T)> {
        let id = self.read(cell, "an id", Cell::id)?;
        let found = all.get_key_value(&Name::trusted(id));
        if found.is_none() {
            self.problems.unknown(
                self.table.place(self.row, Some(cell.column())),
                what,
                id,
                all.keys().map(Name::as_str),
            );
        }
        found
    }
}
