//! The standards that a web archive is made of. Nothing here knows of a data folder or an index.

#![deny(missing_docs)]

pub mod address;
pub mod digest;
pub mod error;
pub mod http;
pub mod media;
pub mod parameters;
pub mod product;
pub mod quantity;
pub mod surt;
pub mod time;
pub mod warc;

/// Settings for property tests: the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
