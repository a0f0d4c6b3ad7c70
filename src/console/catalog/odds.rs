//! The odds of loot, of enhancing, and of rolled stats.

use maud::{Markup, html};

use crate::console::problem::Problem;
use crate::console::visit::Visit;
use crate::console::widgets::Column::{Number, Text};
use crate::console::widgets::{card, table};
use crate::console::words::pieces::stat_value;
use crate::console::words::{Thing, Words, capitalised, grouped, listed, title};
use crate::rules::odds::figure;
use crate::v1::{self, EnhanceOutcome};

const DIGITS: usize = 4;

pub async fn cards(visit: &Visit, request: v1::GetOddsRequest) -> Result<Markup, Problem> {
    let odds = visit.api.transactions().get_odds(request).await?.into_inner();
    let words = &visit.words;
    let drops = [Text("Drop"), Number("Chance"), Number("On average"), Number("With pity")];
    let entries = [Text("Entry"), Number("Chance"), Number("With pity"), Number("Certain by draw")];
    let levels = [Text("To level"), Text("Costs"), Number("Chance"), Number("With pity"), Text("On failure")];
    let stats = [Text("Stat"), Text("Range"), Number("Chance")];
    Ok(html! {
        @if !odds.drops.is_empty() {
            (card("Odds of one opening", table(&drops, odds.drops.iter().map(|it| drop_row(words, it)), "")))
        }
        @for loot in &odds.tables {
            @let rows = loot.entries.iter().map(|it| entry_row(words, it));
            @let heading = format!("Odds of one draw from {}", title(&loot.loot_id));
            (card(&heading, table(&entries, rows, "It draws nothing.")))
        }
        @if !odds.enhance.is_empty() {
            (card("Odds of enhancing", table(&levels, odds.enhance.iter().map(|it| level_row(words, it)), "")))
        }
        @if !odds.stats.is_empty() {
            (card("Odds of rolled stats", table(&stats, odds.stats.iter().map(stat_row), "")))
        }
    })
}

fn chance(text: &str) -> Markup {
    html! { td.number { @if let Ok(chance) = text.parse::<f64>() { (figure(chance * 100.0, DIGITS)) "%" } } }
}

fn average(text: &str) -> Markup {
    html! { td.number { @if let Ok(average) = text.parse() { (figure(average, DIGITS)) } } }
}

fn amount(words: &Words, range: &v1::AmountRange) -> String {
    let thing = Thing::of(&range.currency_id, &range.definition_id, &range.action_tag);
    if range.min == range.max {
        return words.amount(&thing, range.max);
    }
    words.counted(&thing, &format!("{}–{}", grouped(range.min), grouped(range.max)))
}

fn drop_row(words: &Words, odds: &v1::DropOdds) -> Markup {
    let name = odds.amount.as_ref().map(|range| amount(words, range)).unwrap_or_default();
    html! { tr { td { (name) } (chance(&odds.chance)) (average(&odds.average)) (average(&odds.average_with_pity)) } }
}

fn entry_row(words: &Words, odds: &v1::EntryOdds) -> Markup {
    let mut gives = Vec::from_iter(odds.grants.iter().map(|range| amount(words, range)));
    gives.extend((!odds.loot_id.is_empty()).then(|| format!("loot from {}", title(&odds.loot_id))));
    html! {
        tr {
            td { (capitalised(&listed(gives))) }
            (chance(&odds.chance)) (chance(&odds.chance_with_pity))
            td.number { @if odds.certain_by > 0 { (grouped(odds.certain_by)) } }
        }
    }
}

fn level_row(words: &Words, odds: &v1::EnhanceOdds) -> Markup {
    let terms = odds.terms.clone().unwrap_or_default();
    let on_failure = match terms.on_failure() {
        _ if odds.certain_by == 1 => "",
        EnhanceOutcome::Dropped => "Drops a level",
        EnhanceOutcome::Destroyed => "Is destroyed",
        _ => "Stays",
    };
    html! {
        tr {
            td { "+" (odds.level) }
            td { (listed(words.quantities(&terms.cost))) }
            (chance(&odds.chance)) (chance(&odds.chance_with_pity))
            td { (on_failure) @if terms.protectable { ", unless protected" } }
        }
    }
}

fn stat_row(odds: &v1::StatOdds) -> Markup {
    let v1::StatRange { stat_id, min, max, decimals, .. } = odds.range.clone().unwrap_or_default();
    html! {
        tr {
            td { (title(&stat_id)) }
            td { (stat_value(min, decimals)) " to " (stat_value(max, decimals)) } (chance(&odds.chance))
        }
    }
}
