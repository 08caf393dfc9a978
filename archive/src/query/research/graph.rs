//! Which hosts linked to which. A version has a term for each other host that it links to, so the graph is a scan of
//! those terms, in order and with one edge in memory at a time.

use foldhash::HashSet;
use yearbook_formats::time::{Period, Timestamp};

use crate::access::view::View;
use crate::error::Error;

/// The links from one host to another.
#[derive(Clone, Debug)]
pub struct Edge {
    /// The host that has the links, by its [`node_name`](crate::index::node_name).
    pub source: String,
    /// The host that they lead to.
    pub target: String,
    /// Of the source, that had such a link.
    pub pages: usize,
    /// The first and the last capture of the versions that had one in the period.
    pub first_seen: Timestamp,
    /// The last of those captures.
    pub last_seen: Timestamp,
}

/// By source, and then by target. `is_wanted` is asked with their names, before an edge is counted.
pub fn each_edge<E: From<Error>>(
    view: &View,
    period: Period,
    is_wanted: impl Fn(&str, &str) -> bool,
    mut take: impl FnMut(Edge) -> Result<(), E>,
) -> Result<(), E> {
    let texts = view.texts();
    texts.each_host_link(is_wanted, |source, target, spans| {
        let (hidden, mut pages) = (texts.periods_hidden(target), HashSet::default());
        let (mut first_seen, mut last_seen) = (Period::ALWAYS.to, Period::ALWAYS.from);
        for (page, span) in spans.filter(|(_, span)| span.stood_during(period)) {
            let ends = [span.first, span.last].map(|time| time.clamp(period.from, period.to));
            if !hidden.iter().any(|hidden| ends.iter().all(|&end| hidden.contains(end))) {
                pages.insert(page);
                (first_seen, last_seen) = (first_seen.min(span.first), last_seen.max(span.last));
            }
        }
        if pages.is_empty() {
            return Ok(());
        }
        take(Edge { source: source.into(), target: target.into(), pages: pages.len(), first_seen, last_seen })
    })
}
