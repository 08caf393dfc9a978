//! Limits on how much a crawl fetches.

use std::time::Duration;

/// How much a crawl, or one host in it, may fetch. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget {
    /// `max_urls`: captures of any status.
    pub urls: Option<u64>,
    /// `max_bytes`: payload bytes fetched.
    pub bytes: Option<u64>,
    /// `max_time`: running time, without pauses.
    pub time: Option<Duration>,
}

impl Budget {
    /// These limits, and those of `base` where this has none.
    pub fn over(self, base: Self) -> Self {
        Self { urls: self.urls.or(base.urls), bytes: self.bytes.or(base.bytes), time: self.time.or(base.time) }
    }

    /// For each limit, the lower of this one's and another's.
    pub fn within(self, other: Self) -> Self {
        fn lower<T: Ord>(a: Option<T>, b: Option<T>) -> Option<T> {
            a.into_iter().chain(b).min()
        }
        Self {
            urls: lower(self.urls, other.urls),
            bytes: lower(self.bytes, other.bytes),
            time: lower(self.time, other.time),
        }
    }

    /// The setting that has been reached, if any has.
    pub fn reached(&self, urls: u64, bytes: u64, time: Duration) -> Option<&'static str> {
        let limits = [
            ("max_urls", self.urls.is_some_and(|most| urls >= most)),
            ("max_bytes", self.bytes.is_some_and(|most| bytes >= most)),
            ("max_time", self.time.is_some_and(|most| time >= most)),
        ];
        limits.into_iter().find_map(|(setting, reached)| reached.then_some(setting))
    }
}
