//! Numbers as any country writes them: `1,234.5`, `1.234,5`, `1 234,5`, `1'234.5`, `12,34,567` and `60%`.

use super::Cell;
use crate::rules::Decimal;

/// Between groups of digits, and never before decimals.
const GAPS: [char; 7] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '_'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Point,
    Comma,
}

impl Mark {
    const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    pub fn character(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }
}

/// The number that `text` is where decimals follow `mark`.
pub fn read(text: &str, mark: Mark) -> Option<Decimal> {
    if let Some(number) = text.strip_suffix('%') {
        return read_plain(number.trim_end(), mark)?.percent();
    }
    read_plain(text, mark)
}

fn read_plain(text: &str, mark: Mark) -> Option<Decimal> {
    let (sign, unsigned) = match text.strip_prefix(['-', '−']) {
        Some(unsigned) => ("-", unsigned),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let (number, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = number.split_once(mark.character()).unwrap_or((number, ""));
    let groups = Vec::from_iter(whole.split(|c| c == mark.other().character() || GAPS.contains(&c)));
    if !are_groups(&groups) {
        return None;
    }
    format!("{sign}{}.{fraction}{exponent}", groups.concat()).parse().ok()
}

/// Thousands, or India's lakhs.
fn are_groups(groups: &[&str]) -> bool {
    let has_right_sizes = match groups {
        [first, middle @ .., last] => {
            let is_even = |size| middle.iter().all(|group| group.len() == size);
            (1..=3).contains(&first.len()) && !first.starts_with('0') && (is_even(3) || is_even(2)) && last.len() == 3
        }
        _ => true,
    };
    has_right_sizes && groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
}

/// For each column, the one decimal mark under which all of its numbers can be read, if only one will do.
pub fn marks_shown<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Vec<Option<Mark>> {
    let mut needed: Vec<Vec<Mark>> = Vec::new();
    for cell in cells.filter(|cell| cell.is_typed() && cell.raw().contains(['.', ','])) {
        let fitting = Vec::from_iter(Mark::BOTH.into_iter().filter(|mark| read(cell.raw(), *mark).is_some()));
        needed.resize(needed.len().max(cell.column() + 1), Vec::new());
        if let [mark] = fitting[..]
            && !needed[cell.column()].contains(&mark)
        {
            needed[cell.column()].push(mark);
        }
    }
    needed.iter().map(|marks| if let [mark] = marks[..] { Some(mark) } else { None }).collect()
}
