//! Writes that move currency: balances, offers, loot, conditions and vendors.

use super::written::Written;
use crate::messages::parse::{self, Parsed};
use crate::rules::conditions::Requirement;
use crate::rules::offers::Price;
use crate::rules::verb::Verb;
use crate::rules::{Amount, Mistake, Name, Tag};
use crate::v1;

/// As many as an offer can have.
const MAX_EXPECTED_USES: usize = 1000;
const MAX_REQUIRED: usize = 100;

pub fn adjust_balance(request: &v1::AdjustBalanceRequest) -> Parsed<Verb> {
    let currency = Name::parse("currency_id", &request.currency_id)?;
    if request.amount == 0 {
        return Err(Mistake::invalid("amount", "must not be 0"));
    }
    let limit = parse::optional("action_tag", &request.action_tag, Tag::parse)?;
    if limit.is_none() && !request.up_to_cap {
        return Ok(Verb::AdjustBalance { currency, delta: request.amount });
    }
    if request.amount < 0 {
        return Err(Mistake::invalid("amount", "must be positive to go with up_to_cap or action_tag"));
    }
    let amount = Amount::parse("amount", request.amount)?;
    Ok(Verb::Earn { currency, amount, limit, at_cap: parse::at_cap(request.up_to_cap) })
}

impl From<Written> for v1::AdjustBalanceResponse {
    fn from(mut written: Written) -> Self {
        let usage = written.take_usage();
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, mut result } = written;
        let (balance, ungranted_count) = (result.balances.pop(), result.ungranted_count);
        Self { allowed, refusals, request_id, replayed, sequence, omitted, balance, ungranted_count, usage }
    }
}

pub fn transfer_currency(request: &mut v1::TransferCurrencyRequest) -> Parsed<Verb> {
    Ok(Verb::TransferCurrency {
        currency: Name::parse("currency_id", &request.currency_id)?,
        amount: Amount::parse("amount", request.amount)?,
        recipient: parse::recipient(&mut request.recipient)?,
    })
}

impl From<Written> for v1::TransferCurrencyResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { balances, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, balances }
    }
}

pub fn redeem_offer(request: &v1::RedeemOfferRequest) -> Parsed<Verb> {
    parse::at_most("expected_uses", request.expected_uses.len(), MAX_EXPECTED_USES)?;
    let price = Price {
        goods: parse::bundle("expected_price", &request.expected_price)?,
        uses: parse::uses("expected_uses", &request.expected_uses)?,
    };
    let is_checked = request.check_price || !price.goods.is_empty() || !price.uses.is_empty();
    Ok(Verb::Redeem {
        offer: Name::parse("offer_id", &request.offer_id)?,
        quantity: Amount::parse("quantity", request.quantity)?,
        expected_price: is_checked.then_some(price),
        when_full: parse::when_full_of_reward(request.when_full)?,
        payment: parse::payment(&request.payment)?,
    })
}

impl From<Written> for v1::RedeemOfferResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { usages, items, removed_items, balances, pity, loot, .. } = result;
        Self {
            allowed,
            refusals,
            request_id,
            replayed,
            sequence,
            omitted,
            usages,
            items,
            removed_items,
            balances,
            pity,
            loot,
        }
    }
}

pub fn draw_loot(request: &v1::DrawLootRequest) -> Parsed<Verb> {
    Ok(Verb::DrawLoot {
        table: Name::parse("loot_id", &request.loot_id)?,
        times: Amount::parse("times", request.times)?,
        when_full: parse::when_full_of_reward(request.when_full)?,
    })
}

impl From<Written> for v1::DrawLootResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { usages, items, removed_items, balances, pity, loot, .. } = result;
        Self {
            allowed,
            refusals,
            request_id,
            replayed,
            sequence,
            omitted,
            usages,
            items,
            removed_items,
            balances,
            pity,
            loot,
        }
    }
}

pub fn require(request: &v1::RequireRequest) -> Parsed<Verb> {
    let v1::RequireRequest { quantities, uses, item_ids, container_ids, .. } = request;
    if quantities.is_empty() && uses.is_empty() && item_ids.is_empty() {
        return Err(Mistake::invalid("quantities", "must not be empty unless there are uses or item_ids"));
    }
    parse::at_most("quantities", quantities.len(), MAX_REQUIRED)?;
    parse::at_most("uses", uses.len(), MAX_REQUIRED)?;
    let goods = parse::bundle("quantities", quantities)?;
    // The catalog says what an id means, whichever field holds it.
    if let Some(id) = goods.currencies.keys().find(|id| goods.items.contains_key(*id)) {
        return Err(Mistake::invalid("quantities", format!("names {id} twice")));
    }
    Ok(Verb::Require(Box::new(Requirement {
        goods,
        uses: parse::uses("uses", uses)?,
        containers: parse::containers(container_ids)?,
        items: parse::targets(item_ids)?,
    })))
}

impl From<Written> for v1::RequireResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, .. } = written;
        Self { allowed, refusals, request_id, replayed, sequence, omitted }
    }
}

pub fn sell_item(request: &v1::SellItemRequest) -> Parsed<Verb> {
    Ok(Verb::Sell {
        target: parse::target(&request.item_id, request.expected_version)?,
        count: parse::count(request.count)?,
        vendor: Name::parse("vendor_id", &request.vendor_id)?,
    })
}

impl From<Written> for v1::SellItemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, balances, sold_items, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items, balances, sold_items }
    }
}

pub fn buy_back_item(request: &v1::BuyBackItemRequest) -> Parsed<Verb> {
    Ok(Verb::BuyBack { target: parse::target(&request.item_id, request.expected_version)? })
}

impl From<Written> for v1::BuyBackItemResponse {
    fn from(written: Written) -> Self {
        let Written { allowed, refusals, request_id, replayed, sequence, omitted, result } = written;
        let v1::OperationResult { items, removed_items, balances, .. } = result;
        Self { allowed, refusals, request_id, replayed, sequence, omitted, items, removed_items, balances }
    }
}
