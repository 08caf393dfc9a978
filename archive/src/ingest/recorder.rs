//! Records a crawl's exchanges: in full, or as revisits of payloads that the archive already holds.
//!
//! All crawls share one open WARC. A revisit therefore follows its original in the same file or in a later one, and
//! is never durable before it. Hashing and compression happen outside the lock.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufReader, Read, Seek};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use url::Url;

use super::exchange::Referent;
use super::open_warc::OpenWarc;
use super::spool::scratch;
use super::{Exchange, Place, Provenance, seal_abandoned};
use crate::index::original_key;
use crate::payload::Stored;
use crate::recovery::despite_panics;
use crate::warc::field;
use crate::{Archive, At, Location, Period, Result, Sha1, Sha256, Timestamp};

/// How often the records synced so far are indexed.
const INDEXING_PAUSE: Duration = Duration::from_millis(250);

/// Each takes a few hundred bytes of memory until it is committed.
const MAX_UNCOMMITTED: usize = 30_000;

/// What the recorders of an archive share.
#[derive(Default)]
pub(crate) struct Writing {
    open: Option<OpenWarc>,
    /// The originals that no shard has committed yet, by SHA-256 and status.
    uncommitted: HashMap<(Sha256, u16), Referent>,
    /// The same, in the order of writing, which is the order in which they get committed.
    arrivals: VecDeque<(Location, (Sha256, u16))>,
    /// How often the open file was abandoned. Each time, every recorder loses what it had not synced.
    faults: u64,
    /// The last attempt to index has failed.
    is_stalled: bool,
}

impl Writing {
    /// Does something to the open file. If that fails, the file is abandoned and every recorder learns of it.
    fn with_open<T>(&mut self, act: impl FnOnce(&mut Option<OpenWarc>) -> Result<T>) -> Result<T> {
        act(&mut self.open).inspect_err(|_| {
            self.faults += 1;
            self.uncommitted.clear();
            self.arrivals.clear();
            if let Some(warc) = self.open.take() {
                warc.abandon();
            }
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recorded {
    pub revisit: bool,
    /// Added to the WARC.
    pub bytes: u64,
    /// `None` if an erasure kept it out.
    pub place: Option<Place>,
}

pub struct Recorder {
    pub(super) archive: Arc<Archive>,
    provenance: Provenance,
    faults: u64,
    indexing: parking_lot::Mutex<Option<(mpsc::Sender<()>, JoinHandle<()>)>>,
}

impl Archive {
    /// A recorder for one crawl. What it syncs is indexed in the background for as long as it lives.
    pub fn recorder(self: &Arc<Self>, provenance: Provenance) -> Result<Recorder> {
        let faults = {
            let writing = self.writing.lock();
            if writing.open.is_none() {
                self.take_up_unindexed()?;
            }
            writing.faults
        };
        let (alive, dropped) = mpsc::channel();
        let archive = self.clone();
        let thread = std::thread::spawn(move || {
            let mut pause = INDEXING_PAUSE;
            while dropped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                pause = INDEXING_PAUSE;
                let is_awaited = archive.writing.lock().arrivals.len() > MAX_UNCOMMITTED;
                let indexed = despite_panics(|| archive.indexer.catch_up(is_awaited));
                archive.writing.lock().is_stalled = indexed.is_err();
                if let Err(fault) = indexed {
                    tracing::warn!("indexing failed, and will be tried again in a minute: {fault}");
                    pause = Duration::from_secs(60);
                }
            }
        });
        Ok(Recorder { archive: self.clone(), provenance, faults, indexing: Some((alive, thread)).into() })
    }

    /// Seals what was left open, and hands the indexer every file. No WARC may be open for writing.
    pub(crate) fn take_up_unindexed(&self) -> Result<()> {
        seal_abandoned(&self.folder, |warc| Ok(self.index().ledger.entry(warc)?.indexed))?;
        self.queue_sealed_warcs()
    }

    /// Hands the indexer each sealed file that it has not read to its end.
    pub(crate) fn queue_sealed_warcs(&self) -> Result<()> {
        for warc in self.folder.sealed_warcs()? {
            let path = self.folder.sealed_path(&warc);
            // An erasure may have just removed it.
            let Ok(length) = path.metadata().map(|file| file.len()) else { continue };
            if self.index().ledger.entry(&warc)?.indexed < length {
                self.indexer.extend(warc.into(), length);
            }
        }
        Ok(())
    }

    /// Waits for the records that are being written, and seals the file that they are in.
    pub(crate) fn seal_open_warc(&self) -> Result<()> {
        let _no_record_under_way = self.recording.write();
        let mut writing = self.writing.lock();
        writing.with_open(|open| self.sync_and_seal_if(open, |_| true))?;
        self.take_up_unindexed()
    }

    fn sync_and_seal_if(&self, open: &mut Option<OpenWarc>, ripe: impl Fn(&OpenWarc) -> bool) -> Result<()> {
        if let Some(warc) = open {
            self.indexer.extend(warc.name.clone(), warc.sync()?);
        }
        open.take_if(|warc| ripe(warc)).map_or(Ok(()), OpenWarc::seal)
    }

    fn forget_committed(&self) {
        let writing = &mut *self.writing.lock();
        while let Some(warc) = writing.arrivals.front().map(|(location, _)| location.warc.clone()) {
            // An erasure takes a file out of the ledger, and nothing more of it is then to come.
            let is_awaited = writing.open.as_ref().is_some_and(|open| open.name == warc) || self.indexer.awaits(&warc);
            let committed =
                if is_awaited { self.index().ledger.entry(&warc).map_or(0, |entry| entry.indexed) } else { u64::MAX };
            while let Some((_, key)) =
                writing.arrivals.pop_front_if(|(own, _)| own.warc == warc && own.offset < committed)
            {
                writing.uncommitted.remove(&key);
            }
            if writing.arrivals.front().is_some_and(|(own, _)| own.warc == warc) {
                return;
            }
        }
    }
}

impl Recorder {
    /// Writes an exchange to the open WARC. It is durable after the next [`sync`](Self::sync).
    pub fn record(&self, exchange: &mut Exchange) -> Result<Recorded> {
        let _under_way = self.archive.recording.read();
        if self.refuses(&exchange.url, exchange.time) {
            return Ok(Recorded::default());
        }
        let (digests, status) = (exchange.body.digests, exchange.head.status);
        let whole = exchange.truncation.is_none() && digests.length > 0;
        if whole && let Some(original) = self.original(digests.sha1, digests.sha256, status) {
            return self.record_revisit(exchange, &original);
        }
        let spool = self.archive.folder.spool();
        let mut records = scratch(&spool);
        let referent = exchange.write_in_full(&self.provenance, &mut records).at(&spool)?;
        let bytes = records.stream_position().and_then(|bytes| records.rewind().map(|()| bytes)).at(&spool)?;

        let mut writing = self.archive.writing.lock();
        // Another host may have sent the same payload while this one was being compressed.
        if whole
            && let Some(original) =
                writing.uncommitted.get(&(digests.sha256, status)).filter(|original| self.lasts(original)).cloned()
        {
            drop(writing);
            return self.record_revisit(exchange, &original);
        }
        let location = self.append(&mut writing, BufReader::with_capacity(bytes.min(256 << 10) as usize, records))?;
        if whole {
            writing.uncommitted.insert((digests.sha256, status), Referent { location: location.clone(), ..referent });
            writing.arrivals.push_back((location.clone(), (digests.sha256, status)));
        }
        Ok(Recorded { revisit: false, bytes, place: Some(Place { record: location.clone(), original: location }) })
    }

    /// Whether an erasure binds a URL at a time, so that nothing of it is to be kept. While the rules are lost a crawl
    /// goes on, and what it should not have kept is erased when they are back.
    pub fn refuses(&self, url: &Url, time: Timestamp) -> bool {
        self.archive.rules().is_ok_and(|rules| rules.erases(url, time))
    }

    /// Whether an original is not about to be erased.
    fn lasts(&self, original: &Referent) -> bool {
        let named = original.url.parse().ok().zip(Period::named(&original.date).ok());
        named.is_none_or(|(url, date)| !self.refuses(&url, date.from))
    }

    /// Whether a payload that was served with status 200 is held, whole and undamaged.
    pub fn holds(&self, sha1: Sha1, sha256: Sha256) -> bool {
        self.original(sha1, sha256, 200).is_some()
    }

    /// Records a 304 to a request that was conditional on a payload which the archive [`holds`](Self::holds).
    /// `None` if it has been erased since.
    pub fn record_not_modified(&self, exchange: &Exchange, sha1: Sha1, sha256: Sha256) -> Result<Option<Recorded>> {
        let _under_way = self.archive.recording.read();
        let original = self.original(sha1, sha256, 200).filter(|_| !self.refuses(&exchange.url, exchange.time));
        original.map(|original| self.record_revisit(exchange, &original)).transpose()
    }

    /// Makes everything recorded so far durable.
    pub fn sync(&self) -> Result<()> {
        self.with_open(&mut self.archive.writing.lock(), |open| {
            self.archive.sync_and_seal_if(open, |warc| warc.is_full(self.archive.limits.warc_size))
        })?;
        self.archive.forget_committed();
        Ok(())
    }

    /// Whether a crawl should wait for the indexer. It never waits for one that fails, since a month cannot be crawled later.
    pub fn is_far_ahead(&self) -> bool {
        let is_indexing = self.indexing.lock().as_ref().is_some_and(|(_, thread)| !thread.is_finished());
        let writing = self.archive.writing.lock();
        writing.arrivals.len() > MAX_UNCOMMITTED && is_indexing && !writing.is_stalled
    }

    /// Seals the open WARC, and returns when all of it can be found.
    pub fn finish(&self) -> Result<()> {
        self.with_open(&mut self.archive.writing.lock(), |open| self.archive.sync_and_seal_if(open, |_| true))?;
        if let Some((alive, thread)) = self.indexing.lock().take() {
            drop(alive);
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        // The second try mends an index that is damaged.
        despite_panics(|| self.archive.indexer.settle(&mut |_| {})).or_else(|_| self.archive.catch_up())?;
        self.archive.forget_committed();
        Ok(())
    }

    fn record_revisit(&self, exchange: &Exchange, original: &Referent) -> Result<Recorded> {
        let mut record = Vec::new();
        exchange.write_as_revisit(&self.provenance, original, &mut record).at(self.archive.folder.spool())?;
        let location = self.append(&mut self.archive.writing.lock(), record.as_slice())?;
        Ok(Recorded {
            revisit: true,
            bytes: record.len() as u64,
            place: Some(Place { record: location, original: original.location.clone() }),
        })
    }

    pub(super) fn append(&self, writing: &mut Writing, records: impl Read) -> Result<Location> {
        self.with_open(writing, |open| {
            if open.as_ref().is_some_and(|warc| warc.is_full(self.archive.limits.warc_size)) {
                self.archive.sync_and_seal_if(open, |_| true)?;
            }
            match open {
                Some(warc) => warc.append(records),
                None => open.insert(OpenWarc::create(&self.archive.folder)?).append(records),
            }
        })
    }

    fn with_open<T>(&self, writing: &mut Writing, act: impl FnOnce(&mut Option<OpenWarc>) -> Result<T>) -> Result<T> {
        if writing.faults != self.faults {
            return Err(io::Error::other("an earlier write failed")).at(self.archive.folder.warcs());
        }
        writing.with_open(act)
    }

    /// A record that a revisit can safely point at. It is read to its end first, so that a payload whose only copy
    /// is damaged or lost gets stored again.
    fn original(&self, sha1: Sha1, sha256: Sha256, status: u16) -> Option<Referent> {
        if let Some(referent) =
            self.archive.writing.lock().uncommitted.get(&(sha256, status)).filter(|original| self.lasts(original))
        {
            return Some(referent.clone());
        }
        let sound = |location: &Location| {
            let Stored { header, mut payload, .. } = Stored::open(&self.archive.folder, location).ok()?;
            // Other tools find the original by its stated digest, and gzip's checksum vouches for our own records.
            let named =
                header.record_type() == "response" && header.fields.get(field::PAYLOAD_DIGEST)? == sha1.to_string();
            let held = match header.strong_digest() {
                Some(stated) => io::copy(&mut payload, &mut io::sink()).ok().map(|_| stated),
                None => Sha256::of(payload).ok(),
            };
            (named && held? == sha256).then(|| Referent::of(location.clone(), &header, sha1, sha256))?
        };
        // If the index is damaged, the payload is stored again.
        let candidates = despite_panics(|| self.archive.index().snapshot().originals(original_key(&sha1.to_string())));
        let candidates = candidates.unwrap_or_default();
        candidates
            .iter()
            .filter(|original| original.status == status && !original.corrupt)
            .find_map(|original| sound(&original.location).filter(|original| self.lasts(original)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DataFolder, Limits};

    #[test]
    fn a_crawl_waits_for_a_file_that_is_still_to_be_indexed_and_not_for_one_that_is_gone() {
        let folder = tempfile::tempdir().unwrap();
        let ownership = DataFolder::new(folder.path()).try_own().unwrap().unwrap();
        let archive = Archive::open(ownership.into(), Limits::default(), |_, _| Ok(()), &[]).unwrap();
        let arrival = |warc: &str| (Location { warc: warc.into(), offset: 0 }, (Sha256([0; 32]), 200));
        archive.writing.lock().arrivals.extend(["erased", "erased", "sealed"].map(arrival));
        archive.indexer.extend("sealed".into(), 1);
        archive.forget_committed();
        assert_eq!(archive.writing.lock().arrivals, [arrival("sealed")]);
    }
}
