//! Keeps the archive whole: fixity checks, erasure, rebuilding the index, and backups.

pub mod backup;
pub mod erasure;
pub mod fixity;
pub mod rebuild;
pub(crate) mod shares;
pub mod timestamps;
