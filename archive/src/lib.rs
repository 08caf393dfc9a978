//! What the archive holds: WARC files, and the index that is derived from them.
//!
//! Records come in through a [`Recorder`] or [`Archive::import`], and are indexed by reading them back from the
//! files. They go out through a [`View`], which exists only for a named [`Reader`].

pub mod address;
mod archive;
mod attach;
mod capture;
mod census;
pub mod clock;
pub mod cluster;
pub mod compare;
mod copies;
mod custody;
mod digest;
pub mod durable;
mod erase;
mod error;
pub mod export;
mod fixity;
mod folder;
pub mod http;
pub mod import;
mod index;
mod ingest;
mod integrity;
pub mod markup;
mod month;
mod payload;
mod rebuild;
mod recovery;
pub mod research;
mod reserve;
mod restate;
pub mod search;
mod surt;
mod takedown;
mod text;
mod time;
mod view;
pub mod warc;

pub use archive::{Archive, Holdings, Limits, WarcSummary};
pub use attach::Attached;
pub use capture::{Capture, Change, Kind, Location, changes};
pub use census::{Census, Counted, Pages};
pub use copies::{Adopted, Sealed};
pub use custody::{Act, Effect, Hosts, InForce, Relation, Release, Rule, Rules, UrlPattern};
pub use digest::{Digester, Digests, Sha1, Sha256};
pub use erase::{Damage, LogCleaner};
pub use error::{At, Error, Result};
pub use fixity::{Finding, Rota, Verification};
pub use folder::{DataFolder, Ownership};
pub use index::{LedgerEntry, ShardSummary, Stretch};
pub use ingest::{Exchange, Place, Provenance, Recorded, Recorder, Reopened, Spool, SpooledBody, Truncation};
pub use month::Month;
pub use payload::Message;
pub use surt::{parse_typed_url, surt};
pub use takedown::{Lift, Match, Order, Preview, Shown};
pub use text::{Line, Metadata, READER_COMMAND, Type, language_code, language_name, read_for_parent};
pub use time::{BadDate, Period, Timestamp};
pub use view::{
    Alteration, Check, Difference, Event, Evidence, Files, Folder, Listing, MAX_COUNTED, Part, Preference, Prose,
    Reach, Reader, RecordEvidence, Run, Site, Standing, Statement, Subfolder, Timeline, Unreadable, UrlSummary, View,
};

/// The name and version that go into `warcinfo` records and the `User-Agent` header.
pub const SOFTWARE: &str = concat!("yearbook/", env!("CARGO_PKG_VERSION"));

/// A header on everything that yearbook serves, by which its crawler knows the archive under any name or proxy.
pub const ARCHIVE_HEADER: &str = "yearbook-archive";

/// Longer URLs are neither crawled nor indexed. Common servers refuse them too.
pub const MAX_URL_BYTES: usize = 8192;

/// Settings for property tests: the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
