//! Watching and controlling a crawl from another thread.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::model::progress::{Activity, Progress, State, Totals};

/// The link between a running crawl and the threads that watch it. The crawl sees an order within 50 ms.
#[derive(Default)]
pub struct Control {
    progress: Mutex<Progress>,
    outages: Mutex<BTreeMap<String, String>>,
    stop: Mutex<Option<State>>,
    pause: Mutex<Option<bool>>,
    is_under_way: Mutex<bool>,
}

impl Control {
    /// A control for the same crawl's next run. It has the progress and the pause order, and no order to stop.
    pub fn for_restart(&self) -> Self {
        Self { progress: self.progress().into(), pause: self.pause_order().into(), ..Self::default() }
    }

    /// Stops the crawl in this state. [`State::Unfinished`] only interrupts it, and never replaces an order to end it.
    pub fn end_as(&self, state: State) {
        let mut stop = self.stop.lock();
        *stop = stop.filter(|&ordered| ordered != State::Unfinished).or(Some(state));
    }

    /// The state that the crawl has been ordered to stop in, if any.
    pub fn stop_order(&self) -> Option<State> {
        *self.stop.lock()
    }

    /// Pauses or resumes. Pausing abandons the fetches under way, and their URLs stay queued.
    pub fn set_paused(&self, paused: bool) {
        *self.pause.lock() = Some(paused);
    }

    /// The last value given to [`set_paused`](Self::set_paused). With `None`, the crawl stays as it was saved.
    pub fn pause_order(&self) -> Option<bool> {
        *self.pause.lock()
    }

    /// A copy of the latest progress.
    pub fn progress(&self) -> Progress {
        self.progress.lock().clone()
    }

    /// The last error of each origin that is down.
    pub fn outages(&self) -> BTreeMap<String, String> {
        self.outages.lock().clone()
    }

    /// Whether the crawl's queues, as stored and as in the progress, reflect its plan yet.
    pub fn is_under_way(&self) -> bool {
        *self.is_under_way.lock()
    }

    pub(super) fn report_under_way(&self, totals: Totals) {
        self.progress.lock().totals = totals;
        *self.is_under_way.lock() = true;
    }

    pub(crate) fn update_progress(&self, update: impl FnOnce(&mut Progress)) {
        update(&mut self.progress.lock());
    }

    pub(crate) fn set_activity(&self, activity: Activity) {
        self.progress.lock().activity = activity;
    }

    pub(super) fn report_outage(&self, origin: &str, error: &str) {
        self.outages.lock().insert(origin.into(), error.into());
    }

    pub(super) fn clear_outage(&self, origin: &str) {
        self.outages.lock().remove(origin);
    }
}
