//! `tallykeep bench` counts right. What it measures is for `scripts/bench` to say.

use crate::support::*;

async fn bench(app: &App, scenario: &str, more: &[&str]) -> Output {
    let small = ["--accounts", "5", "--concurrency", "4", "--seconds", "1", "--items", "10", "--rate", "50", "--json"];
    app.cli(&[&["bench", scenario], &small[..], more].concat()).await
}

#[tokio::test]
async fn every_scenario_runs_and_its_stored_counts_match() {
    let app = App::start().await;
    for scenario in ["consume", "check", "purchase", "trade", "wear", "watch", "health"] {
        let report: Value = serde_json::from_str(&bench(&app, scenario, &[]).await.ok()).unwrap();
        like!(report, {"scenario": scenario, "verified": true, "errors": 0, "refused": 0});
        assert!(int(&report["allowed"]) > 0, "{report}");
    }
}

#[tokio::test]
async fn refusals_are_counted_apart_and_a_count_that_was_lost_is_noticed() {
    let app = App::with("limits.Two = { max_uses = 2 }", &[]).await;
    let report: Value = serde_json::from_str(&bench(&app, "consume", &["--tag", "Two"]).await.ok()).unwrap();
    assert!(int(&report["allowed"]) <= 5 && int(&report["refused"]) > 0, "{report}");
    let forget = "create function forget() returns trigger language plpgsql as 'begin return old; end';
                  create trigger forget before update on usages for each row execute function forget()";
    app.database.execute(forget).await;
    says!(bench(&app, "consume", &[]).await.error(), "do not match the replies");
}
