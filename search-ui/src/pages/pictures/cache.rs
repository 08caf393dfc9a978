//! Thumbnails, so that each is made once however many readers ask for it.
//!
//! An entry is found by what identifies its payload, which the caller has just had from the reader's view. So it is
//! never stale, and cannot show what has been taken down. Nothing is written to disk, where an erasure would miss it.

use std::sync::LazyLock;

use axum::body::Bytes;
use lru::LruCache;
use parking_lot::Mutex;
use yearbook_extract::pictures::PictureError;

/// Room for about 1,500 thumbnails.
const MAX_BYTES: usize = 32 << 20;
/// What an entry is reckoned to take besides its file, so that failures are bounded too.
const ENTRY_BYTES: usize = 256;

/// A media type and a file, or why there is none.
pub type Made = Result<(&'static str, Bytes), PictureError>;

struct Cache {
    thumbnails: LruCache<String, Made>,
    bytes: usize,
}

static CACHE: LazyLock<Mutex<Cache>> =
    LazyLock::new(|| Mutex::new(Cache { thumbnails: LruCache::unbounded(), bytes: 0 }));

pub fn get(key: &str) -> Option<Made> {
    CACHE.lock().thumbnails.get(key).cloned()
}

pub fn insert(key: String, made: Made) {
    let size = |made: &Made| ENTRY_BYTES + made.as_ref().map_or(0, |(_, file)| file.len());
    let cache = &mut *CACHE.lock();
    cache.bytes += size(&made);
    cache.bytes -= cache.thumbnails.put(key, made).as_ref().map_or(0, size);
    while cache.bytes > MAX_BYTES
        && let Some((_, oldest)) = cache.thumbnails.pop_lru()
    {
        cache.bytes -= size(&oldest);
    }
}
