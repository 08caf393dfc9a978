//! A crawl against those before it. A crawl can end in good order and still lack half of a site.

use std::collections::HashMap;

use url::Url;

use super::Finding;
use crate::candidate::Candidate;
use crate::scope::{Rule, Scope};
use crate::{CrawlSummary, HostTotals, State};

/// A host is held against its largest in so many finished crawls, so that a slow loss is seen too, and one bad month
/// does not become the measure.
const CRAWLS_COMPARED: usize = 3;
/// A loss counts from this share on, and in a small host from half.
const LOST_SHARE: f64 = 0.25;
const FEW_PAGES: u64 = 5;

fn is_much(part: u64, whole: u64) -> bool {
    part > 0 && part as f64 >= whole as f64 * if part < FEW_PAGES { 0.5 } else { LOST_SHARE }
}

/// Hosts that are new, have shrunk or have vanished. `left_out` counts the URLs that the curator's rules kept from each.
pub fn of_hosts(
    now: &CrawlSummary,
    earlier: &[CrawlSummary],
    scope: &Scope,
    left_out: &HashMap<String, u64>,
) -> Vec<Finding> {
    let mut largest = HashMap::<&str, (u64, &CrawlSummary)>::new();
    for crawl in earlier.iter().rev().filter(|crawl| crawl.state == State::Finished).take(CRAWLS_COMPARED) {
        for HostTotals { host, pages, .. } in &crawl.hosts {
            let most = largest.entry(host).or_insert((0, crawl));
            *most = if pages.standing() > most.0 { (pages.standing(), crawl) } else { *most };
        }
    }
    let mut findings = Vec::new();
    for (&host, &(before, crawl)) in &largest {
        let pages = now.host(host).map_or(0, |totals| totals.pages.standing());
        let lost = before.saturating_sub(pages);
        if !is_much(lost, before) {
            continue;
        }
        let (kind, has) = if pages == 0 { ("vanished", "none".into()) } else { ("shrunk", pages.to_string()) };
        let reason = format!(
            "it had {before} page{} on {}, and now has {has}",
            if before == 1 { "" } else { "s" },
            crawl.started.date()
        );
        let is_meant =
            !is_much(lost.saturating_sub(left_out.get(host).copied().unwrap_or(0)), before) || !is_wanted(host, scope);
        // A crawl forgets what the curator has left out, and the next must not take that for a loss.
        let was_told = |crawl: &CrawlSummary| {
            crawl.findings.iter().any(|told| told.kind == "narrowed" && told.subject == host && told.urls >= lost)
        };
        match is_meant || earlier.iter().rev().take(CRAWLS_COMPARED).any(was_told) {
            true => findings.push(Finding::new("narrowed", host, lost, reason)),
            false => findings.push(Finding { needs_attention: true, ..Finding::new(kind, host, lost, reason) }),
        }
    }
    let has_had_pages =
        |host: &str| earlier.iter().any(|crawl| crawl.host(host).is_some_and(|totals| totals.pages.standing() > 0));
    let new = now
        .hosts
        .iter()
        .filter(|totals| totals.pages.standing() > 0 && !largest.is_empty() && !has_had_pages(&totals.host));
    findings.extend(new.map(|totals| {
        Finding::new("new_host", &totals.host, totals.pages.standing(), "no earlier crawl had pages from it")
    }));
    findings
}

/// A server that shows one page at every address answers 200 to all, and loses no page by the count.
pub fn of_alike_pages(totals: &HostTotals, count: u64, example: &str) -> Option<Finding> {
    let reason = "these pages have all changed to one and the same text";
    (count > 2 && is_much(count, totals.pages.standing())).then(|| Finding {
        needs_attention: true,
        examples: vec![example.into()],
        ..Finding::new("alike", &totals.host, count, reason)
    })
}

fn is_wanted(host: &str, scope: &Scope) -> bool {
    let is_excluded = |url| matches!(scope.decide(&Candidate::seed(url)), Rule::Excluded(_));
    scope.has_host(host) && !Url::parse(&format!("http://{host}/")).is_ok_and(is_excluded)
}
