//! The names under which a catalog's files are stored, and written back out on any machine.

use std::collections::BTreeSet;

use super::Source;

/// Of one part of a path. File systems allow a little more, which leaves room for a number.
const MAX_PART_BYTES: usize = 200;
const MAX_PARTS: usize = 8;

/// Renames the files to relative paths that stay inside their folder, and differ in more than letter
/// case. The folders that all of them share are left out.
pub fn with_portable_names(mut files: Vec<Source>) -> Vec<Source> {
    let paths: Vec<_> = files.iter().map(|file| parts(&file.name)).collect();
    let shared = shared_folders(&paths);
    let mut taken = BTreeSet::new();
    for (index, (file, path)) in files.iter_mut().zip(&paths).enumerate() {
        let Some((name, folders)) = path[shared..].split_last() else { continue };
        let folders = &folders[folders.len().saturating_sub(MAX_PARTS - 1)..];
        let path_of = |name: &str| folders.iter().map(|folder| format!("{folder}/")).collect::<String>() + name;
        file.name = path_of(name);
        let mut number = index;
        while !taken.insert(file.name.to_lowercase()) {
            number += 1;
            file.name = path_of(&format!("{number}-{name}"));
        }
    }
    files
}

/// There is at least one. None is hidden, since a folder's hidden files are not read.
fn parts(name: &str) -> Vec<String> {
    let is_reserved = |c: char| c.is_control() || "<>:\"|?*".contains(c);
    let mut parts = Vec::new();
    for part in name.split(['/', '\\']) {
        // The end is kept, since it has the extension.
        let part = part[part.ceil_char_boundary(part.len().saturating_sub(MAX_PART_BYTES))..].trim_start_matches('.');
        if !part.is_empty() {
            parts.push(part.replace(is_reserved, "_"));
        }
    }
    if parts.is_empty() {
        parts.push("_".to_owned());
    }
    parts
}

fn shared_folders(paths: &[Vec<String>]) -> usize {
    let Some(first) = paths.first() else { return 0 };
    let is_shared = |depth: &usize| paths.iter().all(|path| depth + 1 < path.len() && path[*depth] == first[*depth]);
    (0..first.len()).take_while(is_shared).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_relative_paths_that_differ() {
        for (given, expected) in [
            ("/home/a/game/items.toml /home/a/game/dlc/items.toml", "items.toml dlc/items.toml"),
            (r"C:\Game\Config\DefaultGame.ini", "DefaultGame.ini"),
            ("../../etc/a.toml ./b.toml /.c.toml", "etc/a.toml b.toml c.toml"),
            ("a.toml A.toml a.toml", "a.toml 2-A.toml 3-a.toml"),
            ("a\0:.toml", "a__.toml"),
        ] {
            let files = given.split(' ').map(|name| Source { name: name.into(), bytes: Vec::new() }).collect();
            let renamed = with_portable_names(files);
            assert_eq!(Vec::from_iter(renamed.iter().map(|file| file.name.as_str())).join(" "), expected);
            assert_eq!(with_portable_names(renamed.clone()), renamed);
        }
    }
}
