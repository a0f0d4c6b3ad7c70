//! Claiming a character at login, and deleting one.

use super::journal::{Cause, Effect};
use super::limits::Usage;
use super::pieces::custom;
use super::state::{Part, Tally};
use super::{Draft, Player, Reason, Refusal, Ruling, Scope};

/// Refuses a game server whose claim on the character has been superseded.
pub(super) fn check_claim(draft: &Draft, player: &Player, claim: i64) -> Ruling {
    if claim == 0 {
        return Ok(());
    }
    let latest = draft.tally(&player.owner(Scope::Character, &"a claim")?, &Tally::Claim)?;
    if claim != latest {
        let message = format!("this write carries claim {claim}, and the character's latest is {latest}");
        return Err(Refusal::new(Reason::StaleClaim, message).into());
    }
    Ok(())
}

fn next_claim(draft: &mut Draft, owner: &Player) -> Ruling {
    let number = draft.tally(owner, &Tally::Claim)? + 1;
    draft.set_tally(owner, Tally::Claim, number)
}

pub(super) fn claim(draft: &mut Draft, player: &Player) -> Ruling {
    let owner = player.owner(Scope::Character, &"a claim")?;
    next_claim(draft, &owner)?;
    if !draft.catalog.pieces.values().any(|piece| piece.temporary) {
        return Ok(());
    }
    for mut item in draft.all_items(&owner)? {
        if !item.is_gone(draft.now_millis) && custom::drop_temporary(&mut item, draft.catalog) {
            draft.update(item);
        }
    }
    Ok(())
}

/// Removes all that the character owns. Its claim rises, which fences off whoever still hosts it.
pub(super) fn delete(draft: &mut Draft, player: &Player) -> Ruling {
    let owner = player.owner(Scope::Character, &"deleting a character")?;
    let character = &owner.character;
    let parts = [Part::Usages, Part::Tallies, Part::Items].map(|part| part(character.clone()));
    let mut known = draft.require(&owner.account, parts)?.clone();
    let drafted = draft.changes.iter().filter(|recorded| recorded.account == owner.account);
    drafted.for_each(|recorded| known.apply(&recorded.change));

    for ((holder, tag), usage) in known.usages {
        if holder == *character && usage != Usage::default() {
            draft.record(&owner, Effect::Usage { tag, usage: Usage::default(), delta: -usage.used });
        }
    }
    for ((holder, tally), value) in known.tallies {
        if holder == *character && tally != Tally::Claim && value != 0 {
            draft.record(&owner, Effect::Tally { tally, value: 0, delta: -value });
        }
    }
    for item in draft.all_items(&owner)? {
        if item.owner == owner {
            draft.remove(item, Cause::CharacterDeleted);
        }
    }
    next_claim(draft, &owner)
}
