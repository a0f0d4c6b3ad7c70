//! Currency, items and uses of limits, as one kind of thing.

pub use crate::rules::ThingKind;

/// Something that a player can have an amount of.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Thing {
    pub kind: ThingKind,
    pub id: String,
}

impl Thing {
    pub fn new(kind: ThingKind, id: impl ToString) -> Self {
        Self { kind, id: id.to_string() }
    }

    /// From a message's fields, of which one is set.
    pub fn of(currency_id: &str, definition_id: &str, action_tag: &str) -> Self {
        match (currency_id, definition_id) {
            ("", "") => Self::new(ThingKind::Uses, action_tag),
            ("", _) => Self::new(ThingKind::Item, definition_id),
            _ => Self::new(ThingKind::Currency, currency_id),
        }
    }

    /// For a message's field: empty unless it is of that kind.
    pub fn id_if(&self, kind: ThingKind) -> String {
        if self.kind == kind { self.id.clone() } else { String::new() }
    }
}
