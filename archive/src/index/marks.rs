//! The table of changes. Most captures repeat the one before them and are their URL's only one that month, so each
//! commit marks the others, and questions about a whole host read only the histories that are marked.
//!
//! A mark says where to look, and never what is there. One too many costs a little time, so none is ever withdrawn
//! except with its capture's record. Whatever changes a history must add the marks that it then lacks.

use std::sync::Arc;

use foldhash::HashSet;
use tantivy::columnar::{StrColumn, TermOrdHit};
use tantivy::{DocId, SegmentReader, TantivyDocument, TantivyError};
use yearbook_formats::time::{Month, Period, Timestamp};

use super::page_history::pages_of;
use super::schema::ROW_BYTES;
use super::{FIELDS, Segment, Snapshot};
use crate::error::Result;
use crate::store::capture::{Capture, Change, Location};

/// What is notable about a capture.
#[derive(Clone, Copy)]
pub enum MarkKind {
    /// It is its page's first, or some reader may find that it differs from the one before.
    Changed,
    /// Its URL has another row in the same month.
    Repeated,
}

/// The captures that need [`MarkKind::Changed`], of all spellings of a key in order.
pub fn changed(captures: Vec<Capture>) -> Vec<(Timestamp, Location)> {
    let place = |capture: &Capture| (capture.time, capture.location.clone());
    let differ = |part: fn(&Capture, &Capture) -> bool| captures.iter().any(|own| part(own, &captures[0]));
    // Which spellings are one page then depends on the reader.
    if differ(|a, b| a.url != b.url) && differ(|a, b| a.is_public != b.is_public || a.collection != b.collection) {
        return captures.iter().filter(|own| own.is_conclusive()).map(place).collect();
    }
    let mut marked = Vec::new();
    for page in pages_of(captures) {
        let mut before = None;
        for capture in page.iter().filter(|own| own.is_conclusive() && !own.is_post()) {
            marked
                .extend(before.replace(capture).is_none_or(|before| !repeats(capture, before)).then(|| place(capture)));
        }
    }
    marked
}

/// Those that a key's captures need and did not need before.
pub fn newly_changed(before: Vec<Capture>, after: Vec<Capture>) -> Vec<(Timestamp, Location)> {
    let (known, mut marked) = (HashSet::from_iter(changed(before)), changed(after));
    marked.retain(|mark| !known.contains(mark));
    marked
}

fn repeats(capture: &Capture, before: &Capture) -> bool {
    let standing = |own: &Capture| (own.class(), own.is_public, own.template.map(|template| template.id));
    standing(capture) == standing(before)
        && capture.collection == before.collection
        && matches!(capture.change_since(before), Change::Unchanged | Change::SameText)
}

/// Those of some rows of a URL that need [`MarkKind::Repeated`]. `others` are the times of its other rows.
pub fn repeated(rows: &[Capture], others: impl IntoIterator<Item = Timestamp>) -> Vec<(Timestamp, Location)> {
    let mut months = Vec::from_iter(others.into_iter().chain(rows.iter().map(|row| row.time)).map(Month::of));
    months.sort_unstable();
    let is_shared = |month| months.get(months.partition_point(|own| *own < month) + 1) == Some(&month);
    rows.iter().filter(|row| is_shared(Month::of(row.time))).map(|row| (row.time, row.location.clone())).collect()
}

/// `warc` is the position of the capture's file in the shard's own list.
pub(super) fn document(kind: MarkKind, surt: &str, time: Timestamp, warc: usize, offset: u64) -> TantivyDocument {
    let mut document = TantivyDocument::with_capacity(ROW_BYTES / 2);
    document.add_text(FIELDS.marks[kind as usize], surt);
    document.add_i64(FIELDS.time, time.0);
    document.add_u64(FIELDS.warc, warc as u64);
    document.add_u64(FIELDS.offset, offset);
    document
}

/// The SURTs of one segment's marks, by kind.
pub struct Marks([Option<StrColumn>; 2]);

impl Marks {
    pub(super) fn open(reader: &SegmentReader) -> tantivy::Result<Self> {
        let [changed, repeated] =
            FIELDS.marks.map(|field| reader.fast_fields().str(FIELDS.schema.get_field_name(field)));
        Ok(Self([changed?, repeated?]))
    }
}

/// One mark, whose SURT is not read yet.
#[derive(Clone, Copy)]
pub struct Mark<'a> {
    pub time: Timestamp,
    segment: &'a Segment,
    document: DocId,
    surts: &'a StrColumn,
}

impl<'a> Mark<'a> {
    /// The file and the offset of its capture.
    pub fn place(&self) -> Option<(&'a Arc<str>, u64)> {
        self.segment.place(self.document)
    }

    pub fn surt(&self) -> Result<String> {
        let mut surt = String::new();
        self.surts.ord_to_str(self.position(), &mut surt).map_err(TantivyError::from)?;
        Ok(surt)
    }

    /// Of its SURT, among those of its segment.
    fn position(&self) -> u64 {
        self.surts.ords().first(self.document).unwrap_or_default()
    }
}

impl Segment {
    fn marks_under(&self, kind: MarkKind, prefix: &str, period: Period) -> Result<Vec<Mark<'_>>> {
        let surts = self.marks.0[kind as usize].as_ref().filter(|_| self.period().overlaps(period));
        let Some(surts) = surts else { return Ok(Vec::new()) };
        // A prefix that ends with a space is that of one SURT's keys. No SURT has a byte below that.
        let (from, to) = (prefix.trim_end_matches(' '), [prefix.as_bytes(), &[u8::MAX]].concat());
        let position = |key: &[u8]| surts.dictionary().term_ord_or_next(key).map_err(TantivyError::from);
        let [from, to] = [position(from.as_bytes())?, position(&to)?].map(|hit| match hit {
            TermOrdHit::Exact(position) | TermOrdHit::Next(position) => position.min(surts.num_terms() as u64),
        });
        let mut documents = Vec::new();
        if from < to {
            surts.ords().get_docids_for_value_range(from..=to - 1, 0..self.reader.max_doc(), &mut documents);
        }
        let mut times = vec![None; documents.len()];
        self.time.first_vals(&documents, &mut times);
        let marks = documents
            .into_iter()
            .zip(times)
            .filter_map(|(document, time)| Some(Mark { time: Timestamp(time?), segment: self, document, surts }));
        Ok(marks.filter(|mark| period.contains(mark.time)).collect())
    }
}

impl Snapshot {
    /// Those of a period whose keys start with one of some prefixes, whether or not they are taken down.
    pub fn marks(&self, kind: MarkKind, prefixes: &[String], period: Period) -> Result<Vec<Mark<'_>>> {
        let mut marks = Vec::new();
        for segment in self.segments() {
            for prefix in prefixes {
                marks.append(&mut segment.marks_under(kind, prefix, period)?);
            }
        }
        Ok(marks)
    }

    /// The SURT and the month of each of those, in order and once.
    pub fn marked(&self, kind: MarkKind, prefixes: &[String], period: Period) -> Result<Vec<(String, Month)>> {
        let mut marked = Vec::new();
        for marks in self.marks(kind, prefixes, period)?.chunk_by(|a, b| std::ptr::eq(a.segment, b.segment)) {
            let mut own = Vec::from_iter(marks.iter().map(|mark| (mark.position(), Month::of(mark.time))));
            own.sort_unstable();
            own.dedup();
            let (positions, mut months) = (Vec::from_iter(own.iter().map(|own| own.0)), own.iter().map(|own| own.1));
            let take = |surt: &[u8]| {
                marked.extend(months.next().map(|month| (String::from_utf8_lossy(surt).into_owned(), month)));
            };
            marks[0].surts.dictionary().sorted_ords_to_term_cb(&positions, take).map_err(TantivyError::from)?;
        }
        marked.sort();
        marked.dedup();
        Ok(marked)
    }
}
