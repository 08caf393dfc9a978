//! What linked to a URL.

use tantivy::DocId;
use url::Url;

use super::budget;
use crate::index::Versions;
use crate::search::{Filter, Query, Run, each_page};
use crate::{Period, Result, Timestamp, View};

/// A page that had the link.
pub struct Referrer<'a> {
    pub url: String,
    /// The last stretch of time, of those in the period, in which it had the link without a break.
    pub run: Run,
    /// A moment of the period, or the last before it, at which it had.
    pub time: Timestamp,
    versions: &'a Versions,
    document: DocId,
}

impl Referrer<'_> {
    pub fn title(&self) -> Result<String> {
        Ok(self.versions.stored(self.document)?.metadata.title)
    }
}

impl View {
    /// In the order of their URLs. A link to any usual spelling of `url` counts.
    pub fn referrers(&self, url: &Url, period: Period) -> Result<Vec<Referrer<'_>>> {
        let (budget, mut found) = (budget(), Vec::new());
        each_page(self, &Query::Filter(Filter::LinksTo(url.clone())), period, &budget, |page| {
            let time = if page.span.last <= period.to { page.span.last } else { page.span.first };
            let (run, versions, document) = (page.run, page.versions, page.document);
            found.push(versions.url(document).map(|url| Referrer { url, run, time, versions, document }));
        })?;
        let mut found = found.into_iter().collect::<Result<Vec<_>>>()?;
        found.sort_unstable_by(|a, b| a.url.cmp(&b.url));
        budget.check().map(|()| found)
    }
}
