//! Every write RPC, in one table: its operation, how its request becomes a verb, and which parts of
//! the result its response carries.

use super::parse::{self, Parsed};
use super::v1::{self, operation::Operation as Wire};
use super::write::{Envelope, Outcome, WriteRpc};
use crate::rules::items::{Target, WhenFull};
use crate::rules::operation::{MAX_OPERATIONS, Operation, Verb};
use crate::rules::{Amount, ItemId, Mistake, Name, Player, RequestId};

macro_rules! writes {
    ($($name:ident: $rpc:ident($request:ident) -> $response:ident { $($field:ident $(= $pick:ident)?),* }
        |$it:ident| $verb:expr;)*) => {
        $(impl WriteRpc for v1::$request {
            type Response = v1::$response;

            fn split(mut self) -> (Envelope, Wire) {
                (envelope!(self), Wire::$rpc(self))
            }

            fn respond(outcome: Outcome) -> v1::$response {
                let Outcome { allowed, refusals, request_id, replayed, .. } = outcome;
                let mut result = outcome.results.into_iter().next().unwrap_or_default();
                let account = result.player.as_ref().map(|player| &player.account_id);
                let sequence = outcome.sequences.iter().find(|it| Some(&it.account_id) == account).map_or(0, |it| it.sequence);
                v1::$response {
                    $($field: pick!(result, refusals, $field $(, $pick)?),)*
                    allowed, refusals, request_id, replayed, sequence,
                }
            }
        })*

        /// The operation, and the name of the RPC whose roles may send it. What stays in `wire` is
        /// the content that a retry must repeat.
        pub fn parse(wire: &mut Wire) -> Parsed<(Operation, &'static str)> {
            let (envelope, name, rpc, verb, player) = match wire {
                $(Wire::$rpc($it) => (envelope!($it), stringify!($name), stringify!($rpc), $verb, &mut $it.player),)*
            };
            if envelope != Envelope::default() {
                return Err(Mistake::invalid("request_id", "belongs on the Execute request, as do validate_only and reason"));
            }
            let claim = parse::up_to("player.claim", take_claim(player), i64::MAX)?;
            Ok((Operation { name, player: parse::player(player)?, claim: claim.unwrap_or(0), verb }, rpc))
        }
    };
}

/// Takes the fields that every write has out of a request.
macro_rules! envelope {
    ($request:expr) => {
        Envelope {
            request_id: std::mem::take(&mut $request.request_id),
            validate_only: std::mem::take(&mut $request.validate_only),
            reason: std::mem::take(&mut $request.reason),
        }
    };
}
pub(super) use envelope;

macro_rules! pick {
    ($result:ident, $refusals:ident, $field:ident) => {
        std::mem::take(&mut $result.$field)
    };
    ($result:ident, $refusals:ident, $field:ident, $pick:ident) => {
        $pick(&mut $result, &$refusals)
    };
}

macro_rules! target {
    ($it:ident) => {
        parse::target_in("item_id", &$it.item_id, $it.expected_version)?
    };
}

writes! {
    try_consume_action: TryConsumeAction(TryConsumeActionRequest) -> TryConsumeActionResponse { usage = the_usage }
        |it| Verb::Consume { tag: parse::tag(&it.action_tag)?, amount: Amount::parse("amount", it.amount)? };
    reset_usage: ResetUsage(ResetUsageRequest) -> ResetUsageResponse { usage = the_usage }
        |it| Verb::ResetUsage { tag: parse::tag(&it.action_tag)? };
    set_limit_override: SetLimitOverride(SetLimitOverrideRequest) -> SetLimitOverrideResponse { usage = the_usage }
        |it| limit_override(it)?;
    adjust_balance: AdjustBalance(AdjustBalanceRequest) -> AdjustBalanceResponse { balance = the_balance }
        |it| Verb::AdjustBalance { currency: Name::parse("currency_id", &it.currency_id)?, delta: not_zero(it.amount)? };
    transfer_currency: TransferCurrency(TransferCurrencyRequest) -> TransferCurrencyResponse { balances }
        |it| Verb::TransferCurrency {
            currency: Name::parse("currency_id", &it.currency_id)?,
            amount: Amount::parse("amount", it.amount)?,
            recipient: recipient(&mut it.recipient)?,
        };
    create_item: CreateItem(CreateItemRequest) -> CreateItemResponse { items, removed_items, ungranted_count }
        |it| Verb::Create {
            definition: Name::parse("definition_id", &it.definition_id)?,
            count: parse::count(it.count)?,
            container: parse::container(&it.container_id)?,
            when_full: parse::when_full(it.when_full)?,
            expires_millis: parse::instant("expires_unix_millis", it.expires_unix_millis)?,
        };
    destroy_item: DestroyItem(DestroyItemRequest) -> DestroyItemResponse { items, removed_items }
        |it| Verb::Destroy { target: target!(it), count: parse::count(it.count)? };
    take_items: TakeItems(TakeItemsRequest) -> TakeItemsResponse { items, removed_items }
        |it| Verb::Take {
            definition: Name::parse("definition_id", &it.definition_id)?,
            count: parse::count(it.count)?,
            container: parse::container(&it.container_id)?,
        };
    move_item: MoveItem(MoveItemRequest) -> MoveItemResponse { items, removed_items }
        |it| Verb::Move { target: target!(it), to: parse::destination(&it.container_id, it.slot)? };
    swap_items: SwapItems(SwapItemsRequest) -> SwapItemsResponse { items }
        |it| Verb::Swap { target: target!(it), other: parse::target_in("other_item_id", &it.other_item_id, it.other_expected_version)? };
    transfer_item: TransferItem(TransferItemRequest) -> TransferItemResponse { items, removed_items }
        |it| Verb::Transfer {
            target: target!(it),
            count: parse::count(it.count)?,
            recipient: recipient(&mut it.recipient)?,
            container: parse::container(&it.container_id)?,
        };
    resize_container: ResizeContainer(ResizeContainerRequest) -> ResizeContainerResponse { containers, removed_items }
        |it| Verb::Resize { container: parse::container(&it.container_id)?, capacity: it.capacity.into() };
    split_stack: SplitStack(SplitStackRequest) -> SplitStackResponse { items, removed_items }
        |it| Verb::Split { target: target!(it), count: parse::count(it.count)?, slot: parse::slot(it.slot)? };
    merge_stacks: MergeStacks(MergeStacksRequest) -> MergeStacksResponse { items, removed_items }
        |it| Verb::Merge {
            target: target!(it),
            into: parse::target_in("into_item_id", &it.into_item_id, it.into_expected_version)?,
            count: (it.count != 0).then(|| parse::count(it.count)).transpose()?,
        };
    wear_items: WearItems(WearItemsRequest) -> WearItemsResponse { items }
        |it| Verb::Wear { wear: wear(&it.wear)? };
    repair_item: RepairItem(RepairItemRequest) -> RepairItemResponse { items, removed_items, balances }
        |it| Verb::Repair { target: target!(it) };
    equip_item: EquipItem(EquipItemRequest) -> EquipItemResponse { items, removed_items }
        |it| Verb::Equip { target: target!(it), class: parse::class(&it.character_class)?, slot: parse::slot(it.slot)? };
    unequip_item: UnequipItem(UnequipItemRequest) -> UnequipItemResponse { items, removed_items }
        |it| Verb::Unequip { target: target!(it), to: parse::destination(&it.container_id, it.slot)? };
    reforge_item: ReforgeItem(ReforgeItemRequest) -> ReforgeItemResponse { items, removed_items, balances }
        |it| Verb::Reforge { target: target!(it) };
    enhance_item: EnhanceItem(EnhanceItemRequest) -> EnhanceItemResponse { items, removed_items, balances, enhance_outcome }
        |it| Verb::Enhance { target: target!(it) };
    use_item: UseItem(UseItemRequest) -> UseItemResponse { items, removed_items, usages, cooldowns }
        |it| Verb::Use { target: target!(it), class: parse::class(&it.character_class)? };
    clear_cooldown: ClearCooldown(ClearCooldownRequest) -> ClearCooldownResponse { cooldowns }
        |it| Verb::ClearCooldown { group: Name::parse("cooldown_group_id", &it.cooldown_group_id)? };
    set_item_expiry: SetItemExpiry(SetItemExpiryRequest) -> SetItemExpiryResponse { items }
        |it| Verb::SetExpiry { target: target!(it), deadline_millis: deadline(it)? };
    sell_item: SellItem(SellItemRequest) -> SellItemResponse { items, removed_items, balances, sold_items }
        |it| Verb::Sell { target: target!(it), count: parse::count(it.count)?, vendor: Name::parse("vendor_id", &it.vendor_id)? };
    buy_back_item: BuyBackItem(BuyBackItemRequest) -> BuyBackItemResponse { items, removed_items, balances }
        |it| Verb::BuyBack { target: target!(it) };
    set_piece: SetPiece(SetPieceRequest) -> SetPieceResponse { items }
        |it| Verb::SetPiece {
            target: target!(it),
            piece: Name::parse("piece_id", &it.piece_id)?,
            fields: parse::custom_fields(&it.fields)?,
            until_millis: parse::instant("expires_unix_millis", it.expires_unix_millis)?,
        };
    remove_piece: RemovePiece(RemovePieceRequest) -> RemovePieceResponse { items }
        |it| Verb::RemovePiece { target: target!(it), piece: Name::parse("piece_id", &it.piece_id)? };
    claim_character: ClaimCharacter(ClaimCharacterRequest) -> ClaimCharacterResponse { claim, items }
        |it| Verb::Claim;
    redeem_offer: RedeemOffer(RedeemOfferRequest) -> RedeemOfferResponse { usages, items, removed_items, balances }
        |it| redeem(it)?;
    refund: Refund(RefundRequest) -> RefundResponse { usages, items, removed_items, balances }
        |it| Verb::Refund {
            request: RequestId::parse("original_request_id", &it.original_request_id)?,
            indexes: indexes(&it.operation_indexes)?,
            costs: it.include_costs,
        };
    restore_item: RestoreItem(RestoreItemRequest) -> RestoreItemResponse { items, removed_items }
        |it| Verb::Restore {
            request: RequestId::parse("original_request_id", &it.original_request_id)?,
            item: ItemId::parse("item_id", &it.item_id)?,
            container: parse::container(&it.container_id)?,
            expires_millis: parse::instant("expires_unix_millis", it.expires_unix_millis)?,
        };
    delete_character: DeleteCharacter(DeleteCharacterRequest) -> DeleteCharacterResponse { removed_items }
        |it| Verb::DeleteCharacter;
}

fn the_usage(result: &mut v1::OperationResult, refusals: &[v1::Refusal]) -> Option<v1::Usage> {
    result.usages.pop().or_else(|| refusals.iter().find_map(|refusal| refusal.usage.clone()))
}

fn the_balance(result: &mut v1::OperationResult, _: &[v1::Refusal]) -> Option<v1::Balance> {
    result.balances.pop()
}

fn take_claim(player: &mut Option<v1::Player>) -> i64 {
    player.as_mut().map_or(0, |player| std::mem::take(&mut player.claim))
}

fn recipient(player: &mut Option<v1::Player>) -> Parsed<Player> {
    take_claim(player);
    parse::player_in("recipient", player.as_ref())
}

fn not_zero(amount: i64) -> Parsed<i64> {
    if amount == 0 { Err(Mistake::invalid("amount", "must not be 0")) } else { Ok(amount) }
}

fn limit_override(it: &v1::SetLimitOverrideRequest) -> Parsed<Verb> {
    let max_uses = parse::up_to("max_uses", it.max_uses, i64::MAX)?;
    let until_millis = parse::instant("expires_unix_millis", it.expires_unix_millis)?;
    if it.clear && max_uses.or(until_millis).is_some() {
        return Err(Mistake::invalid("clear", "cannot go with max_uses or expires_unix_millis"));
    }
    Ok(Verb::OverrideLimit {
        tag: parse::tag(&it.action_tag)?,
        max_uses: (!it.clear).then_some(it.max_uses),
        until_millis,
    })
}

fn wear(wear: &[v1::Wear]) -> Parsed<Vec<(Target, Amount)>> {
    if !(1..=MAX_OPERATIONS).contains(&wear.len()) {
        return Err(Mistake::invalid("wear", format!("must hold 1 to {MAX_OPERATIONS} items, not {}", wear.len())));
    }
    wear.iter().map(|it| Ok((target!(it), Amount::parse("wear.amount", it.amount)?))).collect()
}

fn deadline(it: &v1::SetItemExpiryRequest) -> Parsed<Option<i64>> {
    let deadline_millis = parse::instant("expires_unix_millis", it.expires_unix_millis)?;
    if deadline_millis.is_some() == it.never_expires {
        return Err(Mistake::invalid("expires_unix_millis", "or never_expires must be set, and not both"));
    }
    Ok(deadline_millis)
}

fn redeem(it: &v1::RedeemOfferRequest) -> Parsed<Verb> {
    let when_full = parse::when_full(it.when_full)?;
    if when_full == WhenFull::Partial {
        return Err(Mistake::invalid("when_full", "cannot be partial, since the whole price is paid"));
    }
    let checked = it.check_price || !it.expected_price.is_empty();
    Ok(Verb::Redeem {
        offer: Name::parse("offer_id", &it.offer_id)?,
        quantity: Amount::parse("quantity", it.quantity)?,
        expected_price: checked.then(|| parse::bundle("expected_price", &it.expected_price)).transpose()?,
        when_full,
    })
}

fn indexes(indexes: &[i32]) -> Parsed<Vec<usize>> {
    let index = |index: &i32| usize::try_from(*index).ok().filter(|index| *index < MAX_OPERATIONS);
    let indexes: Option<std::collections::BTreeSet<_>> = indexes.iter().map(index).collect();
    let problem = || Mistake::invalid("operation_indexes", format!("must be from 0 to {}", MAX_OPERATIONS - 1));
    indexes.map(Vec::from_iter).ok_or_else(problem)
}
