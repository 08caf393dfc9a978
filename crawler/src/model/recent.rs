//! A map of bounded size, which forgets what has not been used for longest.

use std::collections::HashMap;
use std::hash::Hash;

/// It holds at most twice this.
const GENERATION_BYTES: usize = 16 << 20;

pub struct Recent<K, V> {
    /// Each value with its size.
    young: HashMap<K, (V, usize)>,
    old: HashMap<K, (V, usize)>,
    young_bytes: usize,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self { young: HashMap::new(), old: HashMap::new(), young_bytes: 0 }
    }
}

impl<K: Copy + Eq + Hash, V: Clone + Default> Recent<K, V> {
    const ENTRY_BYTES: usize = size_of::<(K, (V, usize))>();

    /// The default for a key that is unknown or forgotten.
    pub fn get(&mut self, key: K) -> V {
        if let Some((value, bytes)) = self.old.remove(&key) {
            self.insert(key, value, bytes);
        }
        self.young.get(&key).map(|(value, _)| value.clone()).unwrap_or_default()
    }

    /// `bytes` is what the value holds outside itself.
    pub fn insert(&mut self, key: K, value: V, bytes: usize) {
        if self.young_bytes > GENERATION_BYTES {
            (self.old, self.young_bytes) = (std::mem::take(&mut self.young), 0);
        }
        self.remove(key);
        self.young_bytes += Self::ENTRY_BYTES + bytes;
        self.young.insert(key, (value, bytes));
    }

    pub fn remove(&mut self, key: K) {
        self.old.remove(&key);
        self.young_bytes -= self.young.remove(&key).map_or(0, |(_, bytes)| Self::ENTRY_BYTES + bytes);
    }
}
