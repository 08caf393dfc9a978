//! How the archive collects. [`engine`] holds the whole pipeline; each other module answers one question in it.

pub mod engine;
pub mod erasure;
pub mod error;
pub mod fetch;
pub mod model;
pub mod report;
pub mod runner;

mod browser;
mod discover;
mod frontier;
mod scope;
mod visit;

/// Settings for property tests: the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
