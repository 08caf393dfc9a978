//! How the archive collects. [`runner::Crawler`] runs a crawl, and [`engine`] has its loop.
//!
//! Each module imports only from those below it in this list.
//!
//! | Module | Its job |
//! |---|---|
//! | [`runner`] | Runs a crawl from its plan to its summary |
//! | [`erasure`] | Removes erased URLs from the crawls' files |
//! | [`report`] | Statistics, findings and the verdict |
//! | [`engine`] | The crawl loop and its shutdown order |
//! | `browser` | Opens captured pages in Chromium |
//! | `visit` | One URL: `robots.txt`, the fetch, its links and its record |
//! | `frontier` | Every URL of a crawl, and the queues, in SQLite |
//! | [`fetch`] | One HTTP exchange, with politeness and the address filter |
//! | `discover` | The links in a response, and whether its content is new |
//! | [`scope`] | Which URLs are fetched: seeds, `robots.txt`, unsafe links and traps |
//! | [`model`] | The plan, seed lists, the policy, candidates and outcomes |
//! | [`error`] | What stops a crawl |

#![deny(missing_docs)]

mod browser;
mod discover;
pub mod engine;
pub mod erasure;
pub mod error;
pub mod fetch;
mod frontier;
pub mod model;
pub mod report;
pub mod runner;
pub mod scope;
mod visit;

/// Settings for property tests: the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
