//! Which captures are one page's, when several spellings of a URL share a key.

use std::collections::BTreeMap;

use url::{Position, Url};
use yearbook_formats::digest::fingerprint;
use yearbook_formats::time::Timestamp;

use crate::store::capture::Capture;

/// Longer than a crawl takes, and shorter than the month between two.
const SAME_ERA_SECONDS: u64 = 14 * 24 * 3600;

/// Of the captures of a key, those that can answer for a URL, oldest first.
///
/// A redirect to another spelling of the same key gives way to the page that it leads to, or replay would loop.
/// Of the rest, those with the very same path and query win, since `/Plan` and `/plan` may be two pages.
/// Other schemes and `www` stay in, since a site that moved to https is still the same site.
pub(super) fn answering(url: &Url, mut all: Vec<Capture>) -> Vec<Capture> {
    all.retain(|capture| capture.digest.is_some());
    let (looping, mut captures): (Vec<_>, Vec<_>) = all.iter().cloned().partition(Capture::redirects_to_itself);
    let is_exact = |capture: &Capture| *capture.url == *url.as_str();
    let exact: Vec<&Capture> = all.iter().filter(|capture| is_exact(capture)).collect();
    let exact_near = |time: Timestamp| {
        let after = exact.partition_point(|own| own.time < time);
        exact[after.saturating_sub(1)..exact.len().min(after + 1)].iter().min_by_key(|own| own.time.0.abs_diff(time.0))
    };
    let targets: Vec<u64> = looping.iter().filter_map(|capture| Some(capture.redirect?.target)).collect();
    let answers = |capture: &Capture| match exact_near(capture.time) {
        _ if is_exact(capture) => true,
        // At that time the URL led to another spelling, which was therefore the same page.
        Some(own) if own.redirects_to_itself() => {
            same_path(url, &capture.url) || targets.contains(&fingerprint(&[capture.url.as_bytes()]))
        }
        // What answered under another scheme or host at the same time as the URL itself may have been another site.
        Some(own) if own.time.0.abs_diff(capture.time.0) <= SAME_ERA_SECONDS => false,
        _ => same_path(url, &capture.url),
    };
    if captures.iter().any(answers) {
        captures.retain(answers);
    }
    if captures.is_empty() { looping } else { captures }
}

/// The histories of the pages that share a key. `/Plan` and `/plan` may be two, and a page that has moved to https
/// or gained a last slash is one.
pub(crate) fn pages_of(mut captures: Vec<Capture>) -> Vec<Vec<Capture>> {
    captures.retain(|capture| capture.digest.is_some());
    if captures.iter().all(|capture| capture.url == captures[0].url && !capture.redirects_to_itself()) {
        return Vec::from_iter(Some(captures).filter(|captures| !captures.is_empty()));
    }
    let spellings: BTreeMap<_, _> =
        captures.iter().map(|capture| (capture.url.splitn(4, '/').nth(3), &capture.url)).collect();
    let urls = spellings.into_values().filter_map(|url| Url::parse(url).ok());
    let mut histories: Vec<Vec<Capture>> = urls.map(|url| answering(&url, captures.clone())).collect();
    histories.sort_by_key(|history| std::cmp::Reverse(history.len()));
    let mut pages: Vec<Vec<Capture>> = Vec::new();
    for history in histories {
        let is_new = |last: &Capture| pages.iter().flatten().all(|other| other.location != last.location);
        if history.last().is_some_and(is_new) {
            pages.push(history);
        }
    }
    pages
}

fn same_path(url: &Url, other: &str) -> bool {
    other.splitn(4, '/').nth(3) == url[Position::BeforePath..Position::AfterQuery].strip_prefix('/')
}
