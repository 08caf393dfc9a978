//! The lines that Browsertrix saw on most pages of a site in one crawl, such as a cookie notice.
//!
//! Its text has no markup, by which templates would know them. As part of each page, they would make every page differ
//! from its captures by other crawlers, and change whenever the notice did.

use foldhash::{HashMap, HashSet};
use yearbook_formats::digest::fingerprint;

use crate::index::visits::Visit;

/// Fewer pages with the same line can be a page and its translation.
const MIN_PAGES: usize = 3;
/// Of one site and crawl, so many pages are looked at, and so many lines at either end of each.
const SAMPLED_PAGES: usize = 100;
const OUTER_LINES: usize = 100;
/// Browsertrix's records name no crawl, so the visits of one week count as one.
const WEEK_SECONDS: i64 = 7 * 24 * 3600;

/// By site and week.
#[derive(Default)]
pub struct Notices(HashMap<(String, i64), Sample>);

#[derive(Default)]
struct Sample {
    pages: HashSet<u64>,
    /// How many of them have each line.
    lines: HashMap<u64, usize>,
}

impl Notices {
    /// `text` is read only if the page joins the sample.
    pub fn learn(&mut self, visit: &Visit, text: impl FnOnce() -> Option<String>) {
        let Some(page) = visit.page.as_ref().map(|page| hash(&page.url)) else { return };
        let sample = self.0.entry(crawl_of(visit)).or_default();
        if sample.pages.len() < SAMPLED_PAGES
            && !sample.pages.contains(&page)
            && let Some(text) = text()
        {
            sample.pages.insert(page);
            let outer = text.lines().take(OUTER_LINES).chain(text.lines().rev().take(OUTER_LINES));
            for line in outer.map(hash).collect::<HashSet<_>>() {
                *sample.lines.entry(line).or_default() += 1;
            }
        }
    }

    /// Whether most of the pages that were crawled with a visit's have a line.
    pub fn has(&self, visit: &Visit, line: &str) -> bool {
        self.0.get(&crawl_of(visit)).is_some_and(|sample| {
            sample.lines.get(&hash(line)).is_some_and(|&pages| pages >= MIN_PAGES && 2 * pages > sample.pages.len())
        })
    }
}

fn crawl_of(visit: &Visit) -> (String, i64) {
    (visit.route.last().map(|url| url.authority().into()).unwrap_or_default(), visit.time.0 / WEEK_SECONDS)
}

fn hash(text: &str) -> u64 {
    fingerprint(&[text.trim().as_bytes()])
}
