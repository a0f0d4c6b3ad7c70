//! What is particular to each write RPC: how its request becomes a verb, and which parts of the
//! result its response carries. The files here have both, side by side, grouped by subject.

mod characters;
mod economy;
mod imports;
mod items;
mod limits;
mod mail;
mod pieces;
mod reversals;
mod sockets;
mod written;

use std::mem::take;

pub use imports::import_of;
pub use mail::{cover, reward};
pub use written::Written;

use super::parse::{self, Parsed};
use crate::rules::request::Operation;
use crate::rules::verb::Verb;
use crate::v1::{self, operation::Operation as Wire};

/// The fields of a write that concern the whole request. They are no part of its fingerprint.
#[derive(Default, PartialEq)]
pub struct Envelope {
    pub request_id: String,
    pub validate_only: bool,
    pub reason: String,
}

/// The fields that every write request has.
struct SharedFields<'a> {
    player: &'a mut Option<v1::Player>,
    envelope: Envelope,
}

/// A macro, because the generated requests have these fields by name but share no trait.
macro_rules! shared_fields {
    ($request:ident) => {
        SharedFields {
            player: &mut $request.player,
            envelope: Envelope {
                request_id: take(&mut $request.request_id),
                validate_only: take(&mut $request.validate_only),
                reason: take(&mut $request.reason),
            },
        }
    };
}

/// Checks one operation. It takes the envelope and the claims out of `wire`, which leaves the
/// content that a retry must repeat.
pub fn parse(wire: &mut Wire) -> Parsed<(Operation, Envelope)> {
    // The name goes into the journal. It is the RPC's in snake case, which is how `Execute` finds its roles.
    let (name, verb, SharedFields { player, envelope }) = match wire {
        Wire::TryConsumeAction(it) => ("try_consume_action", limits::try_consume_action(it)?, shared_fields!(it)),
        Wire::GrantUses(it) => ("grant_uses", limits::grant_uses(it)?, shared_fields!(it)),
        Wire::ResetUsage(it) => ("reset_usage", limits::reset_usage(it)?, shared_fields!(it)),
        Wire::SetLimitOverride(it) => ("set_limit_override", limits::set_limit_override(it)?, shared_fields!(it)),
        Wire::AdjustBalance(it) => ("adjust_balance", economy::adjust_balance(it)?, shared_fields!(it)),
        Wire::TransferCurrency(it) => ("transfer_currency", economy::transfer_currency(it)?, shared_fields!(it)),
        Wire::CreateItem(it) => ("create_item", items::create_item(it)?, shared_fields!(it)),
        Wire::DestroyItem(it) => ("destroy_item", items::destroy_item(it)?, shared_fields!(it)),
        Wire::TakeItems(it) => ("take_items", items::take_items(it)?, shared_fields!(it)),
        Wire::MoveItem(it) => ("move_item", items::move_item(it)?, shared_fields!(it)),
        Wire::SwapItems(it) => ("swap_items", items::swap_items(it)?, shared_fields!(it)),
        Wire::TransferItem(it) => ("transfer_item", items::transfer_item(it)?, shared_fields!(it)),
        Wire::ResizeContainer(it) => ("resize_container", items::resize_container(it)?, shared_fields!(it)),
        Wire::SplitStack(it) => ("split_stack", items::split_stack(it)?, shared_fields!(it)),
        Wire::MergeStacks(it) => ("merge_stacks", items::merge_stacks(it)?, shared_fields!(it)),
        Wire::WearItems(it) => ("wear_items", pieces::wear_items(it)?, shared_fields!(it)),
        Wire::RepairItem(it) => ("repair_item", pieces::repair_item(it)?, shared_fields!(it)),
        Wire::EquipItem(it) => ("equip_item", pieces::equip_item(it)?, shared_fields!(it)),
        Wire::UnequipItem(it) => ("unequip_item", pieces::unequip_item(it)?, shared_fields!(it)),
        Wire::ReforgeItem(it) => ("reforge_item", pieces::reforge_item(it)?, shared_fields!(it)),
        Wire::EnhanceItem(it) => ("enhance_item", pieces::enhance_item(it)?, shared_fields!(it)),
        Wire::SocketGem(it) => ("socket_gem", sockets::socket_gem(it)?, shared_fields!(it)),
        Wire::UnsocketGem(it) => ("unsocket_gem", sockets::unsocket_gem(it)?, shared_fields!(it)),
        Wire::UseItem(it) => ("use_item", pieces::use_item(it)?, shared_fields!(it)),
        Wire::ClearCooldown(it) => ("clear_cooldown", pieces::clear_cooldown(it)?, shared_fields!(it)),
        Wire::SetItemExpiry(it) => ("set_item_expiry", pieces::set_item_expiry(it)?, shared_fields!(it)),
        Wire::SellItem(it) => ("sell_item", economy::sell_item(it)?, shared_fields!(it)),
        Wire::BuyBackItem(it) => ("buy_back_item", economy::buy_back_item(it)?, shared_fields!(it)),
        Wire::SetPiece(it) => ("set_piece", pieces::set_piece(it)?, shared_fields!(it)),
        Wire::RemovePiece(it) => ("remove_piece", pieces::remove_piece(it)?, shared_fields!(it)),
        Wire::ClaimCharacter(it) => ("claim_character", Verb::Claim, shared_fields!(it)),
        Wire::RedeemOffer(it) => ("redeem_offer", economy::redeem_offer(it)?, shared_fields!(it)),
        Wire::DrawLoot(it) => ("draw_loot", economy::draw_loot(it)?, shared_fields!(it)),
        Wire::Require(it) => ("require", economy::require(it)?, shared_fields!(it)),
        Wire::Refund(it) => ("refund", reversals::refund(it)?, shared_fields!(it)),
        Wire::RestoreItem(it) => ("restore_item", reversals::restore_item(it)?, shared_fields!(it)),
        Wire::DeleteCharacter(it) => ("delete_character", Verb::DeleteCharacter, shared_fields!(it)),
        Wire::ReversePurchase(it) => ("reverse_purchase", reversals::reverse_purchase(it)?, shared_fields!(it)),
        Wire::RestoreCharacter(it) => ("restore_character", reversals::restore_character(it)?, shared_fields!(it)),
        Wire::FreezeAccount(it) => ("freeze_account", Verb::Freeze, shared_fields!(it)),
        Wire::UnfreezeAccount(it) => ("unfreeze_account", Verb::Unfreeze, shared_fields!(it)),
        Wire::SendMail(it) => ("send_mail", mail::send_mail(it)?, shared_fields!(it)),
        Wire::GrantByMail(it) => ("grant_by_mail", mail::grant_by_mail(it)?, shared_fields!(it)),
        Wire::ReadMail(it) => ("read_mail", mail::read_mail(it)?, shared_fields!(it)),
        Wire::ClaimMail(it) => ("claim_mail", mail::claim_mail(it)?, shared_fields!(it)),
        Wire::ReturnMail(it) => ("return_mail", mail::return_mail(it)?, shared_fields!(it)),
        Wire::DeleteMail(it) => ("delete_mail", mail::delete_mail(it)?, shared_fields!(it)),
        Wire::ImportAccount(it) => ("import_account", Verb::Import(import_of(it)?.into()), shared_fields!(it)),
    };
    let claim = parse::up_to("player.claim", parse::take_claim(player), i64::MAX)?;
    Ok((Operation { name, player: parse::player(player)?, claim, verb }, envelope))
}
