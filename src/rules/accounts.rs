//! What is done to an account as a whole.

use super::kinds::{Effect, Part};
use super::{Draft, Player, Reason, Refusal, Ruling, items, mail};

/// Clears out what has passed its deadline, so that watchers hear of it.
pub(super) fn sweep(draft: &mut Draft, player: &Player) -> Ruling {
    let account = &player.account;
    draft.require(account, [Part::DueItems, Part::DueLetters])?;
    if items::sweep(draft, account)? + mail::sweep(draft, account)? == 0 {
        return Err(Refusal::new(Reason::NothingToDo, "nothing is due").into());
    }
    Ok(())
}

pub(super) fn erase(draft: &mut Draft, player: &Player) -> Ruling {
    mail::close_account(draft, &player.account)?;
    draft.record(&player.as_owner(), Effect::Erased);
    Ok(())
}
