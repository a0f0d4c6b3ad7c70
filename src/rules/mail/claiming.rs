//! What a player does with a letter that they have: read, claim, return or delete it.

use std::collections::BTreeMap;

use super::returns::{self, Counterpart};
use super::{Attachment, End, Letter, LetterKey, LetterKind, MailId, broadcasts};
use crate::rules::catalog::Catalog;
use crate::rules::items::{self, WhenFull};
use crate::rules::kinds::items::ItemCause;
use crate::rules::kinds::mail::MailCause;
use crate::rules::loot::Opened;
use crate::rules::stops::{self, Switch};
use crate::rules::{Amount, Draft, Holder, Mistake, Name, Player, Reason, Refusal, Ruling, currency, rewards};

fn refusal(reason: Reason, id: MailId, message: &str) -> Refusal {
    Refusal::new(reason, message).about(&id)
}

/// The letter, which must be in the mailbox of the player's character or of their account.
fn held(draft: &mut Draft, player: &Player, id: MailId) -> Ruling<Letter> {
    let account = &player.account;
    for end in [End::Recipient, End::Sender] {
        let Some(stored) = draft.letter(account, LetterKey { id, end })? else { continue };
        let Some(letter) = stored.in_mailbox_at(draft.now_millis) else { continue };
        if !player.viewer().sees(&letter.holder) {
            continue;
        }
        if letter.holder != Holder::Account && player.character.is_none() {
            return Err(Mistake::invalid("character_id", "is required, because this letter is a character's").into());
        }
        // It has passed its deadline, and has not been swept yet.
        if stored.kind == LetterKind::Sent {
            let Some(unswept) = returns::counterpart(draft, &stored)? else { continue };
            returns::send_back(draft, &unswept.player.account, unswept.letter)?;
        }
        return Ok(letter);
    }
    let not_held = || refusal(Reason::MailNotHeld, id, "this letter is not in the player's mailbox");
    Ok(broadcasts::find(draft, account, id)?.ok_or_else(not_held)?)
}

pub fn read(draft: &mut Draft, player: &Player, id: MailId) -> Ruling {
    let letter = held(draft, player, id)?;
    if letter.is_read {
        return Err(refusal(Reason::NothingToDo, id, "this letter is already marked as read").into());
    }
    if letter.kind == LetterKind::Broadcast {
        return broadcasts::mark(draft, &player.account, id, MailCause::Read);
    }
    draft.put_letter(&player.account, Letter { is_read: true, ..letter }, MailCause::Read);
    Ok(())
}

pub fn delete(draft: &mut Draft, player: &Player, id: MailId) -> Ruling {
    let letter = held(draft, player, id)?;
    if letter.has_attachments() || letter.reward.parts() > 0 {
        return Err(refusal(Reason::HasAttachments, id, "this letter holds something, so it cannot be deleted").into());
    }
    take_out(draft, player, letter, MailCause::Deleted)
}

/// The game's letter just ends, since its reward was never made.
pub fn return_to_sender(draft: &mut Draft, player: &Player, id: MailId) -> Ruling {
    let letter = held(draft, player, id)?;
    if letter.reward.parts() > 0 {
        return take_out(draft, player, letter, MailCause::Returned);
    }
    if !letter.can_go_back() {
        return Err(refusal(Reason::NotApplicable, id, "this letter holds nothing that could go back").into());
    }
    returns::send_back(draft, &player.account, letter)
}

fn take_out(draft: &mut Draft, player: &Player, letter: Letter, cause: MailCause) -> Ruling {
    if letter.kind == LetterKind::Broadcast {
        return broadcasts::mark(draft, &player.account, letter.id, cause);
    }
    draft.remove_letter(&player.account, letter, cause);
    Ok(())
}

pub fn claim(
    draft: &mut Draft,
    player: &Player,
    id: MailId,
    container: &Name,
    when_full: WhenFull,
) -> Ruling<Option<Opened>> {
    let letter = held(draft, player, id)?;
    must_still_be_declared(draft.catalog, &letter)?;
    // A game that has no items needs no bag.
    if *container != items::bag() {
        draft.catalog.container(container)?;
    }
    if letter.other.is_some() {
        stops::must_be_on(draft, Switch::Mail)?;
    }
    if letter.can_go_back() {
        let settled = settle_with_sender(draft, player, &letter);
        draft.keep_going(settled)?;
    }
    take_out(draft, player, letter.clone(), MailCause::Claimed)?;
    for (id, amount) in &letter.currencies {
        // A cap that was lowered since takes nothing away: an empty balance can always take it.
        let cap = draft.catalog.currency(id)?.cap.max(*amount);
        let credited = currency::adjust_within(draft, player, id, *amount, cap);
        draft.keep_going(credited)?;
    }
    for attachment in &letter.items {
        let unpacked = unpack(draft, player, attachment, container, when_full);
        draft.keep_going(unpacked)?;
    }
    rewards::give(draft, player, &letter.reward, Amount::ONE, when_full)
}

/// Limits and loot tables can leave the catalog. That is no mistake of the caller's, so it is a refusal.
fn must_still_be_declared(catalog: &Catalog, letter: &Letter) -> Ruling {
    let refuse = |part: String| {
        let message = format!("this letter holds {part}, which the catalog no longer has");
        Err(refusal(Reason::NotApplicable, letter.id, &message).into())
    };
    if let Some(tag) = letter.reward.uses.keys().find(|tag| catalog.limit(tag).is_err()) {
        return refuse(format!("uses of {tag}"));
    }
    if let Some(id) = &letter.reward.loot
        && catalog.loot_table(id).is_err()
    {
        return refuse(format!("loot from {id}"));
    }
    Ok(())
}

/// Pays the price, and ends the sender's copy. What is due to an erased sender goes to nobody.
fn settle_with_sender(draft: &mut Draft, player: &Player, letter: &Letter) -> Ruling {
    let sender = returns::counterpart(draft, letter)?;
    if let Some(sender) = &sender {
        stops::note_if_frozen(draft, &sender.player, &player.account)?;
    }
    if let Some(named_sender) = letter.other.as_ref().filter(|_| !letter.price.is_empty()) {
        stops::note_if_frozen(draft, player, &named_sender.account)?;
        must_be_whole(letter, draft.now_millis)?;
    }
    for (id, amount) in &letter.price {
        let paid = currency::adjust(draft, player, id, -amount);
        draft.keep_going(paid)?;
    }

    let Some(sender) = sender else { return Ok(()) };
    pay_sender(draft, sender, &letter.price)
}

/// The sender's copy goes or, if their balance cannot take all of the price, becomes a letter with the rest.
fn pay_sender(draft: &mut Draft, sender: Counterpart, price: &BTreeMap<Name, i64>) -> Ruling {
    let Counterpart { player: sender, letter: copy } = sender;
    let mut waiting = BTreeMap::new();
    for (id, amount) in price {
        let paid = pay_what_fits(draft, &sender, id, *amount);
        if let Some(rest @ 1..) = draft.keep_going(paid)? {
            waiting.insert(id.clone(), rest);
        }
    }
    if waiting.is_empty() {
        draft.remove_letter(&sender.account, copy, MailCause::Claimed);
        return Ok(());
    }
    let payment = Letter {
        other: copy.other,
        subject: copy.subject,
        sent_millis: draft.now_millis,
        currencies: waiting,
        ..Letter::blank(copy.id, LetterKind::Payment, copy.holder)
    };
    draft.put_letter(&sender.account, payment, MailCause::Sent);
    Ok(())
}

/// Nobody pays for what has expired on the way.
fn must_be_whole(letter: &Letter, now_millis: i64) -> Ruling {
    let has_lost_any = |item: &&Attachment| item.pieces.with_gems().any(|pieces| pieces.has_ended(now_millis));
    let Some(item) = letter.items.iter().find(has_lost_any) else { return Ok(()) };
    let message = format!("{} or a gem in it has expired, so this letter can only go back", item.definition);
    Err(Refusal::new(Reason::ItemNotHeld, message).about(&item.definition).item(item.id).into())
}

/// Returns the rest. A sender with no character has no balance of a currency that is per character.
fn pay_what_fits(draft: &mut Draft, sender: &Player, id: &Name, amount: i64) -> Ruling<i64> {
    let declared = draft.catalog.currency(id)?;
    if sender.viewer().holder_in(declared.scope).is_none() {
        return Ok(amount);
    }
    let paid = amount.min(declared.cap - currency::balance(draft, sender, id)?).max(0);
    if paid > 0 {
        currency::adjust(draft, sender, id, paid)?;
    }
    Ok(amount - paid)
}

/// Into a slot of its own, so that it keeps its id.
fn unpack(
    draft: &mut Draft,
    player: &Player,
    attachment: &Attachment,
    container: &Name,
    when_full: WhenFull,
) -> Ruling {
    let mut item = attachment.as_item(player.as_owner());
    if !item.is_gone(draft.now_millis) {
        item = draft.next_place(player, container, when_full)?.put(item);
    }
    items::bring_back(draft, item, ItemCause::Claimed);
    Ok(())
}
