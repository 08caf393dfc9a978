//! Which URLs are fetched without credentials: unsafe links that the settings allow, and all that only they lead to.

use rusqlite::params;

use super::Frontier;
use crate::error::Result;
use crate::model::candidate::{Anonymity, Priority};
use crate::model::outcome::Cause;

impl Frontier {
    /// Notes that a URL is itself an unsafe link, so that no other link to it ends its anonymity.
    pub fn mark_unsafe(&self, id: i64) -> Result<()> {
        self.run("UPDATE urls SET anonymity = ? WHERE id = ?", params![Anonymity::Own as u8, id]).map(drop)
    }

    /// For a URL with inherited anonymity that an ordinary page turns out to lead to. Returns whether it was queued
    /// again.
    pub(super) fn end_anonymity(&self, id: i64, priority: Priority) -> Result<bool> {
        let sql = "UPDATE urls SET anonymity = ?, priority = min(priority, ?) WHERE id = ?";
        self.run(sql, params![Anonymity::None as u8, priority.0, id])?;
        self.repeat_if_ordinary(id)
    }

    /// Queues a URL that has answered an anonymous request, if it is no longer anonymous. Returns whether it did.
    pub fn repeat_if_ordinary(&self, id: i64) -> Result<bool> {
        let condition = "id = ? AND anonymity = ? AND state = 'done' AND (status > 0 OR cause = ?)";
        let values = params![id, Anonymity::None as u8, Cause::SignInRequired.stored_name()];
        Ok(!self.requeue(condition, values)?.is_empty())
    }
}
