//! The phrases that reports, commands and the log share.

use yearbook_formats::quantity::size;

use super::finding::{Finding, FindingKind};
use super::summary::CrawlSummary;
use crate::model::progress::{State, Totals};

/// `120 captured (100 already stored), 2 failed; 3.1 MB fetched, 410 kB stored`
pub fn describe(totals: &Totals) -> String {
    let optional = [(totals.failed, "failed"), (totals.skipped, "skipped"), (totals.queued, "queued")];
    let rest: String =
        optional.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}")).collect();
    let (fetched, stored) = (size(totals.fetched_bytes), size(totals.stored_bytes));
    format!(
        "{} captured ({} already stored){rest}; {fetched} fetched, {stored} stored",
        totals.captured, totals.unchanged
    )
}

/// One line on a crawl that is not running: its id, its state and its totals.
pub fn headline(crawl: &CrawlSummary) -> String {
    let state = match crawl.state {
        State::Finished => "finished".into(),
        State::Partial => format!(
            "ended as partial{}",
            crawl.cut_by.as_ref().map(|setting| format!(", at its {setting}")).unwrap_or_default()
        ),
        State::Cancelled => "was cancelled".into(),
        State::Failed => format!("failed, with no {} captured", if crawl.capture { "page" } else { "seed" }),
        State::Unfinished if crawl.capture && crawl.request.is_none() => "was interrupted".into(),
        State::Unfinished if crawl.paused => "is paused".into(),
        State::Unfinished if crawl.capture => "was interrupted, and will continue when the server starts".into(),
        State::Unfinished => "was interrupted, and will continue where it stopped".into(),
    };
    format!("crawl {} {state}: {}", crawl.id, describe(&crawl.totals))
}

/// One line for each seed that was not captured, and has not been excluded since.
pub fn seed_problems(crawl: &CrawlSummary) -> impl Iterator<Item = String> {
    let noun = if crawl.capture { "page" } else { "seed" };
    crawl
        .seeds
        .iter()
        .filter(|seed| !crawl.finding(&FindingKind::Seed, &seed.seed).is_some_and(Finding::is_excluded))
        .filter_map(move |seed| Some(format!("{noun} {} was not captured: {}", seed.seed, seed.problem.as_ref()?)))
}
