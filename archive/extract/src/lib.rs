//! What a payload contains. [`payload::extract`] is the way in for text, and [`markup`] for the URLs in HTML and CSS.
//!
//! Every result depends on the payload and its HTTP head alone, so it can be derived again at any time.

#![deny(missing_docs)]

pub mod compounds;
pub mod documents;
pub mod interception;
pub mod language;
pub mod markup;
mod page;
pub mod payload;
pub mod pictures;
pub mod stems;
pub mod text;
pub mod tokens;

/// Settings for property tests: the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
pub mod vocabulary;
