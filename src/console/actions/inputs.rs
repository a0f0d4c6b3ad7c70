//! What an action asks before its preview.

use maud::{Markup, html};

use super::envelope::REQUEST_ID;
use crate::console::catalog::suggestions::{Suggest, picker};
use crate::console::fields::Fields;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::{field, select};
use crate::console::words::{Thing, Words, title};
use crate::grpc::auth::Role;
use crate::rules::items::bag;

const MOST_GIFTS: usize = 20;
/// How many empty rows follow the gifts that are filled in.
const SPARE_GIFTS: usize = 2;

pub struct Input {
    name: &'static str,
    label: &'static str,
    control: Control,
    is_required: bool,
}

pub enum Control {
    Text,
    LongText,
    Number,
    Time,
    Checkbox,
    Picker(Suggest),
    Container,
    /// Rows of a thing and an amount. [`gifts`] reads them.
    Gifts,
}

pub const fn required(name: &'static str, label: &'static str, control: Control) -> Input {
    Input { name, label, control, is_required: true }
}

pub const fn optional(name: &'static str, label: &'static str, control: Control) -> Input {
    Input { name, label, control, is_required: false }
}

pub fn are_complete(inputs: &[Input], query: &Fields) -> bool {
    inputs.iter().all(|input| !input.is_required || query.has(input.name))
}

pub fn has(inputs: &[Input], name: &str) -> bool {
    inputs.iter().any(|input| input.name == name)
}

fn gift_fields(row: usize) -> (String, String) {
    (format!("gift.{row}"), format!("gift.{row}.amount"))
}

pub fn gifts(words: &Words, query: &Fields) -> Result<Vec<(Thing, i64)>, Problem> {
    let mut gifts = Vec::new();
    for (what, amount) in (1..=MOST_GIFTS).map(gift_fields) {
        match (query.has(&what), query.number(&amount)?) {
            (true, amount) => gifts.push((words.find(query.text(&what))?, amount.unwrap_or(1))),
            (false, Some(amount)) => return Err(Problem::invalid(format!("Say what to give {amount} of."))),
            (false, None) => {}
        }
    }
    Ok(gifts)
}

/// With hidden inputs for the rest of the query, which says what the action is about.
pub fn controls(visit: &Visit, inputs: &[Input]) -> Markup {
    // Other inputs make another request, which needs an id of its own.
    let is_kept = |name: &str| !has(inputs, name) && !name.starts_with("gift.") && name != REQUEST_ID;
    html! {
        @for (name, value) in visit.query().iter().filter(|(name, _)| is_kept(name)) {
            input type="hidden" name=(name) value=(value);
        }
        @for input in inputs { (input.control(visit)) }
    }
}

impl Input {
    fn control(&self, visit: &Visit) -> Markup {
        let Self { name, label, is_required, .. } = *self;
        let value = visit.query().text(name);
        let plain = |kind: &str| {
            html! {
                input.wide[kind == "text"] type=(kind) name=(name) value=(value) required[is_required];
            }
        };
        let control = match self.control {
            Control::Text => plain("text"),
            Control::Number => plain("number"),
            Control::Time => plain("datetime-local"),
            Control::LongText => html! { textarea name=(name) rows="3" { (value) } },
            Control::Picker(what) => return picker(visit, label, what, name),
            Control::Container => {
                let others =
                    visit.words.catalog.containers.iter().filter(|(id, it)| **id != bag() && it.gear_slots.is_empty());
                let all = Vec::from_iter(others.map(|(id, _)| (id.as_str(), title(id.as_str()))));
                select(name, value, "The bag", all.iter().map(|(id, name)| (*id, name.as_str())))
            }
            Control::Checkbox => {
                return html! {
                    label.check { input type="checkbox" name=(name) value="yes" checked[!value.is_empty()]; (label) }
                };
            }
            Control::Gifts => return gift_rows(visit, label),
        };
        field(label, control)
    }
}

fn gift_rows(visit: &Visit, label: &str) -> Markup {
    let query = visit.query();
    let filled = (1..=MOST_GIFTS).rfind(|row| query.has(&gift_fields(*row).0)).unwrap_or(0);
    let allowance = &visit.words.catalog.allowance;
    let daily = visit.words.bundle(&allowance.goods.shown(), &allowance.uses);
    html! {
        fieldset.stack {
            legend { (label) }
            @for row in 1..=(filled + SPARE_GIFTS).min(MOST_GIFTS) {
                @let (what, amount) = gift_fields(row);
                .row {
                    (picker(visit, &format!("Gift {row}"), Suggest::Things, &what))
                    @let input = html! { input type="number" min="1" name=(amount) value=(query.text(&amount)); };
                    (field(&format!("Amount {row}"), input))
                }
            }
            @if !visit.person.roles().contains(&Role::Admin) {
                small {
                    @if daily.is_empty() { "The catalog gives support no allowance, so you can send only words." }
                    @else { "Your allowance for a day: " (daily.join(", ")) "." }
                }
            }
        }
    }
}
