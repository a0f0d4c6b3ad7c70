//! The parts that pages are built from.

use maud::{Markup, Render, html};

use super::addresses;
use super::link::Link;
use super::visit::Visit;
use super::words::{grouped, time};
use crate::v1;

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Bad,
}

pub fn notice(tone: Tone, content: Markup) -> Markup {
    let role = match tone {
        Tone::Bad => Some("alert"),
        Tone::Good => Some("status"),
        Tone::Plain | Tone::Warning => None,
    };
    html! { div class={ "notice " (<&str>::from(tone)) } role=[role] { (content) } }
}

pub fn badge(tone: Tone, text: impl Render) -> Markup {
    html! { span class={ "badge " (<&str>::from(tone)) } { (text) } }
}

pub fn card(title: &str, body: Markup) -> Markup {
    card_with_tools(title, html! {}, body)
}

pub fn card_with_tools(title: &str, tools: Markup, body: Markup) -> Markup {
    html! { section.card aria-label=(title) { header { h2 { (title) } .tools { (tools) } } (body) } }
}

pub fn empty(text: impl Render) -> Markup {
    html! { p.empty { (text) } }
}

pub enum Column<'a> {
    Text(&'a str),
    /// Aligned to the right, like its cells of the class `number`.
    Number(&'a str),
    Buttons,
}

/// `rows` are `tr` elements. With none, it says `if_empty` instead.
pub fn table(columns: &[Column], rows: impl IntoIterator<Item = Markup>, if_empty: &str) -> Markup {
    let rows = Vec::from_iter(rows);
    if rows.is_empty() {
        return empty(if_empty);
    }
    html! {
        .scrolls tabindex="0" { table {
            thead { tr {
                @for column in columns {
                    @match column {
                        Column::Text(name) => th scope="col" { (name) },
                        Column::Number(name) => th.number scope="col" { (name) },
                        Column::Buttons => th scope="col" { span.unseen { "Actions" } },
                    }
                }
            } }
            tbody { @for row in rows { (row) } }
        } }
    }
}

pub fn number_cell(number: i64) -> Markup {
    html! { td.number { (grouped(number)) } }
}

/// Names and their values.
pub fn facts(all: impl IntoIterator<Item = (String, Markup)>) -> Markup {
    html! { dl.facts { @for (name, value) in all { dt { (name) } dd { (value) } } } }
}

pub struct Tab {
    pub name: String,
    pub link: Link,
    pub is_current: bool,
}

pub fn tabs(label: &str, all: impl IntoIterator<Item = Tab>) -> Markup {
    html! {
        nav.tabs aria-label=(label) {
            @for tab in all { a href=(tab.link) aria-current=[tab.is_current.then_some("page")] { bdi { (tab.name) } } }
        }
    }
}

/// Tabs that set `field` of the query. Each choice is a value and its name.
pub fn choices(visit: &Visit, label: &str, field: &str, all: &[(&str, &str)]) -> Markup {
    let tab = |(value, name): &(&str, &str)| Tab {
        name: (*name).to_owned(),
        link: visit.here_with(field, value).without("page"),
        is_current: visit.query().text(field) == *value,
    };
    tabs(label, all.iter().map(tab))
}

/// For a list that the API pages. The query's `field` holds the page's token.
pub fn pager(visit: &Visit, field: &str, next_page_token: &str) -> Markup {
    let is_first = !visit.query().has(field);
    html! {
        @if !is_first || !next_page_token.is_empty() {
            nav.pager aria-label="Pages" {
                @if !is_first { a.button.small href=(visit.here_with(field, "")) { "First page" } }
                @if !next_page_token.is_empty() {
                    a.button.small href=(visit.here_with(field, next_page_token)) rel="next" { "Next page" }
                }
            }
        }
    }
}

pub fn field(label: &str, control: Markup) -> Markup {
    html! { label.field { span { (label) } (control) } }
}

/// A labelled input that shows what the query has.
pub fn query_input(visit: &Visit, label: &str, name: &str, input_type: &str) -> Markup {
    field(label, html! { input type=(input_type) name=(name) value=(visit.query().text(name)); })
}

/// Each option is a value and its name. `blank` names the option of choosing none.
pub fn select<'a>(name: &str, chosen: &str, blank: &str, options: impl Iterator<Item = (&'a str, &'a str)>) -> Markup {
    html! {
        select name=(name) {
            option value="" { (blank) }
            @for (value, text) in options { option value=(value) selected[value == chosen] { (text) } }
        }
    }
}

/// A form that narrows a list. `target` holds what it leaves as it is.
pub fn filters(target: &Link, controls: Markup) -> Markup {
    html! {
        form.filters action=(target.path) {
            (target.hidden_inputs())
            (controls)
            .row { button { "Filter" } a.quiet href=(target) { "Clear" } }
        }
    }
}

pub fn when(unix_millis: i64) -> Markup {
    html! { time datetime=(crate::rules::show_time(unix_millis)) { (time::instant(unix_millis)) } }
}

/// Like "in 2h 30m". The script keeps it running.
pub fn countdown(visit: &Visit, until_millis: i64) -> Markup {
    html! {
        time data-until=(until_millis) title={ (time::instant(until_millis)) " UTC" } {
            "in " (time::span(until_millis.saturating_sub(visit.now_millis())))
        }
    }
}

pub fn reason(text: &str) -> Markup {
    html! { @if text.is_empty() { span.muted { "None given" } } @else { bdi { (text) } } }
}

pub fn account_link(account_id: &str) -> Markup {
    html! { a href=(addresses::account(account_id)) { bdi { (account_id) } } }
}

/// Like "ranger (ada)".
pub fn player_link(player: &v1::Player) -> Markup {
    if player.character_id.is_empty() {
        return account_link(&player.account_id);
    }
    html! { a href=(addresses::player(player)) { bdi { (player.character_id) } " (" bdi { (player.account_id) } ")" } }
}
