//! What one character does on an ordinary day.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::players::{Character, quantity_of_gold};
use crate::calling::Status;
use crate::rules::Dice;
use crate::v1::{self, operation::Operation};

pub async fn play(me: &Character, everybody: &[Character], dice: &mut Dice) -> Result<(), Status> {
    if me.find("leather_vest", "equipment").await?.is_none() {
        begin(me).await?;
    } else if dice.random_bool(0.2) {
        return Ok(());
    }
    me.claims_mail().await?;
    adventure(me, dice).await?;
    shop(me, dice).await?;
    tend_gear(me, dice).await?;
    match everybody.choose(dice).filter(|other| !me.shares_account_with(other)) {
        Some(other) => trade(me, other, dice).await,
        None => Ok(()),
    }
}

async fn begin(me: &Character) -> Result<(), Status> {
    const GEAR: [&str; 3] = ["iron_sword", "leather_vest", "copper_ring"];
    me.tries(me.redeem("welcome_gift", 1)).await?;
    me.attempt("starting gear", GEAR.map(|definition_id| me.receive(definition_id, 1))).await?;
    for definition_id in GEAR {
        if let Some(item_id) = me.find(definition_id, "bag").await? {
            me.tries(me.equip(item_id)).await?;
        }
    }
    Ok(())
}

async fn adventure(me: &Character, dice: &mut Dice) -> Result<(), Status> {
    me.tries(me.redeem("shrine_blessing", 1)).await?;
    let spoils = [me.earn("gold", dice.random_range(30..90)), me.receive("oak_wood", dice.random_range(1..4))];
    me.attempt("forest stage", [me.redeem("forest_stage", dice.random_range(1..4))].into_iter().chain(spoils)).await?;
    if dice.random_bool(0.6) {
        me.attempt("Sunken Keep", [me.consume("Dungeon.Guardian"), me.loot_the_king(dice.random_range(1..3))]).await?;
    }
    if dice.random_bool(0.4) && me.tries(me.redeem("colosseum_entry", 1)).await? {
        me.attempt("colosseum prize", [me.receive("iron_sword", 1), me.earn("free_gems", 5)]).await?;
    }
    Ok(())
}

async fn shop(me: &Character, dice: &mut Dice) -> Result<(), Status> {
    me.tries(me.redeem("market_arrow", dice.random_range(5..40))).await?;
    if dice.random_bool(0.15) {
        me.attempt("store purchase", [me.earn("gems", 50)]).await?;
    }
    for (offer_id, chance) in
        [("james_apple", 0.3), ("keep_strongbox", 0.4), ("james_ranger_bow", 0.1), ("weekend_chest", 0.5)]
    {
        if dice.random_bool(chance) {
            me.tries(me.redeem(offer_id, 1)).await?;
        }
    }
    if dice.random_bool(0.4)
        && let Some(item_id) = me.find("iron_sword", "bag").await?
    {
        me.tries(me.sell_to_james(item_id)).await?;
    }
    Ok(())
}

async fn tend_gear(me: &Character, dice: &mut Dice) -> Result<(), Status> {
    let Some(item_id) = me.find("iron_sword", "equipment").await? else { return Ok(()) };
    let player = me.player();
    let wear = vec![v1::Wear { item_id: item_id.clone(), amount: dice.random_range(5..25), ..Default::default() }];
    me.tries(Operation::WearItems(v1::WearItemsRequest { player: player.clone(), wear, ..Default::default() })).await?;
    let upkeep = match dice.random_range(0..6) {
        0 | 1 => Operation::RepairItem(v1::RepairItemRequest { player, item_id, ..Default::default() }),
        2 => Operation::EnhanceItem(v1::EnhanceItemRequest { player, item_id, ..Default::default() }),
        _ => return Ok(()),
    };
    me.tries(upkeep).await.map(drop)
}

async fn trade(me: &Character, other: &Character, dice: &mut Dice) -> Result<(), Status> {
    let Some(item_id) = me.find("iron_sword", "bag").await?.filter(|_| dice.random_bool(0.4)) else { return Ok(()) };
    let (player, recipient, price) = (me.player(), other.player(), dice.random_range(55..90));
    if dice.random_bool(0.5) {
        let letter = v1::SendMailRequest {
            player,
            recipient,
            subject: "The sword you asked for".into(),
            item_ids: vec![item_id],
            price: vec![quantity_of_gold(price)],
            ..Default::default()
        };
        return me.tries(Operation::SendMail(letter)).await.map(drop);
    }
    let payment = v1::TransferCurrencyRequest {
        player: recipient.clone(),
        recipient: player.clone(),
        currency_id: "gold".into(),
        amount: price,
        ..Default::default()
    };
    let goods = v1::TransferItemRequest { player, recipient, item_id, count: 1, ..Default::default() };
    me.attempt("trade", [Operation::TransferItem(goods), Operation::TransferCurrency(payment)]).await.map(drop)
}
