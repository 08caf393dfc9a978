//! A report in plain text.

use yearbook_archive::recording::host_statistics::PageCounts;
use yearbook_formats::quantity::{count, size};

use super::Report;
use super::verdict::Verdict;
use super::wording::{describe, headline, seed_problems};
use crate::model::progress::State;

/// How many findings of each kind, and how many earlier crawls, are listed. JSON has them all.
const LISTED: usize = 10;
const BAR_WIDTH: u64 = 20;

impl Report {
    /// What fits in a short e-mail: the verdict, its reasons and the main figures.
    pub fn summary(&self) -> String {
        let Self { verdict, reasons, crawl, history, disk, .. } = self;
        let mut lines = vec![format!("verdict: {verdict}")];
        for reason in reasons {
            lines.extend([format!("  {}", reason.what), format!("    What to do: {}", reason.advice)]);
        }
        if *verdict == Verdict::Good {
            let compared = if history.len() > 1 { " No host has shrunk or vanished." } else { "" };
            lines.push(format!(
                "  Every {} was captured, and none of your hosts failed.{compared}",
                if crawl.capture { "page" } else { "seed" }
            ));
        }
        lines.push(String::new());
        lines.push(if self.is_running {
            format!("crawl {} is running: {}", crawl.id, describe(&crawl.totals))
        } else {
            headline(crawl)
        });
        if crawl.state != State::Unfinished && !crawl.capture {
            let PageCounts { new, changed, unchanged, removed } = crawl.pages;
            let before = history
                .iter()
                .nth_back(1)
                .map(|last| format!(" The previous crawl had {}.", last.pages.with_content()))
                .unwrap_or_default();
            lines.push(format!(
                "Pages: {} ({new} new, {changed} changed, {unchanged} unchanged), and {removed} removed.{before}",
                crawl.pages.with_content()
            ));
            lines.push(format!(
                "Broken links: {}. Missing pictures, styles and scripts: {}.",
                crawl.broken_links, crawl.missing_embeds
            ));
        }
        let [fetched, new, stored] =
            [crawl.totals.fetched_bytes, crawl.totals.new_bytes, crawl.totals.stored_bytes].map(size);
        lines.extend([
            format!("Bytes: {fetched} fetched, {new} of it new, {stored} stored."),
            format!("Disk: {}", disk.sentence()),
        ]);
        lines.join("\n") + "\n"
    }

    /// The summary, the findings with their examples, and a table of the latest crawls.
    pub fn text(&self) -> String {
        let mut lines: Vec<String> = seed_problems(&self.crawl).collect();
        if !lines.is_empty() {
            lines.insert(0, String::new());
        }
        for findings in self.crawl.findings.chunk_by(|a, b| a.kind == b.kind) {
            lines.extend([String::new(), findings[0].kind.heading().into()]);
            for finding in findings.iter().take(LISTED) {
                let new = if finding.is_new { " (new)" } else { "" };
                lines.push(format!(
                    "  {}{new}: {}; {}",
                    finding.subject,
                    count(finding.urls, finding.kind.unit()),
                    finding.reason
                ));
                lines.extend(finding.examples.iter().map(|example| format!("    {example}")));
            }
            lines.extend(
                (findings.len() > LISTED)
                    .then(|| format!("  and {} more, which --json lists", findings.len() - LISTED)),
            );
            lines.push(format!("  What to do: {}", findings[0].advice));
        }
        let latest = &self.history[self.history.len().saturating_sub(LISTED)..];
        if latest.len() > 1 {
            let most = latest.iter().map(|past| past.pages.with_content()).max().unwrap_or(0).max(1);
            lines.extend([
                String::new(),
                format!(
                    "{:10}  {:9}  {:>9}  {:>9}  {:>9}  {:>8}",
                    "Crawl", "Verdict", "Fetched", "New", "Stored", "Pages"
                ),
            ]);
            for past in latest {
                let ([fetched, new, stored], pages) =
                    ([past.fetched_bytes, past.new_bytes, past.stored_bytes].map(size), past.pages.with_content());
                let bar = "#".repeat((pages * BAR_WIDTH).div_ceil(most) as usize);
                lines.push(format!(
                    "{}  {:9}  {fetched:>9}  {new:>9}  {stored:>9}  {pages:>8}  {bar}",
                    past.started.day(),
                    past.verdict
                ));
            }
        }
        lines.iter().fold(self.summary(), |text, line| text + line + "\n")
    }
}
