//! Reading a mailbox as a player sees it.

use super::{Letter, broadcasts};
use crate::rules::kinds::{Kind, Part};
use crate::rules::{Draft, Player, Ruling};

/// The stored letters and the broadcasts that the player can claim, in order of id.
pub fn waiting_for(draft: &Draft, player: &Player) -> Ruling<Vec<Letter>> {
    let viewer = player.viewer();
    let account = draft.require(&player.account, [Part::All(Kind::Mail, viewer.clone()), Part::Broadcasts])?;
    let mut letters = broadcasts::waiting_for(account, draft.base);
    letters.extend(account.rows.letters_seen_by(&viewer).filter_map(|letter| letter.in_mailbox_at(draft.now_millis)));
    letters.sort_by_key(|letter| letter.id);
    Ok(letters)
}

/// The player's own letters whose attachments are on their way, in order of id.
pub fn sent_by(draft: &Draft, player: &Player) -> Ruling<Vec<Letter>> {
    let viewer = player.viewer();
    let rows = &draft.require(&player.account, [Part::All(Kind::Mail, viewer.clone())])?.rows;
    Ok(rows.letters_seen_by(&viewer).filter(|letter| letter.is_on_its_way(draft.now_millis)).cloned().collect())
}
