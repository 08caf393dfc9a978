//! The findings on pages that need a browser: it is absent, it could not read them, or they do not replay.

use super::finding::{Finding, FindingKind};
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::checks::FaultyCheck;
use crate::frontier::renderings::FaultyRenderings;
use crate::frontier::status::OriginCount;

/// Failures on pages that may not need the browser need attention from this share of a host's opened pages. Below it,
/// single pages are the cause.
const FAILURE_SHARE: f64 = 0.5;
/// Each must be looked at by itself, so more are named than of other findings.
const MAX_PAGES_NAMED: usize = 10;
const ADVICE_ON_PROGRAMS: &str = "These pages are captured without the content that their scripts load. Install \
    chromium-headless-shell and yearbook-browser as the manual describes, and crawl again.";

pub fn findings(frontier: &Frontier) -> Result<Vec<Finding>> {
    let mut all = Vec::new();
    for OriginCount { origin, count, example, .. } in frontier.shells()? {
        let usual =
            Finding::new(FindingKind::Shell, origin, count, "scripts load the content there, and no browser ran them");
        all.push(Finding { needs_attention: true, examples: vec![example], ..usual });
    }
    for FaultyRenderings { origin, mut pages, opened, fault, are_incomplete } in frontier.faulty_renderings()? {
        let count = pages.len() as u64;
        let needs_attention = are_incomplete || count as f64 >= opened as f64 * FAILURE_SHARE;
        pages.truncate(MAX_PAGES_NAMED);
        all.push(Finding { needs_attention, examples: pages, ..of_the_browser(origin, count, fault) });
    }
    let checks = frontier.faulty_checks()?;
    for alike in checks.chunk_by(|a, b| a.origin == b.origin && a.time.is_some() == b.time.is_some()) {
        let (FaultyCheck { origin, fault, time, .. }, count) = (&alike[0], alike.len() as u64);
        let examples = alike.iter().take(MAX_PAGES_NAMED).map(|check| check.url.clone()).collect();
        if time.is_some() {
            let reason =
                if count == 1 { fault.clone() } else { format!("{count} are broken, and for the first, {fault}") };
            let usual = Finding::new(FindingKind::Replay, origin, count, reason);
            all.push(Finding { needs_attention: true, examples, screenshots: *time, ..usual });
        } else if !all.iter().any(|own| own.subject == *origin && own.reason == *fault) {
            let reason = format!("the replay could not be checked: {fault}");
            all.push(Finding { examples, ..of_the_browser(origin.clone(), count, reason) });
        }
    }
    Ok(all)
}

/// An acceptance covers one fault, and not whatever goes wrong on that host later.
fn of_the_browser(origin: String, count: u64, fault: String) -> Finding {
    let is_the_programs =
        ["not installed", "cannot be started", "did not start", "version"].iter().any(|sign| fault.contains(sign));
    let variant = fault.chars().filter(|c| !c.is_ascii_digit()).take(60).collect();
    let usual = Finding::new(FindingKind::Browser, origin, count, fault);
    Finding { variant, advice: if is_the_programs { ADVICE_ON_PROGRAMS.into() } else { usual.advice }, ..usual }
}
