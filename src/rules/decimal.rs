//! Exact decimal numbers, as designers write them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_DECIMALS: u32 = 18;

/// `units` tenths, hundredths or the like. It has no trailing zeros, so equal numbers are equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Decimal {
    units: i64,
    decimals: u32,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a number of at most 18 digits")]
pub struct NotADecimal;

impl Decimal {
    /// 125 with 2 decimals is 1.25.
    pub fn new(mut units: i64, mut decimals: u32) -> Self {
        while decimals > 0 && units % 10 == 0 {
            units /= 10;
            decimals -= 1;
        }
        Self { units, decimals }
    }

    /// In units of that last decimal, unless it has more decimals or is too large.
    pub fn scaled(self, decimals: u32) -> Option<i64> {
        self.units.checked_mul(10i64.checked_pow(decimals.checked_sub(self.decimals)?)?)
    }

    pub fn whole(self) -> Option<i64> {
        self.scaled(0)
    }

    /// This many percent.
    pub fn percent(self) -> Option<Self> {
        Some(Self::new(self.units, self.decimals + 2)).filter(|it| it.decimals <= MAX_DECIMALS)
    }
}

impl From<i64> for Decimal {
    fn from(whole: i64) -> Self {
        Self::new(whole, 0)
    }
}

impl FromStr for Decimal {
    type Err = NotADecimal;

    /// Reads `12`, `-0.5` and `1.5e3`.
    fn from_str(text: &str) -> Result<Self, NotADecimal> {
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent: i16 = exponent.parse().map_err(|_| NotADecimal)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if !fraction.bytes().all(|byte| byte.is_ascii_digit()) || !number.bytes().any(|byte| byte.is_ascii_digit()) {
            return Err(NotADecimal);
        }
        let fraction = fraction.trim_end_matches('0');
        let whole = if matches!(whole, "" | "-" | "+") { &format!("{whole}0") } else { whole };
        let units: i64 = format!("{whole}{fraction}").parse().map_err(|_| NotADecimal)?;
        let decimals = fraction.len() as i64 - i64::from(exponent);
        let number = match u32::try_from(decimals) {
            Ok(decimals) => Some(Self::new(units, decimals)),
            Err(_) => Self::from(units).scaled(decimals.unsigned_abs() as u32).map(Self::from),
        };
        number.filter(|number| number.decimals <= MAX_DECIMALS).ok_or(NotADecimal)
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = self.decimals as usize;
        let digits = format!("{:0>1$}", self.units.unsigned_abs(), decimals + 1);
        let (whole, fraction) = digits.split_at(digits.len() - decimals);
        let sign = if self.units < 0 { "-" } else { "" };
        let point = if fraction.is_empty() { "" } else { "." };
        write!(f, "{sign}{whole}{point}{fraction}")
    }
}

/// Stored as `{"decimal": "1.25"}`. As a JSON number it would lose digits, and a whole one would come back as an integer.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stored {
    Decimal(String),
}

impl From<Decimal> for Stored {
    fn from(number: Decimal) -> Self {
        Self::Decimal(number.to_string())
    }
}

impl TryFrom<Stored> for Decimal {
    type Error = NotADecimal;

    fn try_from(Stored::Decimal(text): Stored) -> Result<Self, NotADecimal> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_exactly_and_shown_plainly() {
        for (text, shown) in [
            ("1.250", Some("1.25")),
            ("-.05", Some("-0.05")),
            ("-0.0", Some("0")),
            ("+1.5e3", Some("1500")),
            ("25E-4", Some("0.0025")),
            ("-9223372036854775808", Some("-9223372036854775808")),
            ("9223372036854775808", None),
            ("1e19", None),
            ("1e-19", None),
            ("1.-5", None),
            (".", None),
            ("NaN", None),
        ] {
            assert_eq!(text.parse::<Decimal>().ok().map(|it| it.to_string()).as_deref(), shown, "{text}");
        }
    }
}
