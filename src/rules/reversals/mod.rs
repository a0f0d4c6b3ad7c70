//! Undoing part of an earlier request. Each part can be undone once, by whichever of these comes first.

mod characters;
mod lost_items;
mod paying_back;
mod purchases;
mod refunds;
mod taking_back;

pub(super) use characters::restore_character;
pub use lost_items::LostItem;
pub(super) use lost_items::restore_item;
pub use purchases::IfGoodsAreGone;
pub(super) use purchases::reverse_purchase;
pub(super) use refunds::refund;

use super::items::{Item, Units};
use super::journal::{Entry, Side, Step};
use super::kinds::items::{ItemCause, ItemChange};
use super::kinds::tallies::Tally;
use super::{Draft, Holder, ItemId, Mistake, Name, Owner, Player, Ruling};

/// A part of a step that can be undone by itself.
#[derive(Clone, Copy)]
enum Undone {
    /// The uses that it consumed, but for those that paid for something.
    Uses,
    /// The currency and items that it cost.
    Costs,
    /// What one stack lost.
    Item(ItemId),
    /// The purchase or the deletion.
    Whole,
}

/// The record that one part of one step has been undone.
struct ReversalMark {
    owner: Owner,
    tally: Tally,
    sequence: i64,
}

impl ReversalMark {
    fn new(entry: &Entry, step: &Step, part: Undone) -> Self {
        let part = match part {
            Undone::Uses => "uses".to_owned(),
            Undone::Costs => "costs".to_owned(),
            Undone::Item(id) => id.to_string(),
            Undone::Whole => "whole".to_owned(),
        };
        let sequence = entry.position.sequence;
        let tally = Tally::Reversal(Name::trusted(&format!("{sequence}/{}/{part}", step.index)));
        Self { owner: Owner::new(&entry.account, &Holder::Account), tally, sequence }
    }

    fn is_set(&self, draft: &Draft) -> Ruling<bool> {
        Ok(draft.tally(&self.owner, &self.tally)? != 0)
    }

    fn set(self, draft: &mut Draft) -> Ruling {
        draft.set_tally(&self.owner, self.tally, self.sequence)
    }
}

/// The player's steps with these indexes or, with none, all of them.
fn own_steps<'e>(entry: &'e Entry, player: &Player, indexes: &[usize]) -> Result<Vec<&'e Step>, Mistake> {
    let viewer = player.viewer();
    let mut steps = Vec::from_iter(entry.steps.iter().filter(|it| it.side == Side::Actor && viewer.sees(&it.holder())));
    if let Some(index) = indexes.iter().find(|index| !steps.iter().any(|step| step.index == **index)) {
        let problem = format!("holds {index}, which was no operation of this player");
        return Err(Mistake::invalid("operation_indexes", problem));
    }
    if !indexes.is_empty() {
        steps.retain(|step| indexes.contains(&step.index));
    }
    Ok(steps)
}

/// Who made the step.
fn actor(entry: &Entry, step: &Step) -> Player {
    Player { account: entry.account.clone(), character: step.character.clone() }
}

/// Whether the units went as part of what their step cost.
fn is_payment(change: &ItemChange) -> bool {
    matches!(change.cause, ItemCause::Spent | ItemCause::Taken)
}

/// What a change took away: the same stack if all of it went, or else a new one.
fn lost_units(draft: &mut Draft, change: &ItemChange) -> Result<Units, Mistake> {
    let count = -change.delta;
    if change.removed {
        return Ok(Units { stack: Item { count, ..change.item.clone() }, origin: None });
    }
    draft.part_of(&change.item, count)
}
