//! How far a crawl has come on each host, and how long the rest should take.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use yearbook_archive::recording::host_statistics::PageCounts;

use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::tallies::Tally;
use crate::model::candidate::host_of;

/// A rate from fewer URLs is mostly the time of `robots.txt`.
const MIN_URLS_FOR_A_RATE: u64 = 3;

/// One host's share of a crawl, over all of its schemes and ports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostTotals {
    /// In lower case and punycode.
    pub host: String,
    /// Responses that were recorded, except the inconclusive ones.
    pub captured: u64,
    /// URLs that got no response, a 5xx, a bot challenge or a proxy's error.
    pub failed: u64,
    /// URLs that wait for their first attempt or for a retry.
    pub queued: u64,
    /// Payload bytes, without HTTP headers.
    pub fetched_bytes: u64,
    /// Time spent on its URLs, including politeness delays.
    pub milliseconds: u64,
    /// Counted when the crawl ends, and only for a host in scope.
    pub pages: PageCounts,
    /// Of the removed pages, those that answered 404 or 410.
    pub not_found: u64,
}

impl HostTotals {
    /// `None` until enough URLs are done for a rate to mean something.
    pub fn urls_per_minute(&self) -> Option<f64> {
        let done = self.captured + self.failed;
        (done >= MIN_URLS_FOR_A_RATE).then(|| done as f64 * 60_000.0 / self.milliseconds.max(1) as f64)
    }

    /// An estimate. A queue shows only what has been found so far, so the host is assumed to be as large as it was in
    /// the `earlier` crawl.
    pub fn urls_remaining(&self, earlier: Option<&Self>) -> u64 {
        let unfound = earlier
            .filter(|_| self.queued > 0)
            .map_or(0, |before| before.captured.saturating_sub(self.captured + self.failed));
        self.queued.max(unfound)
    }

    /// `None` while its rate is not known.
    pub fn time_remaining(&self, earlier: Option<&Self>) -> Option<Duration> {
        Some(Duration::from_secs_f64(self.urls_remaining(earlier) as f64 * 60.0 / self.urls_per_minute()?))
    }
}

/// By name.
pub(crate) fn totals(frontier: &Frontier) -> Result<Vec<HostTotals>> {
    type Column = fn(&mut HostTotals) -> &mut u64;
    let by_host = |counts: Vec<(String, i64)>| {
        let of_its_host = |(origin, count): (String, i64)| Some((host_of(&origin.parse().ok()?).to_string(), count));
        counts.into_iter().filter_map(of_its_host).collect()
    };
    let columns: [(Vec<(String, i64)>, Column); 5] = [
        (frontier.tallies(Tally::Urls)?, |totals| &mut totals.captured),
        (frontier.tallies(Tally::Failures)?, |totals| &mut totals.failed),
        (by_host(frontier.pending_by_origin()?), |totals| &mut totals.queued),
        (frontier.tallies(Tally::Bytes)?, |totals| &mut totals.fetched_bytes),
        (frontier.tallies(Tally::Milliseconds)?, |totals| &mut totals.milliseconds),
    ];
    let mut hosts = BTreeMap::<String, HostTotals>::new();
    for (counts, column) in columns {
        for (host, count) in counts {
            *column(hosts.entry(host.clone()).or_insert_with(|| HostTotals { host, ..HostTotals::default() })) +=
                count as u64;
        }
    }
    for (host, count) in frontier.tallies(Tally::Inconclusive)? {
        hosts.entry(host).and_modify(|totals| totals.captured -= count as u64);
    }
    Ok(hosts.into_values().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_remaining_time_follows_from_the_rate_and_the_last_crawl() {
        let host = |captured, queued| HostTotals {
            host: "a".into(),
            captured,
            queued,
            milliseconds: 20_000,
            ..Default::default()
        };
        let earlier = host(100, 0);
        let seconds = |now: HostTotals, earlier| now.time_remaining(earlier).map(|time| time.as_secs());
        assert_eq!(seconds(host(10, 5), None), Some(10));
        assert_eq!(seconds(host(10, 5), Some(&earlier)), Some(180));
        assert_eq!(seconds(host(10, 0), Some(&earlier)), Some(0));
        assert_eq!(seconds(host(1, 5), None), None);
    }
}
