//! Traps: families of URLs that keep bringing nothing new, such as calendars, facets and growing paths.
//!
//! `discover::novelty` judges each response fresh or stale. A link from a fresh page is firm, and is always fetched. A
//! link from a stale page is doubtful. It is fetched only until too many such fetches in a row have been stale in its
//! [`family`]. A stale page that leads to something fresh, as a gallery page leads to its picture, is credited with it
//! afterwards. `engine::traps` weighs this evidence, and keeps it in the frontier.

pub mod family;
pub mod tokens;

use std::hash::{BuildHasher, Hash};

/// The same within one build of the program. Nothing that outlives a crawl may depend on it.
pub fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
