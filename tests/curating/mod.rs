//! Running the archive through its pages.

mod administration;
mod anonymity;
mod collections;
mod crawls;
mod exclusions;
mod explanations;
pub mod overrules;
mod pauses;
mod workbooks;
