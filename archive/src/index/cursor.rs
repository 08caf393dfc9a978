//! A walk over the keys of all segments, in order.

use std::sync::Arc;

use tantivy::termdict::TermStreamer;
use tantivy::{DocId, TantivyError};

use super::{Segment, Snapshot, put_in_order};
use crate::{Capture, Result, Timestamp};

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

    /// Moves past a key, and gives it with its captures, whether or not they are taken down.
    pub fn read(&mut self) -> Result<Option<(String, Postings<'a>)>> {
        let Some(key) = self.key().map(String::from) else { return Ok(None) };
        let mut rows = Vec::new();
        for &(segment, ref terms) in self.streams.iter().filter(|(_, terms)| terms.key() == key.as_bytes()) {
            let documents = segment.with_postings(&segment.keys, terms.value())?;
            rows.extend(documents.into_iter().map(|document| (segment.time(document), segment, document)));
        }
        rows.sort_by_key(|(time, ..)| *time);
        let url = key.split_once(' ').map_or("", |(_, url)| url).into();
        self.skip();
        Ok(Some((key, Postings { url, rows })))
    }
}

/// One URL's captures, of which only the times are read so far.
pub struct Postings<'a> {
    url: Arc<str>,
    rows: Vec<(Timestamp, &'a Segment, DocId)>,
}

impl Postings<'_> {
    /// Those from a time on, and the last so many before it, oldest first. Also tells whether that is all.
    pub fn since(&self, time: Timestamp, before: usize) -> (Vec<Capture>, bool) {
        let start = self.rows.partition_point(|(own, ..)| *own < time).saturating_sub(before);
        // The captures of one second are put in order together.
        let start =
            self.rows.get(start).map_or(start, |(first, ..)| self.rows.partition_point(|(own, ..)| own < first));
        let mut captures = self.rows[start..]
            .iter()
            .map(|&(_, segment, document)| segment.capture(document, self.url.clone()))
            .collect();
        put_in_order(&mut captures);
        (captures, start == 0)
    }
}
