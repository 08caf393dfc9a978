//! Authentication and authorisation: who the caller is, and what they may do.
//!
//! Archived scripts run on the replay origin. It knows a reader by a replay token that can only read, and it has no
//! route that changes anything. The pages origin knows the session, and accepts a change only from its own pages.

#[allow(missing_docs)]
pub mod accounts;
pub(crate) mod authorize;
pub(crate) mod caller;
pub(crate) mod cookies;
pub(crate) mod hashing;
pub mod permission;
pub(crate) mod receipts;
pub(crate) mod saved_forms;
pub mod secrets;
pub(crate) mod sessions;
pub mod settings;
pub(crate) mod state;
pub(crate) mod throttle;

use serde::{Deserialize, Serialize};

use secrets::{derived, hash_of, new_secret};
use settings::Access;

/// What someone who has signed in may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Reads everything that is not taken down.
    Reader,
    /// Also runs the archive.
    Curator,
}

impl std::fmt::Display for Role {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(if *self == Self::Reader { "reader" } else { "curator" })
    }
}
