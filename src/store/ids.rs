//! Ids, read straight from a row's text. Most are short enough to need no allocation, which a `String` between would cost.

use sqlx::error::BoxDynError;
use sqlx::postgres::{PgTypeInfo, PgValueRef};
use sqlx::{Decode, Postgres, Type};

use crate::rules::{AccountId, Holder, TagKey};

macro_rules! read_from_text {
    ($id:ty, $from_text:expr) => {
        impl Type<Postgres> for $id {
            fn type_info() -> PgTypeInfo {
                <&str as Type<Postgres>>::type_info()
            }
        }

        impl Decode<'_, Postgres> for $id {
            fn decode(value: PgValueRef) -> Result<Self, BoxDynError> {
                value.as_str().map($from_text)
            }
        }
    };
}

read_from_text!(AccountId, AccountId::trusted);
read_from_text!(Holder, Holder::from_character_id);
read_from_text!(TagKey, TagKey::trusted);
