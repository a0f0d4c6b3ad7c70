//! What a person types to confirm a change.

use maud::{Markup, html};

use crate::console::fields::Fields;
use crate::console::problem::Problem;
use crate::console::widgets::field;
use crate::rules::request::check_reason;

/// Every change asks for one.
pub fn reason_field(form: &Fields) -> Markup {
    let input =
        html! { input.wide name="reason" required maxlength="256" value=(form.text("reason")) autocomplete="off"; };
    field("Reason, such as the ticket's number", input)
}

pub fn reason_in(form: &Fields) -> Result<String, Problem> {
    let reason = form.text("reason").trim();
    if reason.is_empty() {
        return Err(Problem::invalid("Give a reason. Whoever reads the history will want it."));
    }
    check_reason(reason).map_err(|_| Problem::invalid("The reason must be one short line."))?;
    Ok(reason.to_owned())
}

/// For what cannot be undone.
pub fn typing_field(words: &str) -> Markup {
    html! {
        label.field {
            span { "This is hard or impossible to undo. To confirm, type " strong { bdi { (words) } } }
            input name="typed" required autocomplete="off" spellcheck="false";
        }
    }
}

pub fn check_typed(words: &str, form: &Fields) -> Result<(), Problem> {
    if form.text("typed").trim() != words.trim() {
        return Err(Problem::invalid(format!("Nothing was done. To confirm, type “{words}” exactly.")));
    }
    Ok(())
}
