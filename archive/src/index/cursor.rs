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
    /// Each stands at its next term, and they are in the order of those.
    streams: Vec<(&'a Segment, Box<TermStreamer<'a>>)>,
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
                streams.push((segment, Box::new(terms)));
            }
        }
        streams.sort_by(|a, b| a.1.key().cmp(b.1.key()));
        Ok(Self { prefix: prefix.into(), streams, postings: BlockSegmentPostings::empty() })
    }

    /// The [`capture_key`](super::capture_key) that it stands at.
    pub fn key(&self) -> Option<&str> {
        str::from_utf8(self.streams.first()?.1.key()).ok()
    }

    pub fn end(&mut self) {
        self.streams.clear();
    }

    /// Moves past a key without reading its captures.
    pub fn skip(&mut self) {
        self.advance(self.at_the_key());
    }

    /// How many streams stand at the key.
    fn at_the_key(&self) -> usize {
        self.streams.iter().take_while(|(_, terms)| terms.key() == self.streams[0].1.key()).count()
    }

    fn advance(&mut self, count: usize) {
        for at in (0..count).rev() {
            let goes_on = self.streams[at].1.advance();
            self.put_back(at, goes_on);
        }
    }

    /// For a stream that has moved on. Those after it are in order.
    fn put_back(&mut self, at: usize, goes_on: bool) {
        let key = self.streams[at].1.key();
        if goes_on && key.starts_with(self.prefix.as_bytes()) {
            let before = self.streams[at + 1..].iter().take_while(|(_, terms)| terms.key() < key).count();
            self.streams[at..=at + before].rotate_left(1);
        } else {
            self.streams.remove(at);
        }
    }

    /// Moves on to the first key that is not before `from`.
    pub fn seek(&mut self, from: &str) -> Result<()> {
        let from = from.as_bytes();
        for at in (0..self.streams.iter().take_while(|(_, terms)| terms.key() < from).count()).rev() {
            let (segment, terms) = &mut self.streams[at];
            let (mut goes_on, mut steps) = (true, 0..SEEK_STEPS);
            while goes_on && terms.key() < from {
                if steps.next().is_none() {
                    **terms = segment.keys.terms().range().ge(from).into_stream().map_err(TantivyError::from)?;
                }
                goes_on = terms.advance();
            }
            self.put_back(at, goes_on);
        }
        Ok(())
    }

    /// Moves past a key, and gives it with its captures, whether or not they are taken down.
    pub fn read(&mut self) -> Result<Option<(String, Postings<'a>)>> {
        let Some(key) = self.key().map(String::from) else { return Ok(None) };
        let (count, mut rows) = (self.at_the_key(), Vec::new());
        for &(segment, ref terms) in &self.streams[..count] {
            let reset = segment.keys.reset_block_postings_from_terminfo(terms.value(), &mut self.postings);
            reset.map_err(TantivyError::from)?;
            rows.extend(segment.alive(&mut self.postings).map(|document| (segment.time(document), segment, document)));
        }
        self.advance(count);
        let postings = Postings::of(&key, rows);
        Ok(Some((key, postings)))
    }
}
