//! What the process that owns the data folder holds. Every command runs against one of these.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::runtime::{Handle, Runtime};
use tokio_util::sync::CancellationToken;
use url::Url;
use yearbook_archive::access::view::{Reader, View};
use yearbook_archive::archive::Archive;
use yearbook_archive::store::folder::{DataFolder, Ownership};
use yearbook_crawler::model::plan::Plan;
use yearbook_crawler::report::exclusions;
use yearbook_crawler::runner::Crawler;
use yearbook_formats::time::Timestamp;

use crate::config::Settings;
use crate::config::collection::{self, Name};
use crate::config::live::LiveSettings;
use crate::error::usage;
use crate::service::crawls::Crawls;
use crate::service::notifier::Notifier;
use crate::service::replay::OwnReplay;
use crate::service::test_crawls::TestCrawls;

pub struct Appliance {
    pub archive: Arc<Archive>,
    pub crawls: Arc<Crawls>,
    pub tests: TestCrawls,
    pub runtime: Handle,
    pub stop: CancellationToken,
    /// Where the pages are, if this process serves them.
    pub address: Option<String>,
    pub notifier: Arc<Notifier>,
    /// When the scheduler last looked at the collections, by a clock that is never set and by the wall clock.
    pub last_look: Mutex<(Instant, Timestamp)>,
    settings: LiveSettings,
}

impl Appliance {
    pub fn open(
        ownership: Arc<Ownership>,
        settings: &Settings,
        runtime: &Runtime,
        address: Option<String>,
        shares: &[PathBuf],
    ) -> anyhow::Result<Self> {
        let archive = Archive::open(ownership, settings.limits, yearbook_crawler::erasure::clean_logs, shares)?;
        let (runtime, stop) = (runtime.handle().clone(), CancellationToken::new());
        archive.replica.use_cluster(crate::service::cluster::connect(settings, archive.folder(), &runtime)?);
        let notifier = Arc::<Notifier>::default();
        let crawling = if address.is_some() { crate::service::priority::background()? } else { runtime.clone() };
        let replay = Arc::new(OwnReplay::new(archive.clone(), crawling.clone()));
        let crawls = Crawls::new(
            Crawler::new(archive.clone(), crawling, replay),
            archive.clone(),
            stop.clone(),
            notifier.clone(),
            address.is_some(),
        );
        let last_look = (Instant::now(), Timestamp::now()).into();
        Ok(Self {
            settings: LiveSettings::new(archive.folder(), settings.clone()),
            archive,
            crawls,
            tests: TestCrawls::default(),
            runtime,
            stop,
            address,
            notifier,
            last_look,
        })
    }

    /// Reads `yearbook.toml` again, and reconnects to the search cluster if its settings have changed. Each command,
    /// background task and curator's request that depends on the settings begins with this.
    pub fn reload_settings(&self) {
        self.settings.reload(|old, new| {
            if new.search != old.search || !new.authorities().eq(old.authorities()) {
                self.archive.replica.use_cluster(super::cluster::connect(new, self.folder(), &self.runtime)?);
            }
            Ok(())
        });
    }

    /// The last valid settings, as of the last [`reload_settings`](Self::reload_settings).
    pub fn settings(&self) -> Arc<Settings> {
        self.settings.current()
    }

    /// From the seed list as it is now, under the last valid settings.
    pub fn plan(&self, name: &Name) -> anyhow::Result<Plan> {
        Ok(self.settings().plan(name, collection::seeds(self.folder(), name)?))
    }

    /// Whether all of a collection's seeds are on retired hosts, so that it is never due.
    pub fn is_retired(&self, name: &Name) -> bool {
        !self.settings().retired.is_empty() && self.plan(name).is_ok_and(|plan| exclusions::is_retired(&plan))
    }

    /// Fails for such a collection.
    pub fn check_is_not_retired(&self, name: &Name) -> anyhow::Result<()> {
        let problem = || usage(format!("every seed of {name} is on a retired host, so there is nothing to crawl"));
        if self.is_retired(name) { Err(problem()) } else { Ok(()) }
    }

    /// Brings a collection's running crawl and its open findings in line with its seeds and settings. A list that is
    /// invalid or has no seeds leaves them as they are, as it does on schedule.
    pub fn apply_changes(&self, name: &Name) -> anyhow::Result<()> {
        let Some(plan) = self.plan(name).ok().filter(|plan| plan.seeds.has_seeds()) else { return Ok(()) };
        if let Some(run) = self.crawls.of(name) {
            run.replan(plan.clone());
            run.settle();
        }
        Ok(exclusions::apply_to_findings(self.folder(), &plan)?)
    }

    /// Reads the file as it is now, and applies nothing.
    pub fn settings_file_is_valid(&self) -> bool {
        self.settings.read().is_ok()
    }

    /// What was wrong with the file at the last reload.
    pub fn settings_error(&self) -> Option<String> {
        self.settings.error()
    }

    /// The addresses at which readers are known to reach this archive.
    pub fn origins(&self) -> Vec<Url> {
        let (settings, served) = (self.settings(), self.address.as_ref().and_then(|address| address.parse().ok()));
        [settings.access.public_url.clone(), settings.access.replay_url.clone(), served].into_iter().flatten().collect()
    }

    /// For a message: where a path of the pages is. `None` if that is not known.
    pub fn link_to(&self, path: &str) -> Option<String> {
        let base = self.settings().access.public_url.as_ref().map(Url::to_string).or_else(|| self.address.clone())?;
        Some(base.parse::<Url>().ok()?.join(path).ok()?.into())
    }

    pub fn folder(&self) -> &DataFolder {
        self.archive.folder()
    }

    /// Whoever can run a command on the data folder can read all of it that is not taken down.
    pub fn view(&self) -> yearbook_archive::error::Result<View> {
        self.archive.view(Reader::Staff)
    }
}
