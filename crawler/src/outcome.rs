//! What came of a URL.

use std::sync::Arc;
use std::time::Duration;

use url::Url;
use yearbook_archive::{Recorded, Sha1, Truncation};

use crate::candidate::Candidate;
use crate::validators::Validators;

/// Why a URL has no answer. The numbers are Heritrix's status codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Dns = -1,
    Connect = -2,
    Broken = -3,
    Timeout = -4,
    Internal = -5,
    Unfetchable = -7,
    RobotsUnavailable = -61,
    OutOfScope = -5000,
    /// By the address guard, or because the server is a yearbook archive.
    Guarded = -5002,
    Robots = -9998,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{detail}")]
pub struct Failure {
    pub cause: Cause,
    pub detail: String,
}

impl Failure {
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self { cause, detail: detail.into() }
    }

    /// Whether it may be gone at the next attempt.
    pub fn is_passing(&self) -> bool {
        matches!(self.cause, Cause::Dns | Cause::Connect | Cause::Broken | Cause::Timeout | Cause::RobotsUnavailable)
    }

    /// Whether a rule decided it, rather than a fault.
    pub fn is_deliberate(&self) -> bool {
        matches!(self.cause, Cause::OutOfScope | Cause::Guarded | Cause::Robots)
    }
}

/// An answer that is in the WARC.
#[derive(Clone, Debug)]
pub struct Captured {
    pub status: u16,
    pub media_type: String,
    pub size: u64,
    pub digest: Sha1,
    pub began: chrono::DateTime<chrono::Utc>,
    pub took: Duration,
    pub recorded: Recorded,
    pub truncation: Option<Truncation>,
    pub unverified: bool,
    pub redirect: Option<Url>,
    /// For asking conditionally next time, where that is safe.
    pub validators: Option<Arc<Validators>>,
    /// The validators that an earlier crawl noted are unchanged, and the bytes are not.
    pub validators_lied: bool,
}

pub enum Outcome {
    Captured(Captured, Vec<Candidate>),
    Failed(Failure),
    /// The attempt failed in a way that may pass, and nothing was recorded.
    Retry {
        host_at_fault: bool,
    },
    /// The origin's `robots.txt` could not be had, so nothing may be fetched from it yet.
    OriginDown(Failure),
    /// The crawl is stopping, and the URL stays queued.
    Abandoned,
}
