//! Letters as stored state. Their rules are in `mail`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Effect, KindRules, Part, Rows, Topic};
use crate::rules::audit::{Comparison, CountChange};
use crate::rules::journal::Change;
use crate::rules::mail::{self, Letter, LetterKey, LetterKind, Outline};
use crate::rules::state::Account;
use crate::rules::view::{Context, LastOfEach, RemovedLetter, View};
use crate::rules::{AccountId, Draft, Owner, Ruling, Viewer};

#[derive(Clone, Debug)]
pub enum KnownLetter {
    Present(Arc<Letter>),
    /// It was removed in memory, so a later load must not bring it back.
    Removed,
}

impl KnownLetter {
    pub fn present(&self) -> Option<&Letter> {
        match self {
            Self::Present(letter) => Some(letter),
            Self::Removed => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct MailChange {
    /// The letter afterwards or, if it was removed, as it last stood.
    pub letter: Letter,
    pub removed: bool,
    /// 1 if its attachments entered this mailbox, -1 if they left it, and else 0.
    pub delta: i64,
    pub cause: MailCause,
}

/// Why a letter changed. The protos describe each but the first, under the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MailCause {
    Read,
    Sent,
    Claimed,
    Returned,
    Deleted,
    Expired,
    Destroyed,
    CharacterDeleted,
    Restored,
}

impl Rows {
    pub fn letters_seen_by<'r>(&'r self, viewer: &'r Viewer) -> impl Iterator<Item = &'r Letter> {
        self.letters.values().filter_map(KnownLetter::present).filter(|letter| viewer.sees(&letter.holder))
    }

    /// Of every letter that is known, in outline or in full.
    pub fn all_outlines(&self) -> BTreeMap<LetterKey, Outline> {
        let mut outlines = self.outlines.clone();
        self.lay_letters_over(&mut outlines);
        outlines
    }

    fn lay_letters_over(&self, outlines: &mut BTreeMap<LetterKey, Outline>) {
        for (key, known) in &self.letters {
            match known.present() {
                Some(letter) => outlines.insert(*key, letter.outline()),
                None => outlines.remove(key),
            };
        }
    }
}

impl Draft<'_> {
    /// As it is stored, whether or not it has passed its deadline.
    pub(in crate::rules) fn letter(&self, account: &AccountId, key: LetterKey) -> Ruling<Option<Letter>> {
        if self.known_letter(account, key).is_none() {
            self.require(account, [Part::Letter(key.id)])?;
        }
        Ok(self.known_letter(account, key).and_then(KnownLetter::present).cloned())
    }

    fn known_letter(&self, account: &AccountId, key: LetterKey) -> Option<&KnownLetter> {
        let drafted = self.overlay.get(account).and_then(|rows| rows.letters.get(&key));
        drafted.or_else(|| self.base.accounts.get(account)?.rows.letters.get(&key))
    }

    /// Those that `is_wanted` picks of the account's letters that are in memory.
    pub(in crate::rules) fn known_letters(
        &self,
        account: &AccountId,
        is_wanted: impl Fn(&Letter) -> bool,
    ) -> Vec<Letter> {
        let loaded = self.base.accounts.get(account).map(|account| &account.rows);
        let layers = loaded.into_iter().chain(self.overlay.get(account));
        let known = BTreeMap::from_iter(layers.flat_map(|rows| &rows.letters));
        known.into_values().filter_map(KnownLetter::present).filter(|letter| is_wanted(letter)).cloned().collect()
    }

    /// Of all of the account's letters.
    pub(in crate::rules) fn outlines(&self, account: &AccountId) -> Ruling<BTreeMap<LetterKey, Outline>> {
        let mut outlines = self.require(account, [Part::Outlines])?.rows.all_outlines();
        if let Some(drafted) = self.overlay.get(account) {
            drafted.lay_letters_over(&mut outlines);
        }
        Ok(outlines)
    }

    /// Adds a letter, or replaces one that is in memory.
    pub(in crate::rules) fn put_letter(&mut self, account: &AccountId, letter: Letter, cause: MailCause) {
        let before = self.known_letter(account, letter.key()).and_then(KnownLetter::present);
        let delta = holding(Some(&letter)) - holding(before);
        self.record_letter(account, MailChange { letter, removed: false, delta, cause });
    }

    /// Only a restore needs the words of a letter that has gone, so otherwise the journal does not repeat them.
    pub(in crate::rules) fn remove_letter(&mut self, account: &AccountId, mut letter: Letter, cause: MailCause) {
        if cause != MailCause::CharacterDeleted {
            letter.subject.clear();
            letter.text.clear();
        }
        let delta = -holding(Some(&letter));
        self.record_letter(account, MailChange { letter, removed: true, delta, cause });
    }

    fn record_letter(&mut self, account: &AccountId, change: MailChange) {
        self.record(&Owner::new(account, &change.letter.holder), Effect::Mail(Box::new(change)));
    }
}

/// 1 for a letter that holds attachments.
fn holding(letter: Option<&Letter>) -> i64 {
    letter.is_some_and(Letter::holds_attachments).into()
}

pub(super) struct Mail;

impl KindRules for Mail {
    fn topic(&self) -> Topic {
        Topic::Inventory
    }

    fn apply(&self, change: &Change, rows: &mut Rows) {
        if let Some(MailChange { letter, removed, .. }) = change.mail() {
            let known = if *removed { KnownLetter::Removed } else { KnownLetter::Present(letter.clone().into()) };
            rows.letters.insert(letter.key(), known);
        }
    }

    fn effect_that_undoes(&self, change: &Change, layers: &[&Rows]) -> Option<Effect> {
        let change = change.mail()?;
        let before = layers.iter().find_map(|rows| rows.letters.get(&change.letter.key()));
        let before = before.and_then(KnownLetter::present);
        let (letter, removed) = (before.unwrap_or(&change.letter).clone(), before.is_none());
        Some(Effect::Mail(Box::new(MailChange { letter, removed, delta: -change.delta, cause: change.cause })))
    }

    fn show_changes(&self, changes: &[&Change], context: &Context, view: &mut View) {
        let mut last = LastOfEach::default();
        for change in changes.iter().filter_map(|change| change.mail()) {
            last.insert(change.letter.key(), change);
        }
        for MailChange { letter, removed, cause, .. } in last.into_values() {
            if letter.kind == LetterKind::Sent {
                view.sent_mail.push(context.held(letter.clone()));
            }
            let is_gone = match letter.kind {
                LetterKind::DoneMark => !removed,
                LetterKind::ReadMark | LetterKind::Sent => false,
                _ => *removed,
            };
            if is_gone {
                view.removed_mail.push(RemovedLetter {
                    owner: context.owner(&letter.holder),
                    id: letter.id,
                    cause: *cause,
                });
            } else if !removed {
                view.mail.extend(letter.in_mailbox_at(context.time_millis).map(|letter| context.held(letter)));
            }
        }
    }

    fn show_all(&self, rows: &Rows, viewer: &Viewer, context: &Context, view: &mut View) {
        for letter in rows.letters_seen_by(viewer) {
            view.mail.extend(letter.in_mailbox_at(context.time_millis).map(|letter| context.held(letter)));
            if letter.is_on_its_way(context.time_millis) {
                view.sent_mail.push(context.held(letter.clone()));
            }
        }
    }

    fn delete_character(&self, draft: &mut Draft, _: &Rows, character: &Owner) -> Ruling {
        mail::close_mailbox(draft, character)
    }

    fn audit_change<'a>(&self, change: &'a Change, before: &Rows) -> Option<CountChange<'a>> {
        let MailChange { letter, removed, delta, .. } = change.mail()?;
        let before = before.letters.get(&letter.key()).map(|known| holding(known.present()));
        let after = holding(Some(letter).filter(|_| !removed));
        Some(CountChange { subject: &letter.id, before, delta: *delta, after })
    }

    fn audit_rows(&self, replayed: &Rows, stored: &Account, comparison: &mut Comparison) {
        let expected = replayed.letters.iter().map(|(key, known)| (key, known.present()));
        comparison
            .compare(expected, stored.rows.letters.iter().filter_map(|(key, known)| Some((key, known.present()?))));
    }
}
