//! One cell, read as what its column expects.

use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::number::{self, Mark};
use super::{CellKind, Sheet, is_blank};
use crate::rules::{Decimal, quoted};

/// What spreadsheets write for true and false, in the languages that have words of their own, and what databases write.
const TRUE: &str =
    "true yes t y 1 wahr vrai verdadero vero verdadeiro waar истина prawda sant sand sann tosi pravda doğru igaz";
const FALSE: &str =
    "false no f n 0 falsch faux falso onwaar ложь fałsz falskt falsk usann epätosi nepravda yanlış yanliş hamis";
const ERRORS: [&str; 9] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"];

/// Spreadsheets show a number of 12 digits or more with an exponent.
const LEAST_ROUNDED: u64 = 100_000_000_000;
/// The years 2001 to 2286. Any other number is more likely a count of days or of microseconds, or a date without its dashes.
const UNIX_SECONDS: Range<i64> = 1_000_000_000..10_000_000_000;

/// The sort of number that a column expects.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Due {
    Whole,
    Decimal,
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    sheet: &'a Sheet,
    text: &'a str,
    column: u16,
    kind: CellKind,
}

/// Why a cell cannot be read as what was expected.
#[derive(Debug, PartialEq, Eq)]
pub enum Misread {
    /// It is something else.
    Other,
    /// It has a fault of its own, which this puts as "is …".
    Fault(String),
}

impl<'a> Cell<'a> {
    pub(super) fn new(sheet: &'a Sheet, text: &'a str, column: u16, kind: CellKind) -> Self {
        Self { sheet, text, column, kind }
    }

    /// From 0.
    pub fn column(self) -> usize {
        self.column.into()
    }

    /// Whatever it holds, for names and messages.
    pub fn raw(self) -> &'a str {
        self.text
    }

    pub(super) fn is_typed(self) -> bool {
        self.kind == CellKind::Typed
    }

    fn check(self) -> Result<(), Misread> {
        if self.kind == CellKind::Faulty {
            return Err(Misread::Fault(format!("is {}", self.text)));
        }
        if ERRORS.contains(&self.text) {
            return Err(Misread::Fault(format!("is the spreadsheet's error {}", self.text)));
        }
        Ok(())
    }

    pub fn text(self) -> Result<&'a str, Misread> {
        self.check()?;
        let is_time_of_day = self.text.as_bytes().get(2) == Some(&b':');
        if self.kind == CellKind::Date && !is_time_of_day {
            return Err(Misread::Fault(format!(
                "is the date {}; if you typed something else, format the cell as text",
                self.text
            )));
        }
        Ok(self.text)
    }

    /// Text that must be exact. A spreadsheet turns a long number into one like 7.65612E+16.
    pub fn id(self) -> Result<&'a str, Misread> {
        if self.text.contains("E+") && self.text.replace(',', ".").parse::<f64>().is_ok() {
            return Err(self.rounded());
        }
        self.text()
    }

    fn rounded(self) -> Misread {
        Misread::Fault(format!(
            "is {}, which a spreadsheet has rounded; format the cell as text, and fill it in again",
            self.text
        ))
    }

    /// The parts of a list that is typed as `a, b` or `a; b`, or on several lines.
    pub fn parts(self) -> Result<Vec<Self>, Misread> {
        let parts = self.text()?.split([',', ';', '\n', '\r']).map(|part| part.trim_matches(is_blank));
        Ok(parts.filter(|part| !part.is_empty()).map(|text| Self { text, ..self }).collect())
    }

    pub fn flag(self) -> Result<bool, Misread> {
        self.check()?;
        let word = self.text.to_lowercase();
        let is_among = |words: &str| words.split(' ').any(|it| it == word);
        if is_among(TRUE) || is_among(FALSE) { Ok(is_among(TRUE)) } else { Err(Misread::Other) }
    }

    pub fn whole(self) -> Result<i64, Misread> {
        if let Ok(plain) = self.text.parse() {
            return Ok(plain);
        }
        let whole = self.number(Due::Whole)?.whole().filter(|_| !self.text.ends_with('%')).ok_or(Misread::Other)?;
        // 1E+12 is most likely a round number, and 1.23457E+12 is not.
        if self.rounded_digits(whole).is_some_and(|digits| digits >= 5) {
            return Err(self.rounded());
        }
        Ok(whole)
    }

    /// Like [`Self::whole`], but it takes `1E+12` for rounded too. A price is often that round, and a balance seldom.
    pub fn exact_whole(self) -> Result<i64, Misread> {
        let whole = self.whole()?;
        if self.rounded_digits(whole).is_some() { Err(self.rounded()) } else { Ok(whole) }
    }

    /// How many digits it shows, if it is written as a spreadsheet writes a number that is too long for its cell.
    fn rounded_digits(self, whole: i64) -> Option<usize> {
        let (digits, _) = self.text.split_once("E+").filter(|_| whole.unsigned_abs() >= LEAST_ROUNDED)?;
        Some(digits.bytes().filter(u8::is_ascii_digit).count())
    }

    pub fn decimal(self) -> Result<Decimal, Misread> {
        self.number(Due::Decimal)
    }

    /// In units of that last decimal. `None` for a number that has more decimals, or is too large.
    pub fn scaled(self, decimals: u8) -> Result<Option<i64>, Misread> {
        if decimals == 0 {
            return self.whole().map(Some);
        }
        Ok(self.decimal()?.scaled(decimals.into()))
    }

    /// The mark that the file likely has, if reading by it gives the sort of number that is due.
    fn presumed_mark(self, due: Due) -> Option<Mark> {
        let mark = self.sheet.likely_mark()?;
        let gives = if self.text.contains(mark.character()) { Due::Decimal } else { Due::Whole };
        (gives == due).then_some(mark)
    }

    /// `1,234` can be read in two ways. Its column decides, or else the file, or else it is a fault.
    fn number(self, due: Due) -> Result<Decimal, Misread> {
        self.check()?;
        let read = |mark| number::read(self.text, mark);
        match (read(Mark::Point), read(Mark::Comma)) {
            (Some(by_point), Some(by_comma)) if by_point != by_comma && self.kind != CellKind::Number => {
                match self.sheet.shown_mark(self.column).or_else(|| self.presumed_mark(due)) {
                    Some(Mark::Point) => Ok(by_point),
                    Some(Mark::Comma) => Ok(by_comma),
                    None => Err(Misread::Fault(format!(
                        "is {}, which may mean {by_point} or {by_comma}; write it with no mark between thousands, and with other than three decimals",
                        quoted(self.text)
                    ))),
                }
            }
            (by_point, by_comma) => by_point.or(by_comma).ok_or(Misread::Other),
        }
    }

    /// As [`instant`] reads it, or a Unix time.
    pub fn instant(self, zone: Option<&TimeZone>, zone_advice: &str) -> Result<i64, Misread> {
        self.check()?;
        match self.exact_whole() {
            Ok(seconds) if UNIX_SECONDS.contains(&seconds) => return Ok(seconds * 1000),
            Ok(millis) if UNIX_SECONDS.contains(&(millis / 1000)) => return Ok(millis),
            Ok(_) => return Err(Misread::Other),
            Err(Misread::Other) => {}
            Err(fault) => return Err(fault),
        }
        instant(self.text, zone, zone_advice)
    }
}

/// In Unix milliseconds. `zone` is for a time that names no offset, and `zone_advice` says how to give one.
pub fn instant(written: &str, zone: Option<&TimeZone>, zone_advice: &str) -> Result<i64, Misread> {
    let text = written.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-");
    if let Ok(instant) = text.parse::<Timestamp>() {
        return Ok(instant.as_millisecond());
    }
    let local: DateTime = text.parse().map_err(|_| Misread::Other)?;
    let fault = |problem: &str| Misread::Fault(format!("is {}, which {problem}", quoted(written)));
    let zone = zone.ok_or_else(|| fault(&format!("names no time zone; add an offset, or {zone_advice}")))?;
    let instant = zone.to_ambiguous_timestamp(local).unambiguous();
    Ok(instant.map_err(|_| fault("that time zone skips or repeats; add an offset"))?.as_millisecond())
}
