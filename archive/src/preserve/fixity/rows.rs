//! The index's rows for one file, found without reading any URL's history. So verifying a capture costs the same in a
//! URL's tenth year as in its first.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use tantivy::index::SegmentId;
use tantivy::{DocId, DocSet};
use url::Url;

use crate::error::Result;
use crate::index::{Segment, Snapshot, capture_key, put_in_order};
use crate::store::capture::Capture;

/// For each segment that has been looked at, where the documents of each file stand. They are added in order.
#[derive(Default)]
pub struct DocumentRanges(HashMap<SegmentId, HashMap<Arc<str>, Vec<Range<DocId>>>>);

/// By offset.
pub struct Rows<'a>(HashMap<u64, Vec<(&'a Segment, DocId)>>);

impl DocumentRanges {
    pub fn rows<'a>(&mut self, snapshot: &'a Snapshot, warc: &str) -> Rows<'a> {
        let mut rows = HashMap::<_, Vec<_>>::default();
        for segment in snapshot.segments_with(|own| own == warc) {
            let ranges = self.0.entry(segment.reader.segment_id()).or_insert_with(|| ranges_in(segment)).get(warc);
            for document in ranges.into_iter().flatten().cloned().flatten() {
                if segment.is_a_row(document) && !segment.reader.is_deleted(document) {
                    rows.entry(segment.location(document).offset).or_default().push((segment, document));
                }
            }
        }
        Rows(rows)
    }
}

fn ranges_in(segment: &Segment) -> HashMap<Arc<str>, Vec<Range<DocId>>> {
    let mut runs: Vec<(&Arc<str>, Range<DocId>)> = Vec::new();
    for (document, warc) in
        (0..segment.reader.max_doc()).filter_map(|document| Some((document, segment.warc_of(document)?)))
    {
        match runs.last_mut() {
            Some((last, range)) if Arc::ptr_eq(last, warc) => range.end = document + 1,
            _ => runs.push((warc, document..document + 1)),
        }
    }
    let mut ranges = HashMap::<_, Vec<_>>::default();
    runs.into_iter().for_each(|(warc, range)| ranges.entry(warc.clone()).or_default().push(range));
    ranges
}

impl Rows<'_> {
    /// The capture of a URL at an offset, without any rendering.
    pub fn capture(&self, url: &Url, offset: u64) -> Result<Option<Capture>> {
        let (key, mut captures) = (capture_key(url), Vec::new());
        for &(segment, document) in self.0.get(&offset).into_iter().flatten() {
            let is_its_own =
                segment.with_key(&key)?.is_some_and(|mut own| own.doc() <= document && own.seek(document) == document);
            captures.extend(is_its_own.then(|| segment.capture(document, url.as_str().into())));
        }
        put_in_order(&mut captures);
        Ok(captures.pop())
    }
}
