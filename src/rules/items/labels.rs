//! Labels, by which an operation names a stack that an earlier one of its request has made.

use std::fmt;

use arrayvec::ArrayString;

use super::{ItemRef, Target};
use crate::rules::ids::check_text;
use crate::rules::{Draft, ItemId, Mistake, Reason, Refusal, Ruling};

const MAX_LABEL_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(ArrayString<MAX_LABEL_BYTES>);

impl Label {
    pub fn parse(field: &str, text: &str) -> Result<Self, Mistake> {
        check_text(field, text, MAX_LABEL_BYTES)?;
        if text.starts_with('$') {
            return Err(Mistake::invalid(field, "has a $ too many: the label sword is named as $sword"));
        }
        Ok(Self(ArrayString::from(text).unwrap_or_default()))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}", self.0)
    }
}

pub(super) struct Labelled {
    /// `None` if the operation did not get as far as making it.
    id: Option<ItemId>,
    /// Whether the request rolls its stats.
    rolls: bool,
    operation_index: usize,
}

impl Draft<'_> {
    pub(super) fn declare_label(&mut self, label: Label, rolls: bool) -> Result<(), Mistake> {
        let labelled = Labelled { id: None, rolls, operation_index: self.operation_index() };
        match self.handling.labels.insert(label, labelled) {
            Some(_) => Err(Mistake::invalid("label", format!("makes {label} a second time"))),
            None => Ok(()),
        }
    }

    pub(super) fn attach_label(&mut self, label: Label, id: ItemId) {
        self.handling.labels.entry(label).and_modify(|labelled| labelled.id = Some(id));
    }

    /// An optional group's labels end with it.
    pub(in crate::rules) fn end_labels_from(&mut self, operation_index: usize) {
        self.handling.labels.retain(|_, labelled| labelled.operation_index < operation_index);
    }

    pub(super) fn labelled_id(&self, label: Label) -> Ruling<ItemId> {
        let Some(labelled) = self.handling.labels.get(&label) else {
            let problem = format!(
                "is {label}, and no earlier create_item of this request has that label, outside optional groups that have ended"
            );
            return Err(Mistake::invalid("item_id", problem).into());
        };
        let unmade = || Refusal::new(Reason::ItemNotHeld, format!("the operation that makes {label} was refused"));
        Ok(labelled.id.ok_or_else(unmade)?)
    }

    /// For a rule whose outcome follows an item's rolled stats, as wear does through a bonus to durability.
    pub(in crate::rules) fn must_not_follow_a_roll(&self, target: Target) -> Result<(), Mistake> {
        let rolls = match target.item {
            ItemRef::Label(label) => self.handling.labels.get(&label).is_some_and(|labelled| labelled.rolls),
            ItemRef::Id(id) => self.handling.rolled_by_import.contains(&id),
        };
        if rolls {
            let problem = "names an item whose stats this request rolls; wear or repair it in a later request";
            return Err(Mistake::invalid("item_id", problem));
        }
        Ok(())
    }

    /// The id of an imported item can be worked out ahead, and then serves as a label would.
    pub(in crate::rules) fn mark_rolled_by_import(&mut self, id: ItemId) {
        self.handling.rolled_by_import.insert(id);
    }
}
