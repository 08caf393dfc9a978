//! Records the exchanges of crawls: in full, or as revisits of payloads that the archive already holds.
//!
//! All crawls share one open WARC. A revisit therefore follows its original in the same file or in a later one, and
//! is never durable before it. Hashing and compression happen outside the lock.

use std::io::{self, BufReader, Read, Seek};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_extract::documents::ocr::Transcript;
use yearbook_formats::digest::{Sha1, Sha256};
use yearbook_formats::time::{Period, Timestamp};
use yearbook_formats::warc::Header;

use super::capture::Location;
use super::deduplication::{PendingOriginals, verified_original};
use super::exchange::{Exchange, Provenance, Referent, write_rendering};
use super::folder::DataFolder;
use super::notes::{NoteKind, write_list, write_note};
use super::open_warc::{OpenWarc, seal_abandoned};
use super::payload::Stored;
use super::spool::scratch;
use super::subject::capture_of;
use super::transcripts::{self, Reading};
use crate::error::{At, Result};

/// What the recorder needs from the index.
pub(crate) trait Catalogue: Send + Sync {
    /// Reports that a file is durable up to a length, and may be indexed so far.
    fn enqueue(&self, warc: Arc<str>, durable_length: u64);

    /// Whether some durable part of a file may not be committed yet.
    fn awaits(&self, warc: &str) -> bool;

    /// How much of a file is committed.
    fn indexed_length(&self, warc: &str) -> Result<u64>;

    /// The records that may hold a payload which was served with a status. Empty if the index is damaged.
    fn originals(&self, sha1: Sha1, status: u16) -> Vec<Location>;
}

/// Whether an erasure covers a URL at a time, so that nothing of it may be stored or pointed at.
type IsErased = Box<dyn Fn(&Url, Timestamp) -> bool + Send + Sync>;

/// One crawl's use of the recorder.
pub(crate) struct Session {
    provenance: Provenance,
    is_erased: IsErased,
    /// The recorder's count of failures when it began.
    failures: u64,
}

/// Where a capture was written, by which it can be read before it is indexed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordLocations {
    pub(crate) record: Location,
    /// The same, unless it is a revisit.
    pub(crate) original: Location,
}

/// What became of an exchange.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recorded {
    /// It was deduplicated.
    pub revisit: bool,
    /// Added to the WARC.
    pub bytes: u64,
    /// `None` if an erasure kept it out.
    pub locations: Option<RecordLocations>,
}

/// A payload that was served with status 200, and has just been found whole and undamaged.
#[derive(Clone, Debug)]
pub struct HeldPayload(Referent);

impl HeldPayload {
    /// That of its original.
    pub fn url(&self) -> &str {
        &self.0.url
    }

    /// Of its bytes.
    pub fn sha1(&self) -> Sha1 {
        self.0.sha1
    }

    /// The same.
    pub fn sha256(&self) -> Sha256 {
        self.0.sha256
    }
}

pub(crate) struct Recorder {
    folder: DataFolder,
    catalogue: Arc<dyn Catalogue>,
    /// The size at which a file is sealed.
    warc_size: u64,
    state: Mutex<State>,
    /// Shared by the records that are being written. An erasure waits for those.
    in_progress: RwLock<()>,
}

#[derive(Default)]
struct State {
    open: Option<OpenWarc>,
    pending: PendingOriginals,
    /// How often the open file was abandoned. Each time, every session loses what it had not synced.
    failures: u64,
}

impl State {
    /// Does something to the open file. If that fails, the file is abandoned and every session learns of it.
    fn with_open<T>(&mut self, action: impl FnOnce(&mut Option<OpenWarc>) -> Result<T>) -> Result<T> {
        action(&mut self.open).inspect_err(|_| {
            self.failures += 1;
            self.pending = PendingOriginals::default();
            if let Some(warc) = self.open.take() {
                warc.abandon();
            }
        })
    }
}

impl Session {
    pub fn is_erased(&self, url: &Url, time: Timestamp) -> bool {
        (self.is_erased)(url, time)
    }

    /// Whether an original is not about to be erased.
    fn can_refer_to(&self, original: &Referent) -> bool {
        let named = original.url.parse().ok().zip(Period::named(&original.date).ok());
        named.is_none_or(|(url, date)| !self.is_erased(&url, date.from))
    }
}

impl Recorder {
    pub(super) fn new(folder: DataFolder, catalogue: Arc<dyn Catalogue>, warc_size: u64) -> Self {
        Self { folder, catalogue, warc_size, state: Mutex::default(), in_progress: RwLock::default() }
    }

    pub fn begin(&self, provenance: Provenance, is_erased: IsErased) -> Result<Session> {
        let state = self.state.lock();
        if state.open.is_none() {
            self.recover()?;
        }
        Ok(Session { provenance, is_erased, failures: state.failures })
    }

    /// Writes an exchange to the open WARC. It is durable after the next [`sync`](Self::sync).
    pub fn record(&self, session: &Session, exchange: &mut Exchange) -> Result<Recorded> {
        let _in_progress = self.in_progress.read();
        if session.is_erased(&exchange.lookup_url(), exchange.time) {
            return Ok(Recorded::default());
        }
        let (digests, status) = (exchange.body.digests, exchange.head.status);
        let is_whole = exchange.truncation.is_none() && digests.length > 0;
        if is_whole && let Some(original) = self.original(session, digests.sha1, digests.sha256, status, None) {
            return self.record_revisit(session, exchange, &original);
        }
        let spool = self.folder.spool();
        let mut records = scratch(&spool);
        let referent = exchange.write_in_full(&session.provenance, &mut records).at(&spool)?;
        let bytes = records.stream_position().and_then(|bytes| records.rewind().map(|()| bytes)).at(&spool)?;

        let mut state = self.state.lock();
        // Another host may have sent the same payload while this one was being compressed.
        let raced = state.pending.get(digests.sha256, status).filter(|other| is_whole && session.can_refer_to(other));
        if let Some(original) = raced.cloned() {
            drop(state);
            return self.record_revisit(session, exchange, &original);
        }
        let records = BufReader::with_capacity(bytes.min(256 << 10) as usize, records);
        let location = self.append(session, &mut state, records)?;
        if is_whole {
            state.pending.insert(Referent { location: location.clone(), ..referent }, status);
        }
        let locations = Some(RecordLocations { record: location.clone(), original: location });
        Ok(Recorded { revisit: false, bytes, locations })
    }

    /// The payload with these digests, if a 304 could stand for it.
    pub fn held(&self, session: &Session, sha1: Sha1, sha256: Sha256) -> Option<HeldPayload> {
        self.original(session, sha1, sha256, 200, None).map(HeldPayload)
    }

    /// Its bytes. `None` if it has been erased since.
    pub fn open(&self, session: &Session, held: &HeldPayload) -> Option<Box<dyn Read + Send>> {
        let _in_progress = self.in_progress.read();
        Some(Stored::open(&self.folder, &self.still_held(session, held)?.location).ok()?.payload)
    }

    /// Records a 304 as a revisit of a payload. `None` if that has been erased since.
    pub fn record_not_modified(
        &self,
        session: &Session,
        exchange: &Exchange,
        held: &HeldPayload,
    ) -> Result<Option<Recorded>> {
        let _in_progress = self.in_progress.read();
        let original =
            self.still_held(session, held).filter(|_| !session.is_erased(&exchange.lookup_url(), exchange.time));
        original.map(|original| self.record_revisit(session, exchange, &original)).transpose()
    }

    /// Records what a capture showed in a browser or, without `html`, that this failed. Returns the bytes added.
    pub fn record_rendering(&self, session: &Session, capture: &Header, html: Option<&str>) -> Result<u64> {
        let _in_progress = self.in_progress.read();
        if capture_of(capture).is_none_or(|(url, time)| session.is_erased(&url, time)) {
            return Ok(0);
        }
        let (time, mut record) = (session.provenance.clock.timestamp(), Vec::new());
        write_rendering(capture, html, time, &mut record).at(self.folder.spool())?;
        self.append(session, &mut self.state.lock(), record.as_slice()).map(|_| record.len() as u64)
    }

    /// Records a screenshot of a capture, after the list of what it shows, so that no crash leaves it without that.
    /// Returns the bytes added.
    pub fn record_screenshot(
        &self,
        session: &Session,
        capture: &Header,
        kind: NoteKind,
        jpeg: &[u8],
        loaded: &[&Url],
    ) -> Result<u64> {
        let _in_progress = self.in_progress.read();
        let Some((page, time)) = capture_of(capture) else { return Ok(0) };
        if loaded.iter().copied().chain([&page]).any(|url| session.is_erased(url, time)) {
            return Ok(0);
        }
        let mut records = Vec::new();
        write_list(capture, loaded.iter().copied(), &mut records)
            .and_then(|()| write_note(capture, kind, "image/jpeg", jpeg, &mut records))
            .at(self.folder.spool())?;
        self.append(session, &mut self.state.lock(), records.as_slice()).map(|_| records.len() as u64)
    }

    /// Records what OCR has read in a capture's payload. Returns false if an erasure has come to cover the capture.
    pub fn record_transcript(
        &self,
        session: &Session,
        capture: &Header,
        reading: Reading,
        part: Option<&str>,
        transcript: &Transcript,
    ) -> Result<bool> {
        let _in_progress = self.in_progress.read();
        if capture_of(capture).is_none_or(|(url, time)| session.is_erased(&url, time)) {
            return Ok(false);
        }
        let mut record = Vec::new();
        transcripts::write(capture, reading, part, transcript, &mut record).at(self.folder.spool())?;
        self.append(session, &mut self.state.lock(), record.as_slice()).map(|_| true)
    }

    /// Makes everything recorded so far durable, and seals the open file if it is full.
    pub fn sync(&self, session: &Session) -> Result<()> {
        self.with_open(session, &mut self.state.lock(), |open| {
            self.sync_and_seal_if(open, |warc| warc.is_full(self.warc_size))
        })
    }

    /// The same, but it always seals.
    pub fn seal(&self, session: &Session) -> Result<()> {
        self.with_open(session, &mut self.state.lock(), |open| self.sync_and_seal_if(open, |_| true))
    }

    /// Waits for the records that any crawl is writing, and seals the file that they are in.
    pub fn seal_open_warc(&self) -> Result<()> {
        let _none_in_progress = self.in_progress.write();
        let mut state = self.state.lock();
        state.with_open(|open| self.sync_and_seal_if(open, |_| true))?;
        self.recover()
    }

    /// Until the guard is dropped, nothing is written or sealed.
    pub fn pause(&self) -> impl Drop {
        self.state.lock()
    }

    /// Seals what a crash or a failure left open, and enqueues every file. No WARC may be open for writing.
    pub fn recover(&self) -> Result<()> {
        seal_abandoned(&self.folder, |warc| self.catalogue.indexed_length(warc))?;
        self.enqueue_sealed_warcs()
    }

    /// Hands the index each sealed file that it has not read to its end.
    pub fn enqueue_sealed_warcs(&self) -> Result<()> {
        for warc in self.folder.sealed_warcs()? {
            // An erasure may have just removed it.
            let Ok(length) = self.folder.sealed_path(&warc).metadata().map(|file| file.len()) else { continue };
            if self.catalogue.indexed_length(&warc)? < length {
                self.catalogue.enqueue(warc.into(), length);
            }
        }
        Ok(())
    }

    /// How many new payloads are held in memory until the index commits them.
    pub fn pending_originals(&self) -> usize {
        self.state.lock().pending.len()
    }

    /// Frees the memory of those that it has committed.
    pub fn forget_committed(&self) {
        let State { open, pending, .. } = &mut *self.state.lock();
        pending.forget_committed(|warc| {
            // An erasure takes a file out of the ledger, and nothing more of it is then to come.
            let is_awaited = open.as_ref().is_some_and(|open| *open.name == *warc) || self.catalogue.awaits(warc);
            if is_awaited { self.catalogue.indexed_length(warc).unwrap_or(0) } else { u64::MAX }
        });
    }

    /// An erasure may have moved or removed it.
    fn still_held(&self, session: &Session, HeldPayload(verified): &HeldPayload) -> Option<Referent> {
        self.original(session, verified.sha1, verified.sha256, 200, Some(verified))
    }

    /// One that is `verified` is not read again.
    fn original(
        &self,
        session: &Session,
        sha1: Sha1,
        sha256: Sha256,
        status: u16,
        verified: Option<&Referent>,
    ) -> Option<Referent> {
        let pending = self.state.lock().pending.get(sha256, status).filter(|own| session.can_refer_to(own)).cloned();
        let usable = |location: &Location| {
            let known = verified.filter(|own| own.location == *location).cloned();
            let original = known.or_else(|| verified_original(&self.folder, location, sha1, sha256));
            original.filter(|own| session.can_refer_to(own))
        };
        pending.or_else(|| self.catalogue.originals(sha1, status).iter().find_map(usable))
    }

    fn record_revisit(&self, session: &Session, exchange: &Exchange, original: &Referent) -> Result<Recorded> {
        let mut record = Vec::new();
        exchange.write_as_revisit(&session.provenance, original, &mut record).at(self.folder.spool())?;
        let location = self.append(session, &mut self.state.lock(), record.as_slice())?;
        let locations = Some(RecordLocations { record: location, original: original.location.clone() });
        Ok(Recorded { revisit: true, bytes: record.len() as u64, locations })
    }

    fn append(&self, session: &Session, state: &mut State, records: impl Read) -> Result<Location> {
        self.with_open(session, state, |open| {
            if open.as_ref().is_some_and(|warc| warc.is_full(self.warc_size)) {
                self.sync_and_seal_if(open, |_| true)?;
            }
            match open {
                Some(warc) => warc.append(records),
                None => open.insert(OpenWarc::create(&self.folder, session.provenance.clock)?).append(records),
            }
        })
    }

    fn with_open<T>(
        &self,
        session: &Session,
        state: &mut State,
        action: impl FnOnce(&mut Option<OpenWarc>) -> Result<T>,
    ) -> Result<T> {
        if state.failures != session.failures {
            return Err(io::Error::other("an earlier write failed")).at(self.folder.warcs());
        }
        state.with_open(action)
    }

    fn sync_and_seal_if(&self, open: &mut Option<OpenWarc>, is_due: impl Fn(&OpenWarc) -> bool) -> Result<()> {
        if let Some(warc) = open {
            self.catalogue.enqueue(warc.name.clone(), warc.sync()?);
        }
        open.take_if(|warc| is_due(warc)).map_or(Ok(()), OpenWarc::seal)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use yearbook_formats::digest::{Sha1, Sha256};

    use super::*;
    use crate::store::capture::Location;
    use crate::store::folder::DataFolder;

    /// It has committed nothing, and awaits one file.
    struct Awaiting(&'static str);

    impl Catalogue for Awaiting {
        fn enqueue(&self, _: Arc<str>, _: u64) {}

        fn awaits(&self, warc: &str) -> bool {
            warc == self.0
        }

        fn indexed_length(&self, _: &str) -> Result<u64> {
            Ok(0)
        }

        fn originals(&self, _: Sha1, _: u16) -> Vec<Location> {
            Vec::new()
        }
    }

    #[test]
    fn a_crawl_waits_for_a_file_that_is_still_to_be_indexed_and_not_for_one_that_is_gone() {
        let recorder = Recorder::new(DataFolder::new("unused"), Arc::new(Awaiting("sealed")), 1);
        for (warc, byte) in ["erased", "erased", "sealed"].into_iter().zip(0..) {
            let (location, (record_id, url, date)) = (Location { warc: warc.into(), offset: 0 }, Default::default());
            let original = Referent { location, record_id, url, date, sha1: Sha1([0; 20]), sha256: Sha256([byte; 32]) };
            recorder.state.lock().pending.insert(original, 200);
        }
        recorder.forget_committed();
        assert_eq!(recorder.pending_originals(), 1);
        assert!(recorder.state.lock().pending.get(Sha256([2; 32]), 200).is_some());
    }
}
