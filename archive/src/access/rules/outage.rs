//! An outage as `rules.json` has it: captures that a curator has declared inconclusive, since they show only a notice.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_formats::digest::fingerprint;
use yearbook_formats::surt::{MatchType, surt};
use yearbook_formats::time::{Period, Timestamp};

use super::UrlPattern;
use crate::store::capture::Capture;

/// A period in which a site showed a notice in place of its pages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outage {
    /// The same for the same site and start, so that an outage that goes on is extended.
    pub id: String,
    /// Where it was.
    pub site: Site,
    /// When it was.
    pub period: Period,
    /// The fingerprints of the captures that show the notice. They are listed, so that no change to the way in which
    /// texts are read can make it cover others.
    pub captures: BTreeSet<String>,
    /// As the curator typed it.
    pub reason: String,
    /// Who marked it.
    pub by: String,
    /// When it was marked.
    pub time: Timestamp,
}

/// The URLs that an outage is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Site {
    /// On every port, with and without `www`.
    Host(String),
    /// A prefix or a domain.
    Urls(UrlPattern),
}

impl Outage {
    /// The action of the audit entry for a mark.
    pub(crate) const ADD: &str = "outage add";
    /// The same for its removal.
    pub(crate) const REMOVE: &str = "outage remove";

    /// What [`captures`](Self::captures) has for a capture. It depends only on the capture's record.
    pub(crate) fn fingerprint_of(capture: &Capture) -> String {
        let digest = capture.digest.as_ref().map_or(&[][..], |digest| &digest.0);
        format!("{:016x}", fingerprint(&[capture.url.as_bytes(), &capture.time.0.to_be_bytes(), digest]))
    }

    pub(crate) fn id_of(site: &Site, start: Timestamp) -> String {
        format!(
            "{:012x}",
            fingerprint(&[super::rule::name_of(site.prefixes()).as_bytes(), &start.0.to_be_bytes()]) >> 16
        )
    }

    pub(super) fn covers(&self, capture: &Capture) -> bool {
        self.period.contains(capture.time) && self.captures.contains(&Self::fingerprint_of(capture))
    }
}

impl Site {
    /// What the keys of its captures start with.
    pub(crate) fn prefixes(&self) -> Vec<String> {
        match self {
            Self::Host(host) => {
                let root = Url::parse(&format!("http://{host}/")).ok().map(|url| surt(&url));
                root.iter().flat_map(|root| [")", ":"].map(|end| root.replace(")/", end))).collect()
            }
            Self::Urls(urls) => urls.prefixes(),
        }
    }
}

impl FromStr for Site {
    type Err = &'static str;

    /// One URL has no outage by itself, so it stands for all that lies below it.
    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a host, a URL prefix, or a domain such as *.example.edu";
        let urls: UrlPattern = typed.parse().map_err(|_| EXPECTED)?;
        if urls.match_type != MatchType::Exact {
            return Ok(Self::Urls(urls));
        }
        let folder = urls.folder().ok_or(EXPECTED)?;
        Ok(match (folder.url.host_str(), folder.url.port(), folder.url.path()) {
            (Some(host), None, "/") => Self::Host(host.into()),
            _ => Self::Urls(folder),
        })
    }
}

impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(host) => host.fmt(out),
            Self::Urls(urls) => urls.fmt(out),
        }
    }
}
