//! Compares a crawl with those before it. A crawl can end without an error and still lack half of a site.

use std::collections::{HashMap, HashSet};

use yearbook_archive::recording::host_statistics::HostStatistics;
use yearbook_formats::time::Timestamp;

use super::finding::{Finding, FindingKind};
use super::hosts::HostTotals;
use super::summary::CrawlSummary;
use super::thresholds::{CRAWLS_COMPARED, FEW, MIN_ALIKE_PAGES, is_much, is_notable};
use crate::model::candidate::host_in;
use crate::model::progress::State;

/// What a host is compared with.
pub struct Baseline {
    pages: u64,
    pub started: Timestamp,
}

/// By host. It looks no further back than a crawl in which the curator narrowed the host.
pub fn baselines(earlier: &[CrawlSummary]) -> HashMap<&str, Baseline> {
    let (mut largest, mut narrowed) = (HashMap::<&str, Baseline>::new(), HashSet::new());
    for crawl in earlier.iter().rev().filter(|crawl| crawl.state == State::Finished).take(CRAWLS_COMPARED) {
        for HostTotals { host, pages, .. } in crawl.hosts.iter().filter(|totals| !narrowed.contains(&totals.host)) {
            if pages.with_content() > largest.get(&**host).map_or(0, |most| most.pages) {
                largest.insert(host, Baseline { pages: pages.with_content(), started: crawl.started });
            }
        }
        narrowed.extend(
            crawl
                .findings
                .iter()
                .filter(|finding| finding.kind == FindingKind::Narrowed)
                .map(|finding| &finding.subject),
        );
    }
    largest
}

/// If the host has shrunk or vanished, or the curator has narrowed it.
pub fn of_a_loss(
    host: &str,
    statistics: &HostStatistics,
    &Baseline { pages: before, started }: &Baseline,
) -> Option<Finding> {
    let (pages, lost) = (statistics.pages.with_content(), before.saturating_sub(statistics.pages.with_content()));
    let (kind, has) =
        if pages == 0 { (FindingKind::Vanished, "none".into()) } else { (FindingKind::Shrunk, pages.to_string()) };
    let plural = if before == 1 { "" } else { "s" };
    let reason = format!("it had {before} page{plural} on {}, and now has {has}", started.date());
    let needs_attention = is_much(lost.saturating_sub(statistics.excluded), before.saturating_sub(statistics.excluded));
    let kind = if needs_attention { kind } else { FindingKind::Narrowed };
    (needs_attention || is_much(lost, before))
        .then(|| Finding { needs_attention, ..Finding::new(kind, host, lost, reason) })
}

/// New pages, which may be so many error pages, must not make up for lost ones.
pub fn of_replaced_pages(host: &str, HostStatistics { pages, gone, .. }: &HostStatistics) -> Option<Finding> {
    let (count, before) = (gone.len() as u64, pages.changed + pages.unchanged + pages.removed);
    let reason = format!("{count} of its {before} pages are gone, and {} others have come", pages.new);
    is_much(count, before).then(|| Finding {
        needs_attention: true,
        examples: vec![gone[0].to_string()],
        ..Finding::new(FindingKind::Replaced, host, count, reason)
    })
}

/// A server that shows one page at every address answers 200 to all, and loses no page by the count.
pub fn of_alike_pages(host: &str, HostStatistics { pages, alike, .. }: &HostStatistics) -> Option<Finding> {
    let ((count, example), reason) = (alike.as_ref()?, "these pages have all changed to the same text");
    (*count >= MIN_ALIKE_PAGES && is_much(*count, pages.changed + pages.unchanged)).then(|| Finding {
        needs_attention: true,
        examples: vec![example.to_string()],
        ..Finding::new(FindingKind::Alike, host, *count, reason)
    })
}

pub fn of_new_hosts(now: &CrawlSummary, earlier: &[CrawlSummary]) -> Vec<Finding> {
    let has_pages = |totals: &&HostTotals| totals.pages.with_content() > 0;
    let known: HashSet<_> =
        earlier.iter().flat_map(|crawl| &crawl.hosts).filter(has_pages).map(|own| &own.host).collect();
    let new = now.hosts.iter().filter(has_pages).filter(|totals| !known.is_empty() && !known.contains(&totals.host));
    new.map(|totals| {
        Finding::new(
            FindingKind::NewHost,
            &totals.host,
            totals.pages.with_content(),
            "no earlier crawl had pages from it",
        )
    })
    .collect()
}

/// Marks what is new, and does not ask for attention for what is the same each month: a warning that always comes is
/// not read.
pub fn weigh(findings: &mut [Finding], now: &CrawlSummary, last: Option<&CrawlSummary>) {
    let counts = |findings: &[Finding]| {
        let mut counts = HashMap::<(FindingKind, String), u64>::new();
        findings.iter().for_each(|own| *counts.entry((own.kind.clone(), own.subject.clone())).or_default() += own.urls);
        counts
    };
    let (present, earlier) = (counts(findings), counts(last.map_or(&[], |last| &last.findings)));
    for finding in findings {
        let (key, host) = ((finding.kind.clone(), finding.subject.clone()), host_in(&finding.subject));
        let (urls, before) = (present[&key], earlier.get(&key).copied());
        let (captured, failed) = now.host(&host).map_or((0, 0), |totals| (totals.captured, totals.failed));
        let growth = urls.saturating_sub(before.unwrap_or(0));
        let has_grown = growth >= FEW && last.is_some_and(|last| last.host(&host).is_some());
        finding.is_new = last.is_some() && before.is_none();
        match finding.kind {
            // A host that had pages and has none is reported as vanished.
            FindingKind::Unreachable if captured == 0 => finding.needs_attention &= before.is_none(),
            FindingKind::Unreachable => finding.needs_attention &= is_notable(urls, captured + failed),
            FindingKind::Replaced => finding.needs_attention &= is_much(growth, urls),
            FindingKind::Refused => finding.needs_attention |= has_grown && is_notable(growth, captured),
            FindingKind::Stripped => finding.needs_attention |= has_grown && is_much(growth, urls),
            _ => {}
        }
    }
}
