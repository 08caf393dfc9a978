//! Which hosts linked to which. A version has a term for each other host that it links to, so the graph is a scan of
//! those terms, in order and with one edge in memory at a time.

use foldhash::HashSet;
use tantivy::TantivyError;

use crate::index::{EDGE, FIELDS};
use crate::{Error, Period, Timestamp, View};

#[derive(Clone, Debug)]
pub struct Edge {
    pub source: String,
    pub target: String,
    /// Of the source, that had such a link.
    pub pages: usize,
    /// The first and the last capture of the versions that had one in the period.
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
}

/// A host is one node with and without `www`.
pub fn node_name(host: &str) -> &str {
    let host = host.trim_end_matches('.');
    host.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(host)
}

impl View {
    /// By source, and then by target. `is_wanted` is asked with their names, before an edge is counted.
    pub fn each_edge<E: From<Error>>(
        &self,
        period: Period,
        is_wanted: impl Fn(&str, &str) -> bool,
        mut take: impl FnMut(Edge) -> Result<(), E>,
    ) -> Result<(), E> {
        let indexes =
            self.snapshot.segments().map(|segment| Ok((segment, segment.reader.inverted_index(FIELDS.tags)?)));
        let (indexes, mut streams) = (indexes.collect::<crate::Result<Vec<_>>>()?, Vec::new());
        for (segment, index) in &indexes {
            let terms = index.terms().range().ge(EDGE).lt([EDGE.as_bytes(), &[u8::MAX]].concat()).into_stream();
            let mut terms = terms.map_err(|fault| Error::from(TantivyError::from(fault)))?;
            streams.extend(terms.advance().then_some((segment, index, terms)));
        }
        while let Some(term) = streams.iter().map(|(.., terms)| terms.key()).min().map(<[u8]>::to_vec) {
            let names = str::from_utf8(&term[EDGE.len()..]).ok().and_then(|names| names.split_once(' '));
            if let Some((source, target)) = names.filter(|(source, target)| is_wanted(source, target)) {
                let (hidden, mut pages) = (self.periods_hidden(target), HashSet::default());
                let (mut first_seen, mut last_seen) = (Period::ALWAYS.to, Period::ALWAYS.from);
                for (segment, index, terms) in streams.iter().filter(|(.., terms)| terms.key() == term) {
                    for document in segment.with_postings(index, terms.value())? {
                        for span in self.spans(segment, document).filter(|span| span.stood_during(period)) {
                            let ends = [span.first, span.last].map(|time| time.clamp(period.from, period.to));
                            if !hidden.iter().any(|hidden| ends.iter().all(|&end| hidden.contains(end))) {
                                pages.insert(segment.versions.page(document));
                                (first_seen, last_seen) = (first_seen.min(span.first), last_seen.max(span.last));
                            }
                        }
                    }
                }
                if !pages.is_empty() {
                    take(Edge {
                        source: source.into(),
                        target: target.into(),
                        pages: pages.len(),
                        first_seen,
                        last_seen,
                    })?;
                }
            }
            streams.retain_mut(|(.., terms)| terms.key() != term || terms.advance());
        }
        Ok(())
    }
}
