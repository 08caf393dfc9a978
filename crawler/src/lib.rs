//! How the archive collects. [`crawl`] holds the whole pipeline; each other module answers one question in it.

mod browser;
mod candidate;
mod crawl;
mod crawler;
mod discover;
mod endings;
mod erasure;
mod error;
mod explain;
mod fetch;
mod frontier;
mod gate;
mod guard;
mod history;
mod hosts;
mod hours;
mod logged;
mod outcome;
mod policy;
mod report;
mod robots;
mod scope;
mod seeds;
mod sign_in;
mod traps;
mod visit;

pub use crawl::WAITING_FOR_ROOM;
pub use crawler::{Control, Crawler, Plan, Wanted};
pub use erasure::clean_logs;
pub use error::{Error, Result};
pub use explain::{Explanation, explain, test_scope};
pub use fetch::{read_certificates, service_client};
pub use history::{CrawlSummary, Progress, SeedOutcome, State, Totals, all_crawls, crawls, find_crawl};
pub use hosts::HostTotals;
pub use hours::Hours;
pub use logged::Logged;
pub use policy::{Budget, Credentials, HostOverrides, HostPattern, HostPolicy, Policy, Robots};
pub use report::{Finding, Reason, Verdict};
pub use scope::{Pattern, Patterns};
pub use seeds::{BadSeed, Entry, SeedList};

/// Settings for property tests: the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
