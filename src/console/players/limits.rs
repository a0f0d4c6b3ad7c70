//! Where a player stands against the limits.

use maud::{Markup, html};

use super::holdings::shared_mark;
use super::page_about;
use crate::console::actions::{Action, END_OVERRIDE, OVERRIDE_LIMIT, RESET_LIMIT};
use crate::console::addresses::PLAYER_LIMITS;
use crate::console::api::{FULL_PAGE, every_page};
use crate::console::layout::Shown;
use crate::console::link::Link;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::{Tone, badge, card_with_tools, countdown, empty, filters, pager, query_input};
use crate::console::words::{grouped, limit, uses_left};
use crate::v1;

const ON_OVERVIEW: usize = 8;
const PAGE_SIZE: usize = 50;

/// Those in use come first, and then those that refill, such as energy.
async fn all_usages(visit: &Visit, player: &v1::Player) -> Result<Vec<v1::Usage>, Problem> {
    let usages = every_page(|page_token| async move {
        let player = Some(player.clone());
        let request = v1::ListUsageRequest { player, page_size: FULL_PAGE, page_token, ..Default::default() };
        let page = visit.api.limits().list_usage(request).await?.into_inner();
        Ok((page.usages, page.next_page_token))
    });
    let mut usages = usages.await?;
    usages.sort_by_key(|usage| (!(usage.overridden || is_spent(usage)), usage.refill_every_millis == 0));
    Ok(usages)
}

/// A rest bonus starts empty, which is not the player's doing.
fn is_spent(usage: &v1::Usage) -> bool {
    usage.used_count > 0 && usage.for_each_unused.is_empty()
}

pub async fn card(visit: &Visit, player: &v1::Player) -> Result<Markup, Problem> {
    let usages = all_usages(visit, player).await?;
    let all = html! {
        @if usages.len() > ON_OVERVIEW { a href=(Link::to(PLAYER_LIMITS).about(player)) { "All " (usages.len()) } }
    };
    Ok(card_with_tools("Limits", all, list(visit, player, &usages[..usages.len().min(ON_OVERVIEW)])))
}

pub async fn page(visit: Visit) -> Shown {
    let player = visit.query().player()?;
    let wanted = visit.query().text("q").trim().to_lowercase();
    let mut usages = all_usages(&visit, &player).await?;
    usages
        .retain(|it| [&it.action_tag, &limit(&it.action_tag)].iter().any(|name| name.to_lowercase().contains(&wanted)));
    let page = visit.query().part_of(&usages, "page", PAGE_SIZE)?;
    let body = html! {
        section.card.narrow {
            (filters(&Link::to(PLAYER_LIMITS).about(&player), query_input(&visit, "Name", "q", "search")))
            (list(&visit, &player, page.entries))
            (pager(&visit, "page", &page.next_page_token))
        }
    };
    Ok(page_about(&player, format!("Limits of {}", super::name_of(&player)), body))
}

fn list(visit: &Visit, player: &v1::Player, usages: &[v1::Usage]) -> Markup {
    if usages.is_empty() {
        return empty("There are no limits to show.");
    }
    html! { ul.rows { @for usage in usages { (row(visit, player, usage)) } } }
}

fn row(visit: &Visit, player: &v1::Player, usage: &v1::Usage) -> Markup {
    let name = limit(&usage.action_tag);
    let link = |action: &Action, text| {
        action.text_link(visit, action.link().about(player).with("limit", &usage.action_tag), text)
    };
    html! {
        li.limit {
            .spread {
                span title=(usage.action_tag) { strong { (name) } (shared_mark(&usage.owner)) }
                span.number { (uses_left(usage)) }
            }
            progress value=(usage.remaining) max=(usage.max_uses.max(1)) aria-label={ (name) ", uses left" } {}
            .spread {
                small { (outlook(visit, usage)) }
                .links {
                    @if is_spent(usage) { (link(&RESET_LIMIT, "Reset")) }
                    (link(&OVERRIDE_LIMIT, "Change maximum"))
                }
            }
            @if usage.overridden {
                .spread {
                    small {
                        (badge(Tone::Warning, "Own maximum"))
                        @if let ends @ 1.. = usage.override_expires_unix_millis { " Ends " (countdown(visit, ends)) }
                    }
                    .links { (link(&END_OVERRIDE, "Return to the usual")) }
                }
            }
        }
    }
}

/// What will happen to it, and when.
fn outlook(visit: &Visit, usage: &v1::Usage) -> Markup {
    let until = |millis| countdown(visit, millis);
    html! {
        @if usage.closed {
            (badge(Tone::Warning, "Closed")) " "
            @if usage.opens_unix_millis > 0 { "Opens " (until(usage.opens_unix_millis)) }
        } @else if usage.max_uses == 0 {
            "Cannot be used"
        } @else if !usage.for_each_unused.is_empty() {
            "Fills from unused " (limit(&usage.for_each_unused))
        } @else if usage.next_refill_unix_millis > 0 {
            "+" (grouped(usage.refill_amount)) " " (until(usage.next_refill_unix_millis))
            ", full " (until(usage.full_unix_millis))
        } @else if usage.refill_every_millis > 0 {
            "Full"
        } @else if usage.next_reset_unix_seconds > 0 {
            "Resets " (until(usage.next_reset_unix_seconds.saturating_mul(1000)))
        } @else {
            "Never resets"
        }
        @if usage.banked_count > 0 && usage.for_each_unused.is_empty() {
            " · " (grouped(usage.banked_count)) " carried over"
        }
        @if usage.granted_count > 0 { " · " (grouped(usage.granted_count)) " granted" }
    }
}
