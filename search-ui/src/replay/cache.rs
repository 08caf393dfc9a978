//! What replay has made lately, kept in memory up to a number of bytes.

use lru::LruCache;
use parking_lot::Mutex;

/// What an entry is reckoned to take besides its bytes, which bounds their number.
const ENTRY_BYTES: usize = 1 << 10;

/// A SHA-256 of all that an entry depends on.
pub type Key = [u8; 32];

/// It forgets what has been unused for longest.
pub struct Cache<V> {
    max_bytes: usize,
    contents: Mutex<Contents<V>>,
}

struct Contents<V> {
    /// Each with its size.
    entries: LruCache<Key, (V, usize)>,
    total: usize,
}

impl<V: Clone> Cache<V> {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, contents: Mutex::new(Contents { entries: LruCache::unbounded(), total: 0 }) }
    }

    pub fn get(&self, key: &Key) -> Option<V> {
        self.contents.lock().entries.get(key).map(|(value, _)| value.clone())
    }

    pub fn insert(&self, key: Key, value: V, bytes: usize) {
        let Contents { entries, total } = &mut *self.contents.lock();
        *total += bytes + ENTRY_BYTES;
        *total -= entries.put(key, (value, bytes + ENTRY_BYTES)).map_or(0, |(_, old)| old);
        while *total > self.max_bytes
            && let Some((_, (_, oldest))) = entries.pop_lru()
        {
            *total -= oldest;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_that_was_used_least_lately_goes() {
        let cache = Cache::new(3 * ENTRY_BYTES);
        [1, 1, 2].into_iter().for_each(|own| cache.insert([own; 32], own, 100));
        cache.get(&[1; 32]);
        cache.insert([3; 32], 3, 100);
        assert_eq!([1, 2, 3].map(|own| cache.get(&[own; 32])), [Some(1), None, Some(3)]);
    }
}
