//! Works through the scans that OCR has not read, and records their transcripts.
//!
//! The backlog is derived from the index, so there is no queue to keep, and an old archive or an import needs no
//! other treatment than a crawl. What is taken down is not read.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use url::Url;
use yearbook_extract::documents::MAX_FILE_BYTES;
use yearbook_extract::documents::ocr::{Engine, OcrError, Transcript, Transcription};
use yearbook_formats::digest::Sha1;
use yearbook_formats::http;
use yearbook_formats::time::{Clock, Timestamp};
use yearbook_formats::warc::{Header, field};

use crate::access::rules::RuleBook;
use crate::access::view::{Reader, View, Views};
use crate::error::{At, Error, Result, catch_index_panic};
use crate::index::indexer::Indexer;
use crate::index::materialise::header_of;
use crate::index::scans::Scan;
use crate::store::Store;
use crate::store::capture::{Capture, Location};
use crate::store::exchange::Provenance;
use crate::store::names::is_imported;
use crate::store::payload::Message;
use crate::store::recorder::Session;
use crate::store::transcripts::{self, Reading, Revision, Standing};

/// How long a transcript may wait to be found. Each time, the indexer looks through all scans.
const PUBLISHING_INTERVAL: Duration = Duration::from_secs(30);
/// A file that could not be read just now is tried again after the first, and then after twice as long each time.
const RETRIES: (Duration, Duration) = (Duration::from_secs(30), Duration::from_secs(24 * 3600));
/// How often a run that waits for another's file is asked whether to continue.
const TURN: Duration = Duration::from_millis(200);
/// After so many scanned pages, which take a minute or two, what has been read of a file is stored.
const PART_PAGES: usize = 25;

/// Reads scans.
pub struct Ocr {
    indexer: Arc<Indexer>,
    rules: Arc<RuleBook>,
    views: Arc<Views>,
    /// Held while a file is read. It has the revisions that this process has recorded and not yet published.
    recorded: Mutex<HashMap<Sha1, Revision>>,
    /// The files that could not be read just now: when that was, and how long they wait.
    postponed: Mutex<HashMap<Sha1, (Instant, Duration)>>,
    /// Why the last of those could not.
    failure: Mutex<Option<String>>,
    /// The open WARC may have transcripts.
    is_unsealed: AtomicBool,
    /// The index may lack some of them.
    is_unpublished: AtomicBool,
    store: Arc<Store>,
}

/// A number of files, each with other bytes, and of their scanned pages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Amount {
    /// A file that stands at several URLs counts once.
    pub files: u64,
    /// Only those that look like scans.
    pub pages: u64,
}

/// Which scans a run reads.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// Those that are unread, but for any that failed a short while ago.
    Due,
    /// All that are unread, at these URLs if any are given.
    Unread(&'a [Url]),
    /// The same, with those that have been read.
    Again(&'a [Url]),
}

/// How far a run has come.
pub struct Step<'a> {
    /// In pages.
    pub done: u64,
    /// In pages.
    pub total: u64,
    /// Of the file that is being read.
    pub url: &'a Url,
}

/// What came of a run.
#[derive(Debug, Default)]
pub struct Outcome {
    /// What has been recorded.
    pub read: Amount,
    /// How many of those pages the programs failed on.
    pub failed_pages: u64,
    /// The files whose records cannot be read, with the reasons.
    pub damaged: Vec<(Url, String)>,
    /// Why it ended early.
    pub error: Option<OcrError>,
}

struct Job {
    scan: Scan,
    url: Url,
    /// It starts where an earlier attempt was broken off.
    is_resumed: bool,
}

impl Job {
    /// The first capture of its payload at its URL. `None` if those are taken down.
    fn capture(&self, view: &View) -> Result<Option<Capture>> {
        let is_its_own = |own: &Capture| own.digest == Some(self.scan.reading.digest) && own.version.is_some();
        Ok(view.history(&self.url)?.into_iter().find(is_its_own))
    }
}

/// Why a file has not been read.
enum Setback {
    Record(String),
    Engine(OcrError),
    Archive(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Archive(error)
    }
}

impl Ocr {
    pub(crate) fn new(store: Arc<Store>, indexer: Arc<Indexer>, rules: Arc<RuleBook>, views: Arc<Views>) -> Self {
        let (recorded, postponed, failure, is_unsealed, is_unpublished) = Default::default();
        Self { indexer, rules, views, recorded, postponed, failure, is_unsealed, is_unpublished, store }
    }

    /// What is unread, and not taken down.
    pub fn backlog(&self) -> Result<Amount> {
        let (view, mut pages) = (self.views.of(Reader::Staff)?, HashMap::new());
        for (Scan { reading, pages: own }, segment, document) in view.texts().scans()? {
            if reading.revision == Revision::UNREAD && segment.spans(document).next().is_some() {
                pages.insert(reading.digest, own);
            }
        }
        Ok(Amount { files: pages.len() as u64, pages: pages.values().sum() })
    }

    /// Why a file could not be read just now, until it has been.
    pub fn failure(&self) -> Option<String> {
        let failure = self.failure.lock().clone();
        failure.filter(|_| !self.postponed.lock().is_empty())
    }

    /// Reads some scans, the most recently captured first, and returns when their words can be found. `languages`
    /// are as [`Engine::find`] takes them. `goes_on` is asked several times a second. Several runs take turns.
    pub fn run(
        &self,
        selection: Selection<'_>,
        languages: &[String],
        goes_on: &mut dyn FnMut(Step<'_>) -> bool,
    ) -> Result<Outcome> {
        let (jobs, mut outcome) = (self.jobs(selection)?, Outcome::default());
        let (total, mut done, mut published) = (jobs.iter().map(|job| job.scan.pages).sum(), 0, Instant::now());
        for job in &jobs {
            let mut goes_on = |pages: u64| goes_on(Step { done: done + pages, total, url: &job.url });
            match self.read(job, languages, &mut goes_on) {
                Ok(transcript) => {
                    self.postponed.lock().remove(&job.scan.reading.digest);
                    if let Some(Transcript { pages, .. }) = transcript {
                        outcome.read =
                            Amount { files: outcome.read.files + 1, pages: outcome.read.pages + job.scan.pages };
                        outcome.failed_pages += pages.iter().filter(|page| page.is_none()).count() as u64;
                    }
                }
                Err(Setback::Record(problem)) => {
                    self.postpone(job, &problem);
                    outcome.damaged.push((job.url.clone(), problem));
                }
                Err(Setback::Engine(error)) => {
                    if let OcrError::Failed(problem) = &error {
                        self.postpone(job, problem);
                    }
                    outcome.error = Some(error);
                    break;
                }
                Err(Setback::Archive(error)) => {
                    self.postpone(job, &error.to_string());
                    return Err(error);
                }
            }
            done += job.scan.pages;
            if published.elapsed() >= PUBLISHING_INTERVAL {
                self.publish()?;
                published = Instant::now();
            }
        }
        self.publish()?;
        Ok(outcome)
    }

    /// Seals the open WARC, if transcripts have been written to it. A running crawl would do so at its end.
    pub fn seal(&self) -> Result<()> {
        if !self.is_unsealed.swap(false, Ordering::SeqCst) {
            return Ok(());
        }
        self.store.recorder.seal(&self.session()?)
    }

    /// One for each payload.
    fn jobs(&self, selection: Selection<'_>) -> Result<Vec<Job>> {
        let (view, mut jobs, mut seen) = (self.views.of(Reader::Staff)?, Vec::new(), HashSet::new());
        let urls = if let Selection::Unread(urls) | Selection::Again(urls) = selection { urls } else { &[] };
        let (mut named, is_resumed) = (HashSet::new(), !matches!(selection, Selection::Again(_)));
        for url in urls {
            named.extend(view.captures(url)?.iter().filter_map(|capture| capture.digest));
        }
        for (scan, segment, document) in view.texts().scans()? {
            let is_wanted = (scan.reading.revision == Revision::UNREAD || matches!(selection, Selection::Again(_)))
                && (urls.is_empty() || named.contains(&scan.reading.digest));
            if let Some(span) = is_wanted.then(|| segment.spans(document).next_back()).flatten() {
                jobs.extend(Url::parse(&segment.url(document)?).map(|url| (span.last, Job { scan, url, is_resumed })));
            }
        }
        jobs.sort_by_key(|(last, _)| std::cmp::Reverse(*last));
        let mut jobs: Vec<Job> = jobs.into_iter().map(|(_, job)| job).collect();
        jobs.retain(|job| seen.insert(job.scan.reading.digest));
        if let Selection::Due = selection {
            let mut postponed = self.postponed.lock();
            postponed.retain(|digest, _| seen.contains(digest));
            jobs.retain(|job| {
                postponed.get(&job.scan.reading.digest).is_none_or(|(since, wait)| since.elapsed() >= *wait)
            });
        }
        Ok(jobs)
    }

    /// Returns what it has recorded. That is nothing if the file has been read or taken down since it was listed.
    fn read(
        &self,
        job: &Job,
        languages: &[String],
        goes_on: &mut dyn FnMut(u64) -> bool,
    ) -> Result<Option<Transcript>, Setback> {
        let Reading { digest, revision } = job.scan.reading;
        let mut recorded = loop {
            if !goes_on(0) {
                return Err(Setback::Engine(OcrError::Stopped));
            }
            if let Some(recorded) = self.recorded.try_lock_for(TURN) {
                break recorded;
            }
        };
        let view = self.views.of(Reader::Staff)?;
        let snapshot = self.indexer.unfiltered().snapshot;
        // A transcript that is stored and not yet applied is as good as read.
        let stored = snapshot.transcript(&self.store.folder, digest, |own| own.is(Standing::Own))?;
        if stored.map(|stored| stored.reading.revision).max(recorded.get(&digest).copied()) > Some(revision) {
            return Ok(None);
        }
        let engine = Engine::find(languages).map_err(Setback::Engine)?;
        let Some(capture) = job.capture(&view)? else { return Ok(None) };
        let (header, pdf) = self.copy_of(&view, &capture)?;
        let earlier = snapshot.transcripts(Some(digest))?;
        let mut parts = if job.is_resumed { self.parts_among(&earlier) } else { HashMap::new() };
        // A file can take hours, for which the index's old files must not be kept.
        drop((view, snapshot));
        let mut transcription = Transcription::begin(&engine, &pdf).map_err(Setback::Engine)?;
        // What was read in other languages is not used.
        let label = |page: usize| format!("{page}; {}", engine.languages());
        while let Some(part) = parts.remove(&label(transcription.next_page())) {
            transcription.resume(part);
        }
        loop {
            let first = transcription.next_page();
            transcription.read_on(PART_PAGES, &mut |done| goes_on(done as u64)).map_err(Setback::Engine)?;
            if transcription.is_finished() {
                break;
            }
            let revision = Revision::new(Standing::Part, Timestamp::now());
            if !self.record(job, &header, revision, Some(&label(first)), &transcription.transcript_from(first))? {
                return Ok(None);
            }
        }
        let after_the_last = earlier.first().map_or(Revision::UNREAD, |(own, _)| Revision(own.revision.0 + 1));
        let revision = Revision::new(Standing::Own, Timestamp::now()).max(after_the_last);
        let transcript = transcription.transcript_from(1);
        if !self.record(job, &header, revision, None, &transcript)? {
            return Ok(None);
        }
        recorded.insert(digest, revision);
        Ok(Some(transcript))
    }

    /// The parts that this archive has stored, by their labels. Of two with one label, the later is kept.
    fn parts_among(&self, transcripts: &[(Reading, Location)]) -> HashMap<String, Transcript> {
        let is_one = |(own, at): &&(Reading, Location)| own.revision.is(Standing::Part) && !is_imported(&at.warc);
        let read = |(_, location): &(Reading, Location)| {
            let (header, part) = transcripts::read(&self.store.folder, location).ok()?;
            Some((header.fields.get(field::OCR_PART)?.into_owned(), part))
        };
        transcripts.iter().rev().filter(is_one).filter_map(read).collect()
    }

    /// Stores a transcript or a part of one durably. Returns false if its file has been taken down.
    fn record(
        &self,
        job: &Job,
        capture: &Header,
        revision: Revision,
        part: Option<&str>,
        transcript: &Transcript,
    ) -> Result<bool> {
        // Meanwhile an erasure may have taken one of its pieces, which the recorder would not know.
        if job.capture(&self.views.of(Reader::Staff)?)?.is_none() {
            return Ok(false);
        }
        let (session, recorder) = (self.session()?, &self.store.recorder);
        if !recorder.record_transcript(&session, capture, Reading { revision, ..job.scan.reading }, part, transcript)? {
            return Ok(false);
        }
        self.is_unsealed.store(true, Ordering::SeqCst);
        self.is_unpublished.store(true, Ordering::SeqCst);
        recorder.sync(&session).map(|()| true)
    }

    /// The header of a capture, and its content in a file without a name.
    fn copy_of(&self, view: &View, capture: &Capture) -> Result<(Header, File), Setback> {
        let mut pdf = tempfile::tempfile_in(self.store.folder.spool()).at(self.store.folder.spool())?;
        let mut copy = || {
            let Message { head, payload } = view.records().open(capture).map_err(io::Error::other)?;
            io::copy(&mut http::decode(&head, payload)?.take(MAX_FILE_BYTES), &mut pdf)?;
            header_of(view.records(), capture)
        };
        let header = copy().map_err(|cause| Setback::Record(cause.to_string()))?;
        Ok((header, pdf))
    }

    fn postpone(&self, job: &Job, problem: &str) {
        *self.failure.lock() = Some(problem.into());
        let (mut postponed, digest) = (self.postponed.lock(), job.scan.reading.digest);
        let wait = postponed.get(&digest).map_or(RETRIES.0, |(_, wait)| RETRIES.1.min(*wait * 2));
        postponed.insert(digest, (Instant::now(), wait));
    }

    fn publish(&self) -> Result<()> {
        if !self.is_unpublished.swap(false, Ordering::SeqCst) {
            return Ok(());
        }
        let known = self.recorded.try_lock().map(|recorded| recorded.clone()).unwrap_or_default();
        catch_index_panic(|| self.indexer.settle(&mut |_| {}))
            .inspect_err(|_| self.is_unpublished.store(true, Ordering::SeqCst))?;
        if let Some(mut recorded) = self.recorded.try_lock() {
            recorded.retain(|digest, revision| known.get(digest) != Some(revision));
        }
        Ok(())
    }

    fn session(&self) -> Result<Session> {
        let book = self.rules.clone();
        // While the rules are lost, what they erase is not known.
        let is_erased = move |url: &Url, time| book.in_force().ok().is_none_or(|rules| rules.erases(url, time));
        let provenance = Provenance { crawl: String::new(), collection: String::new(), clock: Clock::SYSTEM };
        self.store.recorder.begin(provenance, Box::new(is_erased))
    }
}
