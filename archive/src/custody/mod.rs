//! What `custody/` holds: the access rules, the audit trail and the checksums. All of it is text.

mod audit;
pub mod checksums;
mod pattern;
mod rules;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{DataFolder, Result, Timestamp, durable};
pub use audit::Act;
pub use pattern::{Hosts, UrlPattern};
pub use rules::{Effect, InForce, Release, Rule, Rules};

pub(crate) struct Custody {
    folder: PathBuf,
    /// Held while the rules are changed, so that no change is lost.
    changing: Mutex<()>,
    /// Held to write to the audit trail.
    pub recording: Mutex<()>,
    in_force: Mutex<Arc<InForce>>,
}

impl Custody {
    /// Rules that cannot be read are an error: without them, what was taken down would show.
    pub fn open(folder: &DataFolder) -> Result<Self> {
        let rules = durable::read_json(&folder.custody().join("rules.json"))?;
        let in_force = Arc::new(InForce::new(rules, Timestamp::now())).into();
        Ok(Self { folder: folder.custody(), changing: Mutex::default(), recording: Mutex::default(), in_force })
    }

    /// As of now, so that an embargo ends by itself.
    pub fn in_force(&self) -> Arc<InForce> {
        let (mut in_force, now) = (self.in_force.lock(), Timestamp::now());
        if !in_force.holds_at(now) {
            *in_force = Arc::new(InForce::new(in_force.rules.clone(), now));
        }
        in_force.clone()
    }

    /// Changes the rules, if `change` gives an act to record. The act is durable first, so no change goes unrecorded.
    pub fn change(&self, change: impl FnOnce(&mut Rules) -> Option<Act>) -> Result<bool> {
        let _one_at_a_time = self.changing.lock();
        let mut rules = self.in_force().rules.clone();
        let Some(act) = change(&mut rules) else { return Ok(false) };
        self.record(act)?;
        durable::write_json(&self.folder.join("rules.json"), &rules)?;
        *self.in_force.lock() = Arc::new(InForce::new(rules, Timestamp::now()));
        Ok(true)
    }

    pub fn record(&self, act: Act) -> Result<()> {
        let _alone = self.recording.lock();
        audit::append(&self.folder, &act)
    }

    pub fn trail(&self) -> Result<Vec<Act>> {
        audit::read(&self.folder)
    }
}
