//! What a running crawl needs from the archive: to record exchanges and renderings, and to count what it found.

pub mod host_statistics;
pub mod ocr;
pub mod outages;
mod renderings;
pub mod screenshots;

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use url::Url;
use yearbook_formats::digest::{Sha1, Sha256};
use yearbook_formats::time::Timestamp;

use crate::access::rules::RuleBook;
use crate::access::view::Views;
use crate::error::{Result, catch_index_panic};
use crate::index::indexer::Indexer;
use crate::preserve::rebuild::IndexMaintenance;
use crate::store::Store;
use crate::store::exchange::{Exchange, Provenance};
use crate::store::recorder::{HeldPayload, Recorded, Session};
pub use renderings::Reopened;

/// How often the records synced so far are indexed.
const INDEXING_PAUSE: Duration = Duration::from_millis(250);

/// So many new payloads may wait for the indexer. Each takes a few hundred bytes of memory until it is committed.
const MAX_UNCOMMITTED: usize = 15_000;

/// One crawl's way into the archive. What it syncs is indexed in the background for as long as it lives.
pub struct Recording {
    session: Session,
    indexer: Arc<Indexer>,
    rules: Arc<RuleBook>,
    views: Arc<Views>,
    indexing: Arc<IndexMaintenance>,
    /// The thread that indexes, which ends when the sender is dropped.
    background: Mutex<Option<(mpsc::Sender<()>, JoinHandle<()>)>>,
    /// Its last attempt has failed.
    is_stalled: Arc<AtomicBool>,
    /// How many exchanges have been recorded, and how many had been when they were last published.
    recorded: AtomicU64,
    published: Mutex<Option<u64>>,
    store: Arc<Store>,
}

impl Recording {
    pub(crate) fn start(
        provenance: Provenance,
        store: Arc<Store>,
        indexer: Arc<Indexer>,
        rules: Arc<RuleBook>,
        views: Arc<Views>,
        indexing: Arc<IndexMaintenance>,
    ) -> Result<Self> {
        let book = rules.clone();
        let is_erased = move |url: &Url, time| book.in_force().is_ok_and(|rules| rules.erases(url, time));
        let session = store.recorder.begin(provenance, Box::new(is_erased))?;
        let (is_stalled, (alive, dropped)) = (Arc::<AtomicBool>::default(), mpsc::channel());
        let shared = (indexer.clone(), is_stalled.clone(), store.clone());
        let thread = std::thread::spawn(move || index_until(&dropped, &shared.0, &shared.1, &shared.2));
        Ok(Self {
            session,
            indexer,
            rules,
            views,
            indexing,
            background: Some((alive, thread)).into(),
            is_stalled,
            recorded: AtomicU64::default(),
            published: Mutex::default(),
            store,
        })
    }

    /// Writes an exchange to the open WARC. It is durable after the next [`sync`](Self::sync).
    pub fn record(&self, exchange: &mut Exchange) -> Result<Recorded> {
        self.store.recorder.record(&self.session, exchange).inspect(|_| self.count_one())
    }

    /// Whether an erasure binds a URL at a time, so that nothing of it is to be kept. While the rules are lost a crawl
    /// continues, and what it should not have kept is erased when they are back.
    pub fn refuses(&self, url: &Url, time: Timestamp) -> bool {
        self.session.is_erased(url, time)
    }

    /// Keeps what a host serves to a crawl that has signed in from all but curators. It is durable when this returns.
    pub fn restrict(&self, host: &str) -> Result<()> {
        self.rules.restrict([host])
    }

    /// The payload with these digests, if it was served with status 200 and is held whole and undamaged.
    pub fn held(&self, sha1: Sha1, sha256: Sha256) -> Option<HeldPayload> {
        self.store.recorder.held(&self.session, sha1, sha256)
    }

    /// Its bytes, with their content encoding. `None` if it has been erased since.
    pub fn open(&self, held: &HeldPayload) -> Option<Box<dyn Read + Send>> {
        self.store.recorder.open(&self.session, held)
    }

    /// Records a 304 to a request that was conditional on a payload. `None` if that has been erased since.
    pub fn record_not_modified(&self, exchange: &Exchange, held: &HeldPayload) -> Result<Option<Recorded>> {
        self.store.recorder.record_not_modified(&self.session, exchange, held).inspect(|_| self.count_one())
    }

    fn count_one(&self) {
        self.recorded.fetch_add(1, Ordering::SeqCst);
    }

    /// Makes everything recorded so far durable.
    pub fn sync(&self) -> Result<()> {
        self.store.recorder.sync(&self.session)?;
        self.store.recorder.forget_committed();
        Ok(())
    }

    /// Returns when readers can find every exchange that has been recorded.
    pub fn publish(&self) -> Result<()> {
        let mut published = self.published.lock();
        let recorded = Some(self.recorded.load(Ordering::SeqCst));
        if *published != recorded {
            self.store.recorder.sync(&self.session)?;
            catch_index_panic(|| self.indexer.catch_up(true))?;
            *published = recorded;
        }
        Ok(())
    }

    /// Whether a crawl should wait for the indexer. It never waits for one that fails, since a month cannot be crawled later.
    pub fn is_far_ahead(&self) -> bool {
        let is_indexing = self.background.lock().as_ref().is_some_and(|(_, thread)| !thread.is_finished());
        self.store.recorder.pending_originals() > MAX_UNCOMMITTED
            && is_indexing
            && !self.is_stalled.load(Ordering::Relaxed)
    }

    /// Seals the open WARC, and returns when all of it can be found.
    pub fn finish(&self) -> Result<()> {
        self.store.recorder.seal(&self.session)?;
        if let Some((alive, thread)) = self.background.lock().take() {
            drop(alive);
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        // The second try repairs an index that is damaged.
        catch_index_panic(|| self.indexer.settle(&mut |_| {})).or_else(|_| self.indexing.catch_up())?;
        self.store.recorder.forget_committed();
        Ok(())
    }
}

fn index_until(dropped: &mpsc::Receiver<()>, indexer: &Indexer, is_stalled: &AtomicBool, store: &Store) {
    let mut pause = INDEXING_PAUSE;
    while dropped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        pause = INDEXING_PAUSE;
        let is_awaited = store.recorder.pending_originals() > MAX_UNCOMMITTED;
        let indexed = catch_index_panic(|| indexer.catch_up(is_awaited));
        is_stalled.store(indexed.is_err(), Ordering::Relaxed);
        if let Err(error) = indexed {
            tracing::warn!("indexing failed, and will be tried again in a minute: {error}");
            pause = Duration::from_secs(60);
        }
    }
}
