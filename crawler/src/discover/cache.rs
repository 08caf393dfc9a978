//! Keeps the last [`Reading`] of each URL from one crawl to the next, so that an unchanged payload is not parsed again.
//!
//! A reading is used only for the same payload, in the same [`Context`], by the same build of the program. It holds no
//! judgement and depends on no setting, so a crawl decides the same with it as without it. No error here stops a
//! crawl: a cache that fails is deleted, and the responses are parsed.

use std::error::Error;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use foldhash::HashSet;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};
use yearbook_archive::error::Result;
use yearbook_archive::store::durable;
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::digest::{Sha256, fingerprint};
use yearbook_formats::product::SOFTWARE;
use zstd::bulk::{Compressor, Decompressor};

use super::Context;
use super::reading::Reading;

/// One collection's cache takes no more than this, which is room for about 1 million pages.
const MAX_BYTES: u64 = 4 << 30;
/// Nor more than this part of the disk, since captures come first.
const MAX_SHARE_OF_THE_DISK: u64 = 20;
/// More than the limits on links, words and figures allow.
const MAX_READING_BYTES: u64 = 64 << 20;
/// A commit follows this many bytes of readings. A crash loses no more, and the limits are passed by no more.
const COMMIT_BYTES: usize = 1 << 20;
/// The lowest that still codes the letters of URLs in fewer bits.
const COMPRESSION_LEVEL: i32 = 1;
/// The database, and the files that SQLite may keep beside it.
const SUFFIXES: [&str; 3] = [".sqlite", ".sqlite-wal", ".sqlite-journal"];

type Fallible<T> = Result<T, Box<dyn Error>>;
/// Empty once the cache has failed or was deleted. It is never filled again.
type Slot = Mutex<Option<Database>>;

/// The caches of the running crawls. It is locked while a cache is opened or deleted.
static OPEN: Mutex<Vec<Weak<Slot>>> = Mutex::new(Vec::new());

/// The readings of one collection. The default has none, and keeps none.
#[derive(Default)]
pub struct ReadingCache {
    slot: Arc<Slot>,
    program: u64,
}

/// Names the reading of a payload in a context.
#[derive(Clone, Copy)]
pub struct Key {
    url: UrlKey,
    stamp: u64,
}

/// Names a URL's place in the cache.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct UrlKey(i64);

impl UrlKey {
    pub fn of(url: &str) -> Self {
        Self(fingerprint(&[url.as_bytes()]) as i64)
    }
}

/// A reading in the form in which it is kept.
pub struct Entry(Key, Vec<u8>);

impl Entry {
    pub fn new(key: Key, reading: &Reading) -> Option<Self> {
        Some(Self(key, postcard::to_extend(reading, key.stamp.to_le_bytes().to_vec()).ok()?))
    }
}

impl ReadingCache {
    pub fn open(folder: &DataFolder, collection: &str) -> Self {
        let (mut open, stem) = (OPEN.lock(), folder.cache().join(collection));
        let afresh = |_| delete(&stem).map_err(Into::into).and_then(|()| Database::open(folder, &stem));
        let opened = this_program().and_then(|program| {
            Ok(Self { slot: Arc::new(Some(Database::open(folder, &stem).or_else(afresh)?).into()), program })
        });
        let cache = opened.inspect_err(|error| tracing::warn!("the crawl goes without a cache: {error}"));
        let cache = cache.unwrap_or_default();
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&cache.slot));
        cache
    }

    pub fn key(&self, context: &Context, payload: Sha256) -> Key {
        let stamp = fingerprint(&[&self.program.to_le_bytes(), &context.fingerprint().to_le_bytes(), &payload.0]);
        Key { url: UrlKey::of(context.url.as_str()), stamp }
    }

    pub fn get(&self, key: Key) -> Option<Reading> {
        let bytes = self.with(|database| database.get(key.url))??;
        postcard::from_bytes(bytes.strip_prefix(&key.stamp.to_le_bytes())?).ok()
    }

    /// It takes the place of the URL's last. Its capture must have been recorded, so that an erasure finds that.
    pub fn put(&self, Entry(key, bytes): &Entry) {
        self.with(|database| database.put(key.url, bytes));
    }

    /// Leaves only the readings of these URLs for the next crawl.
    pub fn close(&self, urls: &HashSet<UrlKey>) {
        self.with(|database| database.retain(urls));
        self.slot.lock().take();
    }

    fn with<T>(&self, action: impl FnOnce(&mut Database) -> Fallible<T>) -> Option<T> {
        let mut slot = self.slot.lock();
        let result = action(slot.as_mut()?);
        if let Err(error) = &result {
            let stem = slot.take()?.stem.clone();
            tracing::warn!("the cache {} has failed, and the next crawl begins another: {error}", stem.display());
            _ = delete(&stem);
        }
        result.ok()
    }
}

/// Deletes every cache of a data folder. The crawls that are running go on without theirs, so whatever they still
/// have in hand is not written either.
pub fn delete_all(folder: &DataFolder) -> Result<()> {
    let (open, caches) = (OPEN.lock(), folder.cache());
    for slot in open.iter().filter_map(Weak::upgrade) {
        slot.lock().take_if(|database| database.stem.starts_with(&caches));
    }
    let files = if caches.is_dir() { durable::entries(&caches)? } else { Vec::new() };
    let is_ours = |path: &&PathBuf| SUFFIXES.iter().any(|suffix| path.to_string_lossy().ends_with(suffix));
    files.iter().filter(is_ours).try_for_each(|path| durable::remove_if_present(path))
}

/// Deletes that of a collection which is not being crawled.
pub fn delete_for(folder: &DataFolder, collection: &str) -> Result<()> {
    delete(&folder.cache().join(collection))
}

fn delete(stem: &Path) -> Result<()> {
    SUFFIXES.iter().try_for_each(|suffix| durable::remove_if_present(&with_suffix(stem, suffix)))
}

fn with_suffix(stem: &Path, suffix: &str) -> PathBuf {
    stem.with_added_extension(suffix.trim_start_matches('.'))
}

/// It differs between builds, so no change to a parser or a hash has to remember the cache.
fn this_program() -> Fallible<u64> {
    let file = fs::metadata("/proc/self/exe")?;
    let numbers = [file.len() as i64, file.mtime(), file.mtime_nsec()].map(i64::to_le_bytes);
    Ok(fingerprint(&[SOFTWARE.as_bytes(), numbers.as_flattened()]))
}

struct Database {
    /// Its path, without the suffix.
    stem: PathBuf,
    /// A transaction is always open.
    connection: Connection,
    compressor: Compressor<'static>,
    decompressor: Decompressor<'static>,
    max_bytes: u64,
    is_full: bool,
    uncommitted_bytes: usize,
}

impl Database {
    fn open(folder: &DataFolder, stem: &Path) -> Fallible<Self> {
        durable::create_folder(&folder.cache())?;
        let connection = Connection::open(with_suffix(stem, SUFFIXES[0]))?;
        // The rows stand in the order of the crawl, which is much the order in which the next one reads them.
        connection.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
             PRAGMA temp_store = MEMORY; BEGIN;
             CREATE TABLE IF NOT EXISTS readings (url INTEGER NOT NULL UNIQUE, reading BLOB NOT NULL)",
        )?;
        let mut compressor = Compressor::new(COMPRESSION_LEVEL)?;
        compressor.include_checksum(true)?;
        let mut database = Self {
            stem: stem.into(),
            connection,
            compressor,
            decompressor: Decompressor::new()?,
            max_bytes: MAX_BYTES.min(folder.disk_bytes()? / MAX_SHARE_OF_THE_DISK),
            is_full: false,
            uncommitted_bytes: 0,
        };
        database.commit().map(|()| database)
    }

    /// `None` too if the row is damaged. It is then replaced like one that is out of date.
    fn get(&mut self, UrlKey(url): UrlKey) -> Fallible<Option<Vec<u8>>> {
        let mut inflate = |row: &[u8]| {
            let length = zstd::zstd_safe::get_frame_content_size(row).ok()??;
            self.decompressor.decompress(row, length.min(MAX_READING_BYTES) as usize).ok()
        };
        let mut query = self.connection.prepare_cached("SELECT reading FROM readings WHERE url = ?")?;
        Ok(query.query_row([url], |row| Ok(inflate(row.get_ref(0)?.as_blob()?))).optional()?.flatten())
    }

    fn put(&mut self, UrlKey(url): UrlKey, bytes: &[u8]) -> Fallible<()> {
        let row = self.compressor.compress(bytes)?;
        // A full cache still loses what is out of date, which makes room again.
        match self.is_full {
            true => self.connection.prepare_cached("DELETE FROM readings WHERE url = ?")?.execute([url])?,
            false => {
                self.connection.prepare_cached("REPLACE INTO readings VALUES (?, ?)")?.execute(params![url, row])?
            }
        };
        self.uncommitted_bytes += row.len();
        if self.uncommitted_bytes >= COMMIT_BYTES { self.commit() } else { Ok(()) }
    }

    fn retain(&mut self, wanted: &HashSet<UrlKey>) -> Fallible<()> {
        let mut others = Vec::new();
        for url in self.connection.prepare("SELECT url FROM readings")?.query_map([], |row| row.get(0))? {
            others.extend(Some(url?).filter(|&url| !wanted.contains(&UrlKey(url))));
        }
        for url in others {
            self.connection.prepare_cached("DELETE FROM readings WHERE url = ?")?.execute([url])?;
        }
        self.commit()
    }

    fn commit(&mut self) -> Fallible<()> {
        self.connection.execute_batch("COMMIT; BEGIN")?;
        let number = |name| self.connection.pragma_query_value(None, name, |row| row.get::<_, u32>(0)).map(u64::from);
        let used = number("page_count")?.saturating_sub(number("freelist_count")?) * number("page_size")?;
        (self.is_full, self.uncommitted_bytes) = (used >= self.max_bytes, 0);
        Ok(())
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // What cannot be committed is parsed again.
        _ = self.connection.execute_batch("COMMIT");
    }
}

#[cfg(test)]
mod tests {
    use yearbook_formats::http::Head;

    use super::*;
    use crate::discover::Discovery;
    use crate::model::candidate::{Candidate, Hop};

    const PAYLOAD: Sha256 = Sha256([1; 32]);

    fn folder() -> (tempfile::TempDir, DataFolder) {
        let root = tempfile::tempdir().unwrap();
        let folder = DataFolder::new(root.path());
        fs::create_dir(folder.warcs()).unwrap();
        (root, folder)
    }

    fn context(page: &str, hop: Hop, path: &str, fields: &[(&str, &str)]) -> Context {
        let page = Candidate::seed(format!("http://campus.test{page}").parse().unwrap());
        let mut head = Head::implied(Some("text/html"));
        fields.iter().for_each(|(name, value)| head.fields.set(name, value));
        Context::new(&page.child(page.url.join(path).unwrap(), hop), &head)
    }

    fn put(cache: &ReadingCache, path: &str) -> Key {
        let context = context("/", Hop::Embed, path, &[]);
        let found = Discovery::of(&context, &b"<a href=next>Next</a>"[..]);
        let key = cache.key(&context, PAYLOAD);
        cache.put(&Entry::new(key, &Reading::of(&context.url, found, &[])).unwrap());
        key
    }

    #[test]
    fn a_reading_is_found_only_while_all_that_it_depends_on_is_the_same() {
        let (_root, folder) = folder();
        put(&ReadingCache::open(&folder, "main"), "/a");
        let mut cache = ReadingCache::open(&folder, "main");
        let same = context("/", Hop::Embed, "/a", &[("Date", "today"), ("Set-Cookie", "a=b")]);
        assert_eq!(cache.get(cache.key(&same, PAYLOAD)).unwrap().links[0].url.path(), "/next");

        assert!(cache.get(cache.key(&same, Sha256([2; 32]))).is_none());
        for other in [
            context("/", Hop::Embed, "/b", &[]),
            context("/other/", Hop::Embed, "/a", &[]),
            context("/", Hop::Link, "/a", &[]),
            context("/", Hop::Sitemap, "/a", &[]),
            context("/", Hop::Embed, "/a", &[("content-type", "text/html; charset=koi8-r")]),
            context("/", Hop::Embed, "/a", &[("content-encoding", "br")]),
            context("/", Hop::Embed, "/a", &[("link", "</a.css>; rel=stylesheet")]),
            context("/", Hop::Embed, "/a", &[("refresh", "0; /b")]),
        ] {
            assert!(cache.get(cache.key(&other, PAYLOAD)).is_none(), "{other:?}");
        }
        cache.program += 1;
        assert!(cache.get(cache.key(&same, PAYLOAD)).is_none());
    }

    #[test]
    fn a_full_cache_takes_no_more_until_it_has_lost_some() {
        let (_root, folder) = folder();
        let cache = ReadingCache::open(&folder, "main");
        let keys: Vec<Key> = (0..1000).map(|number| put(&cache, &format!("/{number}"))).collect();
        cache.with(|database| {
            database.max_bytes = 50_000;
            database.commit()
        });
        assert!(cache.get(put(&cache, "/new")).is_none());
        cache.with(|database| database.retain(&HashSet::from_iter([keys[0].url])));
        assert!(cache.get(keys[0]).is_some() && cache.get(keys[1]).is_none());
        assert!(cache.get(put(&cache, "/new")).is_some());
    }

    #[test]
    fn a_running_crawl_writes_nothing_after_the_caches_are_deleted() {
        let (_root, folder) = folder();
        let cache = ReadingCache::open(&folder, "dept. of law");
        let before = put(&cache, "/a");
        delete_all(&folder).unwrap();
        assert!(cache.get(before).is_none() && cache.get(put(&cache, "/b")).is_none());
        drop(cache);
        assert_eq!(durable::entries(&folder.cache()).unwrap(), [""; 0].map(PathBuf::from));
    }
}
