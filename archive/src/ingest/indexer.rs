//! Reads durable records back from the WARCs, and turns them into captures and versions.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use url::Url;

use super::entry::{Entry, shows_content};
use crate::digest::Digester;
use crate::index::{Index, Original, ShardWriter, Version, original_key};
use crate::payload::Stored;
use crate::text::Text;
use crate::warc::{Members, field};
use crate::{Capture, DataFolder, Error, Location, Result, Sha1, Type};

pub struct Indexer {
    folder: DataFolder,
    index: Arc<Index>,
    shard_size: u64,
    /// For each file that is not wholly committed, how many of its bytes are durable.
    backlog: Mutex<BTreeMap<Arc<str>, u64>>,
    /// Kept only while there is work, since it takes memory. After a failure it is gone, with what it had not committed.
    writer: Mutex<Option<ShardWriter>>,
}

impl Indexer {
    pub fn new(folder: DataFolder, index: Arc<Index>, shard_size: u64) -> Self {
        Self { folder, index, shard_size, backlog: Mutex::default(), writer: Mutex::default() }
    }

    pub fn extend(&self, warc: Arc<str>, durable_length: u64) {
        self.backlog.lock().insert(warc, durable_length);
    }

    /// Indexes the backlog, and commits when a commit is due.
    pub fn catch_up(&self) -> Result<()> {
        let mut slot = self.writer.lock();
        let writer = self.index_backlog(slot.take(), &mut |_| {})?;
        *slot = writer.map_or(Ok(None), commit_if_due)?;
        Ok(())
    }

    /// Indexes and commits the backlog, and then resolves the revisits whose originals have arrived.
    /// `starting` is told of each file.
    pub fn settle(&self, starting: &mut dyn FnMut(&str)) -> Result<()> {
        let mut slot = self.writer.lock();
        let writer = self.index_backlog(slot.take(), starting)?;
        let writer = writer.map_or(Ok(None), ShardWriter::commit)?;
        self.adopt_orphans(writer)?.map_or(Ok(()), ShardWriter::close)
    }

    pub fn has_backlog(&self) -> bool {
        !self.backlog.lock().is_empty()
    }

    fn open_writer(&self, writer: Option<ShardWriter>) -> Result<ShardWriter> {
        writer.map_or_else(|| ShardWriter::open(self.index.clone(), self.shard_size), Ok)
    }

    fn index_backlog(
        &self,
        mut slot: Option<ShardWriter>,
        starting: &mut dyn FnMut(&str),
    ) -> Result<Option<ShardWriter>> {
        let backlog = self.backlog.lock().clone();
        for (warc, length) in backlog {
            if self.index.ledger.entry(&warc)?.indexed >= length {
                self.backlog.lock().retain(|other, &mut latest| *other != warc || latest > length);
                continue;
            }
            starting(&warc);
            let writer = self.open_writer(slot)?;
            let (file, path) = self.folder.read_warc(&warc)?;
            let mut members = Members::new(file, path, writer.position(&warc)?..length)?;
            slot = Some(writer);
            while let (offset, Some(member)) = (members.position(), members.next(Entry::read)) {
                let mut writer = self.open_writer(slot)?;
                let end = members.position();
                let entry = member.map(|(_, entry)| entry).or_else(pass_over_damage)?;
                let captures = entry.is_some().into();
                if let Some(entry) = entry {
                    let capture = entry.capture(Location { warc: warc.clone(), offset }, end - offset);
                    self.add(&mut writer, entry, capture)?;
                }
                writer.advance(&warc, offset, end, captures);
                slot = commit_if_due(writer)?;
            }
        }
        Ok(slot)
    }

    fn add(&self, writer: &mut ShardWriter, mut entry: Entry, mut capture: Capture) -> Result<()> {
        let original_keys = entry.original_keys();
        match entry.payload.take() {
            Some(payload) => add_text(writer, &entry.url, payload.text?, &payload.digest, &mut capture)?,
            None => self.resolve(writer, &entry, &mut capture)?,
        }
        writer.add_capture(&entry.url, capture, &original_keys)
    }

    /// Completes a revisit's capture from its original. Without one it stays an orphan, with no digest.
    fn resolve(&self, writer: &mut ShardWriter, revisit: &Entry, capture: &mut Capture) -> Result<()> {
        // Other programs also write revisits of the empty payload, which needs no original.
        let empty = Digester::default().finish();
        if revisit.header.fields.get(field::PAYLOAD_DIGEST).and_then(|stated| empty.agree_with(&stated)) == Some(true) {
            capture.digest = Some(empty.sha1);
            return Ok(());
        }
        let Some(original) = find_original(writer, revisit)? else { return Ok(()) };
        (capture.digest, capture.size) = (Some(original.digest), original.size);

        // The usual case: the URL has had these bytes before, so their text need not be read again.
        let alike = |earlier: &Capture| {
            revisit.head.is_none()
                || (earlier.status, &earlier.media_type, &earlier.charset)
                    == (capture.status, &capture.media_type, &capture.charset)
        };
        let history = writer.history(&revisit.url)?;
        if let Some(earlier) = history
            .into_iter()
            .rfind(|earlier| earlier.digest == capture.digest && !earlier.truncated && alike(earlier))
        {
            (capture.status, capture.media_type) = (earlier.status, earlier.media_type);
            (capture.charset, capture.version, capture.reads_as_html) =
                (earlier.charset, earlier.version, earlier.reads_as_html);
            return Ok(());
        }

        let stored = Stored::open(&self.folder, &original.location).map(Some).or_else(pass_over_damage)?;
        let Some(Stored { head: Some(original_head), payload, .. }) = stored else { return Ok(()) };
        let head = revisit.head.as_ref().unwrap_or(&original_head);
        (capture.status, capture.media_type) = (head.status, head.media_type().into());
        let text = if shows_content(head.status) { Text::of(&revisit.url, head, payload)? } else { None };
        add_text(writer, &revisit.url, text, &original.digest, capture)
    }

    fn adopt_orphans(&self, mut slot: Option<ShardWriter>) -> Result<Option<ShardWriter>> {
        for location in self.index.snapshot().orphans()? {
            let Ok((file, path)) = self.folder.read_warc(&location.warc) else { continue };
            let mut members = Members::new(file, path, location.offset..location.offset + 1)?;
            let Some(Ok((_, Some(revisit)))) = members.next(Entry::read) else { continue };
            let mut writer = self.open_writer(slot)?;
            let unresolved = |capture: &Capture| capture.location == location && capture.digest.is_none();
            if let Some(mut capture) = writer.history(&revisit.url)?.into_iter().find(unresolved) {
                self.resolve(&mut writer, &revisit, &mut capture)?;
                if capture.digest.is_some() {
                    writer.add_capture(&revisit.url, capture, &[])?;
                }
            }
            slot = commit_if_due(writer)?;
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
    let version = text.filter(|text| !text.is_soft_error()).map(|text| Version::new(url, text, payload));
    capture.version = version.as_ref().map(|version| version.id);
    version.map_or(Ok(()), |version| writer.add_version(url, &version))
}

fn commit_if_due(writer: ShardWriter) -> Result<Option<ShardWriter>> {
    if writer.commit_is_due() { writer.commit() } else { Ok(Some(writer)) }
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

/// By the revisit's digest or, if it states none, by the URL and date that it refers to.
fn find_original(writer: &ShardWriter, revisit: &Entry) -> Result<Option<Original>> {
    let header = &revisit.header;
    let label = match header.fields.get(field::PAYLOAD_DIGEST) {
        Some(stated) => stated.into_owned(),
        None => {
            let url = header.web_url(field::REFERS_TO_TARGET_URI).unwrap_or_else(|| revisit.url.clone());
            let time = header.date(field::REFERS_TO_DATE);
            let named = writer.history(&url)?.into_iter().find(|capture| Some(capture.time) == time);
            let Some(digest) = named.and_then(|capture| capture.digest) else { return Ok(None) };
            digest.to_string()
        }
    };
    Ok(writer.originals(original_key(&label))?.into_iter().next())
}
