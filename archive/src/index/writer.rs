//! Adds to the last shard, and seals it when it is full.
//!
//! Lookups through the writer also see what it has not committed. Dropping it forgets all that, and the same records
//! are then indexed again.

use std::collections::VecDeque;
use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use tantivy::{IndexWriter, TantivyDocument, Term};
use url::Url;
use yearbook_extract::text::Text;
use yearbook_extract::vocabulary::Vocabulary;
use yearbook_formats::digest::Sha1;
use yearbook_formats::surt::surt;
use yearbook_formats::time::{Period, Timestamp};

use super::committing::{commit_with, publish, seal, settings, tantivy_writer};
use super::keys::url_of_key;
use super::marks::{self, MarkKind};
use super::notes::{self, Note};
use super::pieces::rows;
use super::scans::{self, Scan};
use super::schema::original_key;
use super::shard::{Indexed, Manifest};
use super::snapshot::put_in_order;
use super::spans::Span;
use super::templates::{self, Learner, Sighting};
use super::version::Version;
use super::{FIELDS, Index, Original, Snapshot, capture_key, needs, shard_path, spans_to_store};
use crate::error::{At, Result};
use crate::store::capture::{Capture, Location, RecordType, Template};
use crate::store::durable;
use crate::store::folder::DataFolder;
use crate::store::notes::Loaded;
use crate::store::transcripts::{Reading, Revision};

/// How long a capture may wait to become visible.
const COMMIT_INTERVAL: Duration = Duration::from_secs(10);
const MAX_UNCOMMITTED_BYTES: u64 = 96 << 20;
/// Of the versions that wait to be indexed.
const MAX_HELD_BYTES: u64 = 16 << 20;
/// What an uncommitted capture is reckoned to take, to bound their number along with the text.
const CAPTURE_BYTES: u64 = 2048;

pub struct ShardWriter {
    folder: DataFolder,
    index: Arc<Index>,
    shard_size: u64,
    number: usize,
    writer: IndexWriter,
    manifest: Manifest,
    /// Of each file among the manifest's. A part that has been relocated takes no more rows.
    positions: HashMap<Arc<str>, usize>,
    committed: Arc<Snapshot>,
    pending: Pending,
    vocabulary: Vocabulary,
}

#[derive(Default)]
struct Pending {
    since: Option<Instant>,
    bytes: u64,
    read_to: HashMap<Arc<str>, u64>,
    captures: HashMap<Url, Vec<Capture>>,
    originals: HashMap<u64, Vec<Original>>,
    /// The temporary redirects, by the fingerprints of their targets.
    detours: HashMap<u64, Vec<(Timestamp, Location)>>,
    versions: HashSet<u64>,
    /// Those that some captures no longer have.
    superseded: HashSet<u64>,
    templates: HashSet<u64>,
    learner: Learner,
    /// The latest versions wait, so that one which is superseded meanwhile need not be indexed.
    held: VecDeque<(Arc<Url>, Version, Option<Scan>)>,
    held_bytes: u64,
    /// How the committed histories end, of the URLs that were asked about.
    pasts: HashMap<Url, Past>,
}

enum Past {
    Nothing,
    /// It ends with a capture that [has served](Capture::has_served), and is the only one of its second.
    Served(Box<Capture>),
    Other,
}

pub struct Latest {
    pub captures: Vec<Capture>,
    pub is_whole: bool,
}

impl ShardWriter {
    pub fn open(folder: DataFolder, index: Arc<Index>, shard_size: u64) -> Result<Self> {
        let committed = index.snapshot();
        index.check_is_on_disk()?;
        index.ledger.reconcile(&committed)?;
        let (number, manifest) = match committed.shards.last().filter(|last| !last.manifest.sealed) {
            Some(last) => (last.number, last.manifest.clone()),
            None => {
                let number = committed.shards.len() + 1;
                let path = shard_path(&index.folder, number);
                if path.exists() {
                    fs::remove_dir_all(&path).at(&path)?;
                }
                durable::create_folder(&path)?;
                tantivy::Index::builder().schema(FIELDS.schema.clone()).settings(settings()).create_in_dir(&path)?;
                (number, Manifest::default())
            }
        };
        let writer = tantivy_writer(&index, number)?;
        let unmoved = manifest.warcs.iter().enumerate().filter(|(_, part)| part.shifts.is_empty());
        Ok(Self {
            folder,
            index,
            shard_size,
            number,
            writer,
            positions: unmoved.map(|(at, part)| (part.warc.clone(), at)).collect(),
            manifest,
            committed,
            pending: Pending::default(),
            vocabulary: Vocabulary::default(),
        })
    }

    /// How far a WARC is indexed.
    pub fn position(&self, warc: &str) -> Result<u64> {
        let here = self.positions.get(warc).map_or(0, |&at| self.manifest.warcs[at].to);
        Ok(here.max(self.index.ledger.entry(warc)?.indexed))
    }

    /// Whether it has read so much of a WARC since the last commit.
    pub fn has_uncommitted(&self, warc: &str, length: u64) -> bool {
        self.pending.read_to.get(warc).is_some_and(|&end| end >= length)
    }

    /// Notes that the bytes `from..to` of a WARC, which held so many captures, are dealt with.
    pub fn advance(&mut self, warc: &Arc<str>, from: u64, to: u64, captures: u64) {
        let position = self.position_in_manifest(warc);
        let part = &mut self.manifest.warcs[position];
        if part.from == part.to {
            part.from = from;
        }
        part.to = to;
        part.captures += captures;
        self.pending.read_to.insert(warc.clone(), to);
        self.pending.since.get_or_insert_with(Instant::now);
    }

    /// Notes that some records of a WARC are lost to damage.
    pub fn note_damage(&mut self, warc: &Arc<str>) {
        let position = self.position_in_manifest(warc);
        self.manifest.warcs[position].was_damaged = true;
    }

    fn position_in_manifest(&mut self, warc: &Arc<str>) -> usize {
        let warcs = &mut self.manifest.warcs;
        *self.positions.entry(warc.clone()).or_insert_with(|| {
            warcs.push(Indexed { warc: warc.clone(), ..Indexed::default() });
            warcs.len() - 1
        })
    }

    pub fn add_capture(&mut self, url: &Url, capture: Capture, original_keys: &[u64]) -> Result<()> {
        self.add(url, capture, original_keys, |_| {})
    }

    /// Adds a redirect that another program recorded. Its notes on the target may be named after this URL.
    pub fn add_imported_redirect(
        &mut self,
        url: &Url,
        capture: Capture,
        original_keys: &[u64],
        target: &Url,
    ) -> Result<()> {
        self.add(url, capture, original_keys, |document| notes::describe_redirect(document, url, target))
    }

    /// Adds the row of a rendering, with the URLs that the page loaded.
    pub fn add_rendering(&mut self, url: &Url, row: Capture, loaded: &[Url]) -> Result<()> {
        self.add_companion(url, row.time, &row.location)?;
        self.add(url, row, &[], |document| {
            needs::terms(url, loaded).for_each(|term| document.add_text(FIELDS.needs, term))
        })
    }

    /// Adds a row about a joined file, with the digests of its pieces and the version of the row that it overrides.
    pub fn add_join(&mut self, url: &Url, row: Capture, pieces: &[Sha1], displaced: Option<u64>) -> Result<()> {
        let keys = pieces.iter().chain(&row.digest).map(|digest| original_key(&digest.to_string()));
        let terms: Vec<u64> = keys.chain(row.join_row().map(|join| rows::id(&row.location, join))).collect();
        self.pending.superseded.extend(displaced);
        self.add(url, row, &[], |document| terms.into_iter().for_each(|term| document.add_u64(FIELDS.joined, term)))
    }

    /// Adds a revisit again, now that its original has arrived.
    pub fn adopt(&mut self, url: &Url, capture: Capture) -> Result<()> {
        self.add(url, capture, &[], |document| document.add_bool(FIELDS.orphan, false))
    }

    fn add(
        &mut self,
        url: &Url,
        capture: Capture,
        original_keys: &[u64],
        complete: impl FnOnce(&mut TantivyDocument),
    ) -> Result<()> {
        let warc = self.position_in_manifest(&capture.location.warc);
        let mut document = FIELDS.capture(url, &capture, warc, original_keys);
        if capture.transcript != Revision::UNREAD {
            document.add_u64(FIELDS.transcript, capture.transcript.0);
        }
        complete(&mut document);
        self.writer.add_document(document)?;
        for (&key, digest) in original_keys.iter().zip(capture.digest.iter().cycle()) {
            let original = Original {
                location: capture.location.clone(),
                digest: *digest,
                size: capture.size,
                status: capture.status,
                corrupt: capture.corrupt,
            };
            self.pending.originals.entry(key).or_insert_with(room_for_one).push(original);
        }
        if let Some(redirect) = capture.redirect.filter(|_| capture.is_a_detour()) {
            self.pending.detours.entry(redirect.target).or_default().push((capture.time, capture.location.clone()));
        }
        self.pending.captures.entry(url.clone()).or_insert_with(room_for_one).push(capture);
        self.pending.bytes += CAPTURE_BYTES;
        self.pending.since.get_or_insert_with(Instant::now);
        Ok(())
    }

    /// Notes a record that is about a capture and stands apart from it, so that an erasure can find it.
    pub fn add_companion(&mut self, url: &Url, time: Timestamp, location: &Location) -> Result<()> {
        let document = self.companion(url, time, location);
        Ok(self.writer.add_document(document).map(drop)?)
    }

    /// Adds a companion that is a note, with what it lists as loaded.
    pub fn add_note(&mut self, url: &Url, note: &Note, loaded: &[Loaded]) -> Result<()> {
        let mut document = self.companion(url, note.time, &note.location);
        notes::describe_note(&mut document, url, note.kind, loaded);
        Ok(self.writer.add_document(document).map(drop)?)
    }

    /// Adds a companion that is a transcript. Its scans get its words when the index is next settled.
    pub fn add_transcript(&mut self, url: &Url, time: Timestamp, location: &Location, reading: Reading) -> Result<()> {
        self.index.note_unsettled(Vec::new())?;
        let mut document = self.companion(url, time, location);
        scans::describe_transcript(&mut document, reading);
        Ok(self.writer.add_document(document).map(drop)?)
    }

    fn companion(&mut self, url: &Url, time: Timestamp, location: &Location) -> TantivyDocument {
        self.pending.bytes += CAPTURE_BYTES;
        self.pending.since.get_or_insert_with(Instant::now);
        FIELDS.companion(url, time, self.position_in_manifest(&location.warc), location.offset)
    }

    /// Indexes a text and its template, unless some shard has them already. Returns the id of its version,
    /// its template, and the revision of its transcript.
    pub fn add_text(
        &mut self,
        url: &Url,
        capture: &Capture,
        text: Text,
        payload: &Sha1,
    ) -> Result<(u64, Option<Template>, Revision)> {
        let seen = Sighting::new(url, capture.time, text.hash(payload));
        let blocks = self.pending.learner.meet(&self.committed, &seen, &text.blocks)?;
        let mut version = Version::new(url, text, payload, blocks);
        let has_scans = version.text.pages.iter().any(|page| page.is_scan);
        let holds = |own: Revision| own.holds_for(capture);
        let transcript = has_scans.then(|| self.committed.transcript(&self.folder, *payload, holds)).transpose()?;
        let scan = transcript.map(|transcript| Scan::of(&mut version, *payload, transcript));
        let template = version.template();
        if let Some(Template { id, .. }) = template
            && self.pending.templates.insert(id)
            && self.committed.blocks_of(id)?.is_none()
        {
            self.writer.add_document(templates::document(id, &version.shared_blocks()))?;
        }
        let id = version.id;
        if self.committed.version(id)?.is_none() && self.pending.versions.insert(id) {
            self.pending.bytes += (version.text.body.len() + version.text.asides.len()) as u64;
            self.pending.learner.note_version(&seen.url, id, &version.blocks);
            version.text.shrink();
            self.pending.held_bytes += version.bytes();
            self.pending.held.push_back((seen.url, version, scan));
            self.release_versions(MAX_HELD_BYTES)?;
        }
        Ok((id, template, scan.map_or(Revision::UNREAD, |scan| scan.reading.revision)))
    }

    /// Indexes the oldest of the versions that are held back, until so many bytes of them are left.
    fn release_versions(&mut self, left: u64) -> Result<()> {
        while self.pending.held_bytes > left
            && let Some((url, version, scan)) = self.pending.held.pop_front()
        {
            self.pending.held_bytes -= version.bytes();
            let mut document = version.document(&url, &mut self.vocabulary);
            scan.into_iter().for_each(|scan| scan.describe(&mut document));
            self.writer.add_document(document)?;
            self.manifest.versions += 1;
        }
        Ok(())
    }

    /// The versions that hold as their own a block that has proved to be shared, by URL.
    pub fn take_outdated(&mut self) -> Vec<(Arc<Url>, u64)> {
        self.pending.learner.take_outdated()
    }

    /// Adds a row again, with the version, the template and the transcript of `new`.
    pub fn supersede(&mut self, url: &Url, old: &Capture, new: &Capture) -> Result<()> {
        self.pending.superseded.extend(old.version);
        // A takedown finds the version of some bytes by their original, and the old version may never be indexed.
        let is_an_original = old.kind != RecordType::Revisit && !old.is_a_rendering();
        let key = old.digest.filter(|_| is_an_original).map(|digest| original_key(&digest.to_string()));
        let row = Capture { version: new.version, template: new.template, transcript: new.transcript, ..old.clone() };
        self.add(url, row, &[], |document| key.into_iter().for_each(|key| document.add_u64(FIELDS.original, key)))
    }

    pub fn has_uncommitted_pieces(&self, url: &Url) -> bool {
        self.pending.captures.get(url).into_iter().flatten().any(|row| row.piece().is_some())
    }

    pub fn history(&self, url: &Url) -> Result<Vec<Capture>> {
        let mut history = self.rows(url)?;
        put_in_order(&mut history);
        Ok(history)
    }

    /// As they are indexed, before they are [put in order](put_in_order).
    pub fn rows(&self, url: &Url) -> Result<Vec<Capture>> {
        let mut rows = self.committed.postings(&capture_key(url))?.rows();
        rows.extend(self.pending.captures.get(url).into_iter().flatten().cloned());
        Ok(rows)
    }

    /// As much of the end of a URL's history as bears on its uncommitted captures. Where those only carry on from a
    /// good capture, as a crawl's do, that is the first, so a page costs no more in its tenth year than in its first.
    pub fn latest(&mut self, url: &Url) -> Result<Latest> {
        if !self.pending.pasts.contains_key(url) {
            let committed = self.committed.postings(&capture_key(url))?;
            let past = match committed.nearest(Period::ALWAYS).filter(Capture::has_served) {
                Some(last) => Past::Served(last.into()),
                None if committed.is_empty() => Past::Nothing,
                None => Past::Other,
            };
            self.pending.pasts.insert(url.clone(), past);
        }
        let mut captures = self.pending.captures.get(url).cloned().unwrap_or_default();
        let is_whole = match &self.pending.pasts[url] {
            Past::Nothing => true,
            Past::Served(last) if captures.iter().all(|new| new.time > last.time && !new.is_a_rendering()) => {
                captures.push(Capture::clone(last));
                false
            }
            _ => return Ok(Latest { captures: self.history(url)?, is_whole: true }),
        };
        put_in_order(&mut captures);
        Ok(Latest { captures, is_whole })
    }

    /// Intact ones first.
    pub fn originals(&self, key: u64) -> Result<Vec<Original>> {
        let pending = self.pending.originals.get(&key).into_iter().flatten().rev().cloned();
        let mut originals: Vec<Original> = pending.chain(self.committed.originals(key)?).collect();
        originals.sort_by_key(|original| original.corrupt);
        Ok(originals)
    }

    /// The temporary redirects to the URL with a fingerprint.
    pub fn detours_to(&self, target: u64) -> Result<Vec<(Timestamp, Location)>> {
        let committed = self.committed.all_with(&Term::from_field_u64(FIELDS.detour, target))?.into_iter();
        let committed = committed.map(|(segment, document)| (segment.time(document), segment.location(document)));
        Ok(committed.chain(self.pending.detours.get(&target).into_iter().flatten().cloned()).collect())
    }

    pub fn uncommitted_urls(&self) -> Vec<Url> {
        self.pending.captures.keys().cloned().collect()
    }

    pub fn commit_is_due(&self) -> bool {
        let waited = self.pending.since.is_some_and(|since| since.elapsed() >= COMMIT_INTERVAL);
        waited || self.pending.bytes >= self.shard_size.min(MAX_UNCOMMITTED_BYTES)
    }

    /// Makes what was added durable and visible. Returns the writer back unless that filled the shard.
    pub fn commit(mut self) -> Result<Option<Self>> {
        if self.pending.since.is_none() {
            return Ok(Some(self));
        }
        let (mut spans, mut by_surt) = (Vec::new(), HashMap::<_, Vec<_>>::default());
        self.uncommitted_urls().into_iter().for_each(|url| by_surt.entry(surt(&url)).or_default().push(url));
        for (surt, urls) in by_surt {
            spans.extend(self.settle_key(&surt, urls)?);
        }
        spans.iter().for_each(|span| _ = self.pending.superseded.remove(&span.version));
        spans.extend(self.pending.superseded.iter().map(|&version| Span::none(version)));
        self.pending.held.retain(|(_, version, _)| !self.pending.superseded.contains(&version.id));
        self.release_versions(0)?;
        let spans = self.committed.spans.updated(&self.index.folder, &spans)?;
        commit_with(&mut self.writer, &self.manifest)?;
        self.pending = Pending::default();
        if publish(&self.index, self.number, spans)? < self.shard_size {
            self.committed = self.index.snapshot();
            return Ok(Some(self));
        }
        self.writer.wait_merging_threads()?;
        seal(&self.index, self.number, self.manifest)?;
        Ok(None)
    }

    /// Marks the uncommitted captures of `urls`, which share a SURT. Returns the spans that change with them.
    fn settle_key(&mut self, surt: &str, mut urls: Vec<Url>) -> Result<Vec<Span>> {
        let (uncommitted, spellings) = (urls.len(), self.committed.spellings(surt)?);
        for url in spellings.iter().map(|key| url_of_key(key)) {
            if urls.iter().all(|known| known.as_str() != url) {
                urls.extend(Url::parse(&url));
            }
        }
        let latest = if let [url] = &urls[..] { Some(self.latest(url)?) } else { None };
        if let Some(Latest { captures, is_whole: false }) = latest
            && let Some(spans) = self.committed.spans.carried_on(&captures, |id| self.pending.versions.contains(&id))
        {
            let repeated = marks::repeated(&self.pending.captures[&urls[0]], [captures[0].time]);
            self.mark(MarkKind::Repeated, surt, repeated)?;
            self.mark(MarkKind::Changed, surt, marks::newly_changed(captures[..1].into(), captures))?;
            return Ok(spans);
        }
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (url, position) in urls.iter().zip(0..) {
            let mut rows =
                if spellings.is_empty() { Vec::new() } else { self.committed.postings(&capture_key(url))?.rows() };
            let new = if position < uncommitted { self.pending.captures[url].clone() } else { Vec::new() };
            self.mark(MarkKind::Repeated, surt, marks::repeated(&new, rows.iter().map(|row| row.time)))?;
            let mut all = [&rows[..], &new].concat();
            [&mut rows, &mut all].into_iter().for_each(put_in_order);
            before.append(&mut rows);
            after.append(&mut all);
        }
        [&mut before, &mut after].into_iter().for_each(put_in_order);
        let spans = spans_to_store(&after);
        self.mark(MarkKind::Changed, surt, marks::newly_changed(before, after)).map(|()| spans)
    }

    /// Adds all the marks that the committed captures of a URL need, for when those have changed in some other way.
    pub fn mark_again(&mut self, url: &Url) -> Result<()> {
        let (surt, rows) = (surt(url), self.committed.postings(&capture_key(url))?.rows());
        self.mark(MarkKind::Repeated, &surt, marks::repeated(&rows, []))?;
        self.mark(MarkKind::Changed, &surt, marks::changed(self.committed.captures_of_spellings(&surt, |_| true)?))
    }

    fn mark(&mut self, kind: MarkKind, surt: &str, captures: Vec<(Timestamp, Location)>) -> Result<()> {
        for (time, Location { warc, offset }) in captures {
            let warc = self.position_in_manifest(&warc);
            self.writer.add_document(marks::document(kind, surt, time, warc, offset))?;
            self.pending.since.get_or_insert_with(Instant::now);
        }
        Ok(())
    }

    /// Commits, and lets merges end, so that nothing runs in the background.
    pub fn close(self) -> Result<()> {
        if let Some(last) = self.commit()? {
            last.writer.wait_merging_threads()?;
            publish(&last.index, last.number, last.committed.spans.clone())?;
        }
        Ok(())
    }
}

/// A vector would make room for 4.
fn room_for_one<T>() -> Vec<T> {
    Vec::with_capacity(1)
}
