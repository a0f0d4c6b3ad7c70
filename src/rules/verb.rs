//! Everything that an operation can do, and the rule that does it.

use super::conditions::{self, Requirement};
use super::costs::Payment;
use super::import::Import;
use super::items::{Destination, Label, Stacking, Target, WhenFull};
use super::journal::Note;
use super::limits::AtCap;
use super::mail::{self, Gift, MailId, Outgoing};
use super::offers::Price;
use super::pieces::given::GivenPieces;
use super::pieces::{
    Qualities, custom, durability, enhance, equipment, equipping, expiring, sockets, stackable, usable, vendor,
};
use super::reversals::{self, IfGoodsAreGone, LostItem};
use super::rewards::{self, Reward};
use super::{Amount, Draft, Name, Player, RequestId, Ruling, Tag};
use super::{accounts, characters, currency, import, items, limits, offers, stops};

/// The protos describe each verb, under the RPC of about the same name.
#[derive(Clone, Debug)]
pub enum Verb {
    Consume {
        tag: Tag,
        amount: Amount,
    },
    GrantUses {
        tag: Tag,
        amount: Amount,
        at_cap: AtCap,
    },
    ResetUsage {
        tag: Tag,
    },
    OverrideLimit {
        tag: Tag,
        max_uses: Option<i64>,
        until_millis: Option<i64>,
    },
    AdjustBalance {
        currency: Name,
        delta: i64,
    },
    /// An `AdjustBalance` that adds up to a cap, or against a limit.
    Earn {
        currency: Name,
        amount: Amount,
        limit: Option<Tag>,
        at_cap: AtCap,
    },
    TransferCurrency {
        currency: Name,
        amount: Amount,
        recipient: Player,
    },
    Create {
        definition: Name,
        count: Amount,
        container: Name,
        when_full: WhenFull,
        expires_millis: Option<i64>,
        pieces: Option<Box<GivenPieces>>,
        label: Option<Label>,
    },
    Destroy {
        target: Target,
        count: Amount,
    },
    Take {
        definition: Name,
        count: Amount,
        container: Name,
    },
    Move {
        target: Target,
        to: Destination,
    },
    Swap {
        target: Target,
        other: Target,
    },
    Resize {
        container: Name,
        capacity: i64,
    },
    Transfer {
        target: Target,
        count: Amount,
        recipient: Player,
        container: Name,
        stacking: Stacking,
    },
    Split {
        target: Target,
        count: Amount,
        slot: Option<i32>,
    },
    Merge {
        target: Target,
        into: Target,
        count: Option<Amount>,
    },
    Wear {
        wear: Vec<durability::Wear>,
    },
    Repair {
        target: Target,
        payment: Payment,
    },
    Equip {
        target: Target,
        qualities: Qualities,
        slot: Option<i32>,
    },
    Unequip {
        target: Target,
        to: Destination,
    },
    Reforge {
        target: Target,
        payment: Payment,
    },
    Enhance {
        target: Target,
        payment: Payment,
        aids: enhance::Aids,
    },
    Socket {
        host: Target,
        gem: Target,
        socket: Option<i32>,
    },
    Unsocket {
        host: Target,
        gem: Target,
        payment: Payment,
    },
    Use {
        target: Target,
        qualities: Qualities,
        when_full: WhenFull,
    },
    ClearCooldown {
        group: Name,
    },
    SetExpiry {
        target: Target,
        deadline_millis: Option<i64>,
    },
    Sell {
        target: Target,
        count: Amount,
        vendor: Name,
    },
    BuyBack {
        target: Target,
    },
    SetPiece {
        target: Target,
        piece: Name,
        fields: custom::Fields,
        until_millis: Option<i64>,
    },
    RemovePiece {
        target: Target,
        piece: Name,
    },
    Claim,
    Redeem {
        offer: Name,
        quantity: Amount,
        expected_price: Option<Price>,
        when_full: WhenFull,
        payment: Payment,
    },
    DrawLoot {
        table: Name,
        times: Amount,
        when_full: WhenFull,
    },
    Require(Box<Requirement>),
    Refund {
        request: RequestId,
        indexes: Vec<usize>,
        include_costs: bool,
    },
    RestoreItem(LostItem),
    ReversePurchase {
        request: RequestId,
        indexes: Vec<usize>,
        if_gone: IfGoodsAreGone,
    },
    DeleteCharacter,
    RestoreCharacter {
        request: RequestId,
    },
    Freeze,
    Unfreeze,
    SendMail(Box<Outgoing>),
    GrantByMail(Box<Gift>),
    ReadMail(MailId),
    ClaimMail {
        id: MailId,
        container: Name,
        when_full: WhenFull,
    },
    ReturnMail(MailId),
    DeleteMail(MailId),
    Import(Box<Import>),
    /// Removes what has passed its deadline, so that watchers hear of it.
    Sweep,
    /// Does nothing, and so leaves an entry that occupies the request id.
    Void,
    Erase,
    /// A rule that a test brings along.
    #[cfg(test)]
    Test(fn(&mut Draft, &Player) -> Ruling),
}

impl Verb {
    /// The other players whom the caller named. Their accounts are locked from the start, and the
    /// request id belongs to them too. A rule adds parties that it discovers with [`Draft::involve`].
    pub fn named_parties(&self) -> &[Player] {
        match self {
            Self::Transfer { recipient, .. } | Self::TransferCurrency { recipient, .. } => {
                std::slice::from_ref(recipient)
            }
            Self::SendMail(outgoing) => std::slice::from_ref(&outgoing.recipient),
            _ => &[],
        }
    }

    /// Runs the verb's rule for `player`. What it has to say beyond its changes goes into `note`.
    pub(super) fn run(&self, draft: &mut Draft, player: &Player, note: &mut Note) -> Ruling {
        match self {
            Self::Consume { tag, amount } => limits::consume(draft, player, tag, *amount),
            Self::GrantUses { tag, amount, at_cap } => {
                limits::grant(draft, player, tag, amount.get(), *at_cap).map(|ungranted| note.ungranted = ungranted)
            }
            Self::ResetUsage { tag } => limits::reset(draft, player, tag),
            Self::OverrideLimit { tag, max_uses, until_millis } => {
                limits::set_override(draft, player, tag, *max_uses, *until_millis)
            }
            Self::AdjustBalance { currency, delta } => currency::adjust(draft, player, currency, *delta),
            Self::Earn { currency, amount, limit, at_cap } => {
                note.paid_uses.extend(limit.iter().map(Tag::key));
                currency::earn(draft, player, currency, *amount, limit.as_ref(), *at_cap)
                    .map(|ungranted| note.ungranted = ungranted)
            }
            Self::TransferCurrency { currency, amount, recipient } => {
                currency::transfer(draft, player, currency, *amount, recipient)
            }
            Self::Create { definition, count, container, when_full, expires_millis, pieces, label } => {
                let grant = items::Grant {
                    definition,
                    count: count.get(),
                    container,
                    when_full: *when_full,
                    expires_millis: *expires_millis,
                    pieces: pieces.as_deref(),
                    label: *label,
                };
                items::grant(draft, player, &grant).map(|ungranted| note.ungranted = ungranted)
            }
            Self::Destroy { target, count } => items::destroy(draft, player, *target, *count),
            Self::Take { definition, count, container } => items::take(draft, player, definition, *count, container),
            Self::Move { target, to } => items::move_item(draft, player, *target, to),
            Self::Swap { target, other } => items::swap(draft, player, *target, *other),
            Self::Resize { container, capacity } => items::resize(draft, player, container, *capacity),
            Self::Transfer { target, count, recipient, container, stacking } => {
                items::transfer(draft, player, *target, *count, recipient, container, *stacking)
            }
            Self::Split { target, count, slot } => stackable::split(draft, player, *target, *count, *slot),
            Self::Merge { target, into, count } => stackable::merge(draft, player, *target, *into, *count),
            Self::Wear { wear } => durability::wear(draft, player, wear),
            Self::Repair { target, payment } => durability::repair(draft, player, *target, payment),
            Self::Equip { target, qualities, slot } => equipping::equip(draft, player, *target, qualities, *slot),
            Self::Unequip { target, to } => equipping::unequip(draft, player, *target, to),
            Self::Reforge { target, payment } => equipment::reforge(draft, player, *target, payment),
            Self::Enhance { target, payment, aids } => {
                let attempt = enhance::enhance(draft, player, *target, payment, aids)?;
                (note.enhanced, note.enhance_chance_ppm) = (attempt.outcome, attempt.chance_ppm);
                Ok(())
            }
            Self::Socket { host, gem, socket } => sockets::socket(draft, player, *host, *gem, *socket),
            Self::Unsocket { host, gem, payment } => sockets::unsocket(draft, player, *host, *gem, payment),
            Self::Use { target, qualities, when_full } => {
                usable::use_item(draft, player, *target, qualities, *when_full).map(|opened| note.opened = opened)
            }
            Self::ClearCooldown { group } => usable::clear_cooldown(draft, player, group),
            Self::SetExpiry { target, deadline_millis } => {
                expiring::set_deadline(draft, player, *target, *deadline_millis)
            }
            Self::Sell { target, count, vendor } => vendor::sell(draft, player, *target, *count, vendor),
            Self::BuyBack { target } => vendor::buy_back(draft, player, *target),
            Self::SetPiece { target, piece, fields, until_millis } => {
                custom::set(draft, player, *target, piece, fields, *until_millis)
            }
            Self::RemovePiece { target, piece } => custom::remove(draft, player, *target, piece),
            Self::Claim => characters::claim(draft, player),
            Self::Redeem { offer, quantity, expected_price, when_full, payment } => {
                offers::redeem(draft, player, offer, *quantity, expected_price.as_ref(), *when_full, payment)
                    .map(|redeemed| *note = redeemed)
            }
            Self::DrawLoot { table, times, when_full } => {
                let reward = Reward::of_table(table);
                rewards::give(draft, player, &reward, *times, *when_full).map(|opened| note.opened = opened)
            }
            Self::Require(requirement) => conditions::require(draft, player, requirement),
            Self::Refund { request, indexes, include_costs } => {
                reversals::refund(draft, player, request, indexes, *include_costs, &mut note.unreturned)
            }
            Self::RestoreItem(lost) => reversals::restore_item(draft, player, lost),
            Self::ReversePurchase { request, indexes, if_gone } => {
                reversals::reverse_purchase(draft, player, request, indexes, *if_gone, note)
            }
            Self::DeleteCharacter => characters::delete(draft, player),
            Self::RestoreCharacter { request } => reversals::restore_character(draft, player, request, note),
            Self::Freeze => stops::set_frozen(draft, &player.account, true),
            Self::Unfreeze => stops::set_frozen(draft, &player.account, false),
            Self::SendMail(outgoing) => mail::send(draft, player, outgoing),
            Self::GrantByMail(gift) => mail::grant(draft, player, gift),
            Self::ReadMail(id) => mail::read(draft, player, *id),
            Self::ClaimMail { id, container, when_full } => {
                mail::claim(draft, player, *id, container, *when_full).map(|opened| note.opened = opened)
            }
            Self::ReturnMail(id) => mail::return_to_sender(draft, player, *id),
            Self::DeleteMail(id) => mail::delete(draft, player, *id),
            Self::Import(import) => import::run(draft, &player.account, import).map(|imported| *note = imported),
            Self::Sweep => accounts::sweep(draft, player),
            Self::Void => Ok(()),
            Self::Erase => accounts::erase(draft, player),
            #[cfg(test)]
            Self::Test(rule) => rule(draft, player),
        }
    }
}
