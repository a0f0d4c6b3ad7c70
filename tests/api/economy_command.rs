//! `tallykeep economy`

use crate::support::*;

async fn economy(app: &App, line: &str) -> Output {
    app.cli(&Vec::from_iter(["economy"].into_iter().chain(line.split(' ')))).await
}

#[tokio::test]
async fn every_question_prints_as_a_table_csv_and_json() {
    let app = App::start().await;
    let ada = app.player("ada");
    ada.earn(100).await;
    ada.must("RedeemOffer", json!({"offer_id": "james_apple", "quantity": 2})).await;
    ada.must("FreezeAccount", json!({"reason": "too rich", "request_id": "cold"})).await;
    app.database.counted().await;
    let (day, hour) = ("2026-03-02T00:00:00Z", "2026-03-02T12:00:00Z");
    for (line, csv) in [
        ("supply", "currency,supply,opening,sources,sinks\ngold,90,0,100,10\n".to_owned()),
        ("supply --every-item", "item,supply,opening,sources,sinks\napple,2,0,2,0\n".to_owned()),
        ("flows --item apple --per hour", format!("start,item,sources,sinks,net\n{hour},apple,2,0,2\n")),
        (
            "flows --by offer --from 2026-03-02 --until 2026-03-02T13:00+01:00",
            format!("start,currency,offer,sources,sinks,net\n{day},gold,,100,0,100\n{day},gold,james_apple,0,10,-10\n"),
        ),
        ("uses", format!("start,limit,used,given\n{day},{APPLE},2,0\n")),
        ("holders --item apple", "account,amount\nada,2\n".to_owned()),
        (
            "gainers --currency gold --per hour --at 2026-03-02T12:30",
            "account,net,gained,lost\nada,90,100,10\n".to_owned(),
        ),
        ("accounts ma", format!("account,character,created,writes,frozen\nada,main,{hour},3,true\n")),
        ("characters ada", format!("character,created,holds_anything\nmain,{hour},true\n")),
        (
            "staff --account ada",
            format!(
                "time,caller,operations,account,character,reason,request,details\n\
                     {hour},anonymous,freeze_account,ada,main,too rich,cold,\n"
            ),
        ),
    ] {
        let printed = economy(&app, &format!("{line} --csv")).await.ok();
        assert_eq!(printed.replace(&format!("As of {hour}.\n"), ""), csv);
        let table = economy(&app, line).await.ok();
        let json: Value = economy(&app, &format!("{line} --json")).await.ok().parse().unwrap();
        let mut lines = csv.lines().map(|line| line.split(','));
        for (column, cell) in lines.next().unwrap().zip(lines.next().unwrap()) {
            says!(table, column.to_uppercase(), cell);
            assert_eq!(json["rows"][0][column].to_string().trim_matches('"'), cell);
        }
    }
    says!(economy(&app, "holders --currency gold").await.ok(), format!("As of {hour}."));
    says!(economy(&app, "flows --from 2026-03-03").await.ok(), "Nothing was found.");
    says!(economy(&app, "gainers --currency gold --at 2020-01-01").await.error(), "journal_retention");
    says!(economy(&app, "flows --from yesterday").await.error(), "expected a date like");
    says!(economy(&app, "staff --from 2026-03-02 --until 2026-03-01").await.error(), "--until is before --from");
    says!(economy(&app, "holders --currency glod").await.error(), "unknown currency \"glod\"");
}

#[tokio::test]
async fn a_long_answer_is_fetched_page_by_page() {
    let app = App::with("", PROMPT_RANKING).await;
    let accounts = Vec::from_iter((0..1100).map(|number| format!("p{number:04}")));
    app.earn_each(accounts.iter().map(|account| (account.clone(), 1))).await;
    app.database.counted().await;
    let json: Value = economy(&app, "accounts --rows 1100 --json").await.ok().parse().unwrap();
    assert_eq!(each(&json["rows"], "account"), json!(accounts));
    let cut = economy(&app, "accounts --rows 1050").await.ok();
    says!(cut, "p1049", "the first 1050 rows");
    assert!(!cut.contains("p1050"));
}

#[tokio::test]
async fn players_text_stays_text_in_a_spreadsheet_and_a_terminal() {
    let app = App::start().await;
    let accounts = [
        " =1+1",
        "-2+3",
        "007",
        "1-2",
        "76561198000000001",
        "=cmd|' calc'!A0",
        "@SUM(A1)",
        "SEPT2",
        "TRUE",
        "a,\"b\"",
        "é\u{202e}",
    ];
    for account in accounts {
        app.player(account).earn(1).await;
    }
    let printed = economy(&app, "accounts --csv").await.ok();
    let mut sheet = csv::Reader::from_reader(printed.strip_prefix('\u{feff}').unwrap().as_bytes());
    let cells = Vec::from_iter(sheet.records().map(|row| row.unwrap()[0].to_owned()));
    assert_eq!(cells[..9], Vec::from_iter(accounts[..9].iter().map(|account| format!("'{account}"))));
    assert_eq!(cells[9..], ["a,\"b\"", "é\\u{202e}"]);
    assert!(!economy(&app, "accounts").await.ok().contains('\u{202e}'));
    let json: Value = economy(&app, "accounts --json").await.ok().parse().unwrap();
    assert_eq!(each(&json["rows"], "account"), json!(accounts));
    says!(economy(&app, "accounts --rows 3").await.ok(), "the first 3 rows");
}
