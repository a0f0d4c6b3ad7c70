//! Claiming a character at login, and deleting one.

use super::items::Item;
use super::kinds::tallies::Tally;
use super::kinds::{Kind, Part, Rows};
use super::pieces::custom;
use super::{Draft, Name, Owner, Player, Reason, Refusal, Ruling, Scope};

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
    let (declared, now_millis) = (&draft.catalog.pieces, draft.now_millis);
    if !declared.values().any(|piece| piece.temporary) {
        return Ok(());
    }
    let is_temporary = |name: &Name| declared.get(name).is_some_and(|piece| piece.temporary);
    let has_any = |item: &Item| item.pieces.with_gems().flat_map(|pieces| pieces.custom.keys()).any(is_temporary);
    for item in draft.items_where(player, |item| !item.is_gone(now_millis) && has_any(item))? {
        custom::drop_where(draft, item, |name, _| is_temporary(name));
    }
    Ok(())
}

/// All that a character has, as the request has left it so far.
pub(super) fn rows_of(draft: &Draft, character: &Owner) -> Ruling<Rows> {
    let account = draft.require(&character.account, Part::all_seen_by(character.as_player().viewer()))?;
    let mut rows = account.rows.held_by(|it| *it == character.holder);
    for recorded in &draft.changes {
        if recorded.account == character.account && recorded.change.holder == character.holder {
            rows.apply(&recorded.change);
        }
    }
    Ok(rows)
}

/// Removes all that the character owns. Its claim rises, which fences off whoever still hosts it.
pub(super) fn delete(draft: &mut Draft, player: &Player) -> Ruling {
    let owner = player.owner(Scope::Character, &"deleting a character")?;
    let rows = rows_of(draft, &owner)?;
    for kind in Kind::all() {
        kind.rules().delete_character(draft, &rows, &owner)?;
    }
    next_claim(draft, &owner)
}
