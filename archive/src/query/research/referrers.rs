//! What linked to a URL, or from one host to another.

use tantivy::DocId;
use url::Url;
use yearbook_formats::time::{Period, Timestamp};

use super::budget;
use super::graph::each_with_pages;
use crate::access::text_index::FilteredSegment;
use crate::access::view::View;
use crate::error::{Error, Result};
use crate::index::Span;
use crate::query::search::{Filter, MatchRun, Query, each_page};

/// A page that had the link.
pub struct Referrer<'a> {
    /// The page's own.
    pub url: String,
    /// The last period, of those in the period, in which it had the link without a break.
    pub run: MatchRun,
    /// A moment of the period, or the last before it, at which it had.
    pub time: Timestamp,
    segment: FilteredSegment<'a>,
    document: DocId,
}

impl Referrer<'_> {
    /// Empty if it has none.
    pub fn title(&self) -> Result<String> {
        Ok(self.segment.stored(self.document)?.metadata.title)
    }
}

/// In the order of their URLs. A link to any usual spelling of `url` counts.
pub fn referrers<'a>(view: &'a View, url: &Url, period: Period) -> Result<Vec<Referrer<'a>>> {
    let (budget, mut found) = (budget(), Vec::new());
    each_page(view, &Query::Filter(Filter::LinksTo(url.clone())), period, &budget, |page| {
        let (run, time, segment, document) = (page.run, moment(page.span, period), page.segment, page.document);
        found.push(segment.url(document).map(|url| Referrer { url, run, time, segment, document }));
    })?;
    let mut found = found.into_iter().collect::<Result<Vec<_>>>()?;
    found.sort_unstable_by(|a, b| a.url.cmp(&b.url));
    budget.check().map(|()| found)
}

/// The pages that an [edge](super::Edge) counts, in the order of their URLs.
pub fn pages_of_edge<'a>(view: &'a View, source: &str, target: &str, period: Period) -> Result<Vec<Referrer<'a>>> {
    let (budget, mut found) = (budget(), Vec::new());
    let is_wanted = |from: &str, to: &str| (from, to) == (source, target);
    each_with_pages::<Error>(view, period, is_wanted, |_, pages| {
        for spans in pages.into_iter().take_while(|_| !budget.is_spent()) {
            let is_unbroken =
                |a: &(u64, Span), b: &(u64, Span)| a.1.next_change.is_none_or(|change| b.1.first <= change);
            let Some(run) = spans.chunk_by(is_unbroken).next_back() else { continue };
            let (first, last) = (run[0].1, run[run.len() - 1].1);
            let Some((segment, document)) = view.texts().version(last.version)? else { continue };
            let run = MatchRun { appeared: first.first, last_seen: last.last, went: last.next_change };
            found.push(Referrer { url: segment.url(document)?, run, time: moment(last, period), segment, document });
        }
        Ok(())
    })?;
    found.sort_unstable_by(|a, b| a.url.cmp(&b.url));
    budget.check().map(|()| found)
}

/// The time of a capture of a span that stood in the period.
fn moment(span: Span, period: Period) -> Timestamp {
    if span.last <= period.to { span.last } else { span.first }
}
