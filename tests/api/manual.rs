//! The manual, checked against the source and run against the service.

use std::collections::BTreeMap;

use crate::support::*;

pub fn page(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn pages() -> Vec<String> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let paths = files.map(|file| format!("docs/{}", file.unwrap().file_name().display()));
    paths.filter(|path| path.ends_with(".md")).collect()
}

pub fn table_rows(page: &str) -> Vec<Vec<String>> {
    let rows = page.lines().filter_map(|line| line.strip_prefix("| ")?.strip_suffix(" |"));
    rows.map(|row| row.split(" | ").map(str::to_owned).collect()).collect()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Notes what each `"$NAME"` in `expected` stands for.
fn bind(actual: &Value, expected: &Value, names: &mut BTreeMap<String, String>) {
    match expected {
        Value::String(name) if name.starts_with('$') => {
            names.entry(expected.to_string()).or_insert(actual.to_string());
        }
        Value::Array(all) => all.iter().enumerate().for_each(|(index, it)| bind(&actual[index], it, names)),
        Value::Object(all) => all.iter().for_each(|(field, it)| bind(&actual[field], it, names)),
        _ => {}
    }
}

#[tokio::test]
async fn every_recipe_gets_the_replies_that_it_shows() {
    let recipes = [page("docs/recipes.md"), page("docs/loops.md"), page("docs/tickets.md"), page("docs/exploits.md")];
    let recipes = Vec::from_iter(recipes.iter().flat_map(|page| page.split("\n## ").skip(1)));
    assert!(recipes.len() > 12);
    for recipe in recipes {
        let app = App::with("", &[("token_secrets", "a-secret-for-the-recipes-0123456789")]).await;
        let (mut caller, mut names, mut reply, mut checked) = (Client::clone(&app), BTreeMap::new(), Value::Null, 0);
        let script = format!("\n{}", String::from_iter(blocks(recipe, "text"))).replace("\n  ", " ");
        for line in script.lines().filter(|line| !line.is_empty()) {
            let parse = |json: &str, names: &BTreeMap<String, String>| -> Value {
                let json = names.iter().fold(json.to_owned(), |json, (name, value)| json.replace(name, value));
                serde_json::from_str(&json).unwrap_or_else(|error| panic!("{error}: {json}"))
            };
            if let Some((rpc, request)) = line.strip_prefix("> ").and_then(|call| call.split_once(' ')) {
                if method(rpc).parent_service().name() == "EconomyService" {
                    app.database.counted().await;
                }
                reply = caller.call(rpc, parse(request, &names)).await;
                continue;
            }
            if let Some(token) = line.strip_prefix("as ") {
                caller = app.key(&text(&parse(token, &names)));
                continue;
            }
            let shown = line.strip_prefix("< ").unwrap();
            bind(&reply, &parse(shown, &names), &mut names);
            like!(reply, parse(shown, &names));
            checked += 1;
        }
        assert!(checked > 0, "{recipe}");
    }
}

#[tokio::test]
async fn the_guide_to_moving_in_works_as_written() {
    let (guide, folder, database) = (page("docs/moving-in.md"), open_folder(), Database::create().await);
    let replica = Replica::serve(&database.url, &[]).await;
    std::fs::create_dir(folder.path().join("catalog")).unwrap();
    let mut commands = 0;
    for block in guide.split("```").skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap();
        let (language, path) =
            info.split_once(' ').map_or((info, None), |(it, file)| (it, Some(folder.path().join(file))));
        match (language, path) {
            ("diff", Some(path)) => {
                let (old, new) = body.trim_end()[1..].split_once("\n+").unwrap();
                std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace(old, new)).unwrap();
            }
            (_, Some(path)) => std::fs::write(path, body).unwrap(),
            ("console", None) => {
                for step in body.split("$ tallykeep ").skip(1) {
                    let (line, shown) = step.split_once('\n').unwrap();
                    let (line, output_file) =
                        line.split_once(" > ").map_or((line, None), |(it, file)| (it, Some(file)));
                    let output = replica.cli_in(folder.path(), line).await;
                    let printed = if shown.contains("error: ") { output.error() } else { output.ok() };
                    shown.lines().for_each(|line| says!(printed, line));
                    output_file.inspect(|file| std::fs::write(folder.path().join(file), printed).unwrap());
                    commands += 1;
                }
            }
            _ => {}
        }
    }
    assert!(commands > 10);
}

#[tokio::test]
async fn the_catalog_examples_make_one_valid_catalog() {
    let folder = open_folder();
    for name in ["limits", "refills", "items", "catalog", "offers", "loot", "mail", "support"] {
        let page = page(&format!("docs/{name}.md"));
        for language in ["toml", "ini"].into_iter().filter(|language| blocks(&page, language).next().is_some()) {
            std::fs::write(
                folder.path().join(format!("{name}.{language}")),
                String::from_iter(blocks(&page, language)),
            )
            .unwrap();
        }
    }
    let sheets = page("docs/sheets.md");
    std::fs::create_dir(folder.path().join("sheets")).unwrap();
    std::fs::write(folder.path().join("sheets/items.csv"), blocks(&sheets, "csv").next().unwrap()).unwrap();
    let templates = format!("sheets = ['items.csv']\n{}", blocks(&sheets, "toml").last().unwrap());
    std::fs::write(folder.path().join("sheets/templates.toml"), templates).unwrap();
    says!(run(&["catalog", "check", folder.path().to_str().unwrap()], &[]).await.ok(), "LIMIT", "ITEM", "OFFER");
}

#[test]
fn the_api_page_has_every_rpc_and_refusal_in_the_words_of_the_protos() {
    let comment = |file: prost_reflect::FileDescriptor, path: &[i32]| {
        let locations = &file.file_descriptor_proto().source_code_info.as_ref().unwrap().location;
        let words =
            locations.iter().find(|location| location.path == path).unwrap().leading_comments().split_whitespace();
        Vec::from_iter(words).join(" ")
    };
    let mut rows = Vec::new();
    for method in DESCRIPTORS.services().flat_map(|service| Vec::from_iter(service.methods())) {
        rows.push(format!("| `{}` | {} |", method.name(), comment(method.parent_file(), method.path())));
    }
    for value in DESCRIPTORS.get_enum_by_name("tallykeep.v1.RefusalReason").unwrap().values().skip(1) {
        rows.push(format!(
            "| `{}` | {} |",
            value.name().replace("REFUSAL_REASON_", ""),
            comment(value.parent_file(), value.path())
        ));
    }
    let page = page("docs/api.md");
    rows.retain(|row| !page.contains(row));
    assert!(rows.is_empty(), "docs/api.md lacks:\n{}", rows.join("\n"));
}

#[test]
fn the_settings_page_has_exactly_the_settings_and_their_defaults() {
    let defaults = page("src/settings/defaults.toml");
    let defaults = defaults.lines().filter_map(|line| line.split_once(" = "));
    let rows = table_rows(&page("docs/settings.md"));
    assert_eq!(
        BTreeMap::from_iter(
            rows.iter()
                .filter(|row| row[0].starts_with('`'))
                .map(|row| (row[0].trim_matches('`'), row[1].trim_matches('`')))
        ),
        BTreeMap::from_iter(defaults),
    );
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    for path in pages().into_iter().chain(["README.md".to_owned(), "CONTRIBUTING.md".to_owned()]) {
        let (source, folder) = (page(&path), if path.starts_with("docs/") { "docs/" } else { "" });
        assert!(folder.is_empty() || page("README.md").contains(&path), "the README lacks {path}");
        let prose = String::from_iter(source.split("```").step_by(2));
        for link in prose.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { path.clone() } else { format!("{folder}{file}") };
            assert!(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(&file).exists(), "{path} links to {link}");
            let heading = format!("# {}\n", anchor.replace('-', " "));
            assert!(
                anchor.is_empty() || page(&file).to_lowercase().replace('-', " ").contains(&heading),
                "{path} links to {link}"
            );
        }
    }
}
