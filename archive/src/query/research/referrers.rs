//! What linked to a URL.

use tantivy::DocId;
use url::Url;
use yearbook_formats::time::{Period, Timestamp};

use super::budget;
use crate::access::text_index::FilteredSegment;
use crate::access::view::View;
use crate::error::Result;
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
        let time = if page.span.last <= period.to { page.span.last } else { page.span.first };
        let (run, segment, document) = (page.run, page.segment, page.document);
        found.push(segment.url(document).map(|url| Referrer { url, run, time, segment, document }));
    })?;
    let mut found = found.into_iter().collect::<Result<Vec<_>>>()?;
    found.sort_unstable_by(|a, b| a.url.cmp(&b.url));
    budget.check().map(|()| found)
}
