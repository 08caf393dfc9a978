//! Counts and logs what happens to each URL, and saves the counts at each checkpoint.

use std::time::Duration;

use super::log::CrawlLog;
use crate::error::Result;
use crate::fetch::legacy::has_a_modern_cipher;
use crate::frontier::Frontier;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Candidate, host_of};
use crate::model::outcome::{Captured, Cause, Failure};
use crate::model::progress::Totals;

pub struct Statistics<'a> {
    frontier: &'a Frontier,
    log: CrawlLog,
    totals: Totals,
    /// Whether the frontier has changed since the last checkpoint. An idle crawl writes nothing.
    is_unsaved: bool,
}

impl<'a> Statistics<'a> {
    /// Continues from the frontier's last checkpoint.
    pub fn open(frontier: &'a Frontier, log: CrawlLog) -> Result<Self> {
        Ok(Self { frontier, log, totals: frontier.totals()?, is_unsaved: true })
    }

    pub fn totals(&self) -> Totals {
        Totals { queued: self.frontier.pending(), ..self.totals }
    }

    pub fn add_running_time(&mut self, time: Duration) {
        self.totals.milliseconds += time.as_millis() as u64;
    }

    pub fn add_stored_bytes(&mut self, bytes: u64) {
        self.totals.stored_bytes += bytes;
    }

    /// `time` includes the politeness delay.
    pub fn count_visit(&mut self, candidate: &Candidate, time: Duration) -> Result<()> {
        self.is_unsaved = true;
        self.frontier.count(Tally::Milliseconds, host_of(&candidate.url), time.as_millis() as i64)
    }

    pub fn count_capture(&mut self, candidate: &Candidate, captured: &Captured, attempts: u32) -> Result<()> {
        let totals = &mut self.totals;
        totals.fetched_bytes += captured.size;
        totals.new_bytes += if captured.recorded.revisit { 0 } else { captured.size };
        totals.stored_bytes += captured.recorded.bytes;
        self.frontier.count(Tally::Urls, host_of(&candidate.url), 1)?;
        self.frontier.count(Tally::Bytes, host_of(&candidate.url), captured.size as i64)?;
        match captured.failure() {
            None => {
                totals.captured += 1;
                totals.unchanged += u64::from(captured.recorded.revisit);
            }
            Some(failure) => {
                totals.inconclusive += 1;
                self.frontier.count(Tally::Inconclusive, host_of(&candidate.url), 1)?;
                self.count_cause(candidate, failure.cause)?;
            }
        }
        if captured.unverified {
            self.frontier.count(Tally::Unverified, candidate.origin(), 1)?;
        }
        if let Some(description) = &captured.legacy_tls {
            self.frontier.count(Tally::LegacyTls, candidate.origin(), 1)?;
            if has_a_modern_cipher(description) {
                self.frontier.count(Tally::ModernCipher, candidate.origin(), 1)?;
            }
        }
        Ok(self.log.captured(candidate, captured, attempts)?)
    }

    pub fn count_failure(&mut self, candidate: &Candidate, failure: &Failure, attempts: u32) -> Result<()> {
        self.count_cause(candidate, failure.cause)?;
        self.is_unsaved = true;
        Ok(self.log.failed(candidate, failure, attempts)?)
    }

    fn count_cause(&mut self, candidate: &Candidate, cause: Cause) -> Result<()> {
        if cause.is_deliberate() {
            self.totals.skipped += 1;
        } else {
            self.totals.failed += 1;
            self.frontier.count(Tally::Failures, host_of(&candidate.url), 1)?;
        }
        Ok(())
    }

    /// For URLs that were counted as skipped, and are queued again.
    pub fn uncount_skipped(&mut self, count: u64) {
        self.totals.skipped = self.totals.skipped.saturating_sub(count);
    }

    /// For a change to the frontier that none of the counting methods saw.
    pub fn mark_unsaved(&mut self) {
        self.is_unsaved = true;
    }

    /// Flushes the log and commits the frontier. The WARC must have been synced first.
    pub fn commit(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_unsaved) {
            self.log.flush()?;
            self.frontier.checkpoint(&self.totals())?;
        }
        Ok(())
    }
}
