//! What the process that owns the data folder holds. Every command runs against one of these.

use std::sync::Arc;

use anyhow::Context;
use tokio::runtime::{Handle, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use yearbook_archive::{Archive, DataFolder, Error, Ownership, Reader, View};
use yearbook_crawler::Crawler;
use yearbook_search_ui::Accounts;

use crate::crawls::Crawls;
use crate::exit::Exit;
use crate::settings::Settings;

pub struct Appliance {
    pub archive: Arc<Archive>,
    pub accounts: Arc<Accounts>,
    pub crawls: Arc<Crawls>,
    pub runtime: Handle,
    pub stop: CancellationToken,
    /// Where the pages are, if this process serves them.
    pub address: Option<String>,
}

impl Appliance {
    pub fn open(
        ownership: Arc<Ownership>,
        settings: &Settings,
        runtime: &Runtime,
        address: Option<String>,
    ) -> anyhow::Result<Self> {
        let archive =
            Archive::open(ownership, settings.limits, yearbook_crawler::clean_logs).map_err(|fault| match fault {
                Error::Index(_) => anyhow::Error::from(fault)
                    .context("the index cannot be used; to make it again, run: yearbook rebuild"),
                fault => fault.into(),
            })?;
        let (runtime, stop) = (runtime.handle().clone(), CancellationToken::new());
        let crawls = Crawls::new(
            Crawler::new(archive.clone(), runtime.clone()),
            archive.folder().clone(),
            stop.clone(),
            address.is_some(),
        );
        Ok(Self { accounts: Accounts::open(archive.clone())?.into(), archive, crawls, runtime, stop, address })
    }

    pub fn folder(&self) -> &DataFolder {
        self.archive.folder()
    }

    /// Whoever can run a command on the data folder can read all of it that is not taken down.
    pub fn view(&self) -> View {
        self.archive.view(Reader::Staff)
    }

    /// Makes SIGINT and SIGTERM stop the work in good order. A second one ends the process, which loses nothing either.
    pub fn stop_on_signal(&self) -> anyhow::Result<()> {
        let _inside = self.runtime.enter();
        let listen = |kind| signal(kind).context("cannot listen for signals");
        let (mut interrupt, mut terminate, stop) =
            (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?, self.stop.clone());
        let crawls = self.crawls.clone();
        self.runtime.spawn(async move {
            loop {
                tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
                if stop.is_cancelled() {
                    std::process::exit(Exit::Failed as i32);
                }
                stop.cancel();
                crawls.interrupt_all();
            }
        });
        Ok(())
    }
}
