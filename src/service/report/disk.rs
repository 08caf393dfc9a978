//! When the disk will be full.

use chrono::{Local, TimeDelta};
use serde::Serialize;
use yearbook_archive::Timestamp;
use yearbook_crawler::report::summary::{CrawlSummary, State};

use crate::config::collection;
use crate::service::appliance::Appliance;
use crate::service::wording::size;

const YEAR_SECONDS: f64 = 365.25 * 24.0 * 3600.0;
/// A crawl is expected to store the mean of so many.
const CRAWLS_AVERAGED: usize = 12;
const HORIZON_YEARS: f64 = 100.0;

#[derive(Clone, Debug, Serialize)]
pub struct Disk {
    pub free_bytes: u64,
    /// Of WARCs, index and logs, if crawls go on as scheduled and store what they have lately.
    pub bytes_a_year: u64,
    /// When crawling will have to wait, for less than `min_free` is left. `None` if that is not within a century.
    pub full_on: Option<Timestamp>,
    /// A collection has had only its first crawl, which stores everything, so the date is too early.
    pub is_rough: bool,
    #[serde(skip)]
    pub min_free: u64,
}

impl Disk {
    pub fn of(appliance: &Appliance) -> anyhow::Result<Self> {
        let (folder, settings, now) = (appliance.folder(), appliance.settings(), Local::now());
        let (mut a_year, mut is_rough, mut min_free) = (0.0, false, settings.of(&Default::default()).policy.min_free);
        let holdings = appliance.archive.holdings()?;
        let warcs: u64 = holdings.warcs.iter().filter_map(|warc| warc.bytes).sum();
        let index: u64 = holdings.shards.iter().map(|shard| shard.bytes).sum();
        let cost = |crawl: &CrawlSummary| {
            let log = crawl.log_path(folder).metadata().map_or(0, |log| log.len());
            crawl.totals.stored_bytes as f64 * (1.0 + index as f64 / warcs.max(1) as f64) + log as f64
        };
        for name in collection::names(folder)? {
            let (own, crawls) = (settings.of(&name), yearbook_crawler::report::summary::crawls(folder, name.as_str())?);
            let slots = std::iter::successors(own.schedule.next_after(&now), |slot| own.schedule.next_after(slot));
            // A sample is enough for one that runs every few minutes.
            let slots: Vec<_> =
                slots.take_while(|slot| *slot <= now + TimeDelta::days(4 * 365 + 1)).take(400).collect();
            let years = if slots.len() == 400 { (slots[399] - now).as_seconds_f64() / YEAR_SECONDS } else { 4.0 };
            let (stored, is_the_first) = expected_bytes(&crawls, cost);
            a_year += stored * slots.len() as f64 / years;
            (is_rough, min_free) = (is_rough || (is_the_first && !slots.is_empty()), min_free.max(own.policy.min_free));
        }
        let free_bytes = folder.free_bytes()?;
        let years = if free_bytes <= min_free { 0.0 } else { (free_bytes - min_free) as f64 / a_year };
        let full_on = (years <= HORIZON_YEARS).then(|| Timestamp(now.timestamp() + (years * YEAR_SECONDS) as i64));
        Ok(Self { free_bytes, bytes_a_year: a_year as u64, full_on, is_rough, min_free })
    }

    pub fn sentence(&self) -> String {
        let (free, growth) = (size(self.free_bytes), size(self.bytes_a_year));
        let rough = if self.is_rough { " That goes by a first crawl; later ones store less." } else { "" };
        match self.full_on {
            _ if self.free_bytes <= self.min_free => {
                format!("{free} is free, which is under min_free, so crawls wait.")
            }
            Some(date) => {
                format!("{free} is free. At {growth} a year, the disk will be full on about {}.{rough}", date.date())
            }
            None if self.bytes_a_year == 0 => format!("{free} is free, and no scheduled crawl adds to it."),
            None => format!("{free} is free. At {growth} a year, that lasts for more than a century."),
        }
    }
}

/// Also tells whether it goes by the first crawl alone.
fn expected_bytes(crawls: &[CrawlSummary], cost: impl Fn(&CrawlSummary) -> f64) -> (f64, bool) {
    let whole: Vec<_> = crawls.iter().filter(|crawl| matches!(crawl.state, State::Finished | State::Partial)).collect();
    let telling = &whole[whole.len().saturating_sub(CRAWLS_AVERAGED).max(usize::from(whole.len() > 1))..];
    (telling.iter().copied().map(cost).sum::<f64>() / telling.len().max(1) as f64, whole.len() == 1)
}
