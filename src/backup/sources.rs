//! Which files of the data folder are copied, besides the WARCs and the rules.

use std::collections::BTreeSet;
use std::path::Path;

use yearbook_archive::{DataFolder, durable};
use yearbook_crawler::model::progress::State;

use crate::appliance::Appliance;
use crate::collection;

/// What is derived, is on its way in, belongs to this machine, or is copied in another way.
const LEFT_OUT: [&str; 17] = [
    "warcs",
    "index",
    "spool",
    "inbox",
    "lock",
    "format",
    "control.sock",
    "cluster-key",
    super::identity::FILE,
    "reserve",
    "rules.spare.json",
    "lost+found",
    "custody/checksums.sha256",
    "custody/rules.json",
    "custody/erasure.json",
    "custody/backups.json",
    "custody/alerts.json",
];
/// A link could lead in a circle.
const MAX_DEPTH: usize = 5;

pub fn is_copied(path: &str) -> bool {
    let is_passing = [".new", "-wal", "-shm"].iter().any(|ending| path.ends_with(ending));
    !is_passing
        && !path.starts_with("custody/sessions")
        && !LEFT_OUT.iter().any(|left| Path::new(path).starts_with(left))
}

fn collection_of(path: &str) -> Option<collection::Name> {
    path.strip_prefix("seeds/")?.strip_suffix(".txt")?.parse().ok()
}

/// Whether a file would be missed. The program never deletes one of these.
pub fn is_missed(path: &str) -> bool {
    let is_of_a_crawl = path.starts_with("crawls/") && (path.ends_with("/crawl.json") || path.ends_with("/crawl.log"));
    is_of_a_crawl || path == "yearbook.toml" || collection_of(path).is_some()
}

/// Whether it is such a file, and is empty or cannot be used.
pub fn is_spoilt(appliance: &Appliance, path: &str) -> bool {
    let (folder, whole) = (appliance.folder(), appliance.folder().root().join(path));
    match collection_of(path) {
        _ if !is_missed(path) => false,
        _ if whole.metadata().is_ok_and(|file| file.len() == 0) => true,
        Some(name) => collection::seeds(folder, &name).is_err(),
        None if path.ends_with(".json") => durable::read_json::<serde_json::Value>(&whole).is_err(),
        None => path == "yearbook.toml" && appliance.settings_error().is_some(),
    }
}

/// By their paths within it.
pub fn list(folder: &DataFolder) -> anyhow::Result<BTreeSet<String>> {
    // The frontier of an unfinished crawl is being written, and would count URLs as done that the copied WARCs lack.
    // Without it the crawl starts again, and loses nothing.
    let mut unfinished = BTreeSet::new();
    for crawl in yearbook_crawler::report::history::all_crawls(folder)? {
        unfinished.extend(Some(crawl?).filter(|crawl| crawl.state == State::Unfinished).map(|crawl| crawl.id));
    }
    let (mut files, mut folders) = (BTreeSet::new(), vec![folder.root().to_path_buf()]);
    while let Some(within) = folders.pop() {
        for path in durable::entries(&within)? {
            let Some(name) = path.strip_prefix(folder.root())?.to_str().filter(|name| is_copied(name)) else {
                continue;
            };
            let frontier_of = name.strip_prefix("crawls/").and_then(|rest| rest.strip_suffix("/frontier.sqlite"));
            let has_ended = |id: &str| !unfinished.contains(id) && within.join("crawl.json").exists();
            if path.is_dir() && name.matches('/').count() < MAX_DEPTH {
                folders.push(path.clone());
            } else if path.is_file() && frontier_of.is_none_or(has_ended) {
                files.insert(name.into());
            }
        }
    }
    Ok(files)
}
