//! `/metrics`, for Prometheus. deploy/prometheus-rules.yml has alerts that go with it.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicI64;

use chrono::Local;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use yearbook_archive::preserve::backup;
use yearbook_crawler::model::progress::State;
use yearbook_crawler::report::history;
use yearbook_crawler::report::verdict::Verdict;

use crate::config::collection;
use crate::service::alerts::Alerts;
use crate::service::appliance::Appliance;
use crate::service::reports::disk_forecast;
use crate::service::scheduler::next_run;

/// Their values need no escaping: they are names of collections, or our own words.
type Labels = Vec<(&'static str, String)>;

type Series = Family<Labels, Gauge<i64, AtomicI64>>;

/// By name, each with its help.
#[derive(Default)]
struct Gauges(BTreeMap<&'static str, (&'static str, Series)>);

impl Gauges {
    fn set(&mut self, name: &'static str, help: &'static str, labels: &Labels, value: impl TryInto<i64>) {
        let (_, family) = self.0.entry(name).or_insert_with(|| (help, Family::default()));
        family.get_or_create(labels).set(value.try_into().unwrap_or(i64::MAX));
    }
}

pub fn text(appliance: &Appliance, is_shown: &dyn Fn(&str) -> bool) -> anyhow::Result<String> {
    let mut gauges = Gauges::default();
    of_the_archive(appliance, &mut gauges)?;
    if !collection::names_ever(appliance.folder())?.iter().all(|name| is_shown(name.as_str())) {
        gauges.0.remove("captures");
    }
    of_the_collections(appliance, is_shown, &mut gauges)?;
    let (mut registry, mut text) = (Registry::with_prefix("yearbook"), String::new());
    gauges.0.into_iter().for_each(|(name, (help, family))| registry.register(name, help, family));
    prometheus_client::encoding::text::encode(&mut text, &registry)?;
    // Prometheus reads empty braces, and other tools do not.
    Ok(text.replace("{} ", " "))
}

fn of_the_archive(appliance: &Appliance, gauges: &mut Gauges) -> anyhow::Result<()> {
    let (folder, holdings, disk, none) =
        (appliance.folder(), appliance.archive.holdings()?, disk_forecast(appliance)?, &Labels::new());
    let shards = |of: fn(&yearbook_archive::index::ShardSummary) -> u64| holdings.shards.iter().map(of).sum::<u64>();
    gauges.set(
        "version",
        "Always 1, with the version as a label",
        &vec![("version", env!("CARGO_PKG_VERSION").into())],
        1,
    );
    gauges.set("captures", "Captures in the index", none, shards(|shard| shard.captures));
    gauges.set("index_bytes", "The size of the shards", none, shards(|shard| shard.bytes));
    gauges.set(
        "warc_bytes",
        "The size of the WARCs",
        none,
        holdings.warcs.iter().filter_map(|warc| warc.bytes).sum::<u64>(),
    );
    gauges.set("disk_free_bytes", "Free on the disk of the WARCs", none, disk.free_bytes);
    if let Some(date) = disk.full_on {
        gauges.set("disk_full_timestamp_seconds", "When the disk is expected to be full", none, date.0);
    }
    gauges.set(
        "damaged_warcs",
        "WARCs that verification found damaged or missing",
        none,
        appliance.archive.fixity.schedule().damaged().count(),
    );
    gauges.set(
        "scheduler_timestamp_seconds",
        "When the schedule was last looked at",
        none,
        appliance.last_look.lock().1.0,
    );
    if let Ok(backlog) = appliance.archive.ocr.backlog() {
        gauges.set("ocr_backlog_files", "Files with scanned pages that OCR has not read", none, backlog.files);
        gauges.set("ocr_backlog_pages", "The scanned pages of those files", none, backlog.pages);
    }
    gauges.set("settings_valid", "0 while yearbook.toml is wrong", none, appliance.settings_error().is_none());
    let unsent = Alerts::load(folder).waiting.into_iter().filter(|waiting| waiting.error.is_some());
    gauges.set("unsent_messages", "E-mails and webhooks that wait to be tried again", none, unsent.count());
    if let Some(lag) = appliance.archive.replica.lag()? {
        gauges.set("cluster_lag_versions", "Versions that the search cluster has yet to be sent", none, lag.versions);
        gauges.set("cluster_failing", "1 if the last sending to the search cluster failed", none, lag.error.is_some());
    }
    if let Some(to) = &appliance.settings().backup.to {
        let status = backup::statuses(folder).remove(&to.to_string()).unwrap_or_default();
        gauges.set(
            "backup_failing",
            "1 if the last backup failed, or this data folder only reads it",
            none,
            status.error.is_some() || appliance.archive.backups.is_read_only(&status),
        );
        gauges.set(
            "backup_success_timestamp_seconds",
            "When the last complete backup began, or 0",
            none,
            status.succeeded.unwrap_or_default().0,
        );
    }
    Ok(())
}

fn of_the_collections(
    appliance: &Appliance,
    is_shown: &dyn Fn(&str) -> bool,
    gauges: &mut Gauges,
) -> anyhow::Result<()> {
    let (folder, settings) = (appliance.folder(), appliance.settings());
    for name in collection::names_ever(folder)?.into_iter().filter(|name| is_shown(name.as_str())) {
        let (own, crawls) = (&vec![("collection", name.to_string())], history::crawls(folder, name.as_str())?);
        let with = |label, value: &str| [own.clone(), vec![(label, value.to_string())]].concat();
        let progress = appliance.crawls.of(&name).map(|run| run.progress());
        let totals = progress.as_ref().map(|progress| progress.totals).unwrap_or_default();
        gauges.set("crawl_running", "1 while a crawl runs or is paused", own, progress.is_some());
        gauges.set("crawl_paused", "1 while a crawl is paused", own, crawls.last().is_some_and(|crawl| crawl.paused));
        gauges.set("crawl_captured_urls", "What the running crawl has captured", own, totals.captured);
        gauges.set("crawl_queued_urls", "What the running crawl has queued", own, totals.queued);
        // How its last crawl went is no longer anyone's concern.
        if appliance.is_retired(&name) {
            continue;
        }
        let is_wanted = !crawls.is_empty() || collection::seeds(folder, &name).map_or(true, |list| list.has_seeds());
        if let Some(due) =
            next_run(&settings.of(&name).schedule, &crawls, &Local::now()).filter(|_| progress.is_none() && is_wanted)
        {
            gauges.set("next_crawl_timestamp_seconds", "When the next crawl is due", own, due.timestamp());
        }
        let Some(last) = crawls.iter().rfind(|crawl| crawl.state != State::Unfinished) else { continue };
        gauges.set(
            "last_crawl_timestamp_seconds",
            "When the last crawl ended",
            own,
            last.ended.unwrap_or(last.started).0,
        );
        gauges.set("last_crawl_stored_bytes", "What the last crawl added to the WARCs", own, last.totals.stored_bytes);
        for verdict in [Verdict::Good, Verdict::Attention, Verdict::Failed] {
            gauges.set(
                "last_crawl_verdict",
                "1 for the verdict of the last crawl",
                &with("verdict", &verdict.to_string()),
                last.verdict() == verdict,
            );
        }
        let pages = last.pages;
        for (change, count) in [
            ("new", pages.new),
            ("changed", pages.changed),
            ("template_only", pages.template_only),
            ("unchanged", pages.unchanged),
            ("removed", pages.removed),
        ] {
            gauges.set("last_crawl_pages", "The pages and documents of the last crawl", &with("change", change), count);
        }
    }
    Ok(())
}
