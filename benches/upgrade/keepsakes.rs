//! What a caller got from the first release, and must be able to use on any replica ever after.

use crate::support::*;

const PLAYER: &str = "veteran";
const WATCHES: [&str; 2] = ["WatchUsage", "WatchInventory"];

fn purchase() -> Value {
    json!({"offer_id": "james_ranger_bow", "quantity": 1, "request_id": "bow"})
}

pub struct Keepsakes {
    /// For each of [`WATCHES`], from just before the purchase.
    cursors: Vec<Value>,
    replayed_purchase: Value,
    /// Leads to the second page of the player's items.
    page_request: Value,
    page: Value,
    catalog_versions: Value,
}

impl Keepsakes {
    pub async fn take(replica: &Client) -> Self {
        let veteran = replica.player(PLAYER);
        veteran.earn(100).await;
        for material in ["oak_wood", "iron_ore"] {
            veteran.grant(material, 5).await;
        }
        let mut cursors = Vec::new();
        for watch in WATCHES {
            cursors.push(veteran.call(watch, json!({})).await["cursor"].take());
        }
        let mut replayed_purchase = veteran.must("RedeemOffer", purchase()).await;
        replayed_purchase["replayed"] = true.into();
        let first_page = veteran.call("ListItems", json!({"page_size": 1})).await;
        let page_request = json!({"page_size": 1, "page_token": first_page["next_page_token"]});
        let page = veteran.call("ListItems", page_request.clone()).await;
        Self { cursors, replayed_purchase, page_request, page, catalog_versions: catalog_versions(replica).await }
    }

    pub async fn check(&self, replica: &Client) {
        let veteran = replica.player(PLAYER);
        let replay = veteran.call("RedeemOffer", purchase()).await;
        for field in ["replayed", "request_id", "sequence"] {
            assert_eq!(replay[field], self.replayed_purchase[field], "{field}");
        }
        assert_eq!(each(&replay["items"], "item_id"), each(&self.replayed_purchase["items"], "item_id"));
        assert_eq!(veteran.gold().await, 80);
        for (watch, cursor) in WATCHES.into_iter().zip(&self.cursors) {
            let frame = veteran.call(watch, json!({"cursor": cursor})).await;
            like!(frame, {"snapshot": false, "sequence": replay["sequence"]});
        }
        let page = veteran.call("ListItems", self.page_request.clone()).await;
        assert_eq!(each(&page["items"], "item_id"), each(&self.page["items"], "item_id"));
        assert_eq!(catalog_versions(replica).await, self.catalog_versions, "a catalog was published again");
    }
}

async fn catalog_versions(replica: &Client) -> Value {
    each(&replica.pages("ListCatalogVersions", json!({}), "versions").await, "version")
}
