//! Decides one request: all of its operations, or none.

use std::sync::Arc;

use rand::RngExt;

use super::catalog::Catalog;
use super::journal::{Effect, Entry, Note, Position, Step};
use super::operation::{Operation, Request, Verb};
use super::pieces::{custom, durability, enhance, equipment, expiring, stackable, usable, vendor};
use super::state::{Need, Part, State};
use super::{Dice, Draft, Mistake, Name, Player, Reason, Refusal, Ruling};
use super::{characters, currency, items, limits, offers, refund};

#[derive(Clone, Debug)]
pub enum Verdict {
    /// The request takes effect through these entries, one for each account that it names.
    Allowed(Vec<Arc<Entry>>),
    /// It took effect earlier, through these entries.
    Replayed(Vec<Arc<Entry>>),
    Refused(Vec<Refusal>),
    Mistake(Mistake),
}

/// Decides `request`, or names what must be loaded first. With no dice it is a preview.
pub fn decide(
    request: &Request,
    state: &State,
    catalog: &Catalog,
    mut dice: Option<&mut Dice>,
) -> Result<Verdict, Vec<Need>> {
    let needs = match earlier_verdict(request, state) {
        Ok(Some(verdict)) => return Ok(verdict),
        Ok(None) => Vec::new(),
        Err(needs) => needs,
    };
    let stamp = dice.as_mut().map_or(0, |dice| dice.random());
    let mut draft = Draft::new(state, catalog, dice);
    draft.needs = needs;
    let notes = run_all(&mut draft, &request.operations);
    // What was found on incomplete state may be wrong, so needs come before everything else.
    if !draft.needs.is_empty() {
        return Err(draft.needs);
    }
    Ok(match notes {
        Err(mistake) => Verdict::Mistake(mistake),
        Ok(notes) if draft.refusals.is_empty() => Verdict::Allowed(entries(request, draft, notes, stamp)),
        Ok(_) => {
            for refusal in &mut draft.refusals {
                let operation = request.operations.get(refusal.operation_index);
                refusal.player = refusal.player.take().or_else(|| operation.map(|it| it.player.clone()));
            }
            draft.refusals.sort_by_key(|refusal| refusal.operation_index);
            Verdict::Refused(draft.refusals)
        }
    })
}

/// What the request id's past already settles, before the catalog has any say.
fn earlier_verdict(request: &Request, state: &State) -> Result<Option<Verdict>, Vec<Need>> {
    let (mut earlier, mut refusals, mut needs) = (Vec::new(), Vec::new(), Vec::new());
    for id in &request.accounts {
        let refuse = |reason, message| Refusal::new(reason, message).blaming(&Player::new(id, &Default::default()));
        match state.get(id, Part::Entry(request.id.clone())) {
            Err(need) => needs.push(need),
            Ok(account) => match account.entry(&request.id) {
                Some(entry) if entry.fingerprint.is_none() && request.fingerprint.is_some() => {
                    refusals.push(refuse(Reason::RequestVoided, "this request id was voided"));
                }
                Some(entry) => earlier.push(Arc::clone(entry)),
                None if account.erased => refusals.push(refuse(Reason::AccountErased, "this account was erased")),
                None => {}
            },
        }
    }
    if !needs.is_empty() {
        return Err(needs);
    }
    let differs = |entry: &Arc<Entry>| request.fingerprint.is_some() && entry.fingerprint != request.fingerprint;
    Ok(if !refusals.is_empty() {
        Some(Verdict::Refused(refusals))
    } else if earlier.is_empty() {
        None
    } else if earlier.iter().any(differs) {
        Some(Verdict::Mistake(Mistake::RequestIdReused(request.id.clone())))
    } else if earlier.len() < request.accounts.len() {
        Some(Verdict::Mistake(Mistake::ResultPruned(request.id.clone())))
    } else {
        Some(Verdict::Replayed(earlier))
    })
}

/// Runs every operation, past refused ones too, so that the answer names all who block it.
pub(super) fn run_all(draft: &mut Draft, operations: &[Operation]) -> Result<Vec<Note>, Mistake> {
    let mut notes = Vec::with_capacity(operations.len());
    for (index, operation) in operations.iter().enumerate() {
        draft.index = index;
        let claim = characters::check_claim(draft, &operation.player, operation.claim);
        draft.carry_on(claim)?;
        let mut note = Note::default();
        let ruling = run(draft, &operation.player, &operation.verb, &mut note);
        draft.carry_on(ruling)?;
        notes.push(note);
    }
    items::seat_the_waiting(draft)?;
    Ok(notes)
}

fn run(draft: &mut Draft, player: &Player, verb: &Verb, note: &mut Note) -> Ruling {
    if verb.recipient() == Some(player) {
        return Err(Mistake::invalid("recipient", "must differ from player").into());
    }
    match verb {
        Verb::Consume { tag, amount } => limits::consume(draft, player, tag, *amount),
        Verb::ResetUsage { tag } => limits::reset(draft, player, tag),
        Verb::OverrideLimit { tag, max_uses, until_millis } => {
            limits::set_override(draft, player, tag, *max_uses, *until_millis)
        }
        Verb::AdjustBalance { currency, delta } => currency::adjust(draft, player, currency, *delta),
        Verb::TransferCurrency { currency, amount, recipient } => {
            currency::transfer(draft, player, currency, *amount, recipient)
        }
        Verb::Create { definition, count, container, when_full, expires_millis } => {
            let grant = items::Grant {
                definition,
                count: count.get(),
                container,
                when_full: *when_full,
                expires_millis: *expires_millis,
            };
            items::grant(draft, player, &grant).map(|ungranted| note.ungranted = ungranted)
        }
        Verb::Destroy { target, count } => items::destroy(draft, player, *target, *count),
        Verb::Take { definition, count, container } => items::take(draft, player, definition, *count, container),
        Verb::Move { target, to } => items::move_item(draft, player, *target, to),
        Verb::Swap { target, other } => items::swap(draft, player, *target, *other),
        Verb::Resize { container, capacity } => items::resize(draft, player, container, *capacity),
        Verb::Transfer { target, count, recipient, container } => {
            items::transfer(draft, player, *target, *count, recipient, container)
        }
        Verb::Split { target, count, slot } => stackable::split(draft, player, *target, *count, *slot),
        Verb::Merge { target, into, count } => stackable::merge(draft, player, *target, *into, *count),
        Verb::Wear { wear } => durability::wear(draft, player, wear),
        Verb::Repair { target } => durability::repair(draft, player, *target),
        Verb::Equip { target, class, slot } => equipment::equip(draft, player, *target, class.as_ref(), *slot),
        Verb::Unequip { target, to } => equipment::unequip(draft, player, *target, to),
        Verb::Reforge { target } => equipment::reforge(draft, player, *target),
        Verb::Enhance { target } => enhance::enhance(draft, player, *target).map(|outcome| note.enhanced = outcome),
        Verb::Use { target, class } => usable::use_item(draft, player, *target, class.as_ref()),
        Verb::ClearCooldown { group } => usable::clear_cooldown(draft, player, group),
        Verb::SetExpiry { target, deadline_millis } => expiring::set_deadline(draft, player, *target, *deadline_millis),
        Verb::Sell { target, count, vendor } => vendor::sell(draft, player, *target, *count, vendor),
        Verb::BuyBack { target } => vendor::buy_back(draft, player, *target),
        Verb::SetPiece { target, piece, fields, until_millis } => {
            custom::set(draft, player, *target, piece, fields, *until_millis)
        }
        Verb::RemovePiece { target, piece } => custom::remove(draft, player, *target, piece),
        Verb::Claim => characters::claim(draft, player),
        Verb::Redeem { offer, quantity, expected_price, when_full } => {
            offers::redeem(draft, player, offer, *quantity, expected_price.as_ref(), *when_full)
                .map(|redeemed| *note = redeemed)
        }
        Verb::Refund { request, indexes, costs } => refund::refund(draft, player, request, indexes, *costs),
        Verb::Restore { request, item, container, expires_millis } => {
            refund::restore(draft, player, request, *item, container, *expires_millis)
        }
        Verb::DeleteCharacter => characters::delete(draft, player),
        Verb::Sweep => items::sweep(draft, &player.account),
        Verb::Void => Ok(()),
        Verb::Erase => {
            draft.record(player, Effect::Erased);
            Ok(())
        }
    }
}

/// Deals an allowed request's changes out to one entry for each account.
fn entries(request: &Request, draft: Draft, notes: Vec<Note>, stamp: i32) -> Vec<Arc<Entry>> {
    let state = draft.base;
    let mut entries: Vec<_> = (request.accounts.iter())
        .map(|account| Entry {
            account: account.clone(),
            position: Position { sequence: state.accounts.get(account).map_or(0, |it| it.head.sequence) + 1, stamp },
            request_id: request.id.clone(),
            fingerprint: request.fingerprint,
            time_millis: state.now_millis,
            catalog: state.catalog,
            caller: request.caller.clone(),
            reason: request.reason.clone(),
            others: request.accounts.iter().filter(|other| *other != account).cloned().collect(),
            steps: Vec::new(),
        })
        .collect();
    let mut changes = draft.changes.into_iter().peekable();
    for (index, (operation, note)) in request.operations.iter().zip(notes).enumerate() {
        let (own, received): (Vec<_>, Vec<_>) = std::iter::from_fn(|| changes.next_if(|it| it.index == index))
            .partition(|it| it.account == operation.player.account);
        let recipient = operation.verb.recipient().filter(|it| it.account != operation.player.account);
        let sides = [(Some(&operation.player), own, note, false), (recipient, received, Note::default(), true)];
        for (player, changes, note, received) in sides {
            let Some(player) = player else { continue };
            let step = Step {
                index,
                operation: Name::trusted(operation.name),
                character: player.character.clone(),
                received,
                note,
                changes: changes.into_iter().map(|it| it.change).collect(),
            };
            if let Some(entry) = entries.iter_mut().find(|entry| entry.account == player.account) {
                entry.steps.push(step);
            }
        }
    }
    entries.into_iter().map(Arc::new).collect()
}
