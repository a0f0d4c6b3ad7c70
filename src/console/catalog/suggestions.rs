//! An input that suggests the catalog's entries as one types.

use maud::{Markup, html};

use crate::console::addresses::SUGGESTIONS;
use crate::console::link::Link;
use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::field;
use crate::console::words::{ThingKind, Words, title};

const MOST_SUGGESTED: usize = 30;

#[derive(Clone, Copy, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Suggest {
    /// Currencies, limits and items.
    Things,
    Items,
    Limits,
    Offers,
}

/// A labelled input that shows what the query has. The script fills its list from [`options`].
pub fn picker(visit: &Visit, label: &str, what: Suggest, name: &str) -> Markup {
    let list = format!("suggestions-{name}");
    let (value, source) = (visit.query().text(name), Link::to(SUGGESTIONS).with("of", what));
    html! {
        (field(label, html! { input name=(name) value=(value) list=(list) autocomplete="off" data-suggest=(source); }))
        datalist id=(list) { (matching(&visit.words, what, "")) }
    }
}

pub async fn options(visit: Visit) -> Result<Markup, Problem> {
    let what = visit.query().text("of").parse().map_err(|_| Problem::not_found("There is no such list."))?;
    Ok(matching(&visit.words, what, visit.query().text("q")))
}

fn matching(words: &Words, what: Suggest, typed: &str) -> Markup {
    let things = |kind: Option<ThingKind>| {
        let wanted = words.every_thing().filter(move |thing| kind.is_none_or(|kind| thing.kind == kind));
        wanted.map(|thing| (words.name(&thing), thing.id))
    };
    let all: Box<dyn Iterator<Item = (String, String)>> = match what {
        Suggest::Things => Box::new(things(None)),
        Suggest::Items => Box::new(things(Some(ThingKind::Item))),
        Suggest::Limits => Box::new(things(Some(ThingKind::Uses))),
        Suggest::Offers => Box::new(words.catalog.offers.keys().map(|id| (title(id.as_str()), id.to_string()))),
    };
    let typed = typed.trim().to_lowercase();
    let matches = all.filter(|(name, id)| name.to_lowercase().contains(&typed) || id.to_lowercase().contains(&typed));
    html! { @for (name, id) in matches.take(MOST_SUGGESTED) { option value=(id) { (name) } } }
}
