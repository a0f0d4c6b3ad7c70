//! One of the import's tables: its file, and what its columns mean.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Context;
use strum::{EnumString, IntoStaticStr};

use super::problems::{InputPlace, Problems};
use crate::catalog::{self, Position};
use crate::rules::catalog::Catalog;
use crate::rules::import::List;
use crate::rules::pieces::sockets::MAX_SOCKETS;
use crate::rules::{Name, quoted};
use crate::sheet::{self, Cell, Format, Row, Sheet, Unreadable, plain_name};

/// The columns whose names are our own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    AccountId,
    CharacterId,
    DefinitionId,
    Count,
    ContainerId,
    Slot,
    ExternalId,
    EnhanceLevel,
    EnhanceFailures,
    Durability,
    DurabilityMax,
    Bound,
    Expires,
    CurrencyId,
    Amount,
    ActionTag,
    UsedCount,
    BankedCount,
    GrantedCount,
    Capacity,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    Own(Field),
    Stat(Name),
    /// The definition of the gem in this socket.
    Gem(i32),
    /// With no field, a flag that says whether the item has the piece.
    Custom {
        piece: Name,
        field: Option<Name>,
    },
    Ignored,
}

/// The columns that a table must have, and those that it may.
fn fields_of(list: List) -> (&'static [Field], &'static [Field]) {
    use Field::*;
    match list {
        List::Items => (
            &[AccountId, DefinitionId],
            &[
                CharacterId,
                Count,
                ContainerId,
                Slot,
                ExternalId,
                EnhanceLevel,
                EnhanceFailures,
                Durability,
                DurabilityMax,
                Bound,
                Expires,
            ],
        ),
        List::Balances => (&[AccountId, CurrencyId, Amount], &[CharacterId]),
        List::Usages => (&[AccountId, ActionTag, UsedCount], &[CharacterId, BankedCount, GrantedCount]),
        List::Containers => (&[AccountId, ContainerId, Capacity], &[CharacterId]),
        List::Cooldowns | List::Pity => (&[AccountId], &[]),
    }
}

pub struct Table {
    pub list: List,
    pub name: String,
    pub sheet: Sheet,
    /// By position. `None` where there is no heading.
    columns: Vec<Option<Column>>,
}

impl Table {
    /// `None` if its rows cannot be made sense of.
    pub fn read(
        list: List,
        path: &Path,
        ignored: &[String],
        catalog: &Catalog,
        problems: &mut Problems,
    ) -> anyhow::Result<Option<Self>> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        let file = File::open(path).and_then(|file| file.take(sheet::MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
        file.context(name.clone())?;
        let format = Format::of(path).unwrap_or(Format::Delimited);
        let sheet =
            sheet::read(&bytes, format, Field::AccountId.into(), sheet::MAX_BYTES).and_then(|all| choose(list, all));
        let sheet = match sheet {
            Ok(sheet) => sheet,
            Err(Unreadable { row, problem }) => {
                problems.error(InputPlace::line(&name, row), "unreadable", problem);
                return Ok(None);
            }
        };
        let mut table = Self { list, name, sheet, columns: Vec::new() };
        table.columns = table.read_header(ignored, catalog, problems);
        let lacking = Vec::from_iter(fields_of(list).0.iter().filter(|field| !table.has(**field)));
        for field in &lacking {
            let (name, header) = (<&str>::from(*field), table.sheet.header().map_or(0, Row::number));
            problems.error(InputPlace::line(&table.name, header), name, format!("there is no column {name}"));
        }
        Ok(lacking.is_empty().then_some(table))
    }

    fn read_header(&self, ignored: &[String], catalog: &Catalog, problems: &mut Problems) -> Vec<Option<Column>> {
        let mut columns = Vec::new();
        let Some(header) = self.sheet.header() else { return columns };
        for cell in header.cells() {
            let is_ignored =
                cell.raw().starts_with('#') || ignored.iter().any(|it| plain_name(it) == plain_name(cell.raw()));
            let column = if is_ignored { Ok(Column::Ignored) } else { self.column_named(cell.raw(), catalog) };
            let column = column.and_then(|column| match column {
                Column::Ignored => Ok(column),
                _ if columns.contains(&Some(column.clone())) => {
                    Err(format!("the column {} comes twice", quoted(cell.raw())))
                }
                _ => Ok(column),
            });
            columns.resize(cell.column(), None);
            columns.push(Some(column.unwrap_or_else(|problem| {
                problems.error(self.place(header, Some(cell.column())), "heading", problem);
                Column::Ignored
            })));
        }
        columns
    }

    /// A column that nobody reads would be lost without a word, so it is an error.
    fn column_named(&self, heading: &str, catalog: &Catalog) -> Result<Column, String> {
        let (required, optional) = fields_of(self.list);
        let own = required.iter().chain(optional).map(|field| (<&str>::from(field).to_owned(), Column::Own(*field)));
        let mut known = Vec::from_iter(own);
        if self.list == List::Items {
            known.extend(catalog.stats.keys().map(|id| (format!("stat.{id}"), Column::Stat(id.clone()))));
            known.extend((1..=MAX_SOCKETS).map(|socket| (format!("gem.{socket}"), Column::Gem(socket))));
            for (piece, declaration) in &catalog.pieces {
                let column = |field: Option<&Name>| Column::Custom { piece: piece.clone(), field: field.cloned() };
                known.push((format!("custom.{piece}"), column(None)));
                known.extend(
                    declaration.fields.keys().map(|field| (format!("custom.{piece}.{field}"), column(Some(field)))),
                );
            }
        }
        // Databases fold the case of columns' names, so an id in another case will do where only one fits.
        let alike = Vec::from_iter(known.iter().filter(|(name, _)| plain_name(name) == plain_name(heading)));
        let only_one = if let [only] = alike[..] { Some(only) } else { None };
        if let Some((_, column)) = known.iter().find(|(name, _)| name == heading).or(only_one) {
            return Ok(column.clone());
        }
        let names = || known.iter().map(|(name, _)| name.as_str());
        let lacks_only_its_start =
            |name: &&str| name.rsplit_once('.').is_some_and(|(_, end)| plain_name(end) == plain_name(heading));
        let meant = names().find(lacks_only_its_start).or_else(|| catalog::nearest(heading, names()));
        let hint = meant.map(|meant| format!("did you mean `{meant}`? Otherwise ")).unwrap_or_default();
        Err(format!("unknown column {0}; {hint}pass --ignore-column {0}", quoted(heading)))
    }

    pub fn has(&self, field: Field) -> bool {
        self.position_of(field).is_some()
    }

    pub fn position_of(&self, field: Field) -> Option<usize> {
        self.columns.iter().position(|column| *column == Some(Column::Own(field)))
    }

    pub fn column_of(&self, cell: Cell) -> Option<&Column> {
        self.columns.get(cell.column())?.as_ref()
    }

    pub fn place(&self, row: Row, column: Option<usize>) -> InputPlace {
        let heading = column.and_then(|column| self.sheet.header()?.cell(column));
        let subject = heading.map_or("the row", Cell::raw).to_owned();
        InputPlace { file: self.name.clone(), position: Position { line: row.number(), column }, subject }
    }

    /// Of one of our own columns, which the table may lack.
    pub fn place_of(&self, row: Row, field: Field) -> InputPlace {
        InputPlace { subject: <&str>::from(field).to_owned(), ..self.place(row, self.position_of(field)) }
    }

    /// Where the row gave a field of the request, like `pieces.enhance.level`.
    pub fn place_of_request_field(&self, row: Row, field: &str) -> InputPlace {
        let first_of = |is_wanted: fn(&Column) -> bool| {
            self.place(row, row.cells().find(|cell| self.column_of(*cell).is_some_and(is_wanted)).map(Cell::column))
        };
        match field.trim_start_matches("pieces.").split('.').next().unwrap_or_default() {
            "equipment" => first_of(|column| matches!(column, Column::Stat(_))),
            "custom" => first_of(|column| matches!(column, Column::Custom { .. })),
            "enhance" => self.place_of(row, Field::EnhanceLevel),
            "binding" => self.place_of(row, Field::Bound),
            "expiring" => self.place_of(row, Field::Expires),
            other => other.parse().map_or_else(|_| self.place(row, None), |field| self.place_of(row, field)),
        }
    }
}

/// The one sheet with a header or, of several, the one that is named after the table.
fn choose(list: List, mut sheets: Vec<Sheet>) -> Result<Sheet, Unreadable> {
    sheets.retain(|sheet| sheet.header().is_some());
    if sheets.is_empty() {
        return Err(Unreadable::new(0, "there is no header: no early row has the column account_id"));
    }
    if sheets.len() > 1 {
        sheets.retain(|sheet| sheet.tab.as_ref().is_some_and(|tab| plain_name(tab).starts_with(&list.to_string())));
    }
    match sheets.pop() {
        Some(sheet) if sheets.is_empty() => Ok(sheet),
        _ => Err(Unreadable::new(
            0,
            format!("of this workbook's tables, exactly one must have a name that begins with {list}"),
        )),
    }
}
