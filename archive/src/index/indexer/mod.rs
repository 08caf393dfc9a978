//! Reads durable records back from the WARCs, and turns them into captures and versions.
//!
//! This is the one way into the index. A crawl appends to the open WARC, and an import copies a file into `warcs/`. Either
//! then reports how many bytes of which file are durable. So the index never points at bytes that a crash could take
//! away, and recovery and rebuilding are the same work as a crawl's indexing.

mod detours;
mod entry;
pub mod loaded;
mod outdated;
mod posts;
mod reading;
mod replacing;
pub(super) mod request;
mod revisits;
mod transcribed;
mod whole_files;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use url::Url;
use yearbook_extract::text::Text;
use yearbook_formats::digest::Sha1;
use yearbook_formats::media::FileType;

use super::unfiltered::Unfiltered;
use crate::error::{Error, Result, catch_index_panic};
use crate::index::{Index, ShardWriter, original_key};
use crate::store::capture::{Capture, Location};
use crate::store::folder::DataFolder;
use crate::store::recorder::Catalogue;

pub struct Indexer {
    folder: DataFolder,
    index: RwLock<Arc<Index>>,
    shard_size: u64,
    /// For each file that is not wholly committed, how many of its bytes are durable.
    backlog: Mutex<BTreeMap<Arc<str>, u64>>,
    /// Kept only while there is work, since it takes memory. After a failure it is gone, with what it had not committed.
    writer: Mutex<Option<ShardWriter>>,
}

impl Catalogue for Indexer {
    fn enqueue(&self, warc: Arc<str>, durable_length: u64) {
        self.backlog.lock().insert(warc, durable_length);
    }

    fn awaits(&self, warc: &str) -> bool {
        self.backlog.lock().contains_key(warc)
    }

    fn indexed_length(&self, warc: &str) -> Result<u64> {
        Ok(self.index().ledger.entry(warc)?.indexed)
    }

    fn originals(&self, sha1: Sha1, status: u16) -> Vec<Location> {
        let all = catch_index_panic(|| self.index().snapshot().originals(original_key(&sha1.to_string())));
        let usable = all.into_iter().flatten().filter(|original| original.status == status && !original.corrupt);
        usable.map(|original| original.location).collect()
    }
}

impl Indexer {
    pub fn new(folder: DataFolder, index: Arc<Index>, shard_size: u64) -> Self {
        Self { folder, index: index.into(), shard_size, backlog: Mutex::default(), writer: Mutex::default() }
    }

    /// Indexes the backlog, and commits when a commit is due or `is_awaited`.
    pub fn catch_up(&self, is_awaited: bool) -> Result<()> {
        let mut slot = self.writer.lock();
        let writer = self.index_backlog(slot.take(), &mut |_| {})?;
        let commit = if is_awaited { Self::commit } else { Self::commit_if_due };
        *slot = writer.map_or(Ok(None), |writer| commit(self, writer))?;
        Ok(())
    }

    /// Indexes and commits the backlog, and then resolves the revisits whose originals have arrived, and the scans
    /// whose transcripts have.
    /// `starting` is notified of each file.
    pub fn settle(&self, starting: &mut dyn FnMut(&str)) -> Result<()> {
        let mut slot = self.writer.lock();
        self.settle_with(slot.take(), starting)
    }

    fn settle_with(&self, writer: Option<ShardWriter>, starting: &mut dyn FnMut(&str)) -> Result<()> {
        let writer = self.index_backlog(writer, starting)?;
        let writer = writer.map_or(Ok(None), |writer| self.commit(writer))?;
        let (mut slot, index) = (self.adopt_orphans(writer)?, self.index());
        let unsettled = index.unsettled()?;
        if unsettled.is_some() {
            slot = self.apply_transcripts(slot)?;
        }
        for url in unsettled.unwrap_or_default() {
            let mut writer = self.open_writer(slot)?;
            writer.mark_again(&url)?;
            whole_files::join(&self.folder, &mut writer, &url, &[])?;
            let history = writer.history(&url)?;
            revisits::resolve_again(&self.folder, &mut writer, &url, history)?;
            slot = self.commit_if_due(writer)?;
        }
        slot.map_or(Ok(()), |writer| self.close(writer))?;
        let is_committed = |warc: &str, length| index.ledger.entry(warc).is_ok_and(|entry| entry.indexed >= length);
        self.backlog.lock().retain(|warc, length| !is_committed(warc, *length));
        index.note_settled()
    }

    /// Takes in the shards of another index, once `prepare` has left that with files of which this one has nothing.
    /// It also returns whether any file is left. Readers see it all at once.
    pub fn attach<T>(&self, other: &Index, prepare: impl FnOnce(&Index) -> Result<(T, bool)>) -> Result<T> {
        let (mut slot, index) = (self.writer.lock(), self.index());
        slot.take().map_or(Ok(()), |writer| self.close(writer))?;
        let (_unseen, (outcome, has_files)) = (index.hold_back(), prepare(&index)?);
        if has_files {
            index.join(other)?;
            self.settle_with(None, &mut |_| {})?;
        }
        Ok(outcome)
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

    /// The captures of exactly this URL, with those that are not committed yet, and the committed POSTs to it.
    pub fn history(&self, url: &Url) -> Result<Vec<Capture>> {
        let (writer, snapshot) = (self.writer.lock(), self.index().snapshot());
        let mut history = writer.as_ref().map_or_else(|| snapshot.history(url), |writer| writer.history(url))?;
        history.extend(snapshot.posts_to(url)?);
        history.sort_by_key(|capture| capture.time);
        Ok(history)
    }

    /// What is committed, with nothing taken out.
    pub fn unfiltered(&self) -> Unfiltered {
        Unfiltered::new(self.folder.clone(), self.index().for_readers())
    }

    pub fn has_backlog(&self) -> bool {
        !self.backlog.lock().is_empty()
    }

    fn open_writer(&self, writer: Option<ShardWriter>) -> Result<ShardWriter> {
        writer.map_or_else(|| ShardWriter::open(self.folder.clone(), self.index(), self.shard_size), Ok)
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
            let unread = writer.position(&warc)?..length;
            slot = self.read_records(Some(writer), &warc, unread, ShardWriter::advance)?;
        }
        Ok(slot)
    }

    fn commit_if_due(&self, writer: ShardWriter) -> Result<Option<ShardWriter>> {
        if writer.commit_is_due() { self.commit(writer) } else { Ok(Some(writer)) }
    }

    fn commit(&self, mut writer: ShardWriter) -> Result<Option<ShardWriter>> {
        for url in writer.uncommitted_urls() {
            if writer.has_uncommitted_pieces(&url) {
                whole_files::join(&self.folder, &mut writer, &url, &[])?;
            }
            let latest = writer.latest(&url)?.captures;
            revisits::resolve_again(&self.folder, &mut writer, &url, latest)?;
        }
        outdated::index_again(&self.folder, &mut writer)?;
        writer.commit()
    }

    fn close(&self, writer: ShardWriter) -> Result<()> {
        self.commit(writer)?.map_or(Ok(()), ShardWriter::close)
    }

    fn adopt_orphans(&self, mut slot: Option<ShardWriter>) -> Result<Option<ShardWriter>> {
        // A file's pieces can be thousands of revisits of one URL, so each history is read once.
        let (mut urls, mut unresolved) = (HashSet::new(), HashMap::new());
        for location in self.index().snapshot().orphans()? {
            let Some(mut revisit) = revisits::entry_at(&self.folder, &location) else { continue };
            let mut writer = self.open_writer(slot)?;
            if urls.insert(revisit.url.clone()) {
                let posts = self.index().snapshot().posts_to(&revisit.url)?;
                let own = writer.history(&revisit.url)?.into_iter().chain(posts).filter(Capture::awaits_an_original);
                unresolved.extend(own.map(|capture| (capture.location.clone(), capture)));
            }
            if let Some(mut capture) = unresolved.remove(&location) {
                revisit.url = capture.url.parse().unwrap_or(revisit.url);
                let before = (capture.digest, capture.corrupt);
                revisits::resolve(&self.folder, &mut writer, &revisit, &mut capture)?;
                if (capture.digest, capture.corrupt) != before {
                    writer.adopt(&revisit.url, capture)?;
                }
            }
            slot = self.commit_if_due(writer)?;
        }
        Ok(slot)
    }
}

/// Assigns a version to a capture. One that only reports an error has none, as if its status had said so, and
/// nor has one that met an obstacle.
fn add_text(
    writer: &mut ShardWriter,
    url: &Url,
    text: Option<Text>,
    payload: &Sha1,
    capture: &mut Capture,
) -> Result<()> {
    let text = text.filter(|_| capture.obstacle.is_none() && !capture.is_post());
    capture.reads_as_html = text.as_ref().is_some_and(|text| text.kind == FileType::Html);
    capture.is_a_shell = text.as_ref().is_some_and(|text| text.is_a_shell);
    let added = text
        .filter(|text| !text.is_soft_error())
        .map(|text| writer.add_text(url, capture, text, payload))
        .transpose()?;
    (capture.version, capture.template, capture.transcript) =
        added.map(|(version, template, transcript)| (Some(version), template, transcript)).unwrap_or_default();
    Ok(())
}

/// A damaged or lost record must not keep the others out of the index. `verify` reports it.
fn pass_over_damage<T>(error: Error) -> Result<Option<T>> {
    match &error {
        Error::Record { .. } => {}
        Error::Io { cause, .. } if cause.kind() == std::io::ErrorKind::NotFound => {}
        _ => return Err(error),
    }
    tracing::warn!("not indexed: {error}");
    Ok(None)
}
