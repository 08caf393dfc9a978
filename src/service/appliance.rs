//! What the process that owns the data folder holds. Every command runs against one of these.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::Context;
use parking_lot::Mutex;
use tokio::runtime::{Handle, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use yearbook_archive::{Archive, DataFolder, Ownership, Reader, Timestamp, View};
use yearbook_crawler::runner::Crawler;
use yearbook_search_ui::Accounts;

use crate::backup::Identity;
use crate::cli::exit::Exit;
use crate::config::Settings;
use crate::service::crawls::Crawls;
use crate::service::notifier::Bell;

pub struct Appliance {
    pub archive: Arc<Archive>,
    pub accounts: Arc<Accounts>,
    /// Which data folder this is, to a backup.
    pub identity: Mutex<Identity>,
    pub crawls: Arc<Crawls>,
    pub runtime: Handle,
    pub stop: CancellationToken,
    /// Where the pages are, if this process serves them.
    pub address: Option<String>,
    pub bell: Arc<Bell>,
    /// When the scheduler last looked at the collections, by a clock that is never set and by the wall.
    pub last_look: Mutex<(Instant, Timestamp)>,
    /// The last that were valid, and what is wrong with the file if it no longer is.
    settings: Mutex<(Arc<Settings>, Option<String>)>,
    has_had_settings: AtomicBool,
}

impl Appliance {
    pub fn open(
        ownership: Arc<Ownership>,
        settings: &Settings,
        runtime: &Runtime,
        address: Option<String>,
        shares: &[PathBuf],
    ) -> anyhow::Result<Self> {
        let identity = crate::backup::identity(ownership.folder())?.into();
        let archive = Archive::open(ownership, settings.limits, yearbook_crawler::erasure::clean_logs, shares)?;
        let (runtime, stop) = (runtime.handle().clone(), CancellationToken::new());
        archive.use_cluster(crate::service::cluster::connect(settings, archive.folder(), &runtime)?);
        let bell = Arc::<Bell>::default();
        let crawls = Crawls::new(
            Crawler::new(
                archive.clone(),
                if address.is_some() { crate::service::priority::background()? } else { runtime.clone() },
            ),
            archive.folder().clone(),
            stop.clone(),
            bell.clone(),
            address.is_some(),
        );
        let (settings, last_look) =
            (Mutex::new((Arc::new(settings.clone()), None)), (Instant::now(), Timestamp::now()).into());
        Ok(Self {
            has_had_settings: has_settings(archive.folder()).into(),
            accounts: Accounts::open(archive.clone())?.into(),
            archive,
            identity,
            crawls,
            runtime,
            stop,
            address,
            bell,
            last_look,
            settings,
        })
    }

    /// As the file has them now, or else as it last had them right.
    pub fn settings(&self) -> Arc<Settings> {
        let (had_some, read) = (has_settings(self.folder()), Settings::load(self.folder()));
        let (is_there, mut known) = (had_some && has_settings(self.folder()), self.settings.lock());
        let was_there = self.has_had_settings.fetch_or(is_there, Ordering::Relaxed);
        match read {
            // The defaults would turn off the backups, and the alerts that tell of it.
            Ok(_) if was_there && !is_there => {
                known.1 = Some(format!("{} has gone, or is empty", self.folder().settings().display()))
            }
            Ok(settings) if settings.search == known.0.search && settings.authorities().eq(known.0.authorities()) => {
                *known = (settings.into(), None)
            }
            Ok(settings) => match crate::service::cluster::connect(&settings, self.folder(), &self.runtime) {
                Ok(cluster) => {
                    self.archive.use_cluster(cluster);
                    *known = (settings.into(), None)
                }
                Err(fault) => known.1 = Some(format!("{fault:#}")),
            },
            Err(fault) => known.1 = Some(format!("{fault:#}")),
        }
        known.0.clone()
    }

    pub fn fault_of_settings(&self) -> Option<String> {
        self.settings();
        self.settings.lock().1.clone()
    }

    pub fn folder(&self) -> &DataFolder {
        self.archive.folder()
    }

    /// Whoever can run a command on the data folder can read all of it that is not taken down.
    pub fn view(&self) -> yearbook_archive::Result<View> {
        self.archive.view(Reader::Staff)
    }

    /// Makes SIGHUP have the settings read at once, and not within a minute. At a terminal it still means that has closed.
    pub fn reload_on_signal(&self) -> anyhow::Result<()> {
        if std::io::stderr().is_terminal() {
            return Ok(());
        }
        let (_inside, bell) = (self.runtime.enter(), self.bell.clone());
        let mut hangup = signal(SignalKind::hangup()).context("cannot listen for signals")?;
        self.runtime.spawn(async move {
            while hangup.recv().await.is_some() {
                tracing::info!("reading the settings and the seeds again");
                bell.ring();
            }
        });
        Ok(())
    }

    /// Makes SIGINT and SIGTERM stop the work in good order. A second one ends the process, which loses nothing either.
    pub fn stop_on_signal(&self) -> anyhow::Result<()> {
        let _inside = self.runtime.enter();
        let listen = |kind| signal(kind).context("cannot listen for signals");
        let (mut interrupt, mut terminate, stop) =
            (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?, self.stop.clone());
        let (crawls, bell) = (self.crawls.clone(), self.bell.clone());
        self.runtime.spawn(async move {
            loop {
                tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
                if stop.is_cancelled() {
                    std::process::exit(Exit::Failed as i32);
                }
                stop.cancel();
                bell.ring();
                crawls.interrupt_all();
            }
        });
        Ok(())
    }
}

/// A file is empty while an editor saves it, and stays so if the disk is full.
fn has_settings(folder: &DataFolder) -> bool {
    folder.settings().metadata().is_ok_and(|file| file.len() > 0)
}
