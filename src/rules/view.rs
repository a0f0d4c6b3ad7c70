//! What callers are shown of an account: all of it, or what some changes left behind. Replies,
//! replays, history, exports and streams are all made from this.

use std::collections::BTreeMap;

use super::catalog::Catalog;
use super::items::Item;
use super::journal::Change;
use super::kinds::items::ItemCause;
use super::kinds::mail::MailCause;
use super::kinds::{Kind, Rows};
use super::limits::Standing;
use super::mail::{Letter, MailId};
use super::{AccountId, Holder, Name, Owner, Viewer};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub usages: Vec<Standing>,
    pub items: Vec<Item>,
    pub removed_items: Vec<RemovedItem>,
    pub sold_items: Vec<Item>,
    pub balances: Vec<OwnedNumber>,
    pub cooldowns: Vec<OwnedNumber>,
    pub capacities: Vec<OwnedNumber>,
    pub pity: Vec<OwnedNumber>,
    pub claim: Option<i64>,
    pub mail: Vec<HeldLetter>,
    pub removed_mail: Vec<RemovedLetter>,
    /// Senders' copies, which no frame has.
    pub sent_mail: Vec<HeldLetter>,
    /// Only for exports, so no change shows in it.
    pub is_frozen: bool,
}

impl View {
    /// Whether a watch has anything to send of it.
    #[deny(unused_variables)]
    pub fn shows_in_frames(&self) -> bool {
        let Self {
            usages,
            items,
            removed_items,
            sold_items: _,
            balances,
            cooldowns,
            capacities,
            pity,
            claim: _,
            mail,
            removed_mail,
            sent_mail: _,
            is_frozen: _,
        } = self;
        let numbers = balances.len() + cooldowns.len() + capacities.len() + pity.len();
        usages.len() + items.len() + removed_items.len() + mail.len() + removed_mail.len() + numbers > 0
    }

    /// Adds where `changes` left things.
    pub fn add_changes(&mut self, changes: &[&Change], context: &Context) {
        for kind in Kind::all() {
            kind.rules().show_changes(changes, context, self);
        }
    }

    /// Adds all of these kinds that `viewer` sees.
    pub fn add_all(&mut self, kinds: impl IntoIterator<Item = Kind>, rows: &Rows, viewer: &Viewer, context: &Context) {
        for kind in kinds {
            kind.rules().show_all(rows, viewer, context, self);
        }
    }

    /// Leaves only what belongs to characters.
    #[deny(unused_variables)]
    pub fn drop_what_is_shared(&mut self) {
        let Self {
            usages,
            items,
            removed_items,
            sold_items,
            balances,
            cooldowns,
            capacities,
            pity,
            claim: _,
            mail,
            removed_mail,
            sent_mail,
            is_frozen: _,
        } = self;
        usages.retain(|it| it.owner.holder != Holder::Account);
        removed_items.retain(|it| it.item.owner.holder != Holder::Account);
        for items in [items, sold_items] {
            items.retain(|it| it.owner.holder != Holder::Account);
        }
        removed_mail.retain(|it| it.owner.holder != Holder::Account);
        for letters in [mail, sent_mail] {
            letters.retain(|it| it.letter.holder != Holder::Account);
        }
        for numbers in [balances, cooldowns, capacities, pity] {
            numbers.retain(|it| it.owner.holder != Holder::Account);
        }
    }
}

/// Whose state is shown, under which catalog, and as of when.
pub struct Context<'a> {
    pub account: &'a AccountId,
    pub catalog: &'a Catalog,
    pub time_millis: i64,
}

impl Context<'_> {
    pub fn owner(&self, holder: &Holder) -> Owner {
        Owner::new(self.account, holder)
    }

    pub fn held(&self, letter: Letter) -> HeldLetter {
        HeldLetter { account: self.account.clone(), letter }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct HeldLetter {
    pub account: AccountId,
    pub letter: Letter,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RemovedLetter {
    pub owner: Owner,
    pub id: MailId,
    pub cause: MailCause,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RemovedItem {
    /// As it last stood.
    pub item: Item,
    pub cause: ItemCause,
}

/// A number that an owner has of something: a balance, a cooldown's end, a capacity, a count of misses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnedNumber {
    pub owner: Owner,
    pub id: Name,
    pub value: i64,
}

/// Numbers of one sort within an account, in the order of a listing: by id, and then by holder.
#[derive(Default)]
pub struct Numbers(BTreeMap<(Name, Holder), i64>);

impl Numbers {
    pub fn set(&mut self, id: &Name, holder: &Holder, value: i64) {
        self.0.insert((id.clone(), holder.clone()), value);
    }

    pub fn set_if_absent(&mut self, id: &Name, holder: &Holder, value: i64) {
        self.0.entry((id.clone(), holder.clone())).or_insert(value);
    }

    pub fn into_list(self, account: &AccountId) -> impl Iterator<Item = OwnedNumber> {
        self.0.into_iter().map(|((id, holder), value)| OwnedNumber { owner: Owner::new(account, &holder), id, value })
    }
}

/// The last value set for each key, in the order in which the keys first came.
pub type LastOfEach<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
