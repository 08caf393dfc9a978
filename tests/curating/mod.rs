//! Running the archive through its pages.

mod administration;
mod collections;
mod crawls;
