//! A walk over the keys of all segments, in order.

use tantivy::TantivyError;
use tantivy::termdict::TermStreamer;

use super::postings::Postings;
use super::{Segment, Snapshot};
use crate::error::Result;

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

impl<'a> Cursor<'a> {
    /// The [`capture_key`](super::capture_key) that it stands at.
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

    /// Moves past a key, and gives it with its captures, whether or not they are taken down.
    pub fn read(&mut self) -> Result<Option<(String, Postings<'a>)>> {
        let Some(key) = self.key().map(String::from) else { return Ok(None) };
        let here = self.streams.iter().filter(|(_, terms)| terms.key() == key.as_bytes());
        let postings = Postings::of(
            &key,
            here.map(|(segment, terms)| Ok((*segment, segment.with_postings(&segment.keys, terms.value())?))),
        )?;
        self.skip();
        Ok(Some((key, postings)))
    }
}
