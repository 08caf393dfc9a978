//! The layout that docs/architecture.md describes: within a crate, imports point only down its list of modules.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// Each crate's root modules, from the top down.
const LAYERS: [(&str, &str); 6] = [
    ("src", "cli demo service config error"),
    ("search-ui/src", "app admin pages sign_in replay api context layout access server http crawl_control"),
    ("crawler/src", "runner erasure report engine browser visit frontier fetch discover scope model error"),
    ("archive/src", "archive recording transfer preserve query access index store error"),
    (
        "archive/extract/src",
        "pictures payload page documents text interception language markup vocabulary compounds stems tokens",
    ),
    ("archive/formats/src", "warc http surt parameters media digest time address product quantity error"),
];

fn root(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|own| own == "rs") && !path.ends_with("tests.rs") => vec![path.into()],
        Err(_) => Vec::new(),
    }
}

/// Without comments, and without the tests at the end of the file.
fn code(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap();
    let before_tests = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    before_tests.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

/// The names that some code takes from the crate's root, if it stands `depth` modules below that.
fn named_at_the_root(code: &str, depth: usize) -> BTreeSet<String> {
    let start = Regex::new(&format!(r"(?:^|[^:\w])(?:crate::|(?:super::){{{depth}}})")).unwrap();
    let (word, mut names) = (Regex::new(r"^\s*(\w+)").unwrap(), BTreeSet::new());
    for rest in start.find_iter(code).map(|found| &code[found.end()..]) {
        let mut nesting = 0;
        names.extend(word.captures(rest).map(|name| name[1].to_string()));
        for (position, sign) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            nesting += i32::from(sign == '{') - i32::from(sign == '}');
            match (nesting, sign) {
                (0, _) => break,
                (1, '{' | ',') => names.extend(word.captures(&rest[position + 1..]).map(|name| name[1].to_string())),
                _ => {}
            }
        }
    }
    names
}

#[test]
fn every_form_of_import_is_seen() {
    let code =
        "use crate::a::B; use crate::{c, d::{e, F}}; crate::g::h(); use super::super::i; use super::j; x::crate::k";
    assert_eq!(Vec::from_iter(named_at_the_root(code, 2)), ["a", "c", "d", "g", "i"]);
}

#[test]
fn imports_point_only_down() {
    let mut wrong = Vec::new();
    for (folder, layers) in LAYERS {
        let (layers, mut found): (Vec<&str>, _) = (layers.split(' ').collect(), BTreeSet::new());
        for path in sources(&root(folder)) {
            let within = path.strip_prefix(root(folder)).unwrap().with_extension("");
            let modules: Vec<&str> =
                within.iter().filter_map(|name| name.to_str()).filter(|name| *name != "mod").collect();
            if ["lib", "main"].contains(&modules[0]) {
                assert!(
                    !code(&path).contains("pub use"),
                    "{} re-exports; import from the defining module",
                    path.display()
                );
                continue;
            }
            found.insert(modules[0].to_string());
            let below: Vec<_> = layers.iter().skip_while(|layer| **layer != modules[0]).collect();
            // `seeded` is the setting of the property tests.
            let is_wrong = |name: &String| !below.contains(&&&**name) && name != "seeded";
            let names = named_at_the_root(&code(&path), modules.len()).into_iter().filter(is_wrong);
            wrong.extend(names.map(|name| format!("{} imports {name}", path.display())));
        }
        assert_eq!(found, layers.iter().map(|layer| layer.to_string()).collect(), "the modules of {folder}");
    }
    assert!(wrong.is_empty(), "these imports point up:\n{}", wrong.join("\n"));
}

/// A `View` lends out none of these, so the compiler keeps them from `query` for as long as no function there takes one.
#[test]
fn queries_take_nothing_that_is_unfiltered() {
    let unfiltered = Regex::new(r"\b(Snapshot|Segment|Shard|Index|Indexer|Unfiltered|DataFolder)\b").unwrap();
    for path in sources(&root("archive/src/query")) {
        assert_eq!(unfiltered.find(&code(&path)).map(|found| found.as_str()), None, "{}", path.display());
    }
}
