//! One page for an account and its characters.

use maud::{Markup, html};

use super::{containers, history, holdings, limits, mail};
use crate::console::actions::{self, Action};
use crate::console::addresses::{self, EXPORT, HISTORY, PLAYER_CHANGES, PLAYERS, STAFF_LOG};
use crate::console::api::{FULL_PAGE, every_page};
use crate::console::layout::{Page, Shown};
use crate::console::link::Link;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::{Tab, Tone, badge, notice, tabs};
use crate::v1;

enum Standing {
    Known { is_frozen: bool },
    NeverWritten,
    Erased,
}

pub async fn page(visit: Visit) -> Shown {
    let mut player = visit.query().player()?;
    let characters = characters(&visit, &player.account_id).await?;
    if player.character_id.is_empty()
        && let Some(first) = characters.iter().find(|it| it.holds_anything).or(characters.first())
    {
        player.character_id = first.character_id.clone();
    }
    let standing = standing(&visit, &player.account_id).await?;
    let page = |body| Page::new(&player.account_id, body).under(Link::to(PLAYERS), "Players");
    if let Standing::Erased = standing {
        return Ok(page(notice(Tone::Warning, html! { "This account was erased. Nothing of it is left to show." })));
    }

    let (balances, limits, pity, containers, sold, mail, recent) = tokio::try_join!(
        holdings::balances(&visit, &player),
        limits::card(&visit, &player),
        holdings::pity(&visit, &player),
        containers::cards(&visit, &player),
        holdings::sold_items(&visit, &player),
        mail::cards(&visit, &player),
        history::recent(&visit, &player),
    )?;
    let body = html! {
        (notice_of(&standing, &player.account_id))
        .bar { (character_tabs(&player, &characters)) (testing_tools(&visit, &player)) }
        (balances)
        .columns {
            .stack { (containers) (sold) (recent) }
            .stack { (limits) (mail) (pity) }
        }
    };
    let is_frozen = matches!(standing, Standing::Known { is_frozen: true });
    let badges = html! {
        @if is_frozen { (badge(Tone::Warning, "Frozen")) }
        span.connection role="status" data-connection {}
    };
    let changes = Some(Link::to(PLAYER_CHANGES).with("account", &player.account_id));
    Ok(Page { badges, tools: tools(&visit, &player, is_frozen), changes, ..page(body) })
}

pub async fn characters(visit: &Visit, account_id: &str) -> Result<Vec<v1::CharacterSummary>, Problem> {
    every_page(|page_token| async move {
        let request = v1::ListCharactersRequest { account_id: account_id.into(), page_size: FULL_PAGE, page_token };
        let page = visit.api.economy().list_characters(request).await?.into_inner();
        Ok((page.characters, page.next_page_token))
    })
    .await
}

async fn standing(visit: &Visit, account_id: &str) -> Result<Standing, Problem> {
    // Matches come in order of id, so the account's own is before those of longer ids. Characters may share its id.
    let matches = every_page(|page_token| async move {
        let request = v1::ListAccountsRequest { prefix: account_id.into(), page_size: 100, page_token };
        let page = visit.api.economy().list_accounts(request).await?.into_inner();
        let may_follow = page.accounts.last().is_some_and(|last| last.character_id == account_id);
        Ok((page.accounts, if may_follow { page.next_page_token } else { String::new() }))
    });
    if let Some(found) = matches.await?.iter().find(|it| it.account_id == account_id) {
        return Ok(Standing::Known { is_frozen: found.frozen });
    }
    let was_written = holdings::was_written_to(visit, account_id).await?;
    Ok(if was_written { Standing::Erased } else { Standing::NeverWritten })
}

fn notice_of(standing: &Standing, account_id: &str) -> Markup {
    match standing {
        Standing::NeverWritten => notice(Tone::Plain, html! { "Nothing has been written to this account yet." }),
        Standing::Known { is_frozen: true } => {
            let why = html! { a href=(history::corrections_to(account_id)) { "See who froze it, and why" } };
            notice(Tone::Warning, html! { "This account can play, but no items or currency can leave it. " (why) })
        }
        _ => html! {},
    }
}

fn character_tabs(player: &v1::Player, characters: &[v1::CharacterSummary]) -> Markup {
    let tab = |id: &str, holds_anything: bool| Tab {
        name: if holds_anything { id.to_owned() } else { format!("{id} (has nothing)") },
        link: addresses::account(&player.account_id).with("character", id),
        is_current: id == player.character_id,
    };
    let mut all = Vec::from_iter(characters.iter().map(|it| tab(&it.character_id, it.holds_anything)));
    if !player.character_id.is_empty() && !all.iter().any(|tab| tab.is_current) {
        all.push(tab(&player.character_id, false));
    }
    tabs("Characters", all)
}

fn testing_tools(visit: &Visit, player: &v1::Player) -> Markup {
    let all = [&actions::GIVE, &actions::CONSUME, &actions::REDEEM];
    html! { .tools { @for action in all { (action.small_button(visit, action.link().about(player))) } } }
}

fn tools(visit: &Visit, player: &v1::Player, is_frozen: bool) -> Markup {
    let account = &player.account_id;
    let for_character = |action: &Action| action.button(visit, action.link().about(player));
    let for_account = |action: &Action| action.button(visit, action.link().with("account", account));
    html! {
        a.button href=(Link::to(HISTORY).with("account", account)) { "History" }
        (for_character(&actions::COMPENSATE))
        (for_account(if is_frozen { &actions::UNFREEZE } else { &actions::FREEZE }))
        details.menu {
            summary.button { "More" }
            div {
                a.button href=(Link::to(STAFF_LOG).with("account", account)) { "What staff did here" }
                @if visit.may("ExportAccount") {
                    a.button href=(Link::to(EXPORT).with("account", account)) { "Export all data" }
                }
                @if !player.character_id.is_empty() { (for_character(&actions::DELETE_CHARACTER)) }
                (for_account(&actions::ERASE))
            }
        }
    }
}
