//! Traps: families of URLs that keep bringing nothing new, such as calendars, facets and growing paths.
//!
//! A page with new words or figures is fresh, and any other is stale. A link from a fresh page is firm, and is always
//! fetched. So is what any page needs in order to display. A link from a stale page is doubtful. It is fetched only
//! until too many such fetches in a row have been stale in its [`family`]. A stale page that leads to something fresh,
//! as a gallery page leads to its picture, is credited with it afterwards.
//!
//! `discover::novelty` finds what is new, `visit::controls` tells it from noise and asks for a [`made_up`] URL, and
//! `engine::traps` weighs all this. No evidence is kept from one crawl for the next.

pub mod dates;
pub mod family;
pub mod made_up;
pub mod tokens;

use std::hash::{BuildHasher, Hash};

/// The same within one build of the program. Nothing that another build will read may depend on it.
pub fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
