//! Imports run one way: cli and console → grpc → engine → store → rules, with catalog, sheet and messages on rules
//! alone, and the client on the protos alone. Within `store`, `messages` and `grpc` they run one way between files too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::UseTree;

fn sources(folder: &Path) -> Vec<(String, String)> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let read = |path: &Path| vec![(path.display().to_string(), std::fs::read_to_string(path).unwrap())];
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { read(&path) }).collect()
}

#[test]
fn each_layer_uses_only_what_lies_below_it() {
    let pure = ["tokio", "sqlx", "tonic", "prost"];
    let layers: [(&str, &[&str], &[&str]); 11] = [
        ("proto", &[], &["tokio", "sqlx"]),
        ("client", &["proto", "v1"], &["sqlx"]),
        ("rules", &[], &pure),
        ("sheet", &["rules", "invisible"], &pure),
        ("catalog", &["rules", "sheet", "invisible"], &pure),
        ("messages", &["rules", "v1"], &["tokio", "sqlx", "tonic"]),
        ("store", &["rules"], &["tonic"]),
        ("engine", &["rules", "store"], &["sqlx", "tonic"]),
        ("grpc", &["rules", "catalog", "store", "engine", "messages", "proto", "v1"], &["sqlx"]),
        ("console", &["rules", "calling", "catalog", "grpc", "invisible", "sheet", "v1"], &["sqlx", "tonic"]),
        (
            "cli",
            &[
                "rules",
                "calling",
                "catalog",
                "client",
                "engine",
                "grpc",
                "invisible",
                "messages",
                "proto",
                "server",
                "Settings",
                "sheet",
                "v1",
            ],
            &["sqlx", "tonic"],
        ),
    ];
    for (layer, below, banned) in layers {
        for (path, source) in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer)) {
            // Unit tests write their catalogs as TOML, and borrow the private Postgres.
            let source = if path.ends_with("testing.rs") {
                source.replace("crate::catalog", "").replace("crate::cli::postgres", "")
            } else {
                source
            };
            for rest in source.split("crate::").skip(1) {
                let module = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                // Braces would hide what is imported, so only the top layer may have them.
                let allowed = module == layer || below.contains(&module) || (module.is_empty() && layer == "cli");
                assert!(allowed, "{path} uses crate::{module}");
            }
            for name in banned {
                assert!(!source.contains(&format!("{name}::")), "{path} uses {name}");
            }
        }
    }
}

/// A path from the crate's root, like `["store", "tables", "items"]`.
type Module = Vec<String>;

/// Adds the full path of each name that `tree` imports, when it is read from within `path`.
fn imported_paths(mut path: Module, tree: &UseTree, found: &mut Vec<Module>) {
    match tree {
        UseTree::Path(step) => {
            match step.ident.to_string().as_str() {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                name => path.push(name.to_owned()),
            }
            imported_paths(path, &step.tree, found);
        }
        UseTree::Group(group) => group.items.iter().for_each(|tree| imported_paths(path.clone(), tree, found)),
        UseTree::Name(syn::UseName { ident }) | UseTree::Rename(syn::UseRename { ident, .. }) => {
            path.push(ident.to_string());
            found.push(path);
        }
        UseTree::Glob(_) => found.push(path),
    }
}

/// For each file of a layer, the other files of that layer from which it imports.
fn imports_within(layer: &str) -> BTreeMap<Module, BTreeSet<Module>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = BTreeMap::new();
    for (path, source) in sources(&root.join(layer)) {
        let relative = Path::new(&path).strip_prefix(&root).unwrap().with_extension("");
        let module = relative.iter().map(|part| part.to_str().unwrap().to_owned()).filter(|part| part != "mod");
        files.insert(Module::from_iter(module), syn::parse_file(&source).unwrap());
    }
    let mut imports = BTreeMap::new();
    for (module, file) in &files {
        let mut paths = Vec::new();
        for item in &file.items {
            if let syn::Item::Use(import) = item {
                imported_paths(module.clone(), &import.tree, &mut paths);
            }
        }
        let file_of = |path: &Module| files.keys().filter(|file| path.starts_with(file)).max_by_key(|file| file.len());
        imports
            .insert(module.clone(), paths.iter().filter_map(file_of).filter(|file| *file != module).cloned().collect());
    }
    imports
}

#[test]
fn no_files_of_store_messages_or_grpc_import_each_other_in_a_circle() {
    for layer in ["store", "messages", "grpc"] {
        let mut left = imports_within(layer);
        assert!(left.values().flatten().count() > left.len(), "the imports of {layer} were not found");
        // Whatever imports nothing that is left can be in no circle.
        while let Some(free) = left.keys().find(|file| left[*file].iter().all(|it| !left.contains_key(it))).cloned() {
            left.remove(&free);
        }
        assert!(left.is_empty(), "there is a circle among {:?}", left.keys());
    }
}
