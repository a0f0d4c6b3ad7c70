//! Fees: the catalog's defaults, and the piece by which a definition overrides them.

use serde::{Deserialize, Serialize};

use super::StaticPieces;
use crate::rules::catalog::Catalog;
use crate::rules::costs::Cost;
use crate::rules::currency::Bundle;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fees {
    pub repair_per_point: Option<Cost>,
    pub enhance: Option<Cost>,
    pub reforge: Option<Cost>,
    /// For one unit, in currencies alone. Vendors do not buy what has no price.
    pub sell_price: Option<Bundle>,
    /// For taking this gem out of a socket.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsocket: Option<Cost>,
}

/// The definition's own fee, or else the catalog's, or else nothing.
pub fn of<T: Clone + Default>(catalog: &Catalog, statics: &StaticPieces, which: impl Fn(&Fees) -> &Option<T>) -> T {
    statics.fees.iter().chain([&catalog.fees]).find_map(|fees| which(fees).clone()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::{Game, name};

    #[test]
    fn an_override_replaces_only_the_fees_that_it_names() {
        let catalog = Game::new().catalog;
        for (definition, repair, price) in [
            ("leather_vest", "1 gold", "1 gold"),
            ("iron_sword", "1 gold", "50 gold"),
            ("ranger_bow", "2 gold", "80 gold"),
            ("hearthstone", "1 gold", "nothing"),
        ] {
            let statics = &catalog.items[&name(definition)].pieces;
            assert_eq!(of(&catalog, statics, |fees| &fees.repair_per_point).to_string(), repair);
            assert_eq!(of(&catalog, statics, |fees| &fees.sell_price).to_string(), price);
        }
    }
}
