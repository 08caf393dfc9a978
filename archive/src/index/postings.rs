//! One URL's captures, of which only the times are read so far. A decade has 120, and most questions need one.

use std::sync::Arc;

use tantivy::{DocId, Term};
use yearbook_formats::time::{Period, Timestamp};

use super::{FIELDS, Segment, Snapshot, put_in_order, url_of_key};
use crate::error::Result;
use crate::store::capture::Capture;

pub struct Postings<'a> {
    url: Arc<str>,
    /// By time.
    rows: Vec<(Timestamp, &'a Segment, DocId)>,
}

impl Snapshot {
    /// Whether or not they are taken down.
    pub fn postings(&self, key: &str) -> Result<Postings<'_>> {
        let term = Term::from_field_text(FIELDS.key, key);
        let mut rows = Vec::new();
        for segment in self.segments() {
            rows.extend(segment.with_term(&term)?.into_iter().map(|own| (segment.time(own), segment, own)));
        }
        Ok(Postings::of(key, rows))
    }
}

impl<'a> Postings<'a> {
    pub(super) fn of(key: &str, mut rows: Vec<(Timestamp, &'a Segment, DocId)>) -> Self {
        rows.sort_by_key(|(time, ..)| *time);
        Self { url: url_of_key(key).into(), rows }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The time of each row, oldest first, and where it is indexed.
    pub fn places(&self) -> &[(Timestamp, &'a Segment, DocId)] {
        &self.rows
    }

    /// Those of a period.
    pub fn during(&self, period: Period) -> Self {
        let rows = self.rows.iter().filter(|(time, ..)| period.contains(*time));
        Self { url: self.url.clone(), rows: rows.copied().collect() }
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Capture> {
        self.from(0)
    }

    /// Those from a time on, and the last so many before it, oldest first. Also returns whether that is all.
    pub fn since(&self, time: Timestamp, before: usize) -> (Vec<Capture>, bool) {
        let start = self.rows.partition_point(|(own, ..)| *own < time).saturating_sub(before);
        // The captures of one second are put in order together.
        let start =
            self.rows.get(start).map_or(start, |(first, ..)| self.rows.partition_point(|(own, ..)| own < first));
        (self.from(start), start == 0)
    }

    /// The last within a period or else the nearest to it, if it is the only one of its second.
    pub fn nearest(&self, period: Period) -> Option<Capture> {
        let &(time, segment, document) = self.rows.iter().rev().min_by_key(|(time, ..)| period.distance_to(*time))?;
        let is_alone = self.rows.iter().filter(|(own, ..)| *own == time).count() == 1;
        is_alone.then(|| segment.capture(document, self.url.clone())).filter(|row| !row.is_a_rendering())
    }

    /// The time and version of each that has one, oldest first. `None` if two share a second.
    pub fn versions(&self) -> Option<Vec<(Timestamp, u64)>> {
        let versions =
            self.rows.iter().filter_map(|&(time, segment, document)| Some((time, segment.version(document)?)));
        self.rows.is_sorted_by(|a, b| a.0 < b.0).then(|| versions.collect())
    }

    /// As they are indexed, before they are [put in order](put_in_order).
    pub fn rows(&self) -> Vec<Capture> {
        self.rows_from(0)
    }

    fn rows_from(&self, start: usize) -> Vec<Capture> {
        self.rows[start..].iter().map(|&(_, segment, document)| segment.capture(document, self.url.clone())).collect()
    }

    fn from(&self, start: usize) -> Vec<Capture> {
        let mut captures = self.rows_from(start);
        put_in_order(&mut captures);
        captures
    }
}
