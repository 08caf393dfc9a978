//! Authentication and authorisation: who the caller is, and what they may do.
//!
//! Archived scripts run on the replay origin. It knows a reader by a replay token that can only read, and it has no
//! route that changes anything. The pages origin knows the session, and accepts a change only from its own pages.

pub(crate) mod authorize;
pub(crate) mod caller;
pub(crate) mod cookies;
pub(crate) mod hashing;
pub mod permission;
pub(crate) mod receipts;
pub(crate) mod saved_forms;
pub(crate) mod sessions;
pub mod settings;
pub(crate) mod state;
pub(crate) mod throttle;
