//! Compressors that are not in use. Setting one up takes longer than compressing a revisit does.

use std::sync::Mutex;

/// Each takes about 0.5 MB.
const MAX_SPARES: usize = 4;

/// All threads share them, since the last to be used is still in the processor's cache.
pub(super) struct Spares<T>(Mutex<Vec<T>>);

impl<T> Spares<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn take(&self) -> Option<T> {
        self.0.lock().ok()?.pop()
    }

    pub fn keep(&self, spare: T) {
        if let Some(mut spares) = self.0.lock().ok().filter(|spares| spares.len() < MAX_SPARES) {
            spares.push(spare);
        }
    }
}
