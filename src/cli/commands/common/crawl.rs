//! Shows a running crawl, for `crawl`, `capture` and `serve`.

use std::time::Duration;

use anyhow::anyhow;
use yearbook_archive::store::folder::DataFolder;
use yearbook_crawler::report::summary::CrawlSummary;
use yearbook_crawler::report::wording::{describe, headline, seed_problems};

use crate::cli::console::{Console, Progress};
use crate::config::{Settings, collection};
use crate::service::crawls::Run;

/// Shows a crawl's progress until it ends, and then how it did.
pub fn follow(run: &Run, console: &mut dyn Console) -> anyhow::Result<CrawlSummary> {
    let crawl = wait_for(run, console)?;
    writeln!(console, "{}", headline(&crawl))?;
    seed_problems(&crawl).for_each(|problem| console.note(&problem));
    for finding in
        crawl.findings.iter().filter(|finding| finding.needs_attention && finding.kind.is_a_host_loss()).take(10)
    {
        console.note(&format!("attention: {}: {}", finding.subject, finding.reason));
    }
    if !crawl.findings.is_empty() {
        console.note(&format!("to see what was not captured and why, run: yearbook report {}", crawl.id));
    }
    Ok(crawl)
}

/// Shows a crawl's progress until it ends.
pub fn wait_for(run: &Run, console: &mut dyn Console) -> anyhow::Result<CrawlSummary> {
    loop {
        match run.wait(Duration::from_millis(100)) {
            Some(result) => {
                return result.map_err(|error| anyhow!("{error}; when that is fixed, run the command again"));
            }
            None => console.progress(&shown(run.progress()))?,
        }
    }
}

/// A misspelt name would leave a collection under the general settings without any warning.
pub fn note_unused_sections(folder: &DataFolder, settings: &Settings, console: &mut dyn Console) -> anyhow::Result<()> {
    let names = collection::names(folder)?;
    for name in settings.sections().filter(|name| !names.contains(name)) {
        console.note(&format!(
            "the settings for the collection {name} are not in use, since there is no {}",
            collection::path(folder, name).display()
        ));
    }
    Ok(())
}

pub fn shown(progress: yearbook_crawler::model::progress::Progress) -> Progress {
    let totals = progress.totals;
    let done = totals.captured + totals.failed + totals.skipped;
    Progress { done, total: done + totals.queued, summary: describe(&totals), activity: progress.activity.to_string() }
}
