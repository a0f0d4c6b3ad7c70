//! A player's letters: those that wait for them, and their own that are on their way.

use maud::{Markup, html};

use crate::console::actions::RETURN_LETTER;
use crate::console::addresses;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::{Tone, badge, card, countdown, empty, pager, player_link, when};
use crate::console::words::{listed, pieces};
use crate::v1::{self, MailKind};

const PAGE_SIZE: i32 = 10;

pub async fn cards(visit: &Visit, player: &v1::Player) -> Result<Markup, Problem> {
    let (waiting, sent) = tokio::try_join!(list(visit, player, false), list(visit, player, true))?;
    Ok(html! {
        (card("Mail", waiting.unwrap_or_else(|| empty("No letters are waiting."))))
        @if let Some(sent) = sent { (card("Sent, and not yet claimed", sent)) }
    })
}

/// `None` if there are none.
async fn list(visit: &Visit, player: &v1::Player, sent: bool) -> Result<Option<Markup>, Problem> {
    let field = if sent { "sent" } else { "mail" };
    let page_token = visit.query().owned(field);
    let request = v1::ListMailRequest { player: Some(player.clone()), page_size: PAGE_SIZE, page_token, sent };
    let page = visit.api.mail().list_mail(request).await?.into_inner();
    let shown = html! {
        ul.rows { @for letter in &page.mail { (row(visit, player, letter)) } }
        (pager(visit, field, &page.next_page_token))
    };
    Ok((!page.mail.is_empty() || visit.query().has(field)).then_some(shown))
}

fn origin(letter: &v1::Mail) -> Markup {
    let other = letter.other_player.as_ref().map(player_link).unwrap_or_default();
    match letter.kind() {
        MailKind::FromPlayer => html! { "From " (other) },
        MailKind::Returned => html! { "Back from " (other) },
        MailKind::Payment => html! { "Payment from " (other) },
        MailKind::Sent => html! { "To " (other) },
        MailKind::Broadcast => html! { "Broadcast" },
        MailKind::FromGame | MailKind::Unspecified => html! { "From the game" },
    }
}

fn row(visit: &Visit, player: &v1::Player, letter: &v1::Mail) -> Markup {
    let enclosed = visit.words.enclosed(letter);
    let recipient = match letter.kind() {
        MailKind::FromPlayer | MailKind::FromGame => Some(player),
        MailKind::Sent => letter.other_player.as_ref(),
        _ => None,
    };
    html! {
        li.letter {
            .spread {
                strong { bdi { @if letter.subject.is_empty() { "(No subject)" } @else { (letter.subject) } } }
                @if !letter.read && letter.kind() != MailKind::Sent { (badge(Tone::Plain, "Unread")) }
            }
            small { (origin(letter)) " · " (when(letter.sent_unix_millis)) }
            @if !letter.text.is_empty() { p.written dir="auto" { (letter.text) } }
            @if !enclosed.is_empty() {
                p {
                    "Holds " (listed(enclosed)) @if !letter.price.is_empty() {
                        ", for " (listed(visit.words.quantities(&letter.price)))
                    }
                }
            }
            .chips {
                @for item in &letter.items {
                    a.chip href=(addresses::item(player, &item.item_id)) { (pieces::name_of(&visit.words, item)) }
                }
            }
            .spread {
                small {
                    @if letter.expires_unix_millis > 0 { "Leaves " (countdown(visit, letter.expires_unix_millis)) }
                }
                @if let Some(recipient) = recipient {
                    @let link = RETURN_LETTER.link().about(recipient).with("letter", &letter.mail_id);
                    @let text = if letter.kind() == MailKind::FromGame { "Withdraw" } else { "Send back" };
                    .links { (RETURN_LETTER.text_link(visit, link, text)) }
                }
            }
        }
    }
}
