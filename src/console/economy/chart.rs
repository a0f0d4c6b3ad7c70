//! Charts as SVG. Their coordinates are percentages, so they fit any width while their text keeps its size.

use itertools::Itertools;
use maud::{Markup, html};

use super::series::{Period, Series};
use crate::console::link::Link;
use crate::console::words::grouped;

/// Of the times along the bottom.
const LABELS: usize = 4;
/// How much of its column a bar leaves free, on each side.
const BAR_MARGIN: f64 = 0.14;

fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

/// The round number at which an axis for up to `most` ends.
fn top_of_axis(most: i64) -> f64 {
    let most = most.max(2) as f64;
    let power = 10_f64.powf(most.log10().floor());
    [1.0, 1.2, 1.6, 2.0, 3.0, 4.0, 6.0, 8.0]
        .into_iter()
        .map(|step: f64| (step * power).round())
        .find(|top| *top >= most)
        .unwrap_or(10.0 * power)
}

/// Like "2.5k".
fn short(number: f64) -> String {
    match [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")].into_iter().find(|(unit, _)| number >= *unit) {
        Some((unit, letter)) => format!("{}{letter}", number / unit),
        None => number.to_string(),
    }
}

pub struct Chart<'a> {
    pub series: &'a Series,
    /// A column leads here, with its period as the query's `at`.
    pub link: Link,
    pub chosen_start_millis: Option<i64>,
}

impl Chart<'_> {
    pub fn supply(&self) -> Markup {
        let top = top_of_axis(self.series.periods.iter().map(|period| period.supply).max().unwrap_or(0));
        let point = |(index, period): (usize, &Period)| {
            (self.x(index as f64 + 0.5), percent(1.0 - period.supply.max(0) as f64 / top))
        };
        let points = self.series.periods.iter().enumerate().map(point).collect_vec();
        let drawing = html! {
            @for ((x1, y1), (x2, y2)) in points.iter().tuple_windows() {
                line.supply x1=(x1) y1=(y1) x2=(x2) y2=(y2) {}
            }
            @if let Some((x, y)) = points.last() { circle.supply cx=(x) cy=(y) r="3.5" {} }
        };
        let scale = [short(top), short(top / 2.0), "0".to_owned()];
        self.frame("Supply", scale, drawing, |period| format!("supply {}", grouped(period.supply)))
    }

    /// Sources rise from the middle, and sinks hang from it.
    pub fn flows(&self) -> Markup {
        let top = top_of_axis(self.series.periods.iter().map(|it| it.sources.max(it.sinks)).max().unwrap_or(0));
        let width = self.x(1.0 - 2.0 * BAR_MARGIN);
        let drawing = html! {
            @for (index, period) in self.series.periods.iter().enumerate() {
                @let x = self.x(index as f64 + BAR_MARGIN);
                @let [sources, sinks] = [period.sources, period.sinks].map(|amount| amount as f64 / top / 2.0);
                rect.sources x=(x) y=(percent(0.5 - sources)) width=(width) height=(percent(sources)) {}
                rect.sinks x=(x) y="50%" width=(width) height=(percent(sinks)) {}
            }
        };
        let scale = [format!("+{}", short(top)), "0".to_owned(), format!("−{}", short(top))];
        let say = |period: &Period| format!("{} in, {} out", grouped(period.sources), grouped(period.sinks));
        self.frame("Sources and sinks", scale, drawing, say)
    }

    /// So many columns from the left.
    fn x(&self, columns: f64) -> String {
        percent(columns / self.series.periods.len() as f64)
    }

    /// `scale` names the top, the middle and the bottom.
    fn frame(&self, name: &str, scale: [String; 3], drawing: Markup, say: impl Fn(&Period) -> String) -> Markup {
        let (range, periods) = (self.series.range, &self.series.periods);
        let spacing = periods.len().div_ceil(LABELS).max(1);
        let labelled = periods.iter().enumerate().rev().skip(spacing / 3).step_by(spacing);
        html! {
            .chart { svg role="group" aria-label=(name) {
                @for (y, text) in ["0%", "50%", "100%"].into_iter().zip(scale) {
                    line.rule x1="0%" x2="100%" y1=(y) y2=(y) {}
                    text x="-8" y=(y) dy="4" text-anchor="end" { (text) }
                }
                @for (index, period) in labelled {
                    text x=(self.x(index as f64 + 0.5)) y="100%" dy="18" text-anchor="middle" {
                        (range.name_of(period.start_millis))
                    }
                }
                (drawing)
                @for (index, period) in periods.iter().enumerate() {
                    a href=(self.link.clone().with("at", period.start_millis)) {
                        title { (range.name_of(period.start_millis)) ": " (say(period)) }
                        rect.period.chosen[self.chosen_start_millis == Some(period.start_millis)]
                            x=(self.x(index as f64)) y="0%" width=(self.x(1.0)) height="100%" {}
                    }
                }
            } }
        }
    }
}

pub fn legend() -> Markup {
    html! { small.legend { span.sources { "Sources" } span.sinks { "Sinks" } } }
}
