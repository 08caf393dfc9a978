//! Running the archive through its pages.

mod administration;
mod anonymity;
mod api;
mod collections;
mod crawls;
mod descriptions;
mod exclusions;
mod explanations;
mod inventory;
mod narrow_seeds;
pub mod overrules;
mod pauses;
mod test_crawls;
mod workbooks;
