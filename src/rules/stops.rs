//! What stops an exploit from spreading: the catalog's switches, and freezing an account.

use serde::{Deserialize, Serialize};

use super::kinds::tallies::Tally;
use super::{AccountId, Draft, Holder, Mistake, Owner, Player, Reason, Refusal, Ruling};

/// Each is a key of the catalog's `[switches]`, and is on unless that says otherwise.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Switch {
    /// Transfers between accounts.
    Trading,
    /// Sending and claiming players' letters. The game's own go on.
    Mail,
    Selling,
}

impl Switch {
    pub fn key(self) -> &'static str {
        self.into()
    }
}

pub(super) fn must_be_on(draft: &Draft, switch: Switch) -> Ruling {
    if draft.catalog.switched_off.contains(&switch) {
        let message = format!("{} is switched off for everybody", switch.key());
        return Err(Refusal::new(Reason::SwitchedOff, message).about(&switch.key()).into());
    }
    Ok(())
}

/// For a transfer. What stays within an account is no trade.
pub(super) fn check_trade(draft: &mut Draft, player: &Player, recipient: &Player) -> Ruling {
    if player.account != recipient.account {
        must_be_on(draft, Switch::Trading)?;
    }
    Ok(note_if_frozen(draft, player, &recipient.account)?)
}

/// Notes a refusal if something of `giver`'s would leave a frozen account.
pub(super) fn note_if_frozen(draft: &mut Draft, giver: &Player, destination: &AccountId) -> Result<(), Mistake> {
    if giver.account == *destination {
        return Ok(());
    }
    let ruling = must_not_be_frozen(draft, giver);
    draft.keep_going(ruling).map(drop)
}

fn must_not_be_frozen(draft: &Draft, giver: &Player) -> Ruling {
    if is_frozen(draft, &giver.account)? {
        let message = "this account is frozen, so no items or currency can leave it";
        return Err(Refusal::new(Reason::AccountFrozen, message).blaming(giver).into());
    }
    Ok(())
}

pub(super) fn is_frozen(draft: &Draft, account: &AccountId) -> Ruling<bool> {
    Ok(draft.tally(&Owner::new(account, &Holder::Account), &Tally::Frozen)? != 0)
}

pub(super) fn set_frozen(draft: &mut Draft, account: &AccountId, frozen: bool) -> Ruling {
    if is_frozen(draft, account)? == frozen {
        let message = if frozen { "this account is already frozen" } else { "this account is not frozen" };
        return Err(Refusal::new(Reason::NothingToDo, message).into());
    }
    draft.set_tally(&Owner::new(account, &Holder::Account), Tally::Frozen, frozen.into())
}
