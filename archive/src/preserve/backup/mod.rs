//! Backups: a second copy of all that cannot be made again. docs/reference/formats.md has their layout.

mod destination;
mod environment;
mod erasure;
mod identity;
mod local;
mod manifest;
mod restore;
mod s3;
mod sources;
mod status;
mod upload;
mod writer;

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use yearbook_formats::digest::Digester;
use yearbook_formats::quantity::count;
use yearbook_formats::time::Timestamp;

use super::erasure::Erasure;
use crate::access::accounts::Accounts;
use crate::access::audit::AuditTrail;
use crate::access::rules::{Effect, RuleBook, Rules};
use crate::store::durable;
use crate::store::folder::DataFolder;
use destination::Objects;
pub use destination::{Destination, UnusableDestination};
pub use environment::{Environment, Observer, Step, Unobserved};
use identity::Identity;
pub(crate) use local::LocalFiles;
use manifest::Manifest;
use restore::Restore;
pub use restore::{RestoreScope, RestoreSummary};
pub use s3::{RetainedVersions, S3Access};
use status::save;
pub use status::{BackupStatus, statuses};
pub use upload::BackupSummary;
use upload::Upload;
use writer::Writer;

const RETRY_SECONDS: i64 = 3600;
/// A crawl can take weeks, and what it has by then cannot be had again.
const DURING_A_CRAWL_SECONDS: i64 = 24 * 3600;

/// Whether someone is there who has named the place.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// A person has run the command.
    Asked {
        /// Every object is read back, whether or not that is due.
        checks_all: bool,
        /// This data folder becomes the backup's writer.
        takes_over: bool,
    },
    /// It makes no backup again that has gone, since a disk may only be unmounted.
    Unattended,
}

/// Makes backups of the archive, and restores from them.
pub struct Backups {
    accounts: Arc<Accounts>,
    audit: Arc<AuditTrail>,
    rules: Arc<RuleBook>,
    erasure: Arc<Erasure>,
    identity: Mutex<Identity>,
    /// Held for a backup, a restore or a repair.
    busy: Mutex<()>,
    local: LocalFiles,
}

impl Backups {
    pub(crate) fn open(local: LocalFiles, accounts: Arc<Accounts>) -> crate::error::Result<Self> {
        let identity = identity::of_folder(&local.store.folder)?.into();
        let (audit, rules, erasure) = (local.audit.clone(), local.rules.clone(), local.erasure.clone());
        Ok(Self { accounts, audit, rules, erasure, identity, busy: Mutex::default(), local })
    }

    /// Whether a backup to a destination is due: the archive has changed, and no crawl is about to change it further.
    /// One that has failed is tried again after an hour, or at once if nothing else `will_retry`.
    pub fn is_due(&self, to: &Destination, is_crawling: bool, will_retry: bool) -> anyhow::Result<bool> {
        let (status, now) = (statuses(self.folder()).remove(&to.to_string()).unwrap_or_default(), Timestamp::now());
        let within =
            |time: Option<Timestamp>, seconds| time.is_some_and(|time| (0..seconds).contains(&(now.0 - time.0)));
        Ok(match status.error {
            _ if self.is_read_only(&status) => false,
            Some(_) => !within(status.tried, RETRY_SECONDS) || !will_retry,
            None if self.awaits_an_erasure(&status) || status.writer.is_none() => true,
            None if !is_crawling => status.fingerprint != fingerprint(self.folder())?,
            None => !within(status.succeeded, DURING_A_CRAWL_SECONDS),
        })
    }

    /// Whether the backup may still hold something that has been erased here.
    pub fn awaits_an_erasure(&self, status: &BackupStatus) -> bool {
        status.is_begun && status.erasures < self.erasures_here()
    }

    /// Whether the place came with a data folder that was restored or copied, and has not been taken over.
    pub fn is_read_only(&self, status: &BackupStatus) -> bool {
        self.has_another_writer(status)
            || (self.identity.lock().may_be_a_copy && status.is_begun && status.writer.is_none())
    }

    /// The same beyond doubt. In doubt, someone who asks for a backup settles it.
    fn has_another_writer(&self, status: &BackupStatus) -> bool {
        let identity = self.identity.lock();
        status.writer.as_ref().map_or(identity.is_inherited, |writer| *writer != identity.id)
    }

    /// What came of it is noted for `status`, the alerts and the next one.
    pub fn back_up(
        &self,
        environment: &dyn Environment,
        to: &Destination,
        access: &S3Access,
        occasion: Occasion,
        observer: &mut dyn Observer,
    ) -> anyhow::Result<BackupSummary> {
        let (_alone, folder, began) = (self.busy.lock(), self.folder(), Timestamp::now());
        self.rules.rewrite_if_lost()?;
        let (mut all, own) = (statuses(folder), Some(self.identity.lock().id.clone()));
        let mut status = all.get(&to.to_string()).cloned().unwrap_or_default();
        let may_be_new = occasion != Occasion::Unattended || !status.is_begun;
        let mut attempt = |status: &mut BackupStatus| {
            let gone = || {
                format!(
                    "the backup in {to} has gone. If its disk is not mounted, mount it. To create it again, run: yearbook backup {to}"
                )
            };
            let store = Objects::open(self.folder(), environment, to, access, may_be_new);
            let store = if may_be_new { store? } else { store.with_context(gone)? };
            let is_first = may_be_new || (status.succeeded.is_none() && manifest::read_rules(&store)?.is_some());
            let old = Manifest::read(&store)?;
            ensure!(old.is_some() || is_first, gone());
            let (files, state) =
                (sources::list(folder, environment)?, (self.erasures_here(), self.local.seal_for_copying()?));
            let fingerprint = fingerprint(folder)?;
            let checks_all = matches!(occasion, Occasion::Asked { checks_all: true, .. });
            let upload = Upload {
                backups: self,
                environment,
                store: &store,
                observer: &mut *observer,
                checks_all,
                objects: BTreeMap::new(),
                summary: BackupSummary::default(),
            };
            let is_read_only = if occasion == Occasion::Unattended {
                self.is_read_only(status)
            } else {
                self.has_another_writer(status)
            };
            upload.begin(old.as_ref(), &state.1, &files, occasion, is_read_only)?;
            // So that an erasure reaches it, however this ends.
            if !status.is_begun || status.writer != own {
                status.erasures = if status.is_begun { status.erasures } else { state.0 };
                (status.is_begun, status.writer) = (true, own.clone());
                all.insert(to.to_string(), status.clone());
                save(folder, &all)?;
            }
            if matches!(occasion, Occasion::Asked { takes_over: true, .. }) {
                self.end_inheritance(environment, &mut all)?;
            }
            let summary = upload.run(&old.unwrap_or_default(), &state.1, &files, state.0).and_then(|summary| {
                erasure::examine_versions(&store, status, state.0, summary.problems.is_empty()).map(|()| summary)
            });
            anyhow::Ok((summary, state.0, fingerprint))
        };
        let outcome = loop {
            match attempt(&mut status) {
                // An erasure has taken files from under it, or has made what it copied obsolete.
                Ok((_, erased, _)) if erased != self.erasures_here() => {}
                Ok((Ok(summary), erased, fingerprint)) if summary.problems.is_empty() => {
                    let BackupStatus { retained, erasures_examined, .. } = status;
                    status = BackupStatus {
                        fingerprint,
                        writer: own.clone(),
                        retained,
                        erasures_examined,
                        ..BackupStatus::whole(began, erased)
                    };
                    break Ok(summary);
                }
                outcome => break outcome.and_then(|(summary, ..)| summary),
            }
        };
        status.tried = Some(began);
        status.error = outcome
            .as_ref()
            .map_or_else(|error| Some(format!("{error:#}")), |summary| summary.problems.first().cloned());
        // A place that was mistyped once is not worth remembering, and one that was cut off has not failed.
        let is_kept = status.is_begun || environment.destination().as_ref() == Some(to);
        if is_kept && !(outcome.is_err() && environment.stop().is_cancelled()) {
            all.insert(to.to_string(), status);
            save(folder, &all)?;
        }
        outcome
    }

    /// Brings lost rules back from their spare, or else from a backup, or else from the audit trail.
    pub fn recover_rules(
        &self,
        environment: &dyn Environment,
        from: Option<&Destination>,
        access: &S3Access,
        by: &str,
        observer: &mut dyn Observer,
    ) -> anyhow::Result<()> {
        let from = from.filter(|_| !self.rules.has_spare());
        let summary = from
            .map(|from| manifest::read_rules(&Objects::open(self.folder(), environment, from, access, false)?))
            .transpose()?;
        for urls in self.rules.recover(summary.flatten(), by)? {
            observer.note(&format!(
            "only the audit trail knew of {urls}, so it is now hidden for all dates, with its copies; to check that, run: yearbook audit"
        ));
        }
        let takedowns = self.rules.in_force()?.rules.orders().len() as u64;
        observer
            .note(&format!("the rules are back, with {}, and the archive is open again", count(takedowns, "takedown")));
        Ok(self.erasure.finish()?)
    }

    /// Brings back what the data folder lacks. It deletes nothing, and can be run again.
    pub fn restore(
        &self,
        environment: &dyn Environment,
        from: &Destination,
        access: &S3Access,
        scope: RestoreScope<'_>,
        by: &str,
        observer: &mut dyn Observer,
    ) -> anyhow::Result<RestoreSummary> {
        let (_alone, store) = (self.busy.lock(), Objects::open(self.folder(), environment, from, access, false)?);
        let Some(manifest) = Manifest::read(&store)? else {
            bail!("there is no backup in {from}: it has no manifest.json")
        };
        observer.note(&format!("the backup in {from} was made on {}", manifest.made.readable()));
        let restore = Restore {
            backups: self,
            store: &store,
            observer,
            by,
            restored: RestoreSummary::default(),
            only_requests: false,
        };
        if scope != RestoreScope::Everything {
            return restore.repair(&manifest, scope);
        }
        // Before the settings come, which name the backup.
        let mut all = statuses(self.folder());
        let is_its_own = match Writer::read(&store).ok().flatten() {
            Some(writer) => writer.id == self.identity.lock().id,
            None => all.get(&from.to_string()).is_some_and(|own| own.is_begun && own.tried.is_some()),
        };
        if !is_its_own {
            self.set_inherited(true)?;
        }
        let restored = restore.everything(&manifest)?;
        // So that a later erasure reaches it.
        let status = all.entry(from.to_string()).or_insert(BackupStatus::whole(manifest.made, manifest.erasures));
        status.writer.take_if(|_| !is_its_own);
        save(self.folder(), &all)?;
        Ok(restored)
    }

    /// Makes this the real archive. The backups that it only read stay so, until each is taken over.
    fn end_inheritance(
        &self,
        environment: &dyn Environment,
        all: &mut BTreeMap<String, BackupStatus>,
    ) -> anyhow::Result<()> {
        environment.destination().iter().for_each(|to| _ = all.entry(to.to_string()).or_default());
        for status in all.values_mut().filter(|status| self.is_read_only(status)) {
            status.writer.get_or_insert_with(|| "unknown".into());
        }
        save(self.folder(), all)?;
        self.set_inherited(false)
    }

    fn set_inherited(&self, is_inherited: bool) -> anyhow::Result<()> {
        let mut identity = self.identity.lock();
        identity.is_inherited = is_inherited;
        Ok(identity.save(self.folder())?)
    }

    fn erasures_here(&self) -> usize {
        self.rules.in_force().map_or(0, |rules| erasures(&rules.rules))
    }

    fn folder(&self) -> &DataFolder {
        &self.local.store.folder
    }
}

/// What a folder that was restored or copied says of a backup that is not its own.
pub fn read_only_notice(destination: &str) -> String {
    format!(
        "This data folder was restored or copied, so it only reads the backup in {destination}. If it is now the real archive, run: yearbook backup --take-over {destination}"
    )
}

/// A number that grows with each erasure that is finished.
fn erasures(rules: &Rules) -> usize {
    rules.takedowns.iter().filter(|rule| rule.effect == Effect::Erased).map(|rule| 1 + rule.listed.len()).sum()
}

/// Changes with every WARC, rule, account, setting and seed.
fn fingerprint(folder: &DataFolder) -> anyhow::Result<String> {
    let custody = ["checksums.sha256", "rules.json", "accounts.json"].map(|name| folder.custody().join(name));
    let mut digester = Digester::default();
    for path in custody
        .into_iter()
        .chain([folder.settings()])
        .chain(durable::entries(&folder.seeds())?)
        .filter(|path| path.is_file())
    {
        digester.write_all(&durable::read_if_present(&path)?.unwrap_or_default())?;
    }
    Ok(digester.finish().sha256.hex())
}
