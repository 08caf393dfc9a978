//! Which captures an export has.

use serde::{Deserialize, Serialize};
use yearbook_formats::time::Period;

use super::ExportError;
use crate::access::rules::UrlPattern;
use crate::access::view::View;
use crate::query::search::{self, Filter, MAX_QUERY_CHARS, Query};
use crate::store::capture::Capture;

/// Which captures are exported.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    /// Without one, every URL.
    pub urls: Option<UrlPattern>,
    /// As it was typed. Without one, every capture.
    pub query: Option<String>,
    /// Of the captures.
    pub period: Period,
}

impl Selection {
    /// As in the search box, what has no scheme is an address only if `is_known` says that the archive knows it. The
    /// error says what is wrong with the query.
    pub fn typed(typed: &str, period: Period, is_known: impl Fn(&UrlPattern) -> bool) -> Result<Self, String> {
        if typed.chars().count() > MAX_QUERY_CHARS {
            return Err(format!("a query can have {MAX_QUERY_CHARS} characters"));
        }
        let typed = typed.trim();
        let says_so = ["http://", "https://", "*."].iter().any(|start| typed.starts_with(start));
        let urls = typed.parse().ok().filter(|urls| !typed.contains(' ') && (says_so || is_known(urls)));
        Ok(Self { query: (urls.is_none() && !typed.is_empty()).then(|| typed.into()), urls, period })
    }

    /// By key, and then by time.
    pub(super) fn each(
        &self,
        view: &View,
        take: &mut dyn FnMut(Capture) -> Result<(), ExportError>,
    ) -> Result<(), ExportError> {
        let query = self.query.as_deref().map(Query::parse);
        // A host has styles and scripts too, which no search finds.
        let is_about_captures =
            |filter: &Filter| matches!(filter, Filter::Host(_) | Filter::Years(_) | Filter::Collection(_));
        if let Some(query) = query.as_ref().filter(|query| !query.has_only(&is_about_captures)) {
            let is_wanted = |capture: &Capture| {
                self.urls.as_ref().is_none_or(|urls| capture.url.parse().is_ok_and(|url| urls.contains(&url)))
            };
            return search::each_matching(view, query, self.period, &mut |capture| {
                if is_wanted(&capture) { take(capture) } else { Ok(()) }
            });
        }
        for row in view.index().scan_keys(self.urls.as_ref().map_or(vec![String::new()], UrlPattern::prefixes)) {
            let (_, capture) = row?;
            if self.period.contains(capture.time) && query.as_ref().is_none_or(|query| holds(query, &capture)) {
                take(capture)?;
            }
        }
        Ok(())
    }
}

fn holds(query: &Query, capture: &Capture) -> bool {
    match query {
        Query::Filter(Filter::Host(domain)) => capture.url.parse::<url::Url>().is_ok_and(|url| {
            url.host_str()
                .and_then(|host| host.strip_suffix(domain))
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        }),
        Query::Filter(Filter::Years(years)) => years.contains(capture.time),
        Query::Filter(Filter::Collection(name)) => capture.collection.to_lowercase() == *name,
        Query::All(parts) => parts.iter().all(|part| holds(part, capture)),
        Query::Any(parts) => parts.iter().any(|part| holds(part, capture)),
        Query::Not(part) => !holds(part, capture),
        Query::Words(_) | Query::Filter(_) => false,
    }
}
