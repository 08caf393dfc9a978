//! What the archive holds: WARC files, and the index that is derived from them.
//!
//! The modules are layers, and each imports only those after it in this list.
//!
//! | Module | Job |
//! |---|---|
//! | [`archive`] | Opens a data folder, and connects the parts |
//! | [`recording`] | What a running crawl needs |
//! | [`transfer`] | Import, export and attach |
//! | [`preserve`] | Fixity, erasure, rebuild and backup |
//! | [`query`] | Page history, search, comparison and research |
//! | [`access`] | Takedown rules, accounts, and the filtered view that is all that `query` is given |
//! | [`index`] | Shards, spans and the ledger |
//! | [`store`] | The data folder, the recorder and deduplication |

#![deny(missing_docs)]

pub mod access;
pub mod archive;
pub mod error;
pub mod index;
pub mod preserve;
pub mod query;
pub mod recording;
pub mod store;
pub mod transfer;

/// Settings for property tests: the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
