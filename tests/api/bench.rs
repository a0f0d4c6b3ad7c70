//! `tallykeep bench` counts right. What it measures is for `scripts/bench` to say.

use crate::support::*;

async fn bench(app: &App, scenario: &str, more: &[&str]) -> Output {
    let small = ["--accounts", "8", "--concurrency", "4", "--seconds", "1", "--items", "10", "--rate", "50", "--json"];
    app.cli(&[&["bench", scenario], &small[..], more].concat()).await
}

#[tokio::test]
async fn every_scenario_runs_and_its_stored_counts_match() {
    let app = App::start().await;
    let other = app.replica(&[("metrics_listen", "127.0.0.1:0")]).await;
    for scenario in ["consume", "batch", "check", "purchase", "mix", "trade", "wear", "watch", "health"] {
        let output = bench(&app, scenario, &["--second-endpoint", &other.address]).await.ok();
        let report: Value = serde_json::from_str(&output).unwrap();
        like!(report, {"scenario": scenario, "verified": true, "errors": 0});
        assert!(int(&report["allowed"]) > 0, "{report}");
        // On so few accounts, the mix meets limits and cooldowns.
        assert!(report["refused"] == 0 || scenario == "mix", "{report}");
    }
    assert!(other.metric("tallykeep_batch_size_count").await > 0.0);
}

#[test]
fn the_mix_has_every_kind_of_operation() {
    let mix = include_str!("../../src/cli/bench/mix.toml");
    for kind in DESCRIPTORS.get_message_by_name("tallykeep.v1.Operation").unwrap().fields() {
        assert!(mix.contains(&format!("{{ {} = ", kind.name())), "mix.toml lacks {}", kind.name());
    }
}

#[tokio::test]
async fn refusals_are_counted_apart_and_a_count_that_was_lost_is_noticed() {
    let app = App::with("limits.Two = { max_uses = 2 }", &[]).await;
    let report: Value = serde_json::from_str(&bench(&app, "consume", &["--tag", "Two"]).await.ok()).unwrap();
    assert!(int(&report["allowed"]) <= 8 && int(&report["refused"]) > 0, "{report}");
    let forget = "create function forget() returns trigger language plpgsql as 'begin return old; end'";
    app.database.execute(forget).await;
    app.database
        .in_each_shard("create trigger forget before update on usages for each row execute function forget()")
        .await;
    says!(bench(&app, "consume", &[]).await.error(), "do not match the replies");
}
