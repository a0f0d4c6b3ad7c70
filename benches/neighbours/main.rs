//! What bystanders feel beside one heavy caller. `scripts/bench neighbours` runs it.
//!
//! It fails if a figure misses its target. An argument picks the groups whose names contain it.

#[macro_use]
#[path = "../../tests/support/mod.rs"]
mod support;

mod bystanders;
mod callers;
mod stage;
mod work;

use std::process::ExitCode;

use futures_util::FutureExt;

#[tokio::main]
async fn main() -> ExitCode {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let groups = [
        ("health", callers::unfinished_health_checks().boxed_local()),
        ("calls", callers::full_share_of_calls().boxed_local()),
        ("watches", callers::unread_watches().boxed_local()),
        ("offers", callers::listing_offers().boxed_local()),
        ("json", callers::large_json().boxed_local()),
        ("connections", callers::idle_connections().boxed_local()),
        ("smelting", work::smelting().boxed_local()),
        ("wearing", work::wearing().boxed_local()),
        ("publishing", work::publishing().boxed_local()),
        ("publishing-often", work::publishing_often().boxed_local()),
        ("locks", work::locked_account().boxed_local()),
        ("journals", work::long_journals().boxed_local()),
    ];
    let mut outcome = ExitCode::SUCCESS;
    for (_, group) in groups.into_iter().filter(|(name, _)| name.contains(&wanted)) {
        for figure in group.await {
            println!("{:<44} {}", figure.name, figure.measured);
            if !figure.meets_target {
                println!("  MISSED its target");
                outcome = ExitCode::FAILURE;
            }
        }
    }
    outcome
}
