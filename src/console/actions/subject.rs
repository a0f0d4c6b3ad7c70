//! What an action is about, besides its player.

use maud::{Markup, html};

use super::action::Action;
use super::inputs;
use crate::console::addresses;
use crate::console::api::{FULL_PAGE, every_page};
use crate::console::players::holdings;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::{Tone, notice, when};
use crate::console::words::{all_listed, limit, story};
use crate::v1;

const MOST_OPERATIONS: usize = 10;

pub async fn of(visit: &Visit, action: &Action) -> Result<Markup, Problem> {
    let query = visit.query();
    if query.has("request") {
        return earlier_request(visit).await;
    }
    let player = query.has("account").then(|| query.player()).transpose()?;
    let (mut is_unknown, mut letter) = (false, None);
    if let Some(player) = &player {
        is_unknown = !holdings::was_written_to(visit, &player.account_id).await?;
        letter = find_letter(visit, player).await?;
    }
    Ok(html! {
        @if is_unknown { (notice(Tone::Warning, html! { "The game has never used this account. Is its id right?" })) }
        @if let Some(letter) = letter {
            p {
                "The letter “" strong {
                    bdi { (letter.subject) }
                } "”, which holds " (all_listed(&visit.words.enclosed(&letter)))
            }
        }
        @if query.has("limit") && !inputs::has(action.inputs, "limit") {
            p { "The limit " strong { (limit(query.text("limit"))) } }
        }
        @if let Some(version) = query.number("version")? {
            p { "From version " (visit.game.catalog_version) " to " strong { "version " (version) } }
        }
    })
}

/// The one that the query names, if any.
async fn find_letter(visit: &Visit, player: &v1::Player) -> Result<Option<v1::Mail>, Problem> {
    if !visit.query().has("letter") {
        return Ok(None);
    }
    let all = every_page(|page_token| async move {
        let request =
            v1::ListMailRequest { player: Some(player.clone()), page_size: FULL_PAGE, page_token, sent: false };
        let page = visit.api.mail().list_mail(request).await?.into_inner();
        Ok((page.mail, page.next_page_token))
    });
    Ok(all.await?.into_iter().find(|letter| letter.mail_id == visit.query().text("letter")))
}

/// With the rest of that request, since one operation is often the price of another.
async fn earlier_request(visit: &Visit) -> Result<Markup, Problem> {
    let query = visit.query();
    let (player, request_id) = (Some(query.player()?), query.owned("request"));
    let request = v1::GetTransactionRequest { player, request_id, ..Default::default() };
    let original = visit.api.support().get_transaction(request).await?.into_inner().transaction.unwrap_or_default();
    let index = query.number("operation")?;
    let is_chosen =
        |result: &&v1::OperationResult| index.is_none_or(|index| index == i64::from(result.operation_index));
    let (undone, staying): (Vec<_>, Vec<_>) = original.results.iter().partition(is_chosen);
    let told = |results: &[&v1::OperationResult]| {
        html! {
            @for result in results.iter().take(MOST_OPERATIONS) {
                p { strong { (story::tell(&visit.words, result, &original.other_account_ids)) } }
            }
            @if results.len() > MOST_OPERATIONS { p { "And " (results.len() - MOST_OPERATIONS) " more" } }
        }
    };
    let warning = html! { "The same request also did this, which will not be undone:" (told(&staying)) };
    let link = addresses::transaction(query.text("account"), &original.request_id);
    Ok(html! {
        div { a href=(link) { (when(original.time_unix_millis)) } (told(&undone)) }
        @if !staying.is_empty() {
            (notice(Tone::Warning, warning))
        }
    })
}
