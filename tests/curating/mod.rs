//! Running the archive through its pages.

mod collections;
mod crawls;
mod upkeep;
