//! Traps: families of URLs that keep bringing nothing new. docs/crawling.md gives the rules as a curator meets them.
//!
//! [`novelty`] judges each answer fresh or stale. A link from a fresh page is firm, and is always fetched. A link
//! from a stale page is doubtful, and is fetched only while its [`family`] has not had too many such fetches in a row
//! come to nothing. A stale page that leads to something fresh, as a gallery page leads to its picture, is credited
//! with it afterwards. The tallies are kept in the frontier.

pub mod family;
pub mod tokens;

use std::hash::{BuildHasher, Hash};

/// The same within one build of the program. Nothing that outlives a crawl may depend on it.
pub fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
