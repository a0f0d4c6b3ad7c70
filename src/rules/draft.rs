//! The overlay on which a request is tried. A refusal throws it away.

use std::sync::Arc;

use foldhash::HashMap;

use super::catalog::Catalog;
use super::items::Handling;
use super::journal::{Change, Effect, Entry};
use super::limits::Usage;
use super::state::{Account, Need, Part, State, Tally};
use super::{AccountId, Mistake, Player, Refusal, RequestId, TagKey};

/// The source of every roll and item id: cryptographic, and seedable by tests.
pub type Dice = rand::rngs::StdRng;

/// Why a rule did not run to its end.
#[derive(Debug)]
pub enum Stop {
    Needs(Vec<Need>),
    Refused(Box<Refusal>),
    Mistake(Mistake),
}

pub type Ruling<T = ()> = Result<T, Stop>;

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
    pub index: usize,
    pub account: AccountId,
    pub change: Change,
}

pub struct Draft<'a> {
    pub catalog: &'a Catalog,
    pub now_millis: i64,
    pub(super) base: &'a State,
    pub(super) overlay: HashMap<AccountId, Account>,
    /// `None` in a preview or a read, which therefore cannot reveal a roll.
    pub(super) dice: Option<&'a mut Dice>,
    /// The operation being run.
    pub(super) index: usize,
    pub(super) changes: Vec<Recorded>,
    pub(super) handling: Handling,
    pub(super) needs: Vec<Need>,
    pub(super) refusals: Vec<Refusal>,
}

impl<'a> Draft<'a> {
    pub fn new(base: &'a State, catalog: &'a Catalog, dice: Option<&'a mut Dice>) -> Self {
        Self {
            catalog,
            now_millis: base.now_millis,
            base,
            overlay: HashMap::default(),
            dice,
            index: 0,
            changes: Vec::new(),
            handling: Handling::default(),
            needs: Vec::new(),
            refusals: Vec::new(),
        }
    }

    /// Notes a refusal or a need and carries on, so that one pass finds all of them.
    pub(super) fn carry_on<T>(&mut self, ruling: Ruling<T>) -> Result<Option<T>, Mistake> {
        match ruling {
            Ok(value) => return Ok(Some(value)),
            Err(Stop::Mistake(mistake)) => return Err(mistake),
            Err(Stop::Needs(needs)) => self.needs.extend(needs),
            Err(Stop::Refused(refusal)) => self.refusals.push(Refusal { operation_index: self.index, ..*refusal }),
        }
        Ok(None)
    }

    /// Asks for all of `parts` at once, which saves a round trip for each but the first.
    pub fn require(&self, account: &AccountId, parts: impl IntoIterator<Item = Part>) -> Ruling<&'a Account> {
        let needs: Vec<_> = parts.into_iter().filter_map(|part| self.base.get(account, part).err()).collect();
        if !needs.is_empty() {
            return Err(Stop::Needs(needs));
        }
        Ok(self.base.get(account, Part::Head)?)
    }

    /// The sequence of the account's newest journal entry.
    pub fn sequence(&self, account: &AccountId) -> Ruling<i64> {
        Ok(self.base.get(account, Part::Head)?.head.sequence)
    }

    pub(super) fn record(&mut self, owner: &Player, effect: Effect) {
        let change = Change { character: owner.character.clone(), effect };
        self.overlay.entry(owner.account.clone()).or_default().apply(&change);
        self.changes.push(Recorded { index: self.index, account: owner.account.clone(), change });
    }

    pub(super) fn usage(&self, owner: &Player, tag: &TagKey) -> Ruling<Usage> {
        let key = (owner.character.clone(), tag.clone());
        let base = self.base.get(&owner.account, Part::Usage(key.0.clone(), key.1.clone()))?;
        let drafted = self.overlay.get(&owner.account).and_then(|account| account.usages.get(&key));
        Ok(drafted.or_else(|| base.usages.get(&key)).copied().unwrap_or_default())
    }

    pub(super) fn tally(&self, owner: &Player, tally: &Tally) -> Ruling<i64> {
        let key = (owner.character.clone(), tally.clone());
        let base = self.base.get(&owner.account, Part::Tally(key.0.clone(), key.1.clone()))?;
        let drafted = self.overlay.get(&owner.account).and_then(|account| account.tallies.get(&key));
        Ok(drafted.or_else(|| base.tallies.get(&key)).copied().unwrap_or_default())
    }

    pub(super) fn set_tally(&mut self, owner: &Player, tally: Tally, value: i64) -> Ruling {
        // Tallies are never negative, so their difference fits.
        let delta = value - self.tally(owner, &tally)?;
        self.record(owner, Effect::Tally { tally, value, delta });
        Ok(())
    }

    /// The account's part of an earlier request.
    pub(super) fn entry(&self, account: &AccountId, request: &RequestId) -> Ruling<&'a Arc<Entry>> {
        let entry = self.base.get(account, Part::Entry(request.clone()))?.entry(request);
        Ok(entry.ok_or_else(|| Mistake::unknown("request", request))?)
    }
}
