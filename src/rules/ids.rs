//! Ids, tags and amounts, checked once where they enter.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;

use arrayvec::ArrayString;
use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, StrExt};
use uuid::Uuid;

use super::{Mistake, quoted};

const MAX_ID_BYTES: usize = 128;
const MAX_TAG_BYTES: usize = 256;

pub(super) fn check_text(field: &str, text: &str, max_bytes: usize) -> Result<(), Mistake> {
    let problem = if text.is_empty() {
        "must not be empty".to_owned()
    } else if text.len() > max_bytes {
        format!("is {} bytes long; the limit is {max_bytes}", text.len())
    } else if let Some(control) = text.chars().find(|c| c.is_control()) {
        format!("holds the control character U+{:04X}", u32::from(control))
    } else {
        return Ok(());
    };
    Err(Mistake::invalid(field, problem))
}

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident $(, $max_bytes:expr)?) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(SmolStr);

        impl $name {
            $(
                /// Checks text from outside; `field` names it in the error.
                pub fn parse(field: &str, text: &str) -> Result<Self, Mistake> {
                    check_text(field, text, $max_bytes).map(|()| Self::trusted(text))
                }
            )?

            /// Wraps text that needs no check: a constant, or what was checked before it was stored.
            pub fn trusted(text: &str) -> Self {
                Self(SmolStr::new(text))
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

text_id!(
    /// The unit of consistency: one lock, one journal.
    AccountId, MAX_ID_BYTES
);
text_id!(
    /// A character within an account.
    CharacterId, MAX_ID_BYTES
);
text_id!(
    /// The key under which a write takes effect at most once.
    RequestId, MAX_ID_BYTES
);
text_id!(
    /// The id of something that the catalog declares: an item, a currency, a container, a stat.
    #[derive(Default)]
    Name, MAX_ID_BYTES
);
text_id!(
    /// An action tag as somebody spelt it.
    Tag, MAX_TAG_BYTES
);
text_id!(
    /// A tag in lower case, which is how tags are compared and stored.
    TagKey
);

/// No id that a caller gives can begin with this.
const STAFF_PREFIX: char = '\u{1}';

impl AccountId {
    /// The account that counts what the holder of a key has granted. No call can name it.
    pub fn of_staff(key: &Name) -> Self {
        Self::trusted(&format!("{STAFF_PREFIX}{key}"))
    }

    pub fn is_of_staff(&self) -> bool {
        self.0.starts_with(STAFF_PREFIX)
    }
}

impl Tag {
    pub fn key(&self) -> TagKey {
        TagKey(self.0.to_lowercase_smolstr())
    }

    /// Looks its key up. For a tag in ASCII, that allocates nothing.
    pub fn find_in<'m, V>(&self, map: &'m BTreeMap<TagKey, V>) -> Option<(&'m TagKey, &'m V)> {
        match ArrayString::<MAX_TAG_BYTES>::from(self.as_str()) {
            Ok(mut key) if key.is_ascii() => {
                key.make_ascii_lowercase();
                map.get_key_value(key.as_str())
            }
            _ => map.get_key_value(&self.key()),
        }
    }
}

impl Borrow<str> for TagKey {
    fn borrow(&self) -> &str {
        self.as_str()
    }
}

/// Names one stack for as long as it exists, whoever owns it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ItemId(pub Uuid);

impl ItemId {
    pub fn parse(field: &str, text: &str) -> Result<Self, Mistake> {
        Uuid::try_parse(text)
            .map(Self)
            .map_err(|_| Mistake::invalid(field, format!("must be a UUID, not {}", quoted(text))))
    }

    /// Ids that rise with time keep an account's index compact and its listing in order of age. Those of one
    /// request rise with `number`, which is below 2^14, so that no tie between its stacks is broken by dice.
    pub(super) fn new(time_millis: i64, number: usize, mut random: [u8; 10]) -> Self {
        // The version takes the high half of the first byte, and the variant the top two bits of the third.
        random[0] = (number >> 10) as u8;
        random[1] = (number >> 2) as u8;
        random[2] = ((number & 0b11) << 4) as u8 | (random[2] & 0b1111);
        Self(uuid::Builder::from_unix_timestamp_millis(time_millis.unsigned_abs(), &random).into_uuid())
    }

    /// Stands in for the id of an item that a preview would create.
    pub(super) fn placeholder(number: usize) -> Self {
        Self(Uuid::from_u128(number as u128))
    }

    /// The id that is `steps` higher. An import's items have consecutive ids.
    pub fn plus(self, steps: usize) -> Self {
        Self(Uuid::from_u128(self.0.as_u128().wrapping_add(steps as u128)))
    }

    /// When it was made.
    pub fn time_millis(self) -> i64 {
        (self.0.as_u128() >> 80) as i64
    }

    pub fn is_placeholder(self) -> bool {
        self.0.get_version_num() == 0
    }
}

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A quantity of at least 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amount(i64);

impl Amount {
    pub const ONE: Self = Self(1);

    pub fn parse(field: &str, value: i64) -> Result<Self, Mistake> {
        if value < 1 {
            return Err(Mistake::invalid(field, format!("must be at least 1, not {value}")));
        }
        Ok(Self(value))
    }

    pub fn get(self) -> i64 {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_item_ids_of_one_request_rise_whatever_the_dice_say() {
        assert!((1..10_000).all(|number| ItemId::new(7, number, [0xff; 10]) < ItemId::new(7, number + 1, [0; 10])));
    }

    #[test]
    fn ids_are_bounded_and_printable() {
        let longest = "é".repeat(64);
        let too_long = format!("{longest}x");
        for (text, expected) in [
            ("o'brien; --", None),
            (longest.as_str(), None),
            ("", Some("id must not be empty")),
            (too_long.as_str(), Some("id is 129 bytes long; the limit is 128")),
            ("a\0", Some("id holds the control character U+0000")),
            ("\u{9b}2J", Some("id holds the control character U+009B")),
        ] {
            let error = AccountId::parse("id", text).err().map(|error| error.to_string());
            assert_eq!(error.as_deref(), expected);
        }
    }
}
