//! Many URLs at once, in the order of their keys.

use url::Url;
use yearbook_formats::surt::{MatchType, surt};

use crate::access::view::View;
use crate::error::Result;
use crate::index::captures::UrlSummary;
use crate::store::capture::Capture;
use crate::store::subject::capture_of;

const MAX_NEAR_URLS: usize = 20;

/// The first `limit` URLs that start like `prefix`.
pub fn urls_under(view: &View, prefix: &Url, limit: usize) -> Result<Vec<UrlSummary>> {
    view.index().summaries(MatchType::Prefix.prefixes(prefix), limit)
}

/// What to offer for a URL that is not archived: the URLs that start most like it.
pub fn near(view: &View, url: &Url) -> Result<Vec<UrlSummary>> {
    let name = url.path().rsplit('/').next().unwrap_or_default();
    let shorter = (1..=name.len().min(40)).rev().map(|length| format!("./{}", &name[..length]));
    for prefix in shorter.chain([".", "..", "/"].map(String::from)).filter_map(|step| url.join(&step).ok()) {
        let urls = urls_under(view, &prefix, MAX_NEAR_URLS)?;
        if !urls.is_empty() {
            return Ok(urls);
        }
    }
    Ok(Vec::new())
}

/// The URLs that are `bare` with any query or path parameters, or none.
pub fn siblings(view: &View, bare: &Url, limit: usize) -> Result<Vec<Url>> {
    let (key, mut urls) = (surt(bare), Vec::new());
    for suffix in [' ', '?', ';'] {
        urls.extend(
            view.index()
                .summaries([format!("{key}{suffix}")], limit)?
                .iter()
                .filter_map(|found| found.url.parse::<Url>().ok()),
        );
    }
    Ok(urls)
}

/// The capture that holds a revisit's payload, at any URL. `None` if the reader may not see it, or it cannot be read.
pub fn original_of(view: &View, revisit: &Capture) -> Result<Option<Capture>> {
    let records = view.records();
    let found = records.header(revisit).and_then(|header| records.original(revisit, &header));
    let Ok(Some((location, stored))) = found else { return Ok(None) };
    let Some((url, _)) = capture_of(&stored.header) else { return Ok(None) };
    Ok(view.history(&url)?.into_iter().find(|capture| capture.location == location))
}
