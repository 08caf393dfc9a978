//! Test crawls. Each runs in a data folder of its own, so that the archive has no trace of it until it is kept.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use yearbook_archive::access::audit::AuditEntry;
use yearbook_archive::access::rules::InForce;
use yearbook_archive::access::secrets::new_secret;
use yearbook_archive::archive::Archive;
use yearbook_archive::store::durable;
use yearbook_archive::store::folder::{DataFolder, Ownership};
use yearbook_crawler::model::budget::Budget;
use yearbook_crawler::model::plan::Plan;
use yearbook_crawler::model::progress::State;
use yearbook_crawler::model::seeds::{Entry, SeedList};
use yearbook_crawler::report::summary::CrawlSummary;
use yearbook_crawler::report::{Report, history};
use yearbook_formats::digest::fingerprint;
use yearbook_formats::quantity::count;
use yearbook_formats::time::Timestamp;

use super::appliance::Appliance;
use super::crawls::{Crawls, Run};
use super::reports::disk_forecast;
use crate::config::collection::{self, Name};
use crate::config::descriptions;
use crate::error::usage;

/// How many URLs a test fetches, unless the curator names a number.
pub const DEFAULT_URLS: u64 = 200;
/// For each of its URLs, a test may fetch this much and take this long.
const BYTES_A_URL: u64 = 1_000_000;
const TIME_A_URL: Duration = Duration::from_secs(3);
pub const MAX_URLS: u64 = 100_000;
/// Each one that is open holds an index in memory.
const MAX_TESTS: usize = 50;
/// How long a request that still reads a test is waited for.
const MAX_CLOSING: Duration = Duration::from_secs(30);

/// The test crawls of an archive.
#[derive(Default)]
pub struct TestCrawls {
    /// Those that this process has opened, by id. It is locked while one is made, kept or discarded.
    open: Mutex<HashMap<String, Arc<TestCrawl>>>,
}

/// One test crawl, with the archive that holds its captures.
pub struct TestCrawl {
    pub id: String,
    pub archive: Arc<Archive>,
    pub crawls: Arc<Crawls>,
    pub collection: Name,
    /// The archive's rules, when it last took them over.
    mirrored: Mutex<Weak<InForce>>,
}

/// The names in `test-crawls/`. Nothing is read, so what a crash has left is among them.
pub fn ids(folder: &DataFolder) -> anyhow::Result<Vec<String>> {
    let roots = if folder.test_crawls().is_dir() { durable::entries(&folder.test_crawls())? } else { Vec::new() };
    Ok(roots.iter().filter_map(|root| Some(root.file_name()?.to_str()?.into())).collect())
}

/// Their summaries as they are stored, the latest first.
pub fn list(folder: &DataFolder) -> anyhow::Result<Vec<CrawlSummary>> {
    let mut tests: Vec<_> = ids(folder)?.iter().filter_map(|id| summary_in(&folder.test_crawls().join(id))).collect();
    tests.sort_by_key(|test| std::cmp::Reverse(test.started));
    Ok(tests)
}

/// `None` for what a crash left of a test that was being made or deleted.
fn summary_in(root: &Path) -> Option<CrawlSummary> {
    let (folder, id) = (DataFolder::new(root), root.file_name()?.to_str()?);
    folder.crawls().is_dir().then(|| history::find_crawl(&folder, Some(id)).ok())??
}

impl TestCrawls {
    /// Starts one under a collection's settings and exclusions.
    pub fn start(
        &self,
        appliance: &Appliance,
        name: &Name,
        seeds: SeedList,
        max_urls: u64,
        by: &str,
    ) -> anyhow::Result<(Arc<TestCrawl>, Arc<Run>)> {
        if !seeds.has_seeds() {
            return Err(usage("a test crawl needs a seed; give a URL"));
        }
        if !(1..=MAX_URLS).contains(&max_urls) {
            return Err(usage(format!("a test crawl can fetch 1 to {MAX_URLS} URLs")));
        }
        let mut plan = appliance.plan(name)?.starting_at(seeds.clone());
        let allowance = max_urls.max(DEFAULT_URLS);
        let (bytes, time) = (Some(allowance * BYTES_A_URL), Some(TIME_A_URL * allowance as u32));
        plan.policy.budget = plan.policy.budget.within(Budget { urls: Some(max_urls), bytes, time });

        let (mut open, tests) = (self.open.lock(), appliance.folder().test_crawls());
        if list(appliance.folder())?.len() >= MAX_TESTS {
            return Err(usage(format!("there are {MAX_TESTS} test crawls; keep or discard some first")));
        }
        let started = plan.clock.timestamp();
        let id = format!("{}-{name}-test-{:06x}", started.day(), fingerprint(&[new_secret().as_bytes()]) >> 40);
        let folder = DataFolder::new(tests.join(&id));
        let ownership = own(&folder)?;
        collection::grow(&folder, name, |list| list.append(seeds))?;
        let summary =
            CrawlSummary { id, collection: name.to_string(), number: 1, test: true, started, ..Default::default() };
        durable::create_folder(&summary.folder(&folder))?;
        summary.save(&folder)?;
        let test = TestCrawl::open(appliance, ownership, &summary)?;
        appliance.archive.audit.record(AuditEntry::new(by, "test crawl", &test.id))?;
        let run = test.crawls.start(plan);
        open.insert(test.id.clone(), test.clone());
        Ok((test, run))
    }

    /// The test with an id, under the archive's takedowns as they are now.
    pub fn find(&self, appliance: &Appliance, id: &str) -> anyhow::Result<Option<Arc<TestCrawl>>> {
        Self::find_in(&mut self.open.lock(), appliance, id)
    }

    fn find_in(
        open: &mut HashMap<String, Arc<TestCrawl>>,
        appliance: &Appliance,
        id: &str,
    ) -> anyhow::Result<Option<Arc<TestCrawl>>> {
        if let Some(test) = open.get(id) {
            return test.follow_takedowns(appliance).map(|()| Some(test.clone()));
        }
        let Some(mut summary) = list(appliance.folder())?.into_iter().find(|test| test.id == id) else {
            return Ok(None);
        };
        let ownership = own(&DataFolder::new(appliance.folder().test_crawls().join(id)))?;
        let test = TestCrawl::open(appliance, ownership, &summary)?;
        // The process that ran it has ended, and a test is not worth continuing.
        if summary.state == State::Unfinished {
            summary.end_as(State::Cancelled, &test.archive, &test.plan(appliance)?)?;
        }
        open.insert(id.into(), test.clone());
        Ok(Some(test))
    }

    /// Has every test erase what the archive has erased, and deletes what a crash left of others.
    pub fn tidy(&self, appliance: &Appliance) -> anyhow::Result<()> {
        let (mut open, tests) = (self.open.lock(), appliance.folder().test_crawls());
        let erases = appliance.archive.rules.in_force()?.rules.takedowns.iter().any(|rule| rule.effect.erases());
        for root in ids(appliance.folder())?.iter().map(|id| tests.join(id)) {
            match summary_in(&root) {
                Some(test) if erases => drop(Self::find_in(&mut open, appliance, &test.id)?),
                None if root.extension().is_some_and(|own| own == DELETED) => remove(&root)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Moves its captures into the archive, and adds its seeds to its collection. Returns a line that says so. After a
    /// crash, doing it again completes it.
    pub fn keep(&self, appliance: &Appliance, id: &str, by: &str) -> anyhow::Result<String> {
        let mut open = self.open.lock();
        let test = Self::find_in(&mut open, appliance, id)?.ok_or_else(|| unknown(appliance, id))?;
        if !test.crawls.all().is_empty() {
            return Err(usage(format!("the test crawl {id} is still running; wait for its end")));
        }
        let (name, folder, summary) = (test.collection.clone(), test.archive.folder().clone(), test.summary()?);
        let mut seeds = SeedList::default();
        seeds.add(test.seeds()?);
        seeds.columns = descriptions::as_columns(&folder, &name)?;
        if summary.state == State::Failed || !seeds.has_seeds() {
            return Err(usage(format!("the test crawl {id} has captured no seed that could be kept; discard it")));
        }
        // An invalid list stops it before anything has changed.
        collection::seeds(appliance.folder(), &name)?;
        drop((test, open.remove(id)));
        drop(own(&folder)?);
        let attached = appliance.archive.importer.attach(folder.root(), by)?;
        collection::grow(appliance.folder(), &name, |list| list.append(seeds))?;
        history::keep_test(&summary, &folder, appliance.folder())?;
        appliance.archive.audit.record(AuditEntry::new(by, "keep", id))?;
        delete(folder.root())?;
        appliance.apply_changes(&name)?;
        let captures = count(attached.captures, "capture");
        Ok(format!("kept {id}: the archive has its {captures}, and the collection {name} has its seeds"))
    }

    /// Stops it if it is running, and deletes it.
    pub fn discard(&self, appliance: &Appliance, id: &str, by: &str) -> anyhow::Result<()> {
        let mut open = self.open.lock();
        if list(appliance.folder())?.iter().all(|test| test.id != id) {
            return Err(unknown(appliance, id));
        }
        for run in open.remove(id).iter().flat_map(|test| test.crawls.all()) {
            run.control().end_as(State::Cancelled);
            drop(run.outcome());
        }
        appliance.archive.audit.record(AuditEntry::new(by, "discard", id))?;
        delete(&appliance.folder().test_crawls().join(id))
    }
}

impl TestCrawl {
    fn open(appliance: &Appliance, ownership: Ownership, summary: &CrawlSummary) -> anyhow::Result<Arc<Self>> {
        let limits = appliance.settings().limits;
        let archive = Archive::open(ownership.into(), limits, yearbook_crawler::erasure::clean_logs, &[])?;
        archive.indexing.catch_up()?;
        let test = Self {
            id: summary.id.clone(),
            collection: summary.collection.parse().map_err(anyhow::Error::msg)?,
            crawls: appliance.crawls.beside(&archive),
            archive,
            mirrored: Mutex::default(),
        };
        test.follow_takedowns(appliance).map(|()| test.into())
    }

    fn follow_takedowns(&self, appliance: &Appliance) -> anyhow::Result<()> {
        let (mut mirrored, rules) = (self.mirrored.lock(), appliance.archive.rules.in_force()?);
        if !mirrored.ptr_eq(&Arc::downgrade(&rules)) {
            self.archive.mirror_takedowns(&rules.rules)?;
            *mirrored = Arc::downgrade(&rules);
        }
        Ok(())
    }

    /// The lines that keeping it adds to its collection. A seed that is taken down is not among them.
    pub fn seeds(&self) -> anyhow::Result<Vec<Entry>> {
        let mut entries = collection::seeds(self.archive.folder(), &self.collection)?.entries;
        let (rules, now) = (self.archive.rules.in_force()?, Timestamp::now());
        entries.retain(|entry| !entry.addresses().iter().any(|url| rules.hides(url, now)));
        Ok(entries)
    }

    fn plan(&self, appliance: &Appliance) -> anyhow::Result<Plan> {
        Ok(appliance.settings().plan(&self.collection, collection::seeds(self.archive.folder(), &self.collection)?))
    }

    pub fn summary(&self) -> anyhow::Result<CrawlSummary> {
        summary_in(self.archive.folder().root()).ok_or_else(|| usage("the test crawl has been discarded"))
    }

    /// Its forecast of the disk is the archive's.
    pub fn report(&self, appliance: &Appliance) -> anyhow::Result<Report> {
        let (is_running, mut crawl) = (!self.crawls.all().is_empty(), self.summary()?);
        match crawl.state {
            State::Unfinished if is_running => crawl.catch_up(self.archive.folder(), &self.plan(appliance)?)?,
            // An error has stopped it.
            State::Unfinished => crawl.end_as(State::Cancelled, &self.archive, &self.plan(appliance)?)?,
            _ => {}
        }
        Ok(Report::of(&self.archive, crawl, None, is_running, disk_forecast(appliance)?)?)
    }
}

/// Waits until nothing in this process reads the folder any more.
fn own(folder: &DataFolder) -> anyhow::Result<Ownership> {
    let began = Instant::now();
    loop {
        if let Some(ownership) = folder.try_own()? {
            return Ok(ownership);
        }
        ensure!(began.elapsed() < MAX_CLOSING, "{} is still in use; try again", folder.root().display());
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The extension of a test's folder while it is being deleted.
const DELETED: &str = "deleted";

/// From the first step on, it is no test any more.
fn delete(root: &Path) -> anyhow::Result<()> {
    let doomed = root.with_added_extension(DELETED);
    durable::rename(root, &doomed)?;
    remove(&doomed)
}

fn remove(root: &Path) -> anyhow::Result<()> {
    fs::remove_dir_all(root).with_context(|| format!("cannot delete {}", root.display()))
}

fn unknown(appliance: &Appliance, id: &str) -> anyhow::Error {
    match list(appliance.folder()).map(|tests| tests.into_iter().map(|test| test.id).collect::<Vec<_>>()) {
        Ok(ids) if ids.is_empty() => usage(format!("there is no test crawl {id:?}, nor any other")),
        Ok(ids) => usage(format!("there is no test crawl {id:?}; there are: {}", ids.join(", "))),
        Err(error) => error,
    }
}
