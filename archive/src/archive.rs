//! Opens the archive in a data folder, and connects its parts. Each part owns its state and its locks.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use yearbook_formats::quantity::size;

use crate::access::accounts::Accounts;
use crate::access::audit::{AuditEntry, AuditTrail};
use crate::access::rules::{Principal, RuleBook, Rules};
use crate::access::takedown::Takedowns;
use crate::access::view::{Reader, View, Views};
use crate::access::watches::Watches;
use crate::error::Result;
use crate::index::cluster::Replica;
use crate::index::indexer::Indexer;
use crate::index::{Generations, Index, LedgerEntry, ShardSummary};
use crate::preserve::backup::{Backups, LocalFiles};
use crate::preserve::erasure::{Cleaners, Erasure, LogCleaner};
use crate::preserve::fixity::{Fixity, FixityFinding, Remedy};
use crate::preserve::rebuild::IndexMaintenance;
use crate::preserve::timestamps::Timestamps;
use crate::recording::Recording;
use crate::recording::host_statistics::{self, CrawlToCount, HostStatistics};
use crate::recording::ocr::Ocr;
use crate::recording::outages::Outages;
use crate::store::Store;
use crate::store::exchange::Provenance;
use crate::store::folder::{DataFolder, Ownership};
use crate::transfer::import::{Importer, inbox};

/// The sizes, in bytes, at which a WARC and a shard are sealed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// A file may pass it by one record.
    pub warc_size: u64,
    /// A shard may pass it by one commit.
    pub shard_size: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { warc_size: 1_000_000_000, shard_size: 1_000_000_000 }
    }
}

/// An open archive.
pub struct Archive {
    /// Who did what, and why.
    pub audit: Arc<AuditTrail>,
    /// The local accounts and API tokens.
    pub accounts: Arc<Accounts>,
    /// Who is told when pages change.
    pub watches: Arc<Watches>,
    /// The takedowns, releases and outages that are stored.
    pub rules: Arc<RuleBook>,
    /// Previews and changes the outages.
    pub outages: Outages,
    /// Previews and changes the takedowns and releases.
    pub takedowns: Takedowns,
    /// Removes what they erase.
    pub erasure: Arc<Erasure>,
    /// Verifies the files.
    pub fixity: Arc<Fixity>,
    /// Gets timestamps for them.
    pub timestamps: Timestamps,
    /// Keeps the index level with the files.
    pub indexing: Arc<IndexMaintenance>,
    /// The copy of the index in an OpenSearch cluster.
    pub replica: Arc<Replica>,
    /// Reads scans.
    pub ocr: Ocr,
    /// Imports the files of other programs.
    pub importer: Importer,
    /// Copies the archive elsewhere, and restores it.
    pub backups: Backups,
    views: Arc<Views>,
    indexer: Arc<Indexer>,
    /// Last, since it releases the data folder.
    store: Arc<Store>,
}

/// The files and shards of an archive.
#[derive(Clone, Debug, Serialize)]
pub struct Holdings {
    /// By name.
    pub warcs: Vec<WarcSummary>,
    /// Oldest first.
    pub shards: Vec<ShardSummary>,
}

/// One file of `warcs/`.
#[derive(Clone, Debug, Serialize)]
pub struct WarcSummary {
    /// Its name, and how far it is indexed.
    #[serde(flatten)]
    pub ledger: LedgerEntry,
    /// It is no longer being written.
    pub sealed: bool,
    /// `None` if the file is missing.
    pub bytes: Option<u64>,
}

impl WarcSummary {
    /// How much shorter it is than when it was indexed, if it is. An open file is not judged, since it may have grown
    /// between the reading of its size and that of the ledger.
    pub fn lost_bytes(&self) -> Option<u64> {
        self.ledger.indexed.checked_sub(self.bytes?).filter(|&lost| self.sealed && lost > 0)
    }

    /// How much of it is indexed, as `100%`, or what it has lost, as `2.0 kB missing`. `None` if the file is missing.
    pub fn indexed_share(&self) -> Option<String> {
        let share = (self.ledger.indexed * 100).checked_div(self.bytes?).map_or(100, |share| share.min(100));
        Some(self.lost_bytes().map_or(format!("{share}%"), |lost| format!("{} missing", size(lost))))
    }
}

impl Archive {
    /// Opens the archive, and seals what a crash left open. It indexes nothing, which is left to
    /// [`catch_up`](IndexMaintenance::catch_up), so neither a damaged index nor a full disk keeps it from opening. An index that is
    /// made again starts from the shards in the data folders `shares`.
    pub fn open(
        ownership: Arc<Ownership>,
        limits: Limits,
        clean_logs: LogCleaner,
        shares: &[PathBuf],
    ) -> Result<Arc<Self>> {
        let folder = ownership.folder().clone();
        let generations = Arc::new(Generations::new(folder.index()));
        let index = generations.open_current().or_else(|error| {
            tracing::warn!("the index cannot be opened: {error}");
            Index::placeholder(&error)
        })?;
        let indexer = Arc::new(Indexer::new(folder.clone(), index.into(), limits.shard_size));
        let store = Arc::new(Store::new(ownership, indexer.clone(), limits.warc_size));
        let replica = Arc::new(Replica::open(&folder, indexer.clone()));

        let audit = Arc::new(AuditTrail::new(folder.clone()));
        let rules = Arc::new(RuleBook::open(&folder, audit.clone()));
        let accounts = Arc::new(Accounts::open(&folder, audit.clone(), rules.clone())?);
        let views = Arc::new(Views::new(indexer.clone(), rules.clone(), replica.clone()));
        let takedowns = Takedowns::new(views.clone(), rules.clone(), indexer.clone());
        let outages = Outages::new(views.clone(), rules.clone(), indexer.clone());
        let ocr = Ocr::new(store.clone(), indexer.clone(), rules.clone(), views.clone());

        let fixity = Arc::new(Fixity::new(store.clone(), indexer.clone(), rules.clone()));
        let cleaners = Cleaners { logs: clean_logs, inbox: inbox::remove_from_inbox };
        let erasure = Arc::new(Erasure::new(
            store.clone(),
            indexer.clone(),
            generations.clone(),
            rules.clone(),
            fixity.clone(),
            cleaners,
        ));
        let indexing = Arc::new(IndexMaintenance::new(
            indexer.clone(),
            generations.clone(),
            erasure.clone(),
            limits.shard_size,
            store.clone(),
        ));
        let local = LocalFiles {
            indexer: indexer.clone(),
            audit: audit.clone(),
            rules: rules.clone(),
            fixity: fixity.clone(),
            erasure: erasure.clone(),
            store: store.clone(),
        };
        let backups = Backups::open(local, accounts.clone())?;
        let importer = Importer::new(
            indexer.clone(),
            generations,
            audit.clone(),
            rules.clone(),
            erasure.clone(),
            indexing.clone(),
            store.clone(),
        );

        indexing.start(shares)?;
        Ok(Arc::new(Self {
            watches: Arc::new(Watches::new(&folder, accounts.clone())),
            timestamps: Timestamps::new(store.clone(), indexer.clone(), audit.clone()),
            audit,
            rules,
            outages,
            takedowns,
            erasure,
            fixity,
            indexing,
            replica,
            ocr,
            importer,
            backups,
            accounts,
            views,
            indexer,
            store,
        }))
    }

    /// Where its files are.
    pub fn folder(&self) -> &DataFolder {
        &self.store.folder
    }

    /// What a reader may see now. There is no view while the rules are lost or the index is incomplete, since it could
    /// show what is taken down.
    pub fn view(&self, reader: Reader) -> Result<View> {
        self.views.of(reader)
    }

    /// The same for someone whom departments may know by these principals.
    pub fn view_for(&self, reader: Reader, principals: &[Principal]) -> Result<View> {
        self.views.of_a_person(reader, principals)
    }

    /// Takes over another archive's takedowns and holds in place of its own, and erases what they erase.
    pub fn mirror_takedowns(&self, rules: &Rules) -> Result<()> {
        self.rules.change(|own| {
            let differ = (&own.takedowns, &own.holds) != (&rules.takedowns, &rules.holds);
            (own.takedowns, own.holds) = (rules.takedowns.clone(), rules.holds.clone());
            differ.then(|| AuditEntry::new("yearbook", "restore rules", "the archive"))
        })?;
        self.erasure.finish()
    }

    /// Where the audit trail is broken, or a file is not what a timestamp covers.
    pub fn verify_custody(&self) -> Result<Vec<FixityFinding>> {
        let breaks = self.audit.breaks()?.into_iter();
        let breaks = breaks.map(|own| (self.audit.path().display().to_string(), own.problem, Remedy::RestoreTrail));
        let others =
            self.timestamps.disagreements()?.into_iter().map(|(file, problem)| (file, problem, Remedy::Investigate));
        Ok(breaks
            .chain(others)
            .map(|(warc, problem, remedy)| FixityFinding { warc, offset: None, problem, remedy })
            .collect())
    }

    /// Starts to record one crawl.
    pub fn recording(&self, provenance: Provenance) -> Result<Recording> {
        let Self { store, indexer, rules, views, indexing, .. } = self;
        Recording::start(provenance, store.clone(), indexer.clone(), rules.clone(), views.clone(), indexing.clone())
    }

    /// What a crawl found on a host. It counts what is hidden too, or a takedown would look like a loss.
    pub fn host_statistics(&self, host: &str, crawl: &CrawlToCount<'_>) -> Result<HostStatistics> {
        host_statistics::count(&self.indexer.unfiltered(), self.rules.in_force().ok().as_deref(), host, crawl)
    }

    /// Every file that is there or should be, and every shard.
    pub fn holdings(&self) -> Result<Holdings> {
        let open = self.folder().open_warcs()?;
        let mut names = [self.folder().sealed_warcs()?, open.clone()].concat();
        names.extend(self.indexer.index().ledger.entries()?.into_iter().map(|entry| entry.warc));
        names.sort();
        names.dedup();
        let summary = |warc: &String| {
            let bytes =
                self.folder().read_warc(warc).ok().and_then(|(file, _)| file.metadata().ok()).map(|file| file.len());
            Ok(WarcSummary { ledger: self.indexer.index().ledger.entry(warc)?, sealed: !open.contains(warc), bytes })
        };
        let shards = self.indexer.index().snapshot().shards.iter().map(|shard| shard.summary()).collect();
        Ok(Holdings { warcs: names.iter().map(summary).collect::<Result<_>>()?, shards })
    }
}
