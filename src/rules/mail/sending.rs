//! Sending a letter, from a player or from the game.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::{Attachment, Cover, End, Letter, LetterKind, MAX_LETTERS, Outline, returns};
use crate::rules::items::{ContainerKind, MAX_SLOTS, Target};
use crate::rules::kinds::items::ItemCause;
use crate::rules::kinds::mail::MailCause;
use crate::rules::pieces::Act;
use crate::rules::pieces::custom::MAX_ITEM_BYTES;
use crate::rules::rewards::Reward;
use crate::rules::stops::{self, Switch};
use crate::rules::{AccountId, Draft, Holder, Mistake, Name, Player, Reason, Refusal, Ruling, allowance, currency};

/// A player's letter, as the caller gives it.
#[derive(Clone, Debug)]
pub struct Outgoing {
    pub recipient: Player,
    pub cover: Cover,
    pub items: Vec<Target>,
    pub currencies: BTreeMap<Name, i64>,
    pub price: BTreeMap<Name, i64>,
}

/// The game's letter, as the caller gives it.
#[derive(Clone, Debug)]
pub struct Gift {
    pub cover: Cover,
    pub reward: Reward,
}

pub fn send(draft: &mut Draft, player: &Player, outgoing: &Outgoing) -> Ruling {
    let Outgoing { recipient, cover, items, currencies, price } = outgoing;
    let letter = cover.write(draft, LetterKind::FromPlayer, recipient.as_owner().holder)?;
    let mut letter =
        Letter { other: Some(player.clone()), currencies: currencies.clone(), price: price.clone(), ..letter };
    check_caps("price", price, draft)?;
    stops::must_be_on(draft, Switch::Mail)?;

    let has_attachments = !items.is_empty() || !currencies.is_empty();
    if has_attachments {
        stops::note_if_frozen(draft, player, &recipient.account)?;
        let room = must_have_room_to_return(draft, &player.account);
        draft.keep_going(room)?;
    } else if !price.is_empty() {
        return Err(Mistake::invalid("price", "needs something attached to pay for").into());
    }
    let room = must_have_room(draft, recipient);
    draft.keep_going(room)?;
    for (id, amount) in currencies {
        let taken = currency::adjust(draft, player, id, -amount);
        draft.keep_going(taken)?;
    }
    for target in items {
        let attached = attach(draft, player, *target, recipient);
        letter.items.extend(draft.keep_going(attached)?);
    }
    check_size(&letter)?;

    if has_attachments {
        let holder = player.as_owner().holder;
        let copy = Letter { kind: LetterKind::Sent, holder, other: Some(recipient.clone()), ..letter.clone() };
        draft.put_letter(&player.account, copy, MailCause::Sent);
    }
    draft.put_letter(&recipient.account, letter, MailCause::Sent);
    Ok(())
}

fn attach(draft: &mut Draft, player: &Player, target: Target, recipient: &Player) -> Ruling<Attachment> {
    let item = draft.held(player, target)?;
    draft.must_be_in(&item, &[ContainerKind::Storage])?;
    draft.permit(player, &item, Act::Give(recipient))?;
    let version = draft.next_version(&item);
    draft.remove(item.clone(), ItemCause::Mailed);
    Ok(Attachment { id: item.id, definition: item.definition, count: item.count, version, pieces: item.pieces })
}

/// A letter is one message on the wire.
fn check_size(letter: &Letter) -> Result<(), Mistake> {
    let bytes: usize = letter.items.iter().map(|item| item.pieces.custom_bytes()).sum();
    if bytes > MAX_ITEM_BYTES {
        let problem = format!("have {bytes} bytes of pieces; the limit for one letter is {MAX_ITEM_BYTES}");
        return Err(Mistake::invalid("item_ids", problem));
    }
    Ok(())
}

/// More than `most` could never be paid or claimed.
fn check_fits(field: &str, id: &dyn Display, amount: i64, most: i64) -> Result<(), Mistake> {
    if amount > most {
        return Err(Mistake::invalid(field, format!("has {amount} {id}, and no player can hold more than {most}")));
    }
    Ok(())
}

fn check_caps(field: &str, amounts: &BTreeMap<Name, i64>, draft: &Draft) -> Result<(), Mistake> {
    amounts.iter().try_for_each(|(id, amount)| check_fits(field, id, *amount, draft.catalog.currency(id)?.cap))
}

fn count(draft: &Draft, account: &AccountId, is_counted: impl Fn(&Outline) -> bool) -> Ruling<usize> {
    Ok(draft.outlines(account)?.values().filter(|outline| is_counted(outline)).count())
}

/// Whatever comes back takes the place of the sender's copy, so a return needs no room of its own.
fn must_have_room_to_return(draft: &Draft, sender: &AccountId) -> Ruling {
    if count(draft, sender, |it| it.kind.end() == End::Sender)? >= MAX_LETTERS {
        let message = format!("the account has {MAX_LETTERS} letters of its own on their way, or back and unclaimed");
        return Err(Refusal::new(Reason::MailboxFull, message).missing(1).into());
    }
    Ok(())
}

fn must_have_room(draft: &mut Draft, recipient: &Player) -> Ruling {
    let (owner, now_millis) = (recipient.as_owner(), draft.now_millis);
    let full = |message: String| Refusal::new(Reason::MailboxFull, message).missing(1).blaming(recipient);

    let is_waiting = |it: &Outline| it.kind != LetterKind::Sent && !it.kind.is_mark() && !it.is_due(now_millis);
    let waiting = count(draft, &owner.account, |it| it.holder == owner.holder && is_waiting(it))?;
    let capacity = draft.catalog.mail.capacity;
    if waiting >= capacity {
        return Err(
            full(format!("the mailbox has {waiting} letters, and takes none from players at {capacity}")).into()
        );
    }

    // Those past their deadline count too, since an erasure must be able to send all of them back at once.
    let is_from_player = |it: &Outline| it.kind == LetterKind::FromPlayer;
    if count(draft, &owner.account, is_from_player)? >= MAX_LETTERS {
        returns::sweep(draft, &owner.account)?;
        if count(draft, &owner.account, is_from_player)? >= MAX_LETTERS {
            return Err(full(format!("the account's mailboxes have {MAX_LETTERS} letters from players")).into());
        }
    }
    Ok(())
}

pub fn grant(draft: &mut Draft, player: &Player, gift: &Gift) -> Ruling {
    let letter = gift.write(draft, LetterKind::FromGame, player.as_owner().holder)?;
    let spent = allowance::spend(draft, &letter.reward);
    draft.keep_going(spent)?;
    let now_millis = draft.now_millis;
    if count(draft, &player.account, |it| it.kind == LetterKind::FromGame && !it.is_due(now_millis))? >= MAX_LETTERS {
        let message = format!("the account has {MAX_LETTERS} letters from the game");
        return Err(Refusal::new(Reason::MailboxFull, message).missing(1).into());
    }
    draft.put_letter(&player.account, letter, MailCause::Sent);
    Ok(())
}

impl Gift {
    /// It must be a reward that the live catalog could give.
    pub(super) fn write(&self, draft: &mut Draft, kind: LetterKind, holder: Holder) -> Ruling<Letter> {
        let Reward { goods, uses, loot } = &self.reward;
        check_caps("grants", &goods.currencies, draft)?;
        for (tag, amount) in uses {
            let (_, limit) = draft.catalog.limit(tag)?;
            check_fits("granted_uses", tag, *amount, limit.max_uses.saturating_add(limit.overfill))?;
        }
        if let Some(table) = loot {
            draft.catalog.loot_table(table)?;
        }
        for (definition, count) in &goods.items {
            draft.must_be_makeable(definition)?;
            check_fits(
                "grants",
                definition,
                *count,
                draft.catalog.max_stack(definition).saturating_mul(MAX_SLOTS.into()),
            )?;
        }
        Ok(Letter { reward: self.reward.clone(), ..self.cover.write(draft, kind, holder)? })
    }
}
