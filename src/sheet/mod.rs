//! Tables as spreadsheets and databases save them: CSV, TSV and xlsx. Catalogs and imports both read them through this.
//!
//! A [`Cell`] has no type of its own. Whoever reads it says what they expect.

mod cell;
mod delimited;
mod number;
mod workbook;
pub mod writing;

use std::fmt;
use std::path::Path;
use std::sync::OnceLock;

pub use cell::{Cell, Misread, instant};
use number::Mark;

/// So that every offset fits 32 bits.
pub const MAX_BYTES: usize = 1 << 30;
/// As in Excel.
const MAX_COLUMNS: usize = 16_384;
/// How far down the header may be.
const MAX_ROWS_ABOVE_HEADER: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// CSV or TSV. The header shows which separator it has.
    Delimited,
    Workbook,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" | "tsv" => Some(Self::Delimited),
            "xlsx" => Some(Self::Workbook),
            _ => None,
        }
    }
}

/// Why a file cannot be read at all.
#[derive(Debug, PartialEq, Eq)]
pub struct Unreadable {
    /// From 1, or 0 for the file as a whole.
    pub row: usize,
    pub problem: String,
}

impl Unreadable {
    pub fn new(row: usize, problem: impl Into<String>) -> Self {
        Self { row, problem: problem.into() }
    }
}

/// The sheets of a file. `key` is the column by which a header is recognised.
/// A workbook may unpack to `max_bytes`.
pub fn read(bytes: &[u8], format: Format, key: &str, max_bytes: usize) -> Result<Vec<Sheet>, Unreadable> {
    let mut sheets = match format {
        Format::Delimited => vec![delimited::read(bytes, key)?],
        Format::Workbook => workbook::read(bytes, max_bytes.min(MAX_BYTES))?,
    };
    for sheet in &mut sheets {
        sheet.header = sheet.find_header(key);
    }
    Ok(sheets)
}

/// What a file itself says that a cell is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum CellKind {
    /// As somebody typed it, or as a spreadsheet shows it in their country.
    Typed,
    /// A workbook's number, written with a point.
    Number,
    /// A workbook's date, written in ISO 8601.
    Date,
    /// Its text says what is wrong with it.
    Faulty,
}

#[derive(Clone, Copy)]
struct StoredCell {
    /// Where its text ends. It begins where that of the cell before ends.
    end: u32,
    column: u16,
    kind: CellKind,
}

#[derive(Clone, Copy)]
struct StoredRow {
    number: u32,
    first_cell: u32,
    /// How many fields its line has, empty ones included. 0 in a workbook.
    fields: u32,
}

/// The cells that are not empty, trimmed, in one string.
#[derive(Default)]
pub struct Sheet {
    /// `None` for a file that is one sheet.
    pub tab: Option<String>,
    text: String,
    cells: Vec<StoredCell>,
    rows: Vec<StoredRow>,
    /// An index into `rows`.
    header: Option<usize>,
    /// The decimal mark that files with this separator usually have.
    usual_mark: Option<Mark>,
    /// The decimal mark of each column, where its cells show it. Worked out when a cell is first in doubt.
    shown_marks: OnceLock<Vec<Option<Mark>>>,
}

/// A row that has some cell.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    sheet: &'a Sheet,
    /// Gives it back to [`Sheet::row`].
    pub index: usize,
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}')
}

/// A column's name as we would write it: `Account ID` is `account_id`.
pub fn plain_name(name: &str) -> String {
    name.to_lowercase().replace([' ', '-', '\u{a0}'], "_")
}

/// As a spreadsheet labels it: column 0 is A, and 26 is AA.
pub fn column_letters(column: usize) -> String {
    let letter = char::from(b'A' + (column % 26) as u8);
    if column < 26 { letter.to_string() } else { format!("{}{letter}", column_letters(column / 26 - 1)) }
}

impl Sheet {
    /// Cells come row by row. Rows count from 1, and columns from 0.
    fn push(&mut self, row: usize, column: usize, text: &str, kind: CellKind) -> Result<(), Unreadable> {
        let text = text.trim_matches(is_blank);
        if text.is_empty() {
            return Ok(());
        }
        if column >= MAX_COLUMNS {
            return Err(Unreadable::new(row, format!("this row has more than {MAX_COLUMNS} columns")));
        }
        if self.text.len() + text.len() > MAX_BYTES {
            return Err(Unreadable::new(0, format!("this is larger than the limit of {} MiB", MAX_BYTES >> 20)));
        }
        if self.rows.last().is_none_or(|last| last.number as usize != row) {
            self.rows.push(StoredRow { number: row as u32, first_cell: self.cells.len() as u32, fields: 0 });
        }
        self.text.push_str(text);
        self.cells.push(StoredCell { end: self.text.len() as u32, column: column as u16, kind });
        Ok(())
    }

    /// The first row that starts with `key`, or else the first that has it anywhere.
    fn find_header(&self, key: &str) -> Option<usize> {
        let is_key = |cell: Cell| plain_name(cell.raw()) == key;
        let candidates = || (0..self.rows.len().min(MAX_ROWS_ABOVE_HEADER)).map(|index| self.row(index));
        let starting = candidates().position(|row| row.cells().next().is_some_and(is_key));
        starting.or_else(|| candidates().position(|row| row.cells().any(is_key)))
    }

    pub fn header(&self) -> Option<Row<'_>> {
        self.header.map(|index| self.row(index))
    }

    /// The rows below the header.
    pub fn body(&self) -> impl DoubleEndedIterator<Item = Row<'_>> {
        let first = self.header.map_or(self.rows.len(), |header| header + 1);
        (first..self.rows.len()).map(|index| self.row(index))
    }

    pub fn row(&self, index: usize) -> Row<'_> {
        Row { sheet: self, index }
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    pub fn text_bytes(&self) -> usize {
        self.text.len()
    }

    fn cell(&self, index: usize) -> Cell<'_> {
        let start = index.checked_sub(1).map_or(0, |before| self.cells[before].end);
        let StoredCell { end, column, kind } = self.cells[index];
        Cell::new(self, &self.text[start as usize..end as usize], column, kind)
    }

    fn shown_marks(&self) -> &[Option<Mark>] {
        self.shown_marks.get_or_init(|| number::marks_shown(self.body().flat_map(Row::cells)))
    }

    fn shown_mark(&self, column: u16) -> Option<Mark> {
        self.shown_marks().get(usize::from(column)).copied().flatten()
    }

    /// The usual one for its separator, unless some column shows the other.
    fn likely_mark(&self) -> Option<Mark> {
        self.usual_mark.filter(|mark| !self.shown_marks().contains(&Some(mark.other())))
    }
}

impl<'a> Row<'a> {
    /// From 1, as a spreadsheet shows it.
    pub fn number(self) -> usize {
        self.sheet.rows[self.index].number as usize
    }

    /// Those that are not empty, from the left.
    pub fn cells(self) -> impl Iterator<Item = Cell<'a>> {
        let Sheet { rows, cells, .. } = self.sheet;
        let end = rows.get(self.index + 1).map_or(cells.len(), |next| next.first_cell as usize);
        (rows[self.index].first_cell as usize..end).map(|index| self.sheet.cell(index))
    }

    pub fn cell(self, column: usize) -> Option<Cell<'a>> {
        self.cells().find(|cell| cell.column() == column)
    }

    /// How its number of cells compares with the header's, if it differs. Rows of a workbook never do.
    pub fn misfit(self) -> Option<Misfit> {
        let (cells, headings) = (self.sheet.rows[self.index].fields, self.sheet.rows[self.sheet.header?].fields);
        (cells != headings).then_some(Misfit { cells, headings })
    }
}

/// A row whose cells may be under the wrong headings.
pub struct Misfit {
    cells: u32,
    headings: u32,
}

impl Misfit {
    pub fn is_short(&self) -> bool {
        self.cells < self.headings
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = if self.is_short() {
            "is one left out, or the file cut short?"
        } else {
            "a value with the separator in it needs quotes"
        };
        write!(f, "this row has {} cells, and the header has {}; {cause}", self.cells, self.headings)
    }
}

#[cfg(test)]
pub mod tests;
