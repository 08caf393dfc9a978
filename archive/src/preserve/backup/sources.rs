//! Which files of the data folder are copied, besides the WARCs and the rules.

use std::collections::BTreeSet;
use std::path::Path;

use super::environment::Environment;
use crate::store::durable;
use crate::store::folder::DataFolder;

/// What is derived, is on its way in, belongs to this machine, or is copied in another way.
const EXCLUDED: [&str; 20] = [
    "warcs",
    "index",
    "cache",
    "spool",
    "inbox",
    "lock",
    "format",
    "control.sock",
    "cluster-key",
    super::identity::FILE,
    "reserve",
    crate::access::audit::HEAD_FILE,
    "custody/timestamps/failing",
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
    let is_passing = [".new", "-wal", "-shm"].iter().any(|suffix| path.ends_with(suffix));
    !is_passing
        && !path.starts_with("custody/sessions")
        && !EXCLUDED.iter().any(|left| Path::new(path).starts_with(left))
}

/// Whether a file would be missed. The program never deletes one of these.
pub fn is_essential(environment: &dyn Environment, path: &str) -> bool {
    let is_of_a_crawl = path.starts_with("crawls/") && (path.ends_with("/crawl.json") || path.ends_with("/crawl.log"));
    is_of_a_crawl || path == "yearbook.toml" || environment.is_seed_list(path)
}

/// Whether it is such a file, and is empty or cannot be used.
pub fn is_unusable(folder: &DataFolder, environment: &dyn Environment, path: &str) -> bool {
    let whole = folder.root().join(path);
    match path {
        _ if !is_essential(environment, path) => false,
        _ if whole.metadata().is_ok_and(|file| file.len() == 0) => true,
        _ if path.ends_with(".json") => durable::read_json::<serde_json::Value>(&whole).is_err(),
        _ => !path.ends_with(".log") && !environment.is_valid(path),
    }
}

/// By their paths within it.
pub fn list(folder: &DataFolder, environment: &dyn Environment) -> anyhow::Result<BTreeSet<String>> {
    // The frontier of an unfinished crawl is being written, and would count URLs as done that the copied WARCs lack.
    // Without it the crawl starts again, and loses nothing.
    let unfinished = environment.unfinished_crawls()?;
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
