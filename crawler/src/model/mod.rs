//! The values that the stages of a crawl pass to each other. Nothing here uses the network or the disk.

pub(crate) mod area;
pub mod budget;
pub(crate) mod candidate;
pub mod confinement;
pub mod host_policy;
pub mod hours;
pub(crate) mod identity;
pub mod login;
pub(crate) mod outcome;
pub mod overrule;
pub mod patterns;
pub mod plan;
pub mod policy;
pub mod progress;
pub mod proxy;
pub(crate) mod recent;
pub mod replay;
pub mod seeds;
pub(crate) mod validators;
