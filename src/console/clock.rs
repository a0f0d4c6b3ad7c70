//! The QA clock.

use axum::Form;
use maud::html;

use super::addresses::CLOCK;
use super::fields::Fields;
use super::layout::{Page, Shown};
use super::link::Link;
use super::problem::Problem;
use super::visit::Visit;
use super::widgets::{Tone, badge, card, field};
use super::words::time;
use crate::rules::{DAY_MILLIS, HOUR_MILLIS};
use crate::v1;

const JUMPS: [(&str, i64); 4] =
    [("10 minutes", HOUR_MILLIS / 6), ("1 hour", HOUR_MILLIS), ("1 day", DAY_MILLIS), ("1 week", 7 * DAY_MILLIS)];

pub async fn page(visit: Visit) -> Shown {
    visit.must_be_granted("SetClock")?;
    if !visit.game.test_clock {
        return Err(Problem::not_found("This server keeps real time. Only one for testing has a clock to set."));
    }
    let (now_millis, is_frozen) = (visit.now_millis(), visit.game.clock_frozen);
    let jumps = html! {
        form.padded.stack method="post" {
            p.figure { span data-clock { (time::instant(now_millis)) } " UTC" }
            p.muted { "Limits, deadlines and offers follow this clock, for every player and on every replica." }
            @if is_frozen { input type="hidden" name="frozen" value="yes"; }
            .row {
                @for (name, millis) in JUMPS { button name="jump" value=(millis) { "+ " (name) } }
                button name="real" value="yes" { "Back to real time" }
            }
        }
    };
    let input = html! { input type="datetime-local" name="time" required value=(time::for_input(now_millis)); };
    let exact = html! {
        form.filters method="post" {
            (field("Time (UTC)", input))
            label.check { input type="checkbox" name="frozen" value="yes" checked[is_frozen]; "Stop it there" }
            button.primary { "Set the clock" }
        }
    };
    let body = html! { .narrow.stack { (card("The game's time", jumps)) (card("Go to a time", exact)) } };
    let badges = if is_frozen { badge(Tone::Warning, "Stopped") } else { badge(Tone::Good, "Running") };
    Ok(Page { badges, ..Page::new("Clock", body) })
}

pub async fn set(visit: Visit, Form(form): Form<Fields>) -> Result<Link, Problem> {
    let unix_millis = match form.number("jump")? {
        Some(millis) => visit.now_millis().saturating_add(millis),
        None => form.time("time")?,
    };
    visit.api.admin().set_clock(v1::SetClockRequest { unix_millis, frozen: form.has("frozen") }).await?;
    Ok(Link::to(CLOCK))
}
