//! A capture: a URL at a time.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::markup::Format;
use crate::{Sha1, Timestamp};

/// Where a record starts: the offset of its gzip member in a file of `warcs/`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Location {
    pub warc: Arc<str>,
    pub offset: u64,
}

/// The type of the capture's WARC record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Response,
    /// The payload is that of an earlier record, its original.
    Revisit,
    /// A payload with no HTTP message round it.
    Resource,
}

#[derive(Clone, Debug, Serialize)]
pub struct Capture {
    pub url: Arc<str>,
    #[serde(rename = "timestamp")]
    pub time: Timestamp,
    pub status: u16,
    /// In lower case, without parameters; empty if none was given.
    #[serde(rename = "mime")]
    pub media_type: Arc<str>,
    pub kind: Kind,
    /// Of the payload. `None` for a revisit whose original has not arrived.
    pub digest: Option<Sha1>,
    /// Of the payload, in bytes.
    pub size: u64,
    pub truncated: bool,
    /// The certificate of the https server could not be verified.
    pub unverified: bool,
    /// Empty for what another program captured.
    pub collection: Arc<str>,
    #[serde(flatten)]
    pub location: Location,
    /// Of the record in its file, in bytes.
    pub length: u64,
    #[serde(skip)]
    pub(crate) version: Option<u64>,
}

impl Capture {
    /// Captures sort by time, and within a second by their place in the WARCs.
    pub(crate) fn order(&self) -> (Timestamp, &Location) {
        (self.time, &self.location)
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn is_redirect(&self) -> bool {
        matches!(self.status, 301 | 302 | 303 | 307 | 308)
    }

    /// Whether it is HTML. One with no stated type is if it was found to have a text.
    pub fn is_page(&self) -> bool {
        Format::named(&self.media_type).map_or(self.version.is_some(), |format| format == Format::Html)
    }

    /// Whether the capture tells what stood at its URL. A busy or broken server, or part of a file, does not.
    pub fn is_conclusive(&self) -> bool {
        let passing = matches!(self.status, ..200 | 206 | 304 | 408 | 429 | 500..);
        !passing && !self.truncated && self.digest.is_some()
    }

    /// Whether two captures show the same: the same text if they have one, and otherwise the same bytes.
    pub fn says_the_same(&self, other: &Self) -> bool {
        let same_text = self.url == other.url && self.version.is_some() && self.version == other.version;
        same_text || (self.status, self.digest) == (other.status, other.digest)
    }
}

/// How a capture compares with the last conclusive one of the same exact URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    First,
    Changed,
    Unchanged,
    Inconclusive,
}

/// The change that each of some captures shows. They must be in order.
pub fn changes(captures: &[Capture]) -> Vec<Change> {
    let mut last = HashMap::new();
    let change = |capture| match Capture::is_conclusive(capture).then(|| last.insert(&capture.url, capture)) {
        None => Change::Inconclusive,
        Some(None) => Change::First,
        Some(Some(earlier)) if capture.says_the_same(earlier) => Change::Unchanged,
        Some(Some(_)) => Change::Changed,
    };
    captures.iter().map(change).collect()
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::First => "first",
            Self::Changed => "changed",
            Self::Unchanged => "unchanged",
            Self::Inconclusive => "incomplete",
        })
    }
}
