//! Enums in the journal are stored as their place in a table of cases, which only ever grows at its end.

use std::fmt::Debug;

use super::error::{Error, Result};

pub fn code_of<T: PartialEq + Debug>(cases: &[T], value: &T) -> Result<u64> {
    let place = cases.iter().position(|case| case == value);
    place.map(|place| place as u64).ok_or_else(|| Error::Failed(format!("{value:?} has no stored code")))
}

/// A code that only a newer build knows reads as the first case, which is a neutral one.
pub fn case_of<T: Copy>(cases: &[T], code: u64) -> T {
    *usize::try_from(code).ok().and_then(|code| cases.get(code)).unwrap_or(&cases[0])
}
