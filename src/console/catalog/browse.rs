//! Browsing and searching the live catalog.

use itertools::Itertools;
use maud::{Markup, html};

use super::changes::KEPT;
use crate::console::addresses::{self, CATALOG, UPLOAD};
use crate::console::layout::{Page, Shown};
use crate::console::link::Link;
use crate::console::visit::Visit;
use crate::console::widgets::Column::Text;
use crate::console::widgets::{Column, Tab, Tone, badge, filters, pager, query_input, table, tabs};
use crate::console::words::{Words, grouped, limit, listed, time, title};
use crate::rules::catalog_keys::{Declared, sections};
use crate::rules::items::Definition;
use crate::rules::limits::{Dates, Limit, Period, Renewal, Schedule, WEEKDAYS, show_time_of_day};
use crate::rules::offers::Offer;

const PAGE_SIZE: usize = 50;

/// The values of the query's `section`, and their names. The last has all sections that are not before it.
const TABS: [(&str, &str); 5] =
    [("items", "Items"), ("limits", "Limits"), ("offers", "Offers"), ("loot", "Loot and odds"), ("other", "Other")];

struct Entry<'a> {
    section: &'static str,
    id: &'a str,
    declared: Declared<'a>,
}

impl Entry<'_> {
    fn tab(&self) -> &'static str {
        TABS.iter().map(|(tab, _)| *tab).find(|tab| *tab == self.section).unwrap_or("other")
    }

    /// Each word must be in its id, its name, its tags or its group.
    fn matches(&self, words: &[String]) -> bool {
        let more = match self.declared {
            Declared::Item(item) => format!("{} {}", item.name, item.tags.iter().join(" ")),
            Declared::Offer(offer) => offer.group.iter().join(""),
            _ => self.section.to_owned(),
        };
        let text = format!("{} {more}", self.id).to_lowercase();
        words.iter().all(|word| text.contains(word))
    }
}

pub async fn page(visit: Visit) -> Shown {
    let (query, catalog) = (visit.query(), &visit.words.catalog);
    let wanted = query.text("q").split_whitespace().map(str::to_lowercase).collect_vec();
    let entries = sections(catalog).into_iter().filter(|section| section.name != KEPT).flat_map(|section| {
        section.entries.into_iter().map(move |(id, declared)| Entry { section: section.name, id, declared })
    });
    let by_tab = entries.filter(|entry| wanted.is_empty() || entry.matches(&wanted)).into_group_map_by(Entry::tab);
    let found_in = |tab: &str| by_tab.get(tab).map_or(&[][..], Vec::as_slice);

    let names = TABS.map(|(tab, _)| tab);
    let asked = names.into_iter().find(|tab| *tab == query.text("section"));
    let with_matches = names.into_iter().find(|tab| !wanted.is_empty() && !found_in(tab).is_empty());
    let current = asked.or(with_matches).unwrap_or("items");
    let tab = |(tab, name): (&str, &str)| Tab {
        name: format!("{name} · {}", grouped(found_in(tab).len() as i64)),
        link: visit.here_with("section", tab).without("page"),
        is_current: tab == current,
    };
    let page = query.part_of(found_in(current), "page", PAGE_SIZE)?;
    let if_empty = match (catalog.version, wanted.is_empty()) {
        (0, _) => "No catalog has been published yet.",
        (_, true) => "The catalog has none of these.",
        (_, false) => "None of these matches.",
    };
    let unfiltered = Link::to(CATALOG).with("section", query.text("section"));
    let body = html! {
        (tabs("Parts of the catalog", TABS.map(tab)))
        section.card {
            (filters(&unfiltered, query_input(&visit, "Name, id or tag", "q", "search")))
            (table(&columns(current), page.entries.iter().map(|entry| row(&visit.words, entry, current)), if_empty))
            (pager(&visit, "page", &page.next_page_token))
        }
    };
    let tools = html! { @if visit.may("PublishCatalog") { a.button href=(UPLOAD) { "Publish changes" } } };
    Ok(Page { badges: badge(Tone::Plain, format!("Version {}", catalog.version)), tools, ..Page::new("Catalog", body) })
}

fn columns(tab: &str) -> Vec<Column<'static>> {
    let names: &[&str] = match tab {
        "items" => &["Item", "Pieces", "Tags"],
        "limits" => &["Limit", "Uses", "Renewal"],
        "offers" => &["Offer", "Costs", "Gives", "Conditions"],
        "loot" => &["Loot table", "Draws"],
        _ => &["Name", "Kind", "Terms"],
    };
    names.iter().copied().map(Text).collect()
}

fn row(words: &Words, entry: &Entry, tab: &str) -> Markup {
    let cells = match entry.declared {
        Declared::Item(item) => vec![pieces_of(item).join(", "), item.tags.iter().join(", ")],
        Declared::Limit(limit) => vec![
            format!("{} for each {}", grouped(limit.max_uses), limit.scope),
            [renewal(limit)].into_iter().chain(dates(&limit.dates)).join(" · "),
        ],
        Declared::Offer(offer) => terms(words, offer),
        Declared::Loot(loot) => vec![format!("{} from {} entries", loot.draws, loot.entries.len())],
        other => {
            let term = |(key, value): (String, String)| words.term(&key, &value);
            vec![title(entry.section), listed(other.keys(&words.catalog).into_iter().map(term).collect())]
        }
    };
    html! {
        tr {
            td {
                a href=(addresses::catalog_entry(entry.section, entry.id)) { (words.entry(entry.section, entry.id)) }
                @if matches!(entry.declared, Declared::Item(item) if item.retired) {
                    " " (badge(Tone::Warning, "Retired"))
                }
                @if tab != "other" { " " code { (entry.id) } }
            }
            @for cell in cells { td { (cell) } }
        }
    }
}

fn pieces_of(item: &Definition) -> Vec<String> {
    let own = &item.pieces;
    let mut all = Vec::from_iter(own.equipment.iter().map(|it| title(it.gear_slot.as_str())));
    all.extend(own.stackable.iter().map(|it| format!("Stacks to {}", grouped(it.max))));
    let flags = [
        (own.durability.is_some(), "Wears"),
        (own.enhance.is_some(), "Can be enhanced"),
        (own.sockets.is_some(), "Sockets"),
        (own.gem.is_some(), "Gem"),
        (own.usable.is_some(), "Usable"),
        (own.expiring.is_some(), "Expires"),
        (own.binding.is_some(), "Binds"),
    ];
    all.extend(flags.into_iter().filter(|(has, _)| *has).map(|(_, name)| name.to_owned()));
    all
}

fn terms(words: &Words, offer: &Offer) -> Vec<String> {
    let mut gives = words.bundle(&offer.grants.goods, &offer.grants.uses);
    gives.extend(offer.grants.loot.iter().map(|table| format!("loot from {}", title(table.as_str()))));
    let mut conditions = Vec::from_iter(offer.limits.iter().map(|tag| limit(tag.as_str())));
    let required = words.bundle(&offer.requires.goods.shown(), &offer.requires.uses);
    conditions.extend((!required.is_empty()).then(|| format!("Needs {}", listed(required))));
    conditions.extend(dates(&offer.dates));
    vec![listed(words.bundle(&offer.cost.shown(), &offer.cost_uses)), listed(gives), conditions.join(" · ")]
}

fn dates(dates: &Dates) -> Vec<String> {
    let opens = dates.opens_millis.map(|millis| format!("From {}", time::instant(millis)));
    let closes = dates.closes_millis.map(|millis| format!("Until {}", time::instant(millis)));
    let zone = dates.zone.as_deref().unwrap_or("UTC");
    let stretches = dates.stretches.iter().map(|it| format!("Open {} until {}, {zone}", it.from, it.until));
    opens.into_iter().chain(closes).chain(stretches).collect()
}

fn renewal(declared: &Limit) -> String {
    match &declared.renewal {
        Renewal::Reset => schedule(&declared.schedule),
        Renewal::CarryOver(rates) => {
            format!("{}, and up to {} carry over", schedule(&declared.schedule), rates.live.cap)
        }
        Renewal::Refill(rates) => format!("{} every {}", rates.live.amount, time::span(rates.live.every_millis)),
        Renewal::RestBonus { follows, rates, .. } => {
            format!("{} for each unused {}", rates.live.amount, limit(follows.as_str()))
        }
    }
}

fn schedule(schedule: &Schedule) -> String {
    match schedule {
        Schedule::Never => "Never".to_owned(),
        Schedule::Every { seconds } => format!("Every {}", time::span(seconds.saturating_mul(1000))),
        Schedule::Calendar { period, minute_of_day, zone } => {
            let days = match period {
                Period::Day => "Daily".to_owned(),
                Period::Week(weekday) => format!("{}s", title(WEEKDAYS.get(usize::from(*weekday)).unwrap_or(&""))),
                Period::Month(day) => format!("Monthly, on day {day},"),
            };
            format!("{days} at {} {}", show_time_of_day(*minute_of_day), zone.as_deref().unwrap_or("UTC"))
        }
    }
}
