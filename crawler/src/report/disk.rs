//! Forecasts when the disk will be full.

use serde::Serialize;
use yearbook_archive::archive::Archive;
use yearbook_formats::quantity::size;
use yearbook_formats::time::Timestamp;

use super::history::crawls;
use super::summary::CrawlSummary;
use crate::error::Result;
use crate::model::progress::State;

/// The year that rates are given for.
pub const YEAR_SECONDS: f64 = 365.25 * 24.0 * 3600.0;
/// A crawl is expected to store the mean of this many: a year of monthly crawls, so that seasons even out.
const CRAWLS_AVERAGED: usize = 12;
/// A later date would be noise.
const HORIZON_YEARS: f64 = 100.0;

/// How often one collection will be crawled.
pub struct Workload {
    /// The collection's name.
    pub collection: String,
    /// By its schedule. Zero for `never`.
    pub crawls_a_year: f64,
}

/// The free space, and how long it will last.
#[derive(Clone, Debug, Serialize)]
pub struct DiskForecast {
    /// On the disk of the WARCs.
    pub free_bytes: u64,
    /// The growth of WARCs, index and logs, if crawls run as scheduled and store as much as recently.
    pub bytes_a_year: u64,
    /// When less than `min_free` will remain, so that crawls wait. `None` if that is over 100 years away.
    pub full_on: Option<Timestamp>,
    /// A collection has had only its first crawl, which stores everything, so the date is too early.
    pub is_rough: bool,
    /// The free bytes below which crawls wait.
    #[serde(skip)]
    pub min_free: u64,
}

impl DiskForecast {
    /// `min_free` is the largest value of that setting, in bytes.
    pub fn of(archive: &Archive, workloads: &[Workload], min_free: u64) -> Result<Self> {
        let (folder, mut a_year, mut is_rough) = (archive.folder(), 0.0, false);
        let holdings = archive.holdings()?;
        let warcs: u64 = holdings.warcs.iter().filter_map(|warc| warc.bytes).sum();
        let index: u64 = holdings.shards.iter().map(|shard| shard.bytes).sum();
        let cost = |crawl: &CrawlSummary| {
            let log = crawl.log_path(folder).metadata().map_or(0, |log| log.len());
            crawl.totals.stored_bytes as f64 * (1.0 + index as f64 / warcs.max(1) as f64) + log as f64
        };
        for Workload { collection, crawls_a_year } in workloads {
            let (stored, is_the_first) = expected_bytes(&crawls(folder, collection)?, cost);
            a_year += stored * crawls_a_year;
            is_rough |= is_the_first && *crawls_a_year > 0.0;
        }
        let free_bytes = folder.free_bytes()?;
        let years = if free_bytes <= min_free { 0.0 } else { (free_bytes - min_free) as f64 / a_year };
        let full_on = (years <= HORIZON_YEARS).then(|| Timestamp(Timestamp::now().0 + (years * YEAR_SECONDS) as i64));
        Ok(Self { free_bytes, bytes_a_year: a_year as u64, full_on, is_rough, min_free })
    }

    /// The forecast, for a report or an alert.
    pub fn sentence(&self) -> String {
        let (free, growth) = (size(self.free_bytes), size(self.bytes_a_year));
        let rough = if self.is_rough { " This estimate is from a first crawl. Later crawls store less." } else { "" };
        match self.full_on {
            _ if self.free_bytes <= self.min_free => {
                format!("{free} is free, which is under min_free, so crawls wait.")
            }
            Some(date) => {
                format!("{free} is free. At {growth} a year, the disk will be full on about {}.{rough}", date.date())
            }
            None if self.bytes_a_year == 0 => format!("{free} is free. There is no estimate of its growth yet."),
            None => format!("{free} is free. At {growth} a year, that lasts for more than 100 years."),
        }
    }
}

/// Also returns whether it is based on the first crawl alone.
fn expected_bytes(crawls: &[CrawlSummary], cost: impl Fn(&CrawlSummary) -> f64) -> (f64, bool) {
    let whole: Vec<_> = crawls.iter().filter(|crawl| matches!(crawl.state, State::Finished | State::Partial)).collect();
    let averaged = &whole[whole.len().saturating_sub(CRAWLS_AVERAGED).max(usize::from(whole.len() > 1))..];
    (averaged.iter().copied().map(cost).sum::<f64>() / averaged.len().max(1) as f64, whole.len() == 1)
}
