//! When a difference is large enough to need attention. A warning that comes every month is not read.

/// A host is compared with its largest size in this many crawls, so that a slow loss is seen too. Once a loss is open,
/// it keeps the size that it was compared with.
pub const CRAWLS_COMPARED: usize = 3;
/// A loss counts from 25% of a host's pages. Ordinary editing removes less than that in a month.
const LARGE_SHARE: f64 = 0.25;
/// A loss of fewer than [`FEW`] pages counts only from 50%, since on a small site one page is a large share.
const LARGE_SHARE_OF_FEW: f64 = 0.5;
/// Fewer URLs than this can be chance: a page that an editor removed, or a request that came at a bad moment.
pub const FEW: u64 = 5;
/// Errors count from 5% of a host's URLs, since every large site has some broken pages.
const NOTABLE_SHARE: f64 = 0.05;
/// This many pages must have changed to the same text. 2 can be one page under two URLs.
pub const MIN_ALIKE_PAGES: u64 = 3;
/// Pages that answer 404 may have been removed on purpose. If nobody has restored them in a term's time, they were.
pub const REMOVAL_DAYS: i64 = 90;

/// Whether `part` is a large share of `whole`.
pub fn is_much(part: u64, whole: u64) -> bool {
    part > 0 && part as f64 >= whole as f64 * if part < FEW { LARGE_SHARE_OF_FEW } else { LARGE_SHARE }
}

/// Whether `part` is more than the errors that every site has.
pub fn is_notable(part: u64, whole: u64) -> bool {
    part as f64 >= whole as f64 * NOTABLE_SHARE
}

/// Whether a count has grown by more than it varies from crawl to crawl.
pub fn is_worse(count: u64, before: u64) -> bool {
    let growth = count.saturating_sub(before);
    is_much(growth, before) || (growth >= FEW && is_notable(growth, before))
}
