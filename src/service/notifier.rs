//! Wakes the server's loops before their time: when a crawl has ended, the settings are to be read, or it is to stop.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct Notifier {
    count: Mutex<u64>,
    changed: Condvar,
}

impl Notifier {
    pub fn notify(&self) {
        *self.count.lock() += 1;
        self.changed.notify_all();
    }

    /// `seen` counts the notifications that this listener knows of, so one that came while it was busy is not lost.
    pub fn wait(&self, seen: &mut u64, timeout: Duration) {
        let mut count = self.count.lock();
        self.changed.wait_while_for(&mut count, |count| *count == *seen, timeout);
        *seen = *count;
    }
}
