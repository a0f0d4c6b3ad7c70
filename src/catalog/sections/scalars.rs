//! Reading a node as the single value that its key expects.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::node::Node;
use crate::catalog::tree::Value;
use crate::rules::Name;
use crate::sheet::Misread;

const MAX_DURATION: Duration = Duration::from_secs(100 * 31_557_600);
const MAX_SCALED: i64 = 1_000_000_000_000;

impl Node<'_> {
    pub fn as_integer(&self) -> Result<i64, Misread> {
        match self.value() {
            Value::Integer(number) => Ok(*number),
            Value::Cell(cell) => cell.whole(),
            _ => Err(Misread::Other),
        }
    }

    pub fn integer<T: TryFrom<i64> + PartialOrd + Copy + Display>(&self, range: RangeInclusive<T>) -> T {
        let least = *range.start();
        self.integer_or(range, least)
    }

    /// The same, where the least value would not be a harmless stand-in.
    pub fn integer_or<T: TryFrom<i64> + PartialOrd + Copy + Display>(
        &self,
        range: RangeInclusive<T>,
        stand_in: T,
    ) -> T {
        let in_range = |number| T::try_from(number).ok().filter(|it| range.contains(it)).ok_or(Misread::Other);
        let expected = format_args!("a whole number from {} to {}", range.start(), range.end());
        self.expect_read(self.as_integer().and_then(in_range), expected, stand_in)
    }

    /// A number with at most `decimals` decimals, scaled to an integer.
    pub fn scaled(&self, decimals: u8) -> i64 {
        // A program that writes TOML may write 0.3 as 0.30000000000000004.
        let rounded = |number: f64| {
            let scaled = number * 10f64.powi(decimals.into());
            ((scaled - scaled.round()).abs() < 1e-3).then_some(scaled.round() as i64)
        };
        let scaled = match self.value() {
            Value::Integer(number) => Ok(rounded(*number as f64)),
            Value::Number(text) => Ok(text.parse().ok().and_then(rounded)),
            Value::Cell(cell) => cell.scaled(decimals),
            _ => Err(Misread::Other),
        };
        let found = scaled.and_then(|it| it.filter(|it| (-MAX_SCALED..=MAX_SCALED).contains(it)).ok_or(Misread::Other));
        self.expect_read(found, format_args!("a number of at most 12 digits, {decimals} of them decimals"), 0)
    }

    pub fn flag(&self) -> bool {
        let found = match self.value() {
            Value::Flag(flag) => Ok(*flag),
            Value::Cell(cell) => cell.flag(),
            _ => Err(Misread::Other),
        };
        self.expect_read(found, "true or false", false)
    }

    pub fn as_text(&self) -> Result<&str, Misread> {
        match self.value() {
            Value::Text(text) if !text.contains('\0') => Ok(text),
            Value::Cell(cell) => {
                cell.text().and_then(|text| if text.contains('\0') { Err(Misread::Other) } else { Ok(text) })
            }
            _ => Err(Misread::Other),
        }
    }

    pub fn text(&self) -> &str {
        self.expect_read(self.as_text(), "text in quotes", "?")
    }

    /// One of its own keys, or its text, as an id.
    pub fn id(&self, text: &str) -> Name {
        Name::parse("is an id that", text).unwrap_or_else(|mistake| {
            self.error(mistake);
            Name::trusted("?")
        })
    }

    pub fn name(&self) -> Name {
        self.id(self.text())
    }

    /// One of several words, in any letter case.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> T {
        let text = self.as_text().unwrap_or_default();
        let found = choices.iter().find(|(word, _)| text.eq_ignore_ascii_case(word));
        let words: Vec<_> = choices.iter().map(|(word, _)| format!("\"{word}\"")).collect();
        self.expect(found, format_args!("one of {}", words.join(", ")), &choices[0]).1
    }

    pub fn as_duration_millis(&self) -> Option<i64> {
        // A capital M means months to the parser and minutes to many people, so it is no duration.
        let text = self.as_text().ok().filter(|text| !text.contains('M'))?;
        let duration = humantime::parse_duration(text).ok().filter(|it| *it <= MAX_DURATION)?;
        i64::try_from(duration.as_millis()).ok().filter(|millis| *millis > 0)
    }

    pub fn duration_millis(&self) -> i64 {
        let expected = "a duration from 1ms to 100 years, in lower case, like \"30s\" or \"1h 30m\"";
        self.expect(self.as_duration_millis(), expected, 1)
    }
}
