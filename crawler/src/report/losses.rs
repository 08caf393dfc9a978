//! Compares a host with earlier crawls. A crawl can end without an error and still lack half of a site.

use std::collections::{BTreeSet, HashMap, HashSet};

use url::Url;
use yearbook_archive::archive::Archive;
use yearbook_archive::recording::host_statistics::{CrawlToCount, HostStatistics};
use yearbook_formats::quantity::count;
use yearbook_formats::time::{Period, Timestamp};

use super::finding::{Baseline, Finding, FindingKind};
use super::summary::CrawlSummary;
use super::thresholds::{CRAWLS_COMPARED, REMOVAL_DAYS, is_much, is_worse};
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::status::UrlStatus;
use crate::model::candidate::host_in;
use crate::model::outcome::Cause;
use crate::model::progress::State;
use crate::scope::Scope;
use crate::scope::traps::family::Families;

/// Enough to judge later whether most of the pages are back.
const EXAMPLES: usize = 5;

/// What a crawl that has just ended is judged by.
pub struct Evidence<'a> {
    pub archive: &'a Archive,
    pub scope: &'a Scope,
    pub frontier: &'a Frontier,
    pub collection: &'a str,
    /// From the crawl's start to now.
    pub period: Period,
    /// The collection's crawls before it, oldest first.
    pub earlier: &'a [CrawlSummary],
    /// Its test crawls that were kept since the last of those.
    pub kept: &'a [CrawlSummary],
}

impl Evidence<'_> {
    /// The hosts that may have lost pages: those that had some lately, and those whose loss is open.
    pub fn earlier_hosts(&self) -> BTreeSet<String> {
        let finished = self.earlier.iter().rev().filter(|crawl| crawl.state == State::Finished).take(CRAWLS_COMPARED);
        let hosts = finished.chain(self.earlier.last()).flat_map(|crawl| &crawl.hosts);
        let open = self.earlier.last().into_iter().flat_map(|last| &last.findings).filter(|own| own.baseline.is_some());
        let had_pages = hosts.filter(|totals| totals.pages.with_content() > 0).map(|totals| totals.host.clone());
        had_pages.chain(open.map(|finding| finding.subject.clone())).collect()
    }

    /// By host, the URLs that erasures kept from the crawl. The index no longer knows of them.
    pub fn erased(&self) -> Result<HashMap<String, u64>> {
        let mut erased = HashMap::new();
        for group in self.frontier.groups()?.into_iter().filter(|group| group.cause == Cause::Erased) {
            *erased.entry(host_in(&group.subject)).or_default() += group.count;
        }
        Ok(erased)
    }

    pub fn statistics(&self, host: &str) -> Result<HostStatistics> {
        self.count(host, self.period.from, &|_| false)
    }

    /// Its `excluded` is the number of pages that pass a test, stood at some time since `since`, and were not seen now.
    fn count(&self, host: &str, since: Timestamp, test: &dyn Fn(&Url) -> bool) -> Result<HostStatistics> {
        let was_fetched =
            |url: &str| matches!(self.status(url), Some(UrlStatus { status: Some(200..), cause: None, .. }));
        let counted = CrawlToCount {
            collection: self.collection,
            period: self.period,
            baseline: since,
            was_fetched: &was_fetched,
            is_excluded: &|url| url.parse().is_ok_and(|url| test(&url)),
        };
        Ok(self.archive.host_statistics(host, &counted)?)
    }

    fn status(&self, url: &str) -> Option<UrlStatus> {
        self.frontier.url_status(&url.parse().ok()?).ok()?
    }

    /// How many of the pages that are gone answered 404 or 410.
    pub fn not_found(&self, statistics: &HostStatistics) -> u64 {
        let statuses = statistics.gone.iter().filter_map(|url| self.status(url)?.status);
        statuses.filter(|status| matches!(status, 404 | 410)).count() as u64
    }

    fn is_excluded(&self, url: &Url) -> bool {
        !(self.scope.contains(url) || self.scope.is_beside_a_hub(url)) || self.scope.excludes(url)
    }

    /// Whether the crawler itself chose not to ask for it. Of a trap, it skips the first URLs and never finds the rest.
    fn was_left_alone(&self, url: &Url) -> bool {
        match self.status(url.as_str()) {
            Some(known) => matches!(known.cause, Some(Cause::Trap | Cause::SessionId | Cause::WrongGuesses)),
            None => Families::of(url).0.iter().any(|family| self.frontier.has_parked(&family.pattern).unwrap_or(false)),
        }
    }

    /// The size that an open loss was compared with, or else the host's largest in its last few whole crawls. It looks
    /// no further back than a loss that is settled, or that the curator's rules caused.
    fn baseline(&self, host: &str, has_pages: bool) -> Option<Baseline> {
        let (mut sizes, mut is_settled) = (Vec::new(), false);
        for crawl in self.earlier.iter().rev() {
            let pages = crawl.host(host).map_or(0, |totals| totals.pages.with_content());
            let loss = crawl.loss_of(host);
            let is_narrowed = loss.is_some_and(|loss| loss.kind == FindingKind::Narrowed);
            // To accept that a host is gone is not to accept that it comes back with half of its pages.
            let was_away = has_pages && pages == 0 && sizes.is_empty() && !is_narrowed && !is_settled;
            is_settled |= is_narrowed || (!was_away && loss.is_some_and(|loss| loss.is_settled(self.period.to)));
            match loss.and_then(|loss| loss.baseline) {
                Some(baseline) if sizes.is_empty() && !is_settled => return Some(baseline),
                _ if was_away && loss.is_none() => continue,
                _ => {}
            }
            if crawl.has_seen_all_of(host) && (is_settled || crawl.state != State::Failed) {
                sizes.push(Baseline { pages, number: crawl.number, started: crawl.started });
                if is_settled || sizes.len() == CRAWLS_COMPARED {
                    break;
                }
            }
        }
        // A test has seen only a part of a host, so it has at least that many pages.
        let number = self.earlier.last().map_or(0, |last| last.number);
        sizes.extend(self.kept.iter().filter_map(|test| {
            Some(Baseline { pages: test.host(host)?.pages.with_content(), number, started: test.started })
        }));
        sizes.into_iter().max_by_key(|size| (size.pages, size.number))
    }

    /// If the host has shrunk or vanished, or the curator has narrowed it.
    pub fn loss(&self, host: &str, statistics: &HostStatistics, erased: u64) -> Result<Option<Finding>> {
        let pages = statistics.pages.with_content();
        let Some(baseline) = self.baseline(host, pages > 0).filter(|baseline| baseline.pages > pages) else {
            return Ok(None);
        };
        let unseen = |test: &dyn Fn(&Url) -> bool| {
            Ok::<_, crate::error::Error>(self.count(host, baseline.started, test)?.excluded)
        };
        let between =
            self.earlier.iter().filter(|crawl| crawl.number > baseline.number).filter_map(|crawl| crawl.host(host));
        let removed = statistics.pages.removed + between.clone().map(|totals| totals.pages.removed).sum::<u64>();
        let not_found = self.not_found(statistics) + between.map(|totals| totals.not_found).sum::<u64>();

        // A page is lost only if it is gone or was kept from the crawler. The others were the crawler's own choice, or
        // have moved, and do not count on either side.
        let missed = unseen(&|url| self.is_excluded(url) || !self.was_left_alone(url))? + erased;
        let lost = (baseline.pages - pages).min(removed + missed);
        if lost == 0 {
            return Ok(None);
        }
        let excluded = if missed > 0 { unseen(&|url| self.is_excluded(url))? + erased } else { 0 };
        let by_the_site = lost.saturating_sub(excluded);
        let needs_attention = is_much(by_the_site, pages + by_the_site);
        let kind = match pages {
            _ if !needs_attention && !is_much(lost, pages + lost) => return Ok(None),
            _ if !needs_attention => FindingKind::Narrowed,
            0 => FindingKind::Vanished,
            _ => FindingKind::Shrunk,
        };
        let has = if pages == 0 { "none".into() } else { pages.to_string() };
        let reason =
            format!("it had {} on {}, and now has {has}", count(baseline.pages, "page"), baseline.started.date());
        let mut finding = Finding::new(kind, host, lost, reason);
        if needs_attention {
            let before =
                self.earlier.last().and_then(|last| last.loss_of(host)).filter(|own| !own.is_settled(self.period.to));
            finding.examples = statistics.gone.iter().map(ToString::to_string).take(EXAMPLES).collect();
            if finding.examples.is_empty() {
                finding.examples = before.map(|own| own.examples.clone()).unwrap_or_default();
                finding.examples.retain(|url| !self.is_back(url));
            }
            (finding.needs_attention, finding.baseline) = (true, Some(baseline));
            let otherwise = by_the_site.saturating_sub(not_found);
            if !is_much(otherwise, pages + by_the_site) {
                let running = before.filter(|before| !is_worse(lost, before.urls)).and_then(|before| before.closes);
                self.let_close(&mut finding, not_found, running);
            } else if removed < missed {
                finding.advice = format!(
                    "The crawler could not fetch these pages, so look for the cause in the host's other findings. {}",
                    match pages {
                        0 => finding.advice.as_str(),
                        _ => "Fix that, and crawl again.",
                    }
                );
            }
        }
        Ok(Some(finding))
    }

    /// Makes a loss by 404 close by itself, at a date that was set before or else [`REMOVAL_DAYS`] from now.
    fn let_close(&self, finding: &mut Finding, not_found: u64, date: Option<Timestamp>) {
        let closes = date.unwrap_or(Timestamp(self.period.to.0 + REMOVAL_DAYS * 24 * 3600));
        finding.closes = Some(closes);
        finding.advice = format!(
            "{} of these pages answered 404 or 410. If they were removed by mistake, have them restored and crawl again. \
             Otherwise accept this finding, or let it close by itself on {}.",
            not_found.min(finding.urls),
            closes.date()
        );
    }

    fn is_back(&self, url: &str) -> bool {
        matches!(self.status(url), Some(UrlStatus { status: Some(200..300), cause: None, .. }))
    }

    /// New pages, which may be so many error pages, must not make up for lost ones. It stays open until most of its
    /// examples are back.
    pub fn replacement(&self, host: &str, statistics: &HostStatistics) -> Option<Finding> {
        let HostStatistics { pages, gone, .. } = statistics;
        let (lost, before) = (gone.len() as u64, pages.kept() + pages.removed);
        (pages.new > 0 && is_much(lost, before)).then(|| {
            let date = self.period.from.date();
            let reason =
                format!("on {date}, {lost} of its {before} pages were gone, and {} others had come", pages.new);
            let mut finding = Finding {
                needs_attention: true,
                is_new: true,
                examples: gone.iter().step_by(gone.len().div_ceil(EXAMPLES)).map(ToString::to_string).collect(),
                ..Finding::new(FindingKind::Replaced, host, lost, reason)
            };
            let has_no_end = self.open_replacement(host, statistics).is_some_and(|open| open.closes.is_none());
            let not_found = self.not_found(statistics);
            if !has_no_end && !is_much(lost - not_found, before) {
                self.let_close(&mut finding, not_found, None);
            }
            finding
        })
    }

    /// The host's replacement of the previous crawl, unless it is mended or settled.
    pub fn open_replacement(&self, host: &str, statistics: &HostStatistics) -> Option<Finding> {
        let open = self.earlier.last()?.finding(&FindingKind::Replaced, host)?;
        let is_mended = |url: &&String| {
            (statistics.pages.new > 0 && self.is_back(url)) || url.parse().is_ok_and(|url| self.is_excluded(&url))
        };
        let is_open = open.is_tracked() && !open.is_settled(self.period.to);
        (is_open && open.examples.iter().filter(is_mended).count() * 2 <= open.examples.len()).then(|| Finding {
            needs_attention: true,
            is_new: false,
            ..open.clone()
        })
    }
}

/// The hosts that have pages for the first time.
pub fn new_hosts(now: &CrawlSummary, earlier: &[CrawlSummary]) -> Vec<Finding> {
    let hosts = earlier.iter().flat_map(|crawl| &crawl.hosts);
    let known: HashSet<_> = hosts.filter(|own| own.pages.with_content() > 0).map(|own| &own.host).collect();
    let new =
        now.hosts.iter().filter(|own| own.pages.with_content() > 0 && !known.is_empty() && !known.contains(&own.host));
    new.map(|own| {
        Finding::new(FindingKind::NewHost, &own.host, own.pages.with_content(), "no earlier crawl had pages from it")
    })
    .collect()
}
