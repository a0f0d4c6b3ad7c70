//! The switches that stop an exploit from spreading.

use maud::{Markup, html};
use strum::VariantArray;

use crate::console::actions::SWITCH;
use crate::console::layout::Page;
use crate::console::visit::Visit;
use crate::console::widgets::{Tone, badge};
use crate::console::words::title;
use crate::rules::stops::Switch;

pub async fn page(visit: Visit) -> Page {
    let body = html! {
        .narrow.stack {
            section.card { ul.rows { @for switch in Switch::VARIANTS { (row(&visit, *switch)) } } }
            p.muted {
                "To keep goods from changing hands at all, switch off both trading and mail. "
                "Switches are part of the catalog, so designers and admins set them."
            }
        }
    };
    Page::new("Switches", body)
}

fn row(visit: &Visit, switch: Switch) -> Markup {
    let covers = match switch {
        Switch::Trading => "Giving items or currency to another account.",
        Switch::Mail => "Sending and claiming players' letters. The game's own go on.",
        Switch::Selling => "Selling to vendors. Buying back goes on.",
    };
    let is_off = visit.words.catalog.switched_off.contains(&switch);
    let link = SWITCH.link().with("switch", switch.key()).with("on", if is_off { "yes" } else { "" });
    let change = format!("Switch {} {}", switch.key(), if is_off { "on" } else { "off" });
    html! {
        li.spread {
            div {
                strong { (title(switch.key())) } " "
                (if is_off { badge(Tone::Bad, "Off") } else { badge(Tone::Good, "On") })
                p.muted { (covers) }
            }
            @if visit.may(SWITCH.rpc) { a.button href=(link) { (change) } }
        }
    }
}
