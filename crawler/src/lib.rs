//! How the archive collects. [`crawl`] holds the whole pipeline; each other module answers one question in it.

mod candidate;
mod crawl;
mod crawl_log;
mod discover;
mod error;
mod fetch;
mod frontier;
mod gate;
mod guard;
mod history;
mod outcome;
mod policy;
mod queues;
mod robots;
mod scope;
mod seeds;
mod validators;
mod visit;

pub use crawl::{Control, Crawler, Plan};
pub use error::{Error, Result};
pub use history::{CrawlSummary, Progress, SeedOutcome, State, Totals, crawls};
pub use policy::{HostOverrides, HostPattern, HostPolicy, Policy, Robots};
pub use seeds::{BadSeed, Entry, SeedList};

/// Settings for property tests: the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
