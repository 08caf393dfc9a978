//! Moves the shards of one index to the end of another.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use url::Url;
use yearbook_formats::time::Month;

use super::committing::seal;
use super::keys::surt_of_key;
use super::postings::Postings;
use super::purge::{Leaving, drop_versions, expunge_all};
use super::{Index, Shard, Snapshot, Tag, marks, shard_path, spans_to_store, url_of_key};
use crate::error::{At, Result};
use crate::store::capture::{Capture, RecordType};
use crate::store::durable;

/// So many spans are held in memory.
const MAX_SPANS: usize = 2_000_000;

impl Index {
    /// All of it but the ledger, which is made again when it is opened.
    pub fn copy(from: &Path, to: &Path) -> Result<()> {
        for path in durable::entries(from)?.into_iter().filter(|path| !path.ends_with("ledger")) {
            let copy = to.join(path.file_name().unwrap_or_default());
            if path.is_dir() {
                fs::create_dir(&copy).at(&copy)?;
                Self::copy(&path, &copy)?;
            } else {
                // Not with its permissions: the source may be read-only.
                let (mut source, mut file) = (File::open(&path).at(&path)?, File::create(&copy).at(&copy)?);
                std::io::copy(&mut source, &mut file).and_then(|_| file.sync_all()).at(&copy)?;
            }
        }
        File::open(to).and_then(|folder| folder.sync_all()).at(to)
    }

    /// No writer may be open on either, and they have no WARC in common. This one is [unsettled](Self::unsettled) afterwards.
    pub fn join(&self, other: &Self) -> Result<()> {
        let (own, mut known) = (self.snapshot(), HashSet::new());
        for segment in other.snapshot().segments() {
            for id in segment.with_term(&Tag::Version.term())?.into_iter().map(|document| segment.versions.id(document))
            {
                known.extend(own.version(id)?.map(|_| id));
            }
        }
        drop_versions(other, &known, &other.snapshot().spans)?;
        expunge_all(other, &Leaving::default(), &other.snapshot().spans)?;
        if let Some(last) = own.shards.last().filter(|last| !last.manifest.sealed) {
            seal(self, last.number, last.manifest.clone())?;
        }

        let (own, added) = (self.snapshot(), other.snapshot());
        let both = Snapshot { shards: [&own.shards[..], &added.shards].concat(), spans: own.spans.clone() };
        let (mut table, mut spans, mut doubtful, mut keys) =
            (own.spans.clone(), Vec::new(), Vec::new(), added.cursor("", "")?);
        let mut last_key = String::new();
        while let Some(key) = keys.key().map(String::from) {
            let history = both.history_of_key(&key)?;
            let mut lacks_marks = share_a_month(&own.postings(&key)?, &added.postings(&key)?);
            if surt_of_key(&key) != surt_of_key(&last_key) {
                let of = |snapshot: &Snapshot| snapshot.captures_of_spellings(surt_of_key(&key), |_| true);
                let (all, earlier) = (of(&both)?, of(&own)?);
                spans.extend(spans_to_store(&all));
                if !earlier.is_empty() {
                    let marked: HashSet<_> = [earlier, of(&added)?].into_iter().flat_map(marks::changed).collect();
                    lacks_marks |= marks::changed(all).iter().any(|mark| !marked.contains(mark));
                }
            }
            let served: Vec<&Capture> = history.iter().filter(|capture| capture.has_served()).collect();
            let differs =
                served.windows(2).any(|pair| pair[1].kind == RecordType::Revisit && pair[0].digest != pair[1].digest);
            let has_pieces = history.iter().any(|capture| !capture.assembly.is_none());
            doubtful
                .extend((differs || has_pieces || lacks_marks).then(|| Url::parse(&url_of_key(&key)).ok()).flatten());
            keys.skip();
            last_key = key;
            if spans.len() >= MAX_SPANS || keys.key().is_none() {
                table = table.updated(&self.folder, &std::mem::take(&mut spans))?;
            }
        }

        doubtful.extend(other.unsettled()?.unwrap_or_default());
        self.note_unsettled(doubtful)?;
        let mut shards = own.shards.clone();
        for shard in added.shards.iter().filter(|shard| !shard.segments.is_empty() || !shard.manifest.warcs.is_empty())
        {
            let number = shards.len() + 1;
            // One that was begun and never committed to.
            super::generations::remove(&shard_path(&self.folder, number))?;
            durable::rename(&shard_path(&other.folder, shard.number), &shard_path(&self.folder, number))?;
            shards.push(Arc::new(Shard::open(&shard_path(&self.folder, number), number)?));
            self.publish(Snapshot { shards: shards.clone(), spans: table.clone() })?;
        }
        Ok(())
    }

    /// Is set from before a join, a purge or a transcript is committed, until orphans are adopted and scans have their
    /// words. It has the URLs whose histories have changed so that they lack marks or a 304 may mean another capture,
    /// and those with pieces of a file.
    pub fn unsettled(&self) -> Result<Option<Vec<Url>>> {
        self.note_of_joining().exists().then(|| durable::read_json(&self.note_of_joining())).transpose()
    }

    pub fn note_unsettled(&self, urls: Vec<Url>) -> Result<()> {
        let path = self.note_of_joining();
        if urls.is_empty() && path.exists() {
            return Ok(());
        }
        durable::write_json(&path, &[self.unsettled()?.unwrap_or_default(), urls].concat())
    }

    pub fn note_settled(&self) -> Result<()> {
        super::generations::remove(&self.note_of_joining())
    }

    fn note_of_joining(&self) -> PathBuf {
        self.folder.join("joined.json")
    }
}

fn share_a_month(a: &Postings<'_>, b: &Postings<'_>) -> bool {
    let months: HashSet<Month> = a.places().iter().map(|(time, ..)| Month::of(*time)).collect();
    b.places().iter().any(|(time, ..)| months.contains(&Month::of(*time)))
}
