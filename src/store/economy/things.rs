//! Things and sums, as the economy's tables have them.

use crate::rules::economy::ThingKind;
use crate::rules::loot::Thing;
use crate::store::error::{Error, Result};

/// The column `kind`.
pub fn kind_of(thing: &Thing) -> &'static str {
    thing.kind().into()
}

pub fn read_thing(kind: &str, id: &str) -> Result<Thing> {
    let kind: ThingKind = kind.parse().map_err(|_| Error::Failed(format!("{kind:?} is no kind of thing")))?;
    Ok(kind.thing(id))
}

/// A sum may pass 64 bits, so it is `numeric` in a table and travels as text.
pub fn read_sum(text: &str) -> Result<i128> {
    text.parse().map_err(|error| Error::Failed(format!("the sum {text:?} cannot be read: {error}")))
}
