//! The one way in which the console changes anything: fill in, see the effect, give a reason, confirm.
//!
//! The preview is a GET, so it has an address. It makes the request id, so a confirmation that is sent twice, by a double
//! click or a reload, takes effect once.

mod action;
mod corrections;
mod effects;
mod game;
mod inputs;
mod letters;
mod plan;
mod testing;

use axum::Form;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

pub use action::Action;
pub use corrections::{
    CHARGEBACK, DELETE_CHARACTER, END_OVERRIDE, ERASE, FREEZE, GRANT_AGAIN, OVERRIDE_LIMIT, REFUND, RESET_LIMIT,
    RESTORE_CHARACTER, RESTORE_ITEM, REVERSE, UNFREEZE,
};
pub use game::{ROLL_BACK, SWITCH};
pub use letters::{BROADCAST, CANCEL_BROADCAST, COMPENSATE, RETURN_LETTER};
pub use plan::{Envelope, Outcome};
pub use testing::{CONSUME, GIVE, REDEEM};

use super::addresses::{self, ACTION};
use super::fields::Fields;
use super::layout::{Page, Shown};
use super::link::Link;
use super::players::page_about;
use super::problem::Problem;
use super::visit::Visit;
use super::widgets::{Tone, card, field, notice, player_link, when};
use super::words::{limit, story};
use crate::rules::request::check_reason;
use crate::v1;

const MOST_UNDONE_SHOWN: usize = 10;

#[rustfmt::skip]
const ALL: [&Action; 22] = [
    &REFUND, &REVERSE, &CHARGEBACK, &RESTORE_ITEM, &GRANT_AGAIN, &RESET_LIMIT, &OVERRIDE_LIMIT, &END_OVERRIDE, &FREEZE,
    &UNFREEZE, &DELETE_CHARACTER, &RESTORE_CHARACTER, &ERASE, &COMPENSATE, &RETURN_LETTER, &BROADCAST,
    &CANCEL_BROADCAST, &SWITCH, &ROLL_BACK, &GIVE, &CONSUME, &REDEEM,
];

fn named(name: &str) -> Option<&'static Action> {
    ALL.into_iter().find(|action| action.name == name)
}

/// The action that the query names.
fn chosen(visit: &Visit) -> Result<&'static Action, Problem> {
    let action = named(visit.query().text("do")).ok_or_else(|| Problem::not_found("There is no such action."))?;
    if action.is_offered(visit) { Ok(action) } else { Err(Problem::not_allowed()) }
}

pub async fn preview(visit: Visit) -> Shown {
    let action = chosen(&visit)?;
    if !inputs::are_complete(action.inputs, visit.query()) {
        return page(&visit, action, html! {}).await;
    }
    let envelope = Envelope::of_preview(&visit);
    let last_step = match action.run(&visit, &envelope).await {
        Ok(Outcome::Allowed(effect)) => html! {
            (card("What will happen", effect))
            (confirmation(&visit, action, &Envelope::first_fields(&visit)))
        },
        Ok(Outcome::Refused(why)) => refusal(&why),
        Err(problem) => problem.notice(),
    };
    page(&visit, action, last_step).await
}

/// The action and its inputs are in the query, as they were for the preview. The form has the rest.
pub async fn confirm(visit: Visit, Form(form): Form<Fields>) -> Result<Response, Problem> {
    let action = chosen(&visit)?;
    let attempt = async {
        check_confirmed(action, visit.query(), &form)?;
        action.run(&visit, &Envelope::of_confirmation(&form)?).await
    };
    let (status, last_step) = match attempt.await {
        Ok(Outcome::Allowed(_)) => return Ok(destination(&visit, action, &form).into_response()),
        Ok(Outcome::Refused(why)) => (http::StatusCode::CONFLICT, refusal(&why)),
        // It keeps its request id, since it may have taken effect.
        Err(problem) => (problem.status, html! { (problem.notice()) (confirmation(&visit, action, &form)) }),
    };
    Ok(Page { status, ..page(&visit, action, last_step).await? }.into_response())
}

fn check_confirmed(action: &Action, query: &Fields, form: &Fields) -> Result<(), Problem> {
    match action.words_to_type(query) {
        Some(words) if form.text("typed").trim() != words.trim() => {
            Err(Problem::invalid(format!("Nothing was done. To confirm, type “{words}” exactly.")))
        }
        _ => Ok(()),
    }
}

fn destination(visit: &Visit, action: &Action, form: &Fields) -> Link {
    let back = action.back(visit.query()).with("done", action.name);
    if visit.query().has("account") && action.name != ERASE.name {
        back.with("request", form.text("request_id"))
    } else {
        back
    }
}

/// For the page that an action leads back to.
pub fn notice_of_success(visit: &Visit) -> Markup {
    let query = visit.query();
    let Some(action) = named(query.text("done")) else { return html! {} };
    let transaction = addresses::transaction(query.text("account"), query.text("request"));
    notice(
        Tone::Good,
        html! { (action.done) @if query.has("request") { " " a href=(transaction) { "See the transaction" } } },
    )
}

fn refusal(why: &[String]) -> Markup {
    notice(Tone::Bad, html! { strong { "This cannot be done." } @for sentence in why { p { (sentence) } } })
}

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

fn confirmation(visit: &Visit, action: &Action, form: &Fields) -> Markup {
    let words_to_type = action.words_to_type(visit.query());
    html! {
        form.card.padded.stack method="post" action=(visit.here) {
            (Envelope::hidden_inputs(form))
            (reason_field(form))
            @if let Some(words) = words_to_type {
                label.field {
                    span { "This is hard or impossible to undo. To confirm, type " strong { bdi { (words) } } }
                    input name="typed" required autocomplete="off" spellcheck="false";
                }
            }
            .row {
                button.primary.danger[words_to_type.is_some()] { (action.title) }
                a.quiet href=(action.back(visit.query())) { "Cancel" }
                small { "On " strong { (visit.site.environment()) } ", as " bdi { (visit.person.name) } }
            }
        }
    }
}

/// What the action is about, besides its player.
async fn subject(visit: &Visit, action: &Action) -> Result<Markup, Problem> {
    let query = visit.query();
    if query.has("limit") && !inputs::has(action.inputs, "limit") {
        return Ok(html! { p { "The limit " strong { (limit(query.text("limit"))) } } });
    }
    if let Some(version) = query.number("version")? {
        return Ok(html! { p { "From version " (visit.game.catalog_version) " to " strong { "version " (version) } } });
    }
    if !query.has("request") {
        return Ok(html! {});
    }
    let (player, request_id) = (Some(query.player()?), query.owned("request"));
    let request = v1::GetTransactionRequest { player, request_id, ..Default::default() };
    let original = visit.api.support().get_transaction(request).await?.into_inner().transaction.unwrap_or_default();
    let index = query.number("operation")?;
    let undone = original.results.iter().filter(|it| index.is_none_or(|index| index == i64::from(it.operation_index)));
    Ok(html! {
        div {
            a href=(addresses::transaction(query.text("account"), &original.request_id)) { (when(original.time_unix_millis)) }
            @for result in undone.take(MOST_UNDONE_SHOWN) {
                p { strong { (story::tell(&visit.words, result, &original.other_account_ids)) } }
            }
        }
    })
}

async fn page(visit: &Visit, action: &Action, last_step: Markup) -> Shown {
    let player = visit.query().has("account").then(|| visit.query().player()).transpose()?;
    let subject = subject(visit, action).await?;
    let body = html! {
        .halves {
            section.card.padded.stack {
                @if let Some(player) = &player { p { "For " (player_link(player)) } }
                (subject)
                p.muted { (action.explanation) }
                @if !action.inputs.is_empty() {
                    form.stack action=(ACTION) data-inputs {
                        (inputs::controls(visit, action.inputs))
                        .row { button { "Preview" } }
                    }
                }
            }
            .stack #preview { (last_step) }
        }
    };
    Ok(match (&player, action.home) {
        (_, Some((path, name))) => Page::new(action.title, body).under(Link::to(path), name),
        (Some(player), None) => page_about(player, action.title, body),
        (None, None) => Page::new(action.title, body),
    })
}
