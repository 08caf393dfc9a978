//! Finds [notes](crate::store::notes): by the URL that they are named after, and by the URLs that they can show.

use std::collections::BTreeSet;

use tantivy::TantivyDocument;
use url::Url;
use yearbook_formats::surt::surt;
use yearbook_formats::time::Timestamp;

use super::{FIELDS, Snapshot, capture_key, url_of_key};
use crate::error::Result;
use crate::store::capture::Location;
use crate::store::notes::{Loaded, NoteKind};

/// What a term starts with: before a note's own key and kind, a URL that its page loaded, and a redirect's target.
const NAMED: char = '=';
const LOADED: char = '+';
const TARGET: char = '>';

/// Where a note is.
#[derive(Clone, Debug)]
pub struct Note {
    pub kind: NoteKind,
    pub time: Timestamp,
    pub location: Location,
}

/// Makes a note's document of a companion's.
pub(super) fn describe_note(document: &mut TantivyDocument, url: &Url, kind: NoteKind, loaded: &[Loaded]) {
    document.add_text(FIELDS.notes, format!("{NAMED}{} {}", capture_key(url), kind.name()));
    document.add_text(FIELDS.url, url);
    loaded.iter().for_each(|loaded| document.add_text(FIELDS.notes, format!("{LOADED}{} ", surt(&loaded.url))));
}

/// Lets a redirect be found from its target, whose notes may be named after it.
pub(super) fn describe_redirect(document: &mut TantivyDocument, url: &Url, target: &Url) {
    document.add_text(FIELDS.notes, format!("{TARGET}{} ", surt(target)));
    document.add_text(FIELDS.url, url);
}

impl Snapshot {
    /// Those that are named after exactly this URL, oldest first.
    pub fn notes(&self, url: &Url) -> Result<Vec<Note>> {
        let (prefix, mut notes) = (format!("{NAMED}{} ", capture_key(url)), Vec::new());
        for segment in self.segments() {
            segment.each_under(FIELDS.notes, &prefix, |term, documents| {
                let kind = NoteKind::named(&String::from_utf8_lossy(&term[prefix.len()..]));
                let note = |document| Note { kind, time: segment.time(document), location: segment.location(document) };
                notes.extend(documents.into_iter().map(note));
            })?;
        }
        notes.sort_by(|a, b| (a.time, &a.location).cmp(&(b.time, &b.location)));
        Ok(notes)
    }

    /// The URLs that notes are named after, of those whose keys start with `prefix`. With `warcs`, only for notes in those.
    pub fn urls_with_notes(&self, prefix: &str, warcs: Option<&BTreeSet<String>>) -> Result<BTreeSet<Url>> {
        let mut urls = BTreeSet::new();
        for segment in self.segments() {
            let is_wanted = |&document: &u32| warcs.is_none_or(|own| own.contains(&*segment.location(document).warc));
            segment.each_under(FIELDS.notes, &format!("{NAMED}{prefix}"), |term, documents| {
                let term = String::from_utf8_lossy(&term[1..]);
                let key = term.rsplit_once(' ').filter(|_| documents.iter().any(is_wanted));
                urls.extend(key.and_then(|(key, _)| Url::parse(&url_of_key(key)).ok()));
            })?;
        }
        Ok(urls)
    }

    /// The URLs whose notes list a URL as loaded whose key starts with `prefix`.
    pub fn urls_that_loaded(&self, prefix: &str) -> Result<BTreeSet<Url>> {
        self.urls_under(&format!("{LOADED}{prefix}"))
    }

    /// The URLs that an import shows to have redirected, in any number of steps, to one whose key starts with `prefix`.
    /// Only `limit` of them are followed further back.
    pub fn urls_that_led_to(&self, prefix: &str, limit: usize) -> Result<BTreeSet<Url>> {
        let (mut urls, mut targets) = (BTreeSet::new(), vec![prefix.to_string()]);
        while let Some(target) = targets.pop() {
            for url in self.urls_under(&format!("{TARGET}{target}"))? {
                let key = surt(&url) + " ";
                targets.extend((urls.insert(url) && urls.len() <= limit).then_some(key));
            }
        }
        Ok(urls)
    }

    fn urls_under(&self, prefix: &str) -> Result<BTreeSet<Url>> {
        let mut urls = BTreeSet::new();
        for segment in self.segments() {
            let mut found = BTreeSet::new();
            segment.each_under(FIELDS.notes, prefix, |_, documents| found.extend(documents))?;
            for document in found {
                urls.extend(Url::parse(&segment.contents.url(document)?));
            }
        }
        Ok(urls)
    }
}
