//! The one form that TOML files and sheets are both read into, so that every check is shared.

use std::rc::Rc;

use smol_str::SmolStr;

use crate::rules::quoted;
use crate::sheet::Cell;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    /// A line or a row, from 1. 0 for the file as a whole.
    pub line: usize,
    /// Of a sheet, from 0.
    pub column: Option<usize>,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Tree<'a> {
    pub position: Position,
    pub value: Value<'a>,
}

#[derive(Clone)]
pub enum Value<'a> {
    Text(SmolStr),
    Integer(i64),
    /// Any other number, as it was written.
    Number(SmolStr),
    Flag(bool),
    Time(SmolStr),
    /// What it is depends on what its key expects.
    Cell(Cell<'a>),
    List(Rc<[Tree<'a>]>),
    /// From a sheet, it may have a key several times: once for each column whose heading goes through it.
    Table(Rc<[TableEntry<'a>]>),
}

#[derive(Clone)]
pub struct TableEntry<'a> {
    pub key: SmolStr,
    /// Where the key is, if it comes from a sheet's header.
    pub heading: Option<Position>,
    pub tree: Tree<'a>,
}

impl Value<'_> {
    /// For "must be …, not …".
    pub fn described(&self) -> String {
        match self {
            Self::Text(text) => format!("the text {}", quoted(text)),
            Self::Integer(number) => number.to_string(),
            Self::Number(text) | Self::Time(text) => format!("{:.60}", text.as_str()),
            Self::Flag(flag) => flag.to_string(),
            Self::Cell(cell) => quoted(cell.raw()),
            Self::List(list) => format!("a list of {}", list.len()),
            Self::Table(_) => "a table".to_owned(),
        }
    }

    pub fn looks_like_a_table(&self) -> bool {
        match self {
            Self::Table(_) => true,
            Self::Cell(cell) => cell.raw().starts_with('{'),
            _ => false,
        }
    }

    /// About as many as it takes to write.
    pub fn bytes(&self) -> usize {
        const LEAST_BYTES: usize = 8;
        match self {
            Self::Text(text) => LEAST_BYTES + text.len(),
            Self::Cell(cell) => LEAST_BYTES + cell.raw().len(),
            Self::List(list) => LEAST_BYTES + list.iter().map(|it| it.value.bytes()).sum::<usize>(),
            Self::Table(table) => {
                LEAST_BYTES + table.iter().map(|it| it.key.len() + it.tree.value.bytes()).sum::<usize>()
            }
            Self::Integer(_) | Self::Number(_) | Self::Flag(_) | Self::Time(_) => LEAST_BYTES,
        }
    }
}
