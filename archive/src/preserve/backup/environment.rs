//! What a backup needs from the program that runs it.

use std::collections::BTreeSet;
use std::{fmt, io};

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use yearbook_formats::quantity::{count, size};

use super::destination::Destination;
use super::s3::S3Access;

/// The settings, crawls and runtime of the installation whose archive is backed up.
pub trait Environment {
    /// Runs the requests to the destination.
    fn runtime(&self) -> &Handle;

    /// A backup or a restore gives up when this is cancelled.
    fn stop(&self) -> &CancellationToken;

    /// Where the settings send backups.
    fn destination(&self) -> Option<Destination>;

    /// What the settings say about S3. It counts before what a command brings.
    fn s3_access(&self) -> S3Access;

    /// For requests to S3.
    fn http_client(&self) -> anyhow::Result<reqwest::Client>;

    /// For requests that must not pass a proxy.
    fn direct_http_client(&self) -> anyhow::Result<reqwest::Client>;

    /// The ids of the crawls that are running or will continue.
    fn unfinished_crawls(&self) -> anyhow::Result<BTreeSet<String>>;

    /// Whether a path in the data folder is that of a collection's seed list.
    fn is_seed_list(&self, path: &str) -> bool;

    /// Whether a seed list, or `yearbook.toml`, can be used as it is now.
    fn is_valid(&self, path: &str) -> bool;
}

/// Receives what a backup or a restore has to report.
pub trait Observer {
    /// A line for the user.
    fn note(&mut self, line: &str);

    /// An error stops the work.
    fn progress(&mut self, step: Step, file: &str) -> io::Result<()>;
}

/// How far the work is. It displays as a phrase.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    phase: Phase,
    /// How many files are done.
    pub done: u64,
    /// Zero while it is not known.
    pub total: u64,
    bytes: u64,
}

#[derive(Clone, Copy, Debug)]
enum Phase {
    Sending,
    Restoring,
    Indexing,
}

impl Step {
    pub(super) const INDEXING: Self = Self { phase: Phase::Indexing, done: 0, total: 0, bytes: 0 };

    pub(super) fn sending(done: u64, total: u64, bytes: u64) -> Self {
        Self { phase: Phase::Sending, done, total, bytes }
    }

    pub(super) fn restoring(done: u64, total: u64, bytes: u64) -> Self {
        Self { phase: Phase::Restoring, done, total, bytes }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { phase, done, total, bytes } = *self;
        match phase {
            Phase::Sending => write!(out, "{done} of {} backed up, {} sent", count(total, "file"), size(bytes)),
            Phase::Restoring => write!(out, "{done} of {} checked, {} restored", count(total, "WARC"), size(bytes)),
            Phase::Indexing => out.write_str("indexing"),
        }
    }
}

/// For work that nobody watches.
pub struct Unobserved;

impl Observer for Unobserved {
    fn note(&mut self, _: &str) {}

    fn progress(&mut self, _: Step, _: &str) -> io::Result<()> {
        Ok(())
    }
}
