//! Wakes the server's loops before their time: when a crawl has ended, the settings are to be read, or it is to stop.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct Bell {
    rings: Mutex<u64>,
    rung: Condvar,
}

impl Bell {
    pub fn ring(&self) {
        *self.rings.lock() += 1;
        self.rung.notify_all();
    }

    /// `heard` counts the rings that this listener knows of, so one that came while it was busy is not lost.
    pub fn wait(&self, heard: &mut u64, patience: Duration) {
        let mut rings = self.rings.lock();
        self.rung.wait_while_for(&mut rings, |rings| *rings == *heard, patience);
        *heard = *rings;
    }
}
