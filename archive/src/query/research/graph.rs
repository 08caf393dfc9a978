//! Which hosts linked to which. A version has a term for each other host that it links to, so the graph is a scan of
//! those terms, in order and with one edge in memory at a time.

use yearbook_formats::time::{Period, Timestamp};

use crate::access::view::View;
use crate::error::Error;
use crate::index::{EDGE, Span};
use crate::query::variants::{identities, representatives};

/// The links from one host to another.
#[derive(Clone, Debug)]
pub struct Edge {
    /// The host that has the links, by its [`node_name`](crate::index::node_name).
    pub source: String,
    /// The host that they lead to.
    pub target: String,
    /// Of the source, that had such a link. Variants do not count.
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
    each_with_pages(view, period, is_wanted, |edge, _| take(edge))
}

/// The same, with the spans in which each of the edge's pages had the link, in order.
pub(super) fn each_with_pages<E: From<Error>>(
    view: &View,
    period: Period,
    is_wanted: impl Fn(&str, &str) -> bool,
    mut take: impl FnMut(Edge, Vec<&[(u64, Span)]>) -> Result<(), E>,
) -> Result<(), E> {
    let texts = view.texts();
    let identities = identities(&texts.segments())?;
    texts.each_pair(EDGE, is_wanted, |source, target, spans| {
        let hidden = texts.periods_hidden(target);
        let is_shown = |span: &Span| {
            let ends = [span.first, span.last].map(|time| time.clamp(period.from, period.to));
            span.stood_during(period) && !hidden.iter().any(|hidden| ends.iter().all(|&end| hidden.contains(end)))
        };
        let mut spans: Vec<(u64, Span)> = spans.filter(|(_, span)| is_shown(span)).collect();
        spans.sort_unstable_by_key(|(page, span)| (*page, span.first, span.version));
        let variants =
            representatives(spans.iter().filter_map(|(page, span)| Some((*page, *identities.get(&span.version)?))));
        let times = || spans.iter().flat_map(|(_, span)| [span.first, span.last]);
        let Some((first_seen, last_seen)) = times().min().zip(times().max()) else { return Ok(()) };
        let pages: Vec<_> = spans.chunk_by(|a, b| a.0 == b.0).filter(|own| !variants.contains_key(&own[0].0)).collect();
        take(Edge { source: source.into(), target: target.into(), pages: pages.len(), first_seen, last_seen }, pages)
    })
}
