//! The one way in which the console changes anything: fill in, see the effect, give a reason, confirm.
//!
//! The preview is a GET, whose address holds the request id. So however often it is reloaded, gone back to, shared or
//! confirmed, it takes effect once.

mod action;
mod confirming;
mod corrections;
mod effects;
mod envelope;
mod game;
mod inputs;
mod letters;
mod plan;
mod subject;
mod testing;

use axum::Form;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use uuid::Uuid;

pub use action::Action;
pub use confirming::{check_typed, reason_field, typing_field};
pub use corrections::{
    CHARGEBACK, COLLECT, DELETE_CHARACTER, END_OVERRIDE, ERASE, FREEZE, GRANT_AGAIN, OVERRIDE_LIMIT, REFUND,
    RESET_LIMIT, RESTORE_CHARACTER, RESTORE_ITEM, REVERSE, UNFREEZE,
};
pub use envelope::{Envelope, REQUEST_ID};
pub use game::{ROLL_BACK, SWITCH};
pub use letters::{BROADCAST, CANCEL_BROADCAST, COMPENSATE, RETURN_LETTER};
use plan::Outcome;
pub use testing::{CONSUME, GIVE, REDEEM};

use super::addresses::{self, ACTION};
use super::fields::Fields;
use super::layout::{Page, Shown};
use super::link::Link;
use super::players::page_about;
use super::problem::Problem;
use super::visit::Visit;
use super::widgets::{Tone, card, notice, player_link};

#[rustfmt::skip]
const ALL: [&Action; 23] = [
    &REFUND, &REVERSE, &CHARGEBACK, &COLLECT, &RESTORE_ITEM, &GRANT_AGAIN, &RESET_LIMIT, &OVERRIDE_LIMIT, &END_OVERRIDE,
    &FREEZE, &UNFREEZE, &DELETE_CHARACTER, &RESTORE_CHARACTER, &ERASE, &COMPENSATE, &RETURN_LETTER, &BROADCAST,
    &CANCEL_BROADCAST, &SWITCH, &ROLL_BACK, &GIVE, &CONSUME, &REDEEM,
];

/// The value of `done` after an upload, which has a form of its own.
pub const PUBLISHED: &str = "publish";

fn named(name: &str) -> Option<&'static Action> {
    ALL.into_iter().find(|action| action.name == name)
}

/// The action that the query names.
fn chosen(visit: &Visit) -> Result<&'static Action, Problem> {
    let action = named(visit.query().text("do")).ok_or_else(|| Problem::not_found("There is no such action."))?;
    if action.is_offered(visit) { Ok(action) } else { Err(Problem::not_allowed()) }
}

pub async fn preview(visit: Visit) -> Result<Response, Problem> {
    let action = chosen(&visit)?;
    if !inputs::are_complete(action.inputs, visit.query()) {
        return Ok(page(&visit, action, html! {}).await?.into_response());
    }
    let Ok(request_id) = visit.query().text(REQUEST_ID).parse() else {
        return Ok(visit.here_with(REQUEST_ID, Uuid::now_v7()).into_response());
    };
    let envelope = Envelope::of_preview(&visit, request_id);
    let last_step = match action.run(&visit, &envelope).await {
        Ok(Outcome::Allowed(effect)) => html! {
            (card("What will happen", effect))
            (confirmation(&visit, action, &envelope.as_form()))
        },
        Ok(Outcome::AlreadyDone) => {
            let back = action.back(visit.query());
            notice(
                Tone::Warning,
                html! { "This has been done already. " a href=(back) { "Go back" } ", to start another." },
            )
        }
        Ok(Outcome::Refused(why)) => refusal(&why),
        Err(problem) => problem.notice(),
    };
    Ok(page(&visit, action, last_step).await?.into_response())
}

/// The action and its inputs are in the query, as they were for the preview. The form has the rest.
pub async fn confirm(visit: Visit, Form(form): Form<Fields>) -> Result<Response, Problem> {
    let action = chosen(&visit)?;
    let attempt = async {
        action.words_to_type(visit.query()).map_or(Ok(()), |words| check_typed(words, &form))?;
        action.run(&visit, &Envelope::of_confirmation(&form)?).await
    };
    let (status, last_step) = match attempt.await {
        Ok(Outcome::Allowed(_) | Outcome::AlreadyDone) => return Ok(destination(&visit, action, &form).into_response()),
        Ok(Outcome::Refused(why)) => (http::StatusCode::CONFLICT, refusal(&why)),
        // It keeps its request id, since it may have taken effect.
        Err(problem) => (problem.status, html! { (problem.notice()) (confirmation(&visit, action, &form)) }),
    };
    Ok(Page { status, ..page(&visit, action, last_step).await? }.into_response())
}

fn destination(visit: &Visit, action: &Action, form: &Fields) -> Link {
    let back = action.back(visit.query()).with("done", action.name);
    if visit.query().has("account") && action.name != ERASE.name {
        back.with("request", form.text(REQUEST_ID))
    } else {
        back
    }
}

/// For the page that an action leads back to. The script then takes `done` out of its address.
pub fn notice_of_success(visit: &Visit) -> Markup {
    let query = visit.query();
    let done = match (query.text("done"), named(query.text("done"))) {
        (_, Some(action)) => action.done,
        (PUBLISHED, None) => "Published. Every replica has it within a second.",
        _ => return html! {},
    };
    let transaction = addresses::transaction(query.text("account"), query.text("request"));
    notice(Tone::Good, html! { (done) @if query.has("request") { " " a href=(transaction) { "See the transaction" } } })
}

fn refusal(why: &[String]) -> Markup {
    notice(Tone::Bad, html! { strong { "This cannot be done." } @for sentence in why { p { (sentence) } } })
}

fn confirmation(visit: &Visit, action: &Action, form: &Fields) -> Markup {
    let words_to_type = action.words_to_type(visit.query());
    html! {
        form.card.padded.stack method="post" action=(visit.here) {
            (Envelope::hidden_inputs(form))
            (reason_field(form))
            @if let Some(words) = words_to_type { (typing_field(words)) }
            .row {
                button.primary.danger[words_to_type.is_some()] { (action.title) }
                a.quiet href=(action.back(visit.query())) { "Cancel" }
                small { "On " strong { (visit.site.environment()) } ", as " bdi { (visit.person.name) } }
            }
        }
    }
}

async fn page(visit: &Visit, action: &Action, last_step: Markup) -> Shown {
    let player = visit.query().has("account").then(|| visit.query().player()).transpose()?;
    let subject = subject::of(visit, action).await?;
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
