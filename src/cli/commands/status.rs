//! `yearbook status`

use std::collections::BTreeMap;

use chrono::{DateTime, Local};
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::archive::{Holdings, WarcSummary};
use yearbook_archive::index::cluster::Lag;
use yearbook_archive::preserve::backup::{self, BackupStatus};
use yearbook_archive::query::unreadable;
use yearbook_crawler::model::progress::Progress;
use yearbook_crawler::report::disk::DiskForecast;
use yearbook_crawler::report::history;
use yearbook_crawler::report::summary::CrawlSummary;
use yearbook_crawler::report::wording::{describe, headline, seed_problems};
use yearbook_formats::quantity::{count, size};
use yearbook_formats::time::Timestamp;

use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::{print_json, print_table};
use crate::config::Settings;
use crate::config::collection::{self, Name};
use crate::service::appliance::Appliance;
use crate::service::ocr::OcrStatus;
use crate::service::reports::disk_forecast;
use crate::service::scheduler::next_run;
use crate::service::status::{attention, outlook};
use crate::service::test_crawls;

const WARCS_LISTED: usize = 20;

/// Show the collections, any running crawl, and which WARC is indexed in which shard
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook status --json")]
pub struct Status {
    /// List every WARC, not only the latest
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct StatusOutput<'a> {
    server: Option<&'a str>,
    captures: u64,
    versions: u64,
    /// The versions whose words could not all be read.
    unreadable: u64,
    ocr: OcrStatus,
    /// What someone has to do, apart from crawls.
    attention: Vec<String>,
    last_verified: Option<Timestamp>,
    disk: DiskForecast,
    /// The logs, reports and queues in `crawls/`.
    crawls_bytes: u64,
    /// By place.
    backups: BTreeMap<String, BackupStatus>,
    cluster: Option<Lag>,
    #[serde(skip)]
    outlook: Vec<String>,
    collections: Vec<CollectionStatus>,
    /// The ids of those that are neither kept nor discarded.
    test_crawls: Vec<String>,
    #[serde(flatten)]
    holdings: Holdings,
}

#[derive(Serialize)]
struct CollectionStatus {
    name: Name,
    seeds: usize,
    /// What is wrong with the seed list.
    problem: Option<String>,
    schedule: String,
    /// All its seeds are on retired hosts.
    retired: bool,
    next_run: Option<Timestamp>,
    running: Option<Progress>,
    last_crawl: Option<CrawlSummary>,
    #[serde(skip)]
    seed_problems: Vec<String>,
}

impl Command for Status {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        appliance.archive.rules.rewrite_if_lost()?;
        let report = StatusOutput::of(appliance)?;
        if self.json { print_json(console, &report) } else { self.print(&report, console) }?;
        Ok(Exit::Done)
    }
}

impl Status {
    fn print(&self, report: &StatusOutput<'_>, console: &mut dyn Console) -> anyhow::Result<()> {
        let Holdings { warcs, shards } = &report.holdings;
        let (captures, versions) = (count(report.captures, "capture"), count(report.versions, "version"));
        let stored = size(warcs.iter().filter_map(|warc| warc.bytes).sum());
        writeln!(
            console,
            "Archive: {captures} and {versions} of pages, in {} of {stored}",
            count(warcs.len() as u64, "WARC")
        )?;
        if report.unreadable > 0 {
            writeln!(
                console,
                "Not searchable in full: {}; for the reasons, run: yearbook unreadable",
                count(report.unreadable, "file")
            )?;
        }
        writeln!(console, "Server: {}", report.server.unwrap_or("not running, so no crawl starts automatically"))?;
        report
            .last_verified
            .iter()
            .try_for_each(|time| writeln!(console, "Last verified on schedule: {}", time.readable()))?;
        report.outlook.iter().try_for_each(|line| writeln!(console, "{line}"))?;
        report.attention.iter().try_for_each(|line| writeln!(console, "Attention: {line}"))?;
        report.test_crawls.iter().try_for_each(|id| writeln!(console, "Test crawl to keep or discard: {id}"))?;
        if report.collections.is_empty() {
            writeln!(console, "\nThere are no seeds yet. To archive a site, run: yearbook crawl URL")?;
        }
        for collection in &report.collections {
            writeln!(
                console,
                "\nCollection {}: {}, schedule {}",
                collection.name,
                count(collection.seeds as u64, "seed"),
                collection.schedule
            )?;
            collection.lines().iter().try_for_each(|line| writeln!(console, "  {line}"))?;
        }
        if warcs.is_empty() {
            return Ok(());
        }

        writeln!(console)?;
        let state = |sealed| String::from(if sealed { "sealed" } else { "open" });
        let rows = shards.iter().map(|shard| {
            [
                shard.number.to_string(),
                state(shard.sealed),
                size(shard.bytes),
                shard.captures.to_string(),
                shard.versions.to_string(),
            ]
        });
        print_table(console, ["Shard", "State", "Size", "Captures", "Versions"], rows.collect())?;

        writeln!(console)?;
        let unlisted = if self.all { 0 } else { warcs.len().saturating_sub(WARCS_LISTED) };
        let row = |warc: &WarcSummary| {
            let WarcSummary { ledger, sealed, bytes } = warc;
            let shards: Vec<String> = ledger.byte_ranges.iter().map(|range| range.shard.to_string()).collect();
            let captures: u64 = ledger.byte_ranges.iter().map(|range| range.captures).sum();
            [
                ledger.warc.clone(),
                if warc.lost_bytes().is_some() { "truncated".into() } else { state(*sealed) },
                bytes.map_or("missing".into(), size),
                warc.indexed_share().unwrap_or("-".into()),
                captures.to_string(),
                shards.join(","),
            ]
        };
        print_table(
            console,
            ["WARC", "State", "Size", "Indexed", "Captures", "Shards"],
            warcs[unlisted..].iter().map(row).collect(),
        )?;
        if unlisted > 0 {
            writeln!(console, "and {unlisted} more, which --all lists")?;
        }
        if report.crawls_bytes > 0 {
            writeln!(console, "\nCrawl logs and queues: {}", size(report.crawls_bytes))?;
        }
        Ok(())
    }
}

impl<'a> StatusOutput<'a> {
    fn of(appliance: &'a Appliance) -> anyhow::Result<Self> {
        let (folder, holdings) = (appliance.folder(), appliance.archive.holdings()?);
        let settings = Settings::load(folder)?;
        let mut collections = Vec::new();
        for name in collection::names_ever(folder)? {
            let (running, schedule) =
                (appliance.crawls.of(&name).map(|run| run.progress()), &settings.of(&name).schedule);
            let mut crawls = history::crawls(folder, name.as_str())?;
            let list = collection::seeds(folder, &name);
            let seeds = list.iter().flat_map(|list| &list.entries).filter(|entry| entry.is_seed()).count();
            let retired = appliance.is_retired(&name);
            let next_run =
                next_run(schedule, &crawls, &Local::now()).filter(|_| running.is_none() && seeds > 0 && !retired);
            crawls.pop_if(|last| running.as_ref().is_some_and(|running| running.crawl == last.id));
            collections.push(CollectionStatus {
                name,
                seeds,
                problem: list.err().map(|error| error.to_string()),
                schedule: schedule.to_string(),
                retired,
                next_run: next_run.map(|due| Timestamp(due.timestamp())),
                running,
                seed_problems: crawls.last().into_iter().flat_map(seed_problems).collect(),
                last_crawl: crawls.pop().map(|crawl| CrawlSummary { findings: Vec::new(), ..crawl }),
            });
        }
        let (captures, versions) = holdings
            .shards
            .iter()
            .fold((0, 0), |(captures, versions), shard| (captures + shard.captures, versions + shard.versions));
        let unreadable = appliance.view().map_or(Ok(0), |view| unreadable::count_unreadable(&view))?;
        Ok(Self {
            server: appliance.address.as_deref(),
            captures,
            versions,
            unreadable,
            ocr: OcrStatus::of(appliance),
            attention: attention(appliance)?,
            last_verified: appliance.archive.fixity.schedule().files.values().map(|(time, _)| *time).max(),
            test_crawls: test_crawls::list(appliance.folder())?.into_iter().map(|test| test.id).collect(),
            crawls_bytes: folder.crawls_bytes(),
            disk: disk_forecast(appliance)?,
            backups: backup::statuses(folder),
            cluster: appliance.archive.replica.lag()?,
            outlook: outlook(appliance)?,
            collections,
            holdings,
        })
    }
}

impl CollectionStatus {
    fn lines(&self) -> Vec<String> {
        if self.retired && self.running.is_none() {
            return vec!["its hosts are retired, so it is no longer crawled".into()];
        }
        let mut lines: Vec<String> =
            self.problem.iter().map(|problem| format!("cannot be crawled: {problem}")).collect();
        lines.extend(self.last_crawl.iter().map(headline).chain(self.seed_problems.iter().cloned()));
        if let Some(running) = &self.running {
            lines.extend([
                format!("crawl {} is running: {}", running.crawl, describe(&running.totals)),
                format!("now: {}", running.activity),
            ]);
        }
        lines.extend(self.next_run.map(|due| match due <= Timestamp::now() {
            true => "the next crawl is due now".into(),
            false => {
                format!("the next crawl is due {}", DateTime::<Local>::from(due.utc()).format("%Y-%m-%d %H:%M %:z"))
            }
        }));
        lines
    }
}
