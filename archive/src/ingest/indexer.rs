//! Reads durable records back from the WARCs, and turns them into captures and versions.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::io::BufRead;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use url::Url;

use super::credentials;
use super::entry::{Entry, shows_content, subject_of};
use crate::custody::checksums;
use crate::digest::Digester;
use crate::import::is_imported;
use crate::index::{Index, Original, ShardWriter, Version, original_key, purge};
use crate::payload::Stored;
use crate::restate::named_by;
use crate::text::Text;
use crate::warc::{Members, Record, field};
use crate::{Attached, Capture, DataFolder, Error, Kind, Location, Result, Sha1, Type};

pub struct Indexer {
    folder: DataFolder,
    index: RwLock<Arc<Index>>,
    shard_size: u64,
    /// For each file that is not wholly committed, how many of its bytes are durable.
    backlog: Mutex<BTreeMap<Arc<str>, u64>>,
    /// Kept only while there is work, since it takes memory. After a failure it is gone, with what it had not committed.
    writer: Mutex<Option<ShardWriter>>,
}

impl Indexer {
    pub fn new(folder: DataFolder, index: Arc<Index>, shard_size: u64) -> Self {
        Self { folder, index: index.into(), shard_size, backlog: Mutex::default(), writer: Mutex::default() }
    }

    pub fn extend(&self, warc: Arc<str>, durable_length: u64) {
        self.backlog.lock().insert(warc, durable_length);
    }

    /// Indexes the backlog, and commits when a commit is due or `is_awaited`.
    pub fn catch_up(&self, is_awaited: bool) -> Result<()> {
        let mut slot = self.writer.lock();
        let writer = self.index_backlog(slot.take(), &mut |_| {})?;
        let commit = if is_awaited { Self::commit } else { Self::commit_if_due };
        *slot = writer.map_or(Ok(None), |writer| commit(self, writer))?;
        Ok(())
    }

    /// Indexes and commits the backlog, and then resolves the revisits whose originals have arrived.
    /// `starting` is told of each file.
    pub fn settle(&self, starting: &mut dyn FnMut(&str)) -> Result<()> {
        let mut slot = self.writer.lock();
        self.settle_with(slot.take(), starting)
    }

    fn settle_with(&self, writer: Option<ShardWriter>, starting: &mut dyn FnMut(&str)) -> Result<()> {
        let writer = self.index_backlog(writer, starting)?;
        let writer = writer.map_or(Ok(None), |writer| self.commit(writer))?;
        let (mut slot, index) = (self.adopt_orphans(writer)?, self.index());
        for url in index.unsettled()?.unwrap_or_default() {
            let mut writer = self.open_writer(slot)?;
            let history = writer.history(&url)?;
            self.resolve_anew(&mut writer, &url, history)?;
            slot = self.commit_if_due(writer)?;
        }
        slot.map_or(Ok(()), |writer| self.close(writer))?;
        let is_committed = |warc: &str, length| index.ledger.entry(warc).is_ok_and(|entry| entry.indexed >= length);
        self.backlog.lock().retain(|warc, length| !is_committed(warc, *length));
        index.note_settled()
    }

    /// Indexes new files, with their lengths, in the place of old ones. Readers see it all at once.
    pub fn replace(&self, old: &[&str], new: Vec<(Arc<str>, u64)>) -> Result<()> {
        let (mut slot, index) = (self.writer.lock(), self.index());
        let _unseen = index.hold_back();
        self.backlog.lock().retain(|warc, _| !old.contains(&&**warc));
        self.backlog.lock().extend(new);
        self.settle_with(slot.take(), &mut |_| {})?;
        purge(&index, old)
    }

    /// Takes in the shards of another index, once `prepare` has left that with files of which this one has nothing.
    /// Readers see it all at once.
    pub fn attach(&self, other: &Index, prepare: impl FnOnce(&Index) -> Result<Attached>) -> Result<Attached> {
        let (mut slot, index) = (self.writer.lock(), self.index());
        slot.take().map_or(Ok(()), |writer| self.close(writer))?;
        let (_unseen, attached) = (index.hold_back(), prepare(&index)?);
        if attached.warcs > 0 {
            index.join(other)?;
            self.settle_with(None, &mut |_| {})?;
        }
        Ok(attached)
    }

    /// Goes over to the index that `next` makes from the current one, which does not change meanwhile.
    pub fn switch(&self, next: impl FnOnce(&Index) -> Result<Arc<Index>>) -> Result<()> {
        let mut slot = self.writer.lock();
        slot.take().map_or(Ok(()), |writer| self.close(writer))?;
        let next = next(&self.index())?;
        *self.index.write() = next;
        Ok(())
    }

    pub fn index(&self) -> Arc<Index> {
        self.index.read().clone()
    }

    /// The captures of exactly this URL, with those that are not committed yet.
    pub fn history(&self, url: &Url) -> Result<Vec<Capture>> {
        self.writer.lock().as_ref().map_or_else(|| self.index().snapshot().history(url), |writer| writer.history(url))
    }

    /// Whether some durable part of a file may not be committed yet.
    pub fn awaits(&self, warc: &str) -> bool {
        self.backlog.lock().contains_key(warc)
    }

    pub fn has_backlog(&self) -> bool {
        !self.backlog.lock().is_empty()
    }

    fn open_writer(&self, writer: Option<ShardWriter>) -> Result<ShardWriter> {
        writer.map_or_else(|| ShardWriter::open(self.index(), self.shard_size), Ok)
    }

    fn index_backlog(
        &self,
        mut slot: Option<ShardWriter>,
        starting: &mut dyn FnMut(&str),
    ) -> Result<Option<ShardWriter>> {
        let backlog = self.backlog.lock().clone();
        for (warc, length) in backlog {
            if slot.as_ref().is_some_and(|writer| writer.has_uncommitted(&warc, length)) {
                continue;
            }
            if self.index().ledger.entry(&warc)?.indexed >= length {
                self.backlog
                    .lock()
                    .extract_if(warc.clone()..=warc.clone(), |_, latest| *latest <= length)
                    .for_each(drop);
                continue;
            }
            starting(&warc);
            let writer = self.open_writer(slot)?;
            let (file, path) = self.folder.read_warc(&warc)?;
            let mut members = Members::new(file, path, writer.position(&warc)?..length)?;
            slot = Some(writer);
            let (mut last_url, mut last_credentials) = (None, None);
            // What a crash left in a file before it was sealed is no damage, and cannot be repaired.
            let has_changed = LazyCell::new(|| checksums::has_changed(&self.folder, &warc));
            let read = |record: &mut Record<&mut dyn BufRead>| {
                // A request stands beside its response, and is erased with it.
                let subject = subject_of(&record.header).filter(|_| record.header.record_type() != "request");
                Ok((subject, credentials::sent_for(record)?, Entry::read(record, is_imported(&warc))?))
            };
            while let (offset, Some(member)) = (members.position(), members.next(read)) {
                let mut writer = self.open_writer(slot)?;
                let (location, end) = (Location { warc: warc.clone(), offset }, members.position());
                if member.is_err() && *has_changed {
                    writer.note_damage(&warc);
                }
                let (subject, credentials, entry) =
                    member.map(|(_, read)| Some(read)).or_else(pass_over_damage)?.unwrap_or_default();
                let captures = entry.as_ref().is_some_and(|entry| !entry.is_a_rendering()).into();
                match (entry, subject) {
                    (Some(entry), _) if entry.is_a_rendering() => {
                        let row = entry.capture(location, end - offset);
                        self.add(&mut writer, entry, row)?;
                    }
                    (Some(entry), _) => {
                        last_url = Some(entry.url.clone());
                        let mut capture = entry.capture(location, end - offset);
                        // Writers put the request before its response or after it.
                        let after =
                            || credentials::sent_at(&self.folder, &Location { warc: warc.clone(), offset: end });
                        let is_foreign = entry.header.strong_digest().is_none();
                        capture.is_public =
                            capture.is_public && !(is_foreign && (last_credentials == last_url || after() == last_url));
                        self.add(&mut writer, entry, capture)?;
                    }
                    (None, Some((url, time))) if last_url.as_ref() != Some(&url) => {
                        writer.add_companion(&url, time, &location)?
                    }
                    _ => {}
                }
                last_credentials = credentials;
                writer.advance(&warc, offset, end, captures);
                slot = self.commit_if_due(writer)?;
            }
        }
        Ok(slot)
    }

    fn add(&self, writer: &mut ShardWriter, mut entry: Entry, mut capture: Capture) -> Result<()> {
        let original_keys = entry.original_keys();
        match entry.payload.take() {
            Some(payload) => {
                add_text(writer, &entry.url, payload.text?, &payload.digest, &mut capture)?;
                if capture.is_a_rendering() {
                    return writer.add_rendering(&entry.url, capture, &payload.loaded);
                }
            }
            None => self.resolve(writer, &entry, &mut capture)?,
        }
        writer.add_capture(&entry.url, capture, &original_keys)
    }

    fn commit_if_due(&self, writer: ShardWriter) -> Result<Option<ShardWriter>> {
        if writer.commit_is_due() { self.commit(writer) } else { Ok(Some(writer)) }
    }

    fn commit(&self, mut writer: ShardWriter) -> Result<Option<ShardWriter>> {
        for url in writer.uncommitted_urls() {
            let latest = writer.latest(&url)?.captures;
            self.resolve_anew(&mut writer, &url, latest)?;
        }
        writer.commit()
    }

    fn close(&self, writer: ShardWriter) -> Result<()> {
        self.commit(writer)?.map_or(Ok(()), ShardWriter::close)
    }

    /// A 304 that names no original repeats the capture before it, which may have arrived after it.
    fn resolve_anew(&self, writer: &mut ShardWriter, url: &Url, history: Vec<Capture>) -> Result<()> {
        let mut served = None;
        for known in history.into_iter().filter(Capture::has_served) {
            let differs = known.kind == Kind::Revisit && served.is_some() && known.digest != served;
            let Some(revisit) = differs.then(|| self.entry_at(&known.location)).flatten().filter(names_no_original)
            else {
                served = known.digest;
                continue;
            };
            let mut capture = Capture { is_public: known.is_public, ..revisit.capture(known.location, known.length) };
            self.resolve(writer, &revisit, &mut capture)?;
            if capture.digest == served {
                writer.add_capture(url, capture, &[])?;
            }
        }
        Ok(())
    }

    fn entry_at(&self, location: &Location) -> Option<Entry> {
        let (file, path) = self.folder.read_warc(&location.warc).ok()?;
        Members::new(file, path, location.offset..location.offset + 1)
            .ok()?
            .next(|record| Entry::read(record, is_imported(&location.warc)))?
            .ok()?
            .1
    }

    /// Completes a revisit's capture from its original. Without one it stays an orphan, with no digest.
    fn resolve(&self, writer: &mut ShardWriter, revisit: &Entry, capture: &mut Capture) -> Result<()> {
        // Other programs also write revisits of the empty payload, which needs no original.
        if stated_digest(revisit).is_some_and(|stated| is_of_nothing(&stated)) {
            capture.digest = Some(Digester::default().finish().sha1);
            return Ok(());
        }
        let Some(original) = find_original(writer, revisit, capture)? else { return Ok(()) };
        (capture.digest, capture.size, capture.corrupt) = (Some(original.digest), original.size, original.corrupt);

        // The usual case: the URL has had these bytes before, so their text need not be read again.
        let alike = |earlier: &Capture| {
            revisit.head.is_none()
                || (earlier.status, &earlier.media_type, &earlier.charset)
                    == (capture.status, &capture.media_type, &capture.charset)
        };
        let repeated = |history: Vec<Capture>| {
            history.into_iter().rfind(|earlier| {
                (earlier.digest, earlier.corrupt) == (capture.digest, capture.corrupt)
                    && !earlier.truncated
                    && alike(earlier)
            })
        };
        let latest = writer.latest(&revisit.url)?;
        let earlier = match repeated(latest.captures) {
            None if !latest.is_whole => repeated(writer.history(&revisit.url)?),
            earlier => earlier,
        };
        if let Some(earlier) = earlier {
            let version = earlier.own_version();
            capture.is_a_shell = earlier.is_a_shell;
            (capture.status, capture.media_type) = (earlier.status, earlier.media_type);
            (capture.charset, capture.version, capture.reads_as_html) =
                (earlier.charset, version, earlier.reads_as_html);
            return Ok(());
        }

        let stored = Stored::open(&self.folder, &original.location).map(Some).or_else(pass_over_damage)?;
        let Some(Stored { head: Some(original_head), payload, .. }) = stored else { return Ok(()) };
        let head = revisit.head.as_ref().unwrap_or(&original_head);
        (capture.status, capture.media_type) = (head.status, head.media_type().into());
        let text =
            if shows_content(head.status) && !capture.corrupt { Text::of(&revisit.url, head, payload)? } else { None };
        add_text(writer, &revisit.url, text, &original.digest, capture)
    }

    fn adopt_orphans(&self, mut slot: Option<ShardWriter>) -> Result<Option<ShardWriter>> {
        for location in self.index().snapshot().orphans()? {
            let Some(revisit) = self.entry_at(&location) else { continue };
            let mut writer = self.open_writer(slot)?;
            let unresolved = |capture: &Capture| capture.location == location && capture.awaits_an_original();
            if let Some(mut capture) = writer.history(&revisit.url)?.into_iter().find(unresolved) {
                let before = (capture.digest, capture.corrupt);
                self.resolve(&mut writer, &revisit, &mut capture)?;
                if (capture.digest, capture.corrupt) != before {
                    writer.adopt(&revisit.url, capture)?;
                }
            }
            slot = self.commit_if_due(writer)?;
        }
        Ok(slot)
    }
}

/// Gives a capture its version. One that only reports an error has none, as if its status had said so.
fn add_text(
    writer: &mut ShardWriter,
    url: &Url,
    text: Option<Text>,
    payload: &Sha1,
    capture: &mut Capture,
) -> Result<()> {
    capture.reads_as_html = text.as_ref().is_some_and(|text| text.kind == Type::Html);
    capture.is_a_shell = text.as_ref().is_some_and(|text| text.is_a_shell);
    let version = text.filter(|text| !text.is_soft_error()).map(|text| Version::new(url, text, payload));
    capture.version = version.as_ref().map(|version| version.id);
    version.map_or(Ok(()), |version| writer.add_version(url, &version))
}

/// A damaged or lost record must not keep the others out of the index. `verify` reports it.
fn pass_over_damage<T>(fault: Error) -> Result<Option<T>> {
    match &fault {
        Error::Record { .. } => {}
        Error::Io { cause, .. } if cause.kind() == std::io::ErrorKind::NotFound => {}
        _ => return Err(fault),
    }
    tracing::warn!("not indexed: {fault}");
    Ok(None)
}

fn is_of_nothing(digest: &str) -> bool {
    Digester::default().finish().agree_with(digest) == Some(true)
}

fn is_not_modified(revisit: &Entry) -> bool {
    revisit.header.fields.get(field::PROFILE).is_some_and(|profile| profile.ends_with("not-modified"))
}

fn names_no_original(revisit: &Entry) -> bool {
    is_not_modified(revisit) && stated_digest(revisit).is_none() && named_by(&revisit.header).is_none()
}

/// Of the original's payload. For a 304, Heritrix states that of the 304's own empty body.
fn stated_digest(revisit: &Entry) -> Option<String> {
    let stated = revisit.header.fields.get(field::PAYLOAD_DIGEST)?;
    (!is_not_modified(revisit) || !is_of_nothing(&stated)).then(|| stated.into())
}

/// By the revisit's digest or, if it states none, by the URL and date that it refers to. A 304 that says neither is
/// of what its URL last served.
fn find_original(writer: &ShardWriter, revisit: &Entry, own: &Capture) -> Result<Option<Original>> {
    let known = match (stated_digest(revisit), named_by(&revisit.header)) {
        (Some(stated), _) => return Ok(writer.originals(original_key(&stated))?.into_iter().next()),
        (None, Some((url, time))) => {
            writer.history(&url)?.into_iter().find(|capture| capture.time == time && capture.digest.is_some())
        }
        (None, None) if is_not_modified(revisit) => writer
            .history(&revisit.url)?
            .into_iter()
            .rfind(|capture| capture.order() < own.order() && capture.has_served()),
        (None, None) => None,
    };
    let Some(digest) = known.and_then(|capture| capture.digest) else { return Ok(None) };
    Ok(writer.originals(original_key(&digest.to_string()))?.into_iter().next())
}
