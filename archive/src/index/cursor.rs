//! A walk over the keys of some segments, in order.

use tantivy::TantivyError;
use tantivy::postings::BlockSegmentPostings;
use tantivy::termdict::TermStreamer;

use super::postings::Postings;
use super::{Segment, Snapshot};
use crate::error::Result;

/// Entering a dictionary anew costs about as much as passing so many of its keys.
const SEEK_STEPS: usize = 12;

pub struct Cursor<'a> {
    prefix: String,
    /// Each stands at its next term.
    streams: Vec<(&'a Segment, TermStreamer<'a>)>,
    /// It is large, so all keys are read into the one.
    postings: BlockSegmentPostings,
}

impl Snapshot {
    /// At the first key that starts with `prefix` and is not before `from`.
    pub fn cursor(&self, prefix: &str, from: &str) -> Result<Cursor<'_>> {
        Cursor::over(self.segments(), prefix, from)
    }
}

impl<'a> Cursor<'a> {
    pub fn over(segments: impl IntoIterator<Item = &'a Segment>, prefix: &str, from: &str) -> Result<Self> {
        let mut streams = Vec::new();
        for segment in segments {
            let terms = segment.keys.terms().range().ge(from.max(prefix));
            let mut terms = terms.into_stream().map_err(TantivyError::from)?;
            if terms.advance() && terms.key().starts_with(prefix.as_bytes()) {
                streams.push((segment, terms));
            }
        }
        Ok(Self { prefix: prefix.into(), streams, postings: BlockSegmentPostings::empty() })
    }

    /// The [`capture_key`](super::capture_key) that it stands at.
    pub fn key(&self) -> Option<&str> {
        self.streams.iter().map(|(_, terms)| terms.key()).min().and_then(|key| str::from_utf8(key).ok())
    }

    pub fn end(&mut self) {
        self.streams.clear();
    }

    /// Moves past a key without reading its captures.
    pub fn skip(&mut self) {
        self.pass(&self.key().map(String::from).unwrap_or_default());
    }

    fn pass(&mut self, key: &str) {
        let prefix = self.prefix.as_bytes();
        self.streams.retain_mut(|(_, terms)| {
            terms.key() != key.as_bytes() || (terms.advance() && terms.key().starts_with(prefix))
        });
    }

    /// Moves on to the first key that is not before `from`.
    pub fn seek(&mut self, from: &str) -> Result<()> {
        let (from, prefix) = (from.as_bytes(), self.prefix.as_bytes());
        for at in (0..self.streams.len()).rev() {
            let (segment, terms) = &mut self.streams[at];
            let mut goes_on = (0..SEEK_STEPS).all(|_| terms.key() >= from || terms.advance());
            if goes_on && terms.key() < from {
                *terms = segment.keys.terms().range().ge(from).into_stream().map_err(TantivyError::from)?;
                goes_on = terms.advance();
            }
            if !goes_on || !terms.key().starts_with(prefix) {
                self.streams.remove(at);
            }
        }
        Ok(())
    }

    /// Moves past a key, and gives it with its captures, whether or not they are taken down.
    pub fn read(&mut self) -> Result<Option<(String, Postings<'a>)>> {
        let Some(key) = self.key().map(String::from) else { return Ok(None) };
        let mut rows = Vec::new();
        for &(segment, ref terms) in self.streams.iter().filter(|(_, terms)| terms.key() == key.as_bytes()) {
            let reset = segment.keys.reset_block_postings_from_terminfo(terms.value(), &mut self.postings);
            reset.map_err(TantivyError::from)?;
            rows.extend(segment.alive(&mut self.postings).map(|document| (segment.time(document), segment, document)));
        }
        self.pass(&key);
        let postings = Postings::of(&key, rows);
        Ok(Some((key, postings)))
    }
}
