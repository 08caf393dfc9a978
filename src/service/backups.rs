//! Implements the backup's environment for the appliance, and runs the one that the settings ask for.

use std::collections::BTreeSet;

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use yearbook_archive::preserve::backup::{BackupSummary, Destination, Environment, Observer, Occasion, S3Access};
use yearbook_crawler::model::progress::State;
use yearbook_crawler::report::history::all_crawls;

use super::appliance::Appliance;
use crate::config::collection::{self, Name};

impl Environment for Appliance {
    fn runtime(&self) -> &Handle {
        &self.runtime
    }

    fn stop(&self) -> &CancellationToken {
        &self.stop
    }

    fn destination(&self) -> Option<Destination> {
        self.settings().backup.to.clone()
    }

    fn s3_access(&self) -> S3Access {
        self.settings().backup.s3.clone()
    }

    fn http_client(&self) -> anyhow::Result<reqwest::Client> {
        self.settings().client()
    }

    fn direct_http_client(&self) -> anyhow::Result<reqwest::Client> {
        self.settings().direct_client()
    }

    fn unfinished_crawls(&self) -> anyhow::Result<BTreeSet<String>> {
        let mut unfinished = BTreeSet::new();
        for crawl in all_crawls(self.folder())? {
            unfinished.extend(Some(crawl?).filter(|crawl| crawl.state == State::Unfinished).map(|crawl| crawl.id));
        }
        Ok(unfinished)
    }

    fn is_seed_list(&self, path: &str) -> bool {
        collection_of(path).is_some()
    }

    fn is_valid(&self, path: &str) -> bool {
        match collection_of(path) {
            Some(name) => collection::seeds(self.folder(), &name).is_ok(),
            // A backup can take days, so the last reload says nothing of the file as it is now.
            None => self.settings_file_is_valid(),
        }
    }
}

fn collection_of(path: &str) -> Option<Name> {
    path.strip_prefix("seeds/")?.strip_suffix(".txt")?.parse().ok()
}

/// Backs up to the destination in the settings, if that is due.
pub fn run_if_due(appliance: &Appliance, observer: &mut dyn Observer) -> anyhow::Result<Option<BackupSummary>> {
    let (backups, Some(to)) = (&appliance.archive.backups, appliance.destination()) else { return Ok(None) };
    let is_due = backups.is_due(&to, !appliance.crawls.all().is_empty(), appliance.address.is_some())?;
    let run = || backups.back_up(appliance, &to, &S3Access::of_the_environment(), Occasion::Unattended, observer);
    is_due.then(run).transpose()
}
