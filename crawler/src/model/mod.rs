//! The values that the stages of a crawl pass to each other. Nothing here uses the network or the disk.

pub(crate) mod area;
pub(crate) mod candidate;
pub(crate) mod extensions;
pub mod hours;
pub(crate) mod outcome;
pub mod patterns;
pub mod policy;
pub mod seeds;
pub(crate) mod validators;
