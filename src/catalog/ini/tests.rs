use proptest::prelude::*;

use super::limit::RESET_TYPES;
use super::{KEY, SECTION};
use crate::catalog::tests::{mutated, outcome};
use crate::rules::testing::{fuzz_cases, seeded};

fn read(body: &str) -> Vec<String> {
    outcome("game.ini", format!("[{SECTION}]\n{}", body.replace("KEY", KEY)).as_bytes())
}

#[test]
fn operators_edit_the_list_as_the_engine_does() {
    let (a, b) = ("A: 1 daily at 00:00 UTC character", "B: 2 daily at 00:00 UTC character");
    for (body, expected) in [
        ("+KEY=(A,(MaxUses=1))\n+KEY=(A, (maxuses=1))", vec![a]),
        ("+KEY=(A,(MaxUses=1))\n!KEY=ClearArray\n.KEY=(B,(MaxUses=2))", vec![b]),
        ("+KEY=(A,(MaxUses=1))\nKEY=((B,(MaxUses=2)))", vec![b]),
        ("KEY=((A,(MaxUses=1)),(B,(MaxUses=2)),)\n-KEY=(A,(MaxUses=1))\n-KEY=(B,(MaxUses=9))", vec![b]),
        ("KEY={(\n(A,(MaxUses=1)), // one\n; (C,()),\n(B,(MaxUses=2))\n)}", vec![a, b]),
        (&format!("+KEY=(A,(MaxUses=1))\n[Other]\nX={{\n+KEY=(C,())\n[{SECTION}]\n+KEY=(B,(MaxUses=2))"), vec![a, b]),
        ("KEY=()", vec![]),
        (
            "KEY=((A,(MaxUses=1)),(a,(MaxUses=5)))",
            vec!["game.ini:2: warning: a repeats a tag from game.ini:2; the first wins, as in the engine", a],
        ),
    ] {
        assert_eq!(read(body), expected, "{body}");
    }
}

#[test]
fn each_error_has_its_line_and_cause() {
    for (body, expected) in [
        ("KEY=((A,(MaxUses=1))", "2: error: unclosed parenthesis"),
        ("KEY=(A,(MaxUses=1)))", "2: error: a closing parenthesis has no opening one"),
        ("KEY={(\n(A,(MaxUses=1))", "2: error: unclosed brace"),
        ("KEY=( \\\n(A,(MaxUses=1)), \\\n(B,(Maxuse=1)))", "4: error: unknown field `Maxuse`; did you mean `MaxUses`?"),
        ("+KEY=(\"A,(MaxUses=1))", "2: error: unclosed quotation mark"),
        ("+KEY=(A,(MaxUses=1,ResetType=5))", "2: error: the plugin has no ResetType `5`"),
        ("+KEY=(A,(MaxUses=1,ResetType=2,IntervalHours=0))", "2: error: IntervalHours must be at least 1, not 0"),
        ("+KEY=(A,(MaxUses=2147483648))", "2: error: MaxUses must be a whole number that fits the plugin's 32 bits"),
        ("+KEY=(A..B,(MaxUses=1))", "2: error: the tag \"A..B\" begins or ends with a dot"),
        ("+KEY=(A)", "2: error: expected a tag and its settings"),
        (&format!("KEY={}", "(".repeat(100_000)), "2: error: parentheses are nested more than 32 deep"),
    ] {
        let found = read(body);
        assert!(found.len() == 1 && found[0].starts_with(&format!("game.ini:{expected}")), "{body:.80}: {found:?}");
    }
}

/// One limit in one of the many ways to write it, and what it means.
fn any_spelling(number: usize) -> impl Strategy<Value = (String, String)> {
    (0..3usize, 1..i32::MAX, 0..5usize, 0..4usize, 2..60i32, any::<bool>(), any::<bool>()).prop_map(
        move |(tag_form, max_uses, reset, enum_form, interval, account, lower)| {
            let tag = format!("Täg.N{number}");
            let written = [tag.clone(), format!("\"{tag}\""), format!("(TagName=\"{tag}\")")];
            let name = RESET_TYPES[reset].0;
            let resets = [name.to_owned(), format!("EMIPResetType::{name}"), format!("\"{name}\""), reset.to_string()];
            let scope = if account { ", Scope=Account" } else { "" };
            let intervals = format!("IntervalHours={interval},IntervalMinutes = {interval},IntervalSeconds={interval}");
            let fields = format!("MaxUses={max_uses},ResetType={},{intervals}{scope}", resets[enum_form]);
            let schedule = match reset {
                0 => "daily at 00:00 UTC".to_owned(),
                1 => "weekly on monday at 00:00 UTC".to_owned(),
                _ => format!("every {interval} {}", ["hours", "minutes", "seconds"][reset - 2]),
            };
            let pair = format!("({}, ({}))", written[tag_form], if lower { fields.to_lowercase() } else { fields });
            (pair, format!("{tag}: {max_uses} {schedule} {}", if account { "account" } else { "character" }))
        },
    )
}

proptest! {
    #![proptest_config(seeded(fuzz_cases(300)))]

    #[test]
    fn every_layout_and_encoding_reads_the_same(limits in (0..4).map(any_spelling).collect::<Vec<_>>(), layout in 0..4, crlf: bool, encoding in 0..3) {
        let (pairs, expected): (Vec<_>, Vec<_>) = limits.into_iter().unzip();
        let body = match layout {
            0 => format!("+{KEY}={}", pairs.join(&format!("\n+{KEY}="))),
            1 => format!("{KEY}=({})  // all", pairs.join(",")),
            2 => format!("{KEY}=( \\\n{} \\\n)", pairs.join(", \\\n  ")),
            _ => format!("{KEY}={{(\n{}\n)}}", pairs.join(",\n")),
        };
        let text = format!("; note\n[{SECTION}]\n\n{body}\n").replace('\n', if crlf { "\r\n" } else { "\n" });
        let bytes = match encoding {
            0 => text.into_bytes(),
            1 => format!("\u{feff}{text}").into_bytes(),
            _ => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        };
        prop_assert_eq!(outcome("game.ini", &bytes), expected);
    }

    #[test]
    fn damage_gives_printable_findings_and_no_panic(bytes in mutated("DefaultGame.ini")) {
        prop_assert!(outcome("game.ini", &bytes).iter().all(|line| !line.contains(char::is_control)));
    }
}
