//! A report in plain text.

use yearbook_archive::recording::host_statistics::PageCounts;
use yearbook_formats::quantity::{count, size};

use super::Report;
use super::finding::advice_after;
use super::verdict::Verdict;
use super::wording::{describe, headline};
use crate::model::progress::State;

/// How many findings of each kind, and how many earlier crawls, are listed. JSON has them all.
const LISTED: usize = 10;
const BAR_WIDTH: u64 = 20;

impl Report {
    /// What a `good` verdict means for this crawl. `None` for any other verdict.
    pub fn all_clear(&self) -> Option<String> {
        let findings = &self.crawl.findings;
        let settled = findings.iter().filter(|finding| finding.settlement().is_some()).count() as u64;
        let every_seed = if self.crawl.excluded_seeds > 0 { "Every seed that is not excluded" } else { "Every seed" };
        let sentence = if settled > 0 {
            format!("No finding is open. The report lists {} as accepted or closed.", count(settled, "finding"))
        } else if self.crawl.capture {
            "Every page was captured.".into()
        } else if findings.iter().any(|finding| finding.kind.is_an_error()) {
            format!("{every_seed} was captured. Some other URLs failed, but too few of yours to need attention.")
        } else {
            format!("{every_seed} was captured, and none of your hosts failed.")
        };
        (self.verdict == Verdict::Good).then_some(sentence)
    }

    /// What the browser did, in a sentence. `None` if it did nothing.
    pub fn browser_figures(&self) -> Option<String> {
        let (opened, checked) = (self.crawl.opened_pages, self.crawl.checked_pages);
        (opened + checked > 0).then(|| {
            format!("Browser: {} opened, and the replay of {} checked.", count(opened, "page"), count(checked, "page"))
        })
    }

    /// What fits in a short e-mail: the verdict, its reasons and the main figures.
    pub fn summary(&self) -> String {
        let Self { verdict, reasons, crawl, history, disk, .. } = self;
        let mut lines = vec![format!("verdict: {verdict}")];
        lines.extend(self.all_clear().map(|sentence| format!("  {sentence}")));
        for reason in reasons.iter().take(LISTED) {
            lines.extend([format!("  {}", reason.what), format!("    What to do: {}", reason.advice)]);
            if self.can_be_overruled.contains(&reason.id) {
                lines.push(format!("    To fetch them, run: yearbook overrule {}", reason.id));
            }
            if reason.id != crawl.id && !crawl.capture && !crawl.test {
                lines.push(format!("    Finding {}, open since {}.", reason.id, reason.since.date()));
            }
        }
        lines.extend(
            (reasons.len() > LISTED).then(|| format!("  and {} more, which --json lists", reasons.len() - LISTED)),
        );
        if !crawl.test && reasons.iter().any(|reason| reason.can_be_accepted) {
            lines.push("  To close a finding that is as intended, run: yearbook accept FINDING --reason TEXT".into());
        }
        lines.extend(
            self.superseded_by
                .iter()
                .map(|last| format!("  This is how it stood then. For today, run: yearbook report {last}")),
        );
        lines.extend(crawl.removed.map(|time| format!("  Its collection was removed on {}.", time.date())));
        lines.push(String::new());
        lines.push(if self.is_running {
            format!("crawl {} is running: {}", crawl.id, describe(&crawl.totals))
        } else {
            headline(crawl)
        });
        if crawl.state != State::Unfinished && !crawl.capture {
            let PageCounts { new, changed, template_only, unchanged, removed } = crawl.pages;
            let templates = if template_only == 0 {
                String::new()
            } else {
                format!(" {template_only} changed only in menus, sidebars or footers,")
            };
            let before = history
                .iter()
                .nth_back(1)
                .map(|last| format!(" The previous crawl had {}.", last.pages.with_content()))
                .unwrap_or_default();
            lines.push(format!(
                "Pages: {} ({new} new, {changed} changed,{templates} {unchanged} unchanged), and {removed} removed.{before}",
                crawl.pages.with_content()
            ));
            lines.push(format!(
                "Broken links: {}. Missing pictures, styles and scripts: {}.",
                crawl.broken_links, crawl.missing_embeds
            ));
            lines.extend((crawl.outside_documents > 0).then(|| {
                let documents = count(crawl.outside_documents, "linked document");
                format!("Outside the scope: {documents}, which yearbook report --documents lists.")
            }));
        }
        lines.extend(self.estimate.map(|estimate| estimate.to_string()));
        lines.extend(self.browser_figures());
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
        let mut lines: Vec<String> = Vec::new();
        for findings in self.crawl.findings.chunk_by(|a, b| a.kind == b.kind) {
            lines.extend([String::new(), findings[0].kind.heading().into()]);
            let listed = &findings[..findings.len().min(LISTED)];
            for (place, finding) in listed.iter().enumerate() {
                let new = if finding.is_new { " (new)" } else { "" };
                lines.push(format!(
                    "  {}{new}: {}; {}",
                    finding.subject,
                    count(finding.urls, finding.kind.unit()),
                    finding.reason
                ));
                lines.extend(finding.examples.iter().map(|example| format!("    {example}")));
                lines.extend(finding.settlement().map(|sentence| format!("    {sentence}")));
                if self.can_be_overruled.contains(&finding.id) {
                    lines.push(format!("    To fetch them, run: yearbook overrule {}", finding.id));
                }
                lines.extend(advice_after(listed, place).map(|advice| format!("  What to do: {advice}")));
            }
            lines.extend(
                (findings.len() > LISTED)
                    .then(|| format!("  and {} more, which --json lists", findings.len() - LISTED)),
            );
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
