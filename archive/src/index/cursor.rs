//! A walk over the keys of all segments, in order.

use tantivy::TantivyError;
use tantivy::termdict::TermStreamer;

use super::{Segment, Snapshot, put_in_order};
use crate::{Capture, Result};

pub struct Cursor<'a> {
    prefix: String,
    /// Each stands at its next term.
    streams: Vec<(&'a Segment, TermStreamer<'a>)>,
}

impl Snapshot {
    /// At the first key that starts with `prefix` and is not before `from`.
    pub fn cursor(&self, prefix: &str, from: &str) -> Result<Cursor<'_>> {
        let mut streams = Vec::new();
        for segment in self.segments() {
            let terms = segment.keys.terms().range().ge(from.max(prefix));
            let mut terms = terms.into_stream().map_err(TantivyError::from)?;
            if terms.advance() && terms.key().starts_with(prefix.as_bytes()) {
                streams.push((segment, terms));
            }
        }
        Ok(Cursor { prefix: prefix.into(), streams })
    }
}

impl Cursor<'_> {
    /// The SURT and the exact URL that it stands at, with a space between them.
    pub fn key(&self) -> Option<&str> {
        self.streams.iter().map(|(_, terms)| terms.key()).min().and_then(|key| str::from_utf8(key).ok())
    }

    pub fn end(&mut self) {
        self.streams.clear();
    }

    /// Moves past a key without reading its captures.
    pub fn skip(&mut self) {
        let (key, prefix) = (self.key().unwrap_or_default().as_bytes().to_vec(), self.prefix.as_bytes());
        self.streams
            .retain_mut(|(_, terms)| terms.key() != key || (terms.advance() && terms.key().starts_with(prefix)));
    }

    /// Moves past a key, and gives it with its captures, oldest first, whether or not they are taken down.
    pub fn read(&mut self) -> Result<Option<(String, Vec<Capture>)>> {
        let Some(key) = self.key().map(String::from) else { return Ok(None) };
        let (url, mut captures) = (key.split_once(' ').map_or("", |(_, url)| url).into(), Vec::new());
        for (segment, terms) in self.streams.iter().filter(|(_, terms)| terms.key() == key.as_bytes()) {
            let documents = segment.with_postings(&segment.keys, terms.value())?;
            captures.extend(documents.into_iter().map(|document| segment.capture(document, Clone::clone(&url))));
        }
        put_in_order(&mut captures);
        self.skip();
        Ok(Some((key, captures)))
    }
}
