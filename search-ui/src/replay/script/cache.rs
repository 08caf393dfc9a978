//! The rewritten texts of long scripts, so that each is parsed once however many readers ask for it.
//!
//! An entry is found by the hash of its source, which the caller has just read from the archive. So it is never stale,
//! and cannot show what has been taken down.

use std::io;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::Script;
use crate::http::wayback::Modifier;
use crate::replay::cache::Cache;

/// `None` for a script that is served as it is.
type Text = Option<Arc<str>>;

#[derive(Clone)]
struct Entry {
    text: Text,
    /// How the addresses of its imports start, if it has any. Only they have the date in them.
    prefix: Option<String>,
}

/// By the hash of the source, the URL and the kind.
static CACHE: LazyLock<Cache<Entry>> = LazyLock::new(|| Cache::new(48 << 20));
/// By the first byte of a hash. Readers of a script that is being parsed wait here for the result.
static PARSING: [Mutex<()>; 256] = [const { Mutex::new(()) }; 256];

/// The cached text, or else the result of `rewrite`. An error is not cached.
pub fn get_or(script: &Script, rewrite: impl FnOnce(&Script) -> io::Result<Option<String>>) -> io::Result<Text> {
    let hasher = Sha256::new().chain_update(format!("{:?} {}\n", script.kind, script.url));
    let hash: [u8; 32] = hasher.chain_update(&script.source).finalize().into();
    let prefix = Modifier::Script.path(&script.date, "");
    // Each page has a date of its own, and a site's pages share their scripts.
    let cached = || {
        let entry = CACHE.get(&hash)?;
        Some(match entry.prefix.filter(|old| *old != prefix) {
            Some(old) => entry.text.map(|text| text.replace(&old, &prefix).into()),
            None => entry.text,
        })
    };
    if let Some(text) = cached() {
        return Ok(text);
    }
    let _parsing = PARSING[usize::from(hash[0])].lock();
    if let Some(text) = cached() {
        return Ok(text);
    }
    let text: Text = rewrite(script)?.map(Arc::from);
    // If the source had such an address already, it could not be told from ours.
    if !script.source.contains(&prefix) {
        let is_dated = text.as_ref().is_some_and(|text| text.contains(&prefix));
        let entry = Entry { text: text.clone(), prefix: is_dated.then_some(prefix) };
        CACHE.insert(hash, entry, text.as_deref().map_or(0, str::len));
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::replay::script::{ScriptKind, edits};

    #[test]
    fn a_script_is_parsed_once_for_all_dates() {
        let parses = |source: &str, date: &str| {
            let url = "http://c.test/a.js".parse().unwrap();
            let (script, mut was_parsed) =
                (Script { url, date: date.into(), kind: ScriptKind::Plain, source: source.into() }, false);
            let text = get_or(&script, |script| {
                was_parsed = true;
                Ok(edits::rewrite(script))
            });
            assert_eq!(text.unwrap().as_deref(), edits::rewrite(&script).as_deref());
            was_parsed
        };
        assert_eq!(["2019", "2019", "2020"].map(|date| parses("top.x", date)), [true, false, false]);
        assert_eq!(["2019", "2019", "2020"].map(|date| parses("import './b.js'", date)), [true, false, false]);
    }
}
