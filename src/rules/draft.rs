//! The overlay on which a request is tried. A refusal throws it away.

use std::sync::Arc;

use foldhash::HashMap;

use super::catalog::Catalog;
use super::items::Handling;
use super::journal::{Change, Entry};
use super::kinds::{Effect, Part, Rows};
use super::loot::Promise;
use super::request::Request;
use super::state::{Account, Need, State};
use super::{AccountId, Dice, Mistake, Owner, Player, Refusal, RequestId, Seed};

/// Why a rule did not run to its end.
#[derive(Debug)]
pub enum Stop {
    Needs(Vec<Need>),
    Refused(Box<Refusal>),
    Mistake(Mistake),
}

/// What a rule returns.
pub type Ruling<T = ()> = Result<T, Stop>;

impl Stop {
    /// Edits it, if it is a refusal.
    pub(super) fn with_refusal(self, edit: impl FnOnce(Refusal) -> Refusal) -> Self {
        match self {
            Self::Refused(refusal) => edit(*refusal).into(),
            other => other,
        }
    }
}

impl From<Need> for Stop {
    fn from(need: Need) -> Self {
        Self::Needs(vec![need])
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(Box::new(refusal))
    }
}

impl From<Mistake> for Stop {
    fn from(mistake: Mistake) -> Self {
        Self::Mistake(mistake)
    }
}

/// A change, with the operation that made it and the account that it belongs to.
pub(super) struct Recorded {
    pub operation_index: usize,
    pub account: AccountId,
    pub change: Change,
}

/// Somebody who takes part in an operation, other than its own player.
pub(super) struct Party {
    pub operation_index: usize,
    pub player: Player,
}

/// The loaded state, and the changes that a request has made to it so far. Each [kind of
/// state](super::kinds) adds the methods by which rules read and change it.
pub struct Draft<'a> {
    pub catalog: &'a Catalog,
    pub now_millis: i64,
    pub(super) base: &'a State,
    /// The rows that the request has changed, which hide those of `base`.
    pub(super) overlay: HashMap<AccountId, Rows>,
    /// `None` in a preview or a read, which therefore cannot reveal a roll.
    pub(super) seed: Option<&'a Seed>,
    /// The request, if its grants count against an allowance.
    pub(super) support_request: Option<&'a Request>,
    /// The current operation's dice, once it has asked for them.
    dice: Option<Dice>,
    operation_index: usize,
    pub(super) parties: Vec<Party>,
    pub(super) changes: Vec<Recorded>,
    /// Within an optional group: for each of its changes, the change that takes it back.
    pub(super) undo: Option<Vec<Recorded>>,
    pub(super) undone_changes: usize,
    pub(super) handling: Handling,
    /// The loot that is to be rolled once the request is allowed.
    pub(super) promises: Vec<Promise<'a>>,
    pub(super) needs: Vec<Need>,
    pub(super) refusals: Vec<Refusal>,
}

impl<'a> Draft<'a> {
    pub fn new(base: &'a State, catalog: &'a Catalog, seed: Option<&'a Seed>) -> Self {
        Self {
            catalog,
            now_millis: base.now_millis,
            base,
            overlay: HashMap::default(),
            seed,
            support_request: None,
            dice: None,
            operation_index: 0,
            parties: Vec::new(),
            changes: Vec::new(),
            undo: None,
            undone_changes: 0,
            handling: Handling::default(),
            promises: Vec::new(),
            needs: Vec::new(),
            refusals: Vec::new(),
        }
    }

    /// From here on, changes, parties and refusals belong to this operation.
    pub(super) fn begin_operation(&mut self, index: usize) {
        self.operation_index = index;
        self.dice = None;
    }

    pub(super) fn operation_index(&self) -> usize {
        self.operation_index
    }

    /// `None` in a preview.
    pub fn dice(&mut self) -> Option<&mut Dice> {
        let seed = self.seed?;
        Some(self.dice.get_or_insert_with(|| seed.dice_for(self.operation_index)))
    }

    /// Notes a refusal or a need instead of stopping at it, so that one pass finds all of them.
    /// Returns the rule's value if it ran to its end.
    pub(super) fn keep_going<T>(&mut self, ruling: Ruling<T>) -> Result<Option<T>, Mistake> {
        match ruling {
            Ok(value) => return Ok(Some(value)),
            Err(Stop::Mistake(mistake)) => return Err(mistake),
            Err(Stop::Needs(needs)) => self.needs.extend(needs),
            Err(Stop::Refused(refusal)) => {
                self.refusals.push(Refusal { operation_index: self.operation_index, ..*refusal });
            }
        }
        Ok(None)
    }

    /// Makes somebody a party to the current operation, which may then change their account.
    ///
    /// The request need not have named them. The engine loads only accounts that it has locked, and
    /// starts a request again to lock one more. To involve many with one restart, [keep going](Self::keep_going).
    pub(super) fn involve(&mut self, party: &Player) -> Ruling {
        if self.account(&party.account)?.erased {
            return Err(Refusal::account_erased(&party.account).into());
        }
        self.parties.push(Party { operation_index: self.operation_index, player: party.clone() });
        Ok(())
    }

    /// The account as it was loaded, with no promise of any rows.
    pub fn account(&self, account: &AccountId) -> Ruling<&'a Account> {
        Ok(self.base.get(account, Part::Head)?)
    }

    /// The account as it was loaded, with all of `parts`. Asking for them at once takes one round trip.
    pub fn require(&self, account: &AccountId, parts: impl IntoIterator<Item = Part>) -> Ruling<&'a Account> {
        let needs: Vec<_> = parts.into_iter().filter_map(|part| self.base.get(account, part).err()).collect();
        if !needs.is_empty() {
            return Err(Stop::Needs(needs));
        }
        self.account(account)
    }

    /// The sequence of the account's newest journal entry.
    pub fn sequence(&self, account: &AccountId) -> Ruling<i64> {
        Ok(self.account(account)?.head.sequence)
    }

    /// The owner must be the operation's player or [a party](Self::involve), or share an account with one.
    pub(super) fn record(&mut self, owner: &Owner, effect: Effect) {
        let change = Change { holder: owner.holder.clone(), effect };
        if let Some(undo) = &mut self.undo {
            let loaded = self.base.accounts.get(&owner.account).map(|account| &account.rows);
            let layers = Vec::from_iter(self.overlay.get(&owner.account).into_iter().chain(loaded));
            let effect = change.effect.kind().and_then(|kind| kind.rules().effect_that_undoes(&change, &layers));
            undo.extend(effect.map(|effect| Recorded {
                operation_index: self.operation_index,
                account: owner.account.clone(),
                change: Change { holder: owner.holder.clone(), effect },
            }));
        }
        self.overlay.entry(owner.account.clone()).or_default().apply(&change);
        self.changes.push(Recorded { operation_index: self.operation_index, account: owner.account.clone(), change });
    }

    /// The account's part of an earlier request.
    pub(super) fn entry(&self, account: &AccountId, request: &RequestId) -> Ruling<&'a Arc<Entry>> {
        let entry = self.base.get(account, Part::Entry(request.clone()))?.entry(request);
        Ok(entry.ok_or_else(|| Mistake::unknown("request", request))?)
    }
}
