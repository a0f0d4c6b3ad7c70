//! A play with every kind of write in it, for the tests that need a database with all that can be stored.

use crate::support::*;

pub const EXTRA: &str = r#"
    offers.toll = { cost = { iron_ore = 1 } }
    limits.Weekly = { max_uses = 1, reset = "weekly", weekday = "friday" }
    [items.charm]
    enhance.levels = [{}, { chance = 0, pity = 1 }, { chance = 0, on_failure = "drop" }]
    [items.glass]
    enhance.levels = [{ chance = 0, on_failure = "destroy", protection = { gold = 1 } }]"#;

/// Makes writes, and remembers each with its reply.
struct Play<'a>(&'a App, Vec<Value>);

impl Play<'_> {
    /// Returns the id of the last item in the reply, if it has one.
    async fn write(&mut self, id: &str, rpc: &str, mut request: Value) -> Value {
        request["request_id"] = if id.is_empty() { format!("r{}", self.1.len()) } else { id.to_owned() }.into();
        let mut reply = self.0.player("ada").must(rpc, request.clone()).await;
        reply["replayed"] = true.into();
        self.1.push(json!({"rpc": rpc, "request": request, "reply": reply}));
        reply["items"].as_array().and_then(|items| items.last()).map_or(Value::Null, |item| item["item_id"].clone())
    }

    async fn does(&mut self, rpc: &str, request: Value) -> Value {
        self.write("", rpc, request).await
    }

    async fn gets(&mut self, definition: &str, count: i64) -> Value {
        self.does("CreateItem", json!({"definition_id": definition, "count": count})).await
    }

    async fn limits_and_currency(&mut self) {
        self.does("AdjustBalance", json!({"currency_id": "gold", "amount": 5000, "reason": "a start"})).await;
        self.does("TransferCurrency", json!({"currency_id": "gold", "amount": 7, "recipient": player("bob")})).await;
        self.write("raid", "TryConsumeAction", json!({"action_tag": RAID, "amount": 2})).await;
        self.does("Refund", json!({"original_request_id": "raid"})).await;
        self.does("ResetUsage", json!({"action_tag": APPLE})).await;
        self.does("SetLimitOverride", json!({"action_tag": APPLE, "max_uses": 20, "expires_unix_millis": T0 + DAY}))
            .await;
        self.does("RedeemOffer", json!({"offer_id": "james_apple", "quantity": 2})).await;
        self.gets("iron_ore", 5).await;
        self.write("toll", "RedeemOffer", json!({"offer_id": "toll", "quantity": 1})).await;
        self.does("Refund", json!({"original_request_id": "toll", "include_costs": true})).await;
    }

    async fn stacks(&mut self) {
        let arrows = self.gets("arrow", 50).await;
        let part = self.does("SplitStack", json!({"item_id": arrows, "count": 5})).await;
        self.does("SwapItems", json!({"item_id": arrows, "other_item_id": part})).await;
        self.does("MergeStacks", json!({"item_id": part, "into_item_id": arrows})).await;
        self.does("TakeItems", json!({"definition_id": "arrow", "count": 1})).await;
        self.does("TransferItem", json!({"item_id": arrows, "count": 2, "recipient": player("bob")})).await;
        self.write("loss", "DestroyItem", json!({"item_id": arrows, "count": 3})).await;
        self.does("RestoreItem", json!({"original_request_id": "loss", "item_id": arrows})).await;
        self.does("SellItem", json!({"item_id": arrows, "count": 44, "vendor_id": "james"})).await;
        self.does("BuyBackItem", json!({"item_id": arrows})).await;
        self.does("SellItem", json!({"item_id": arrows, "count": 4, "vendor_id": "james"})).await;
        self.does("MoveItem", json!({"item_id": arrows, "container_id": "bank"})).await;
        self.does("ResizeContainer", json!({"container_id": "bank", "capacity": 201})).await;
        self.does("CreateItem", json!({"definition_id": "arrow", "count": 1, "container_id": "mailbox"})).await;
        let partial = json!({"player": player("ada/alt"), "definition_id": "apple", "count": 9901, "when_full": "WHEN_FULL_PARTIAL"});
        self.0.publish("economy.toml", "capacity = 100", "capacity = 1").await;
        self.does("CreateItem", partial).await;
        self.0.call("RollbackCatalog", json!({"version": 1})).await;
        self.does("DeleteCharacter", json!({"player": player("ada/alt")})).await;
    }

    async fn imports(&mut self) {
        let details = json!({"piece_id": "details", "fields": [
            {"name": "weight", "decimal": "10000000000000000"},
            {"name": "found_in", "list": {"values": [{"text": "1.5"}]}},
        ]});
        let item = json!({"character_id": "old", "definition_id": "steel_shield", "count": 1, "pieces": {"custom": [details]}});
        self.does("ImportAccount", json!({"import_id": "old", "items": [item]})).await;
    }

    async fn loops(&mut self) {
        for (tag, amount) in [("Energy.Life", 30), ("Dungeon.Guardian", 1), ("Dungeon.Chaos", 1)] {
            self.does("TryConsumeAction", json!({"action_tag": tag, "amount": amount})).await;
        }
        self.does("GrantUses", json!({"action_tag": "Rest.Chaos", "amount": 500, "up_to_cap": true})).await;
        self.does("Require", json!({"quantities": [{"currency_id": "gold", "amount": 1}]})).await;
        let chest = json!({"redeem_offer": {"player": player("ada"), "offer_id": "weekend_chest", "quantity": 1}});
        self.does("Execute", json!({"operations": [chest], "optional_groups": [{"count": 1}]})).await;
    }

    async fn loot_and_gems(&mut self) {
        self.does("DrawLoot", json!({"loot_id": "sunken_king", "times": 3})).await;
        let (blade, rubies) = (self.gets("runed_blade", 1).await, self.gets("ember_ruby", 2).await);
        self.does("SocketGem", json!({"item_id": blade, "gem_item_id": rubies})).await;
        let held = self.0.player("ada").item(&text(&blade)).await;
        let gem = &held["pieces"]["sockets"]["gems"][0]["item_id"];
        self.does("SocketGem", json!({"item_id": blade, "gem_item_id": rubies})).await;
        self.does("UnsocketGem", json!({"item_id": blade, "gem_item_id": gem})).await;
        let glass = self.gets("glass", 1).await;
        self.does("EnhanceItem", json!({"item_id": glass, "protect": true})).await;
    }

    async fn mail(&mut self) {
        let (ada, bob) = (self.0.player("ada"), self.0.player("bob"));
        let letter =
            json!({"recipient": player("bob"), "item_ids": [self.gets("copper_ring", 1).await], "price": gold(1)});
        self.does("SendMail", letter).await;
        self.does("ReturnMail", json!({"player": player("bob"), "mail_id": bob.mail().await[0]["mail_id"]})).await;
        let returned = json!({"mail_id": ada.mail().await[0]["mail_id"]});
        self.does("ReadMail", returned.clone()).await;
        self.does("ClaimMail", returned).await;
        self.does("GrantByMail", json!({"subject": "News"})).await;
        self.does("DeleteMail", json!({"mail_id": ada.mail().await[0]["mail_id"]})).await;
        self.does("Broadcast", json!({"subject": "Sorry", "grants": gold(1)})).await;
        self.does("ClaimMail", json!({"mail_id": ada.mail().await[0]["mail_id"]})).await;
        self.does("SendMail", json!({"recipient": player("bob"), "text": "Yours", "currencies": gold(2)})).await;
    }

    async fn support(&mut self) {
        self.write("arrows", "RedeemOffer", json!({"offer_id": "market_arrow", "quantity": 1})).await;
        self.does("ReversePurchase", json!({"original_request_id": "arrows", "take_what_is_left": true})).await;
        let ring = self
            .does("CreateItem", json!({"player": player("ada/new"), "definition_id": "copper_ring", "count": 1}))
            .await;
        let of_new = |mut fields: Value| {
            fields["player"] = player("ada/new");
            fields
        };
        self.write("taken", "TakeItems", of_new(json!({"definition_id": "copper_ring", "count": 1}))).await;
        self.does("RestoreItem", of_new(json!({"original_request_id": "taken", "item_id": ring, "as_grant": true})))
            .await;
        self.write("oops", "DeleteCharacter", of_new(json!({}))).await;
        self.does("RestoreCharacter", of_new(json!({"original_request_id": "oops"}))).await;
        for rpc in ["FreezeAccount", "UnfreezeAccount", "FreezeAccount"] {
            self.does(rpc, json!({"player": player("bob")})).await;
        }
    }

    async fn pieces(&mut self) {
        let bow = json!({"item_id": self.gets("ranger_bow", 1).await});
        let with = |mut fields: Value| {
            fields["item_id"] = bow["item_id"].clone();
            fields
        };
        self.does("EquipItem", with(json!({"character_class": "ranger"}))).await;
        self.does("WearItems", json!({"wear": [with(json!({"amount": 9}))]})).await;
        for rpc in ["RepairItem", "ReforgeItem", "UnequipItem"] {
            self.does(rpc, bow.clone()).await;
        }
        for piece in ["engraving", "quest", "sharpened", "provenance"] {
            self.does("SetPiece", with(json!({"piece_id": piece}))).await;
        }
        self.does("RemovePiece", with(json!({"piece_id": "quest"}))).await;
        self.does("SetItemExpiry", with(json!({"expires_unix_millis": T0 + DAY}))).await;
        for (definition, attempts) in [("charm", 4), ("glass", 1)] {
            let item = self.gets(definition, 1).await;
            for _ in 0..attempts {
                self.does("EnhanceItem", json!({"item_id": item})).await;
            }
        }
        self.does("ClaimCharacter", json!({})).await;
        self.gets("sealed_letter", 1).await;
        self.does("ClearCooldown", json!({"cooldown_group_id": "potions"})).await;
        for (definition, count) in [("health_potion", 2), ("hearthstone", 1)] {
            let item = self.gets(definition, count).await;
            self.does("UseItem", json!({"item_id": item})).await;
        }
        let sword = self.gets("iron_sword", 1).await;
        self.does("SellItem", json!({"item_id": sword, "count": 1, "vendor_id": "james"})).await;
    }
}

/// Needs [`EXTRA`] in the catalog. Returns each request with its reply.
pub async fn play_every_write(app: &App) -> Vec<Value> {
    let mut play = Play(app, Vec::new());
    play.limits_and_currency().await;
    play.stacks().await;
    app.set_clock(T0 + HOUR).await;
    let due = "select count(*) from items where due_millis is not null";
    until("all is swept", async || app.database.total(due).await == 0).await;
    play.pieces().await;
    play.imports().await;
    play.loops().await;
    play.loot_and_gems().await;
    play.mail().await;
    play.support().await;
    let party = ["ada", "bob"]
        .map(|name| json!({"try_consume_action": {"player": player(name), "action_tag": "Weekly", "amount": 1}}));
    play.does("Execute", json!({"operations": party})).await;
    app.player("gone").earn(1).await;
    play.does("EraseAccount", json!({"account_id": "gone"})).await;
    app.player("ada").call("SettleRequest", json!({"request_id": "void"})).await;
    play.1
}
