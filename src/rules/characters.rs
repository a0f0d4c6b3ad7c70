//! Claiming a character at login, and deleting one.

use super::kinds::tallies::Tally;
use super::kinds::{Kind, Part};
use super::pieces::custom;
use super::{Draft, Owner, Player, Reason, Refusal, Ruling, Scope};

/// Refuses a game server whose claim on the character has been superseded.
pub(super) fn check_claim(draft: &Draft, player: &Player, claim: i64) -> Ruling {
    let latest = draft.tally(&player.owner(Scope::Character, &"a claim")?, &Tally::Claim)?;
    if claim != latest {
        let message = format!("this write carries claim {claim}, and the character's latest is {latest}");
        return Err(Refusal::new(Reason::StaleClaim, message).into());
    }
    Ok(())
}

fn next_claim(draft: &mut Draft, owner: &Owner) -> Ruling {
    let number = draft.tally(owner, &Tally::Claim)? + 1;
    draft.set_tally(owner, Tally::Claim, number)
}

pub(super) fn claim(draft: &mut Draft, player: &Player) -> Ruling {
    let owner = player.owner(Scope::Character, &"a claim")?;
    next_claim(draft, &owner)?;
    if !draft.catalog.pieces.values().any(|piece| piece.temporary) {
        return Ok(());
    }
    for mut item in draft.all_items(player)? {
        if !item.is_gone(draft.now_millis) && custom::drop_temporary(&mut item, draft.catalog) {
            draft.update(item);
        }
    }
    Ok(())
}

/// Removes all that the character owns. Its claim rises, which fences off whoever still hosts it.
pub(super) fn delete(draft: &mut Draft, player: &Player) -> Ruling {
    let owner = player.owner(Scope::Character, &"deleting a character")?;
    let mut rows = draft.require(&owner.account, Part::all_seen_by(player.viewer()))?.rows.clone();
    for recorded in &draft.changes {
        if recorded.account == owner.account {
            rows.apply(&recorded.change);
        }
    }
    for kind in Kind::all() {
        kind.rules().delete_character(draft, &rows, &owner)?;
    }
    next_claim(draft, &owner)
}
