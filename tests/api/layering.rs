//! Imports run one way: cli → grpc → engine → store → rules, with catalog on rules alone.

use std::path::Path;

fn sources(folder: &Path) -> Vec<(String, String)> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let read = |path: &Path| vec![(path.display().to_string(), std::fs::read_to_string(path).unwrap())];
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { read(&path) }).collect()
}

#[test]
fn each_layer_uses_only_what_lies_below_it() {
    let pure = ["tokio", "sqlx", "tonic", "prost"];
    let layers: [(&str, &[&str], &[&str]); 6] = [
        ("rules", &[], &pure),
        ("catalog", &["rules"], &pure),
        ("store", &["rules"], &["tonic"]),
        ("engine", &["rules", "store"], &["sqlx", "tonic"]),
        ("grpc", &["rules", "catalog", "store", "engine"], &["sqlx"]),
        ("cli", &["rules", "catalog", "engine", "grpc", "server", "v1"], &["sqlx", "tonic"]),
    ];
    for (layer, below, banned) in layers {
        for (path, source) in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer)) {
            // The rules' tests write their catalogs as TOML.
            let source = if path.ends_with("testing.rs") { source.replace("crate::catalog", "") } else { source };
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
