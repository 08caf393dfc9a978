//! A curator's decisions that the URLs of a finding are to be fetched after all.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};
use url::Url;

use super::candidate::origin_of;
use super::outcome::Cause;

/// An overruled trap may really be endless. At the default delay, this many requests cost its host about half an hour.
const DEFAULT_MAX_URLS: u64 = 2000;

/// The rule that is overruled. The names are those of the kinds of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OverruleKind {
    /// The subject is a family of URLs.
    Trap,
    /// The subject is a parameter, or a segment of the path, on one host.
    SessionId,
    /// The subject is an origin, which must be in scope.
    Robots,
    /// The subject is an origin, and only the URLs that were confirmed are covered.
    #[serde(rename = "action")]
    UnsafeLink,
}

impl OverruleKind {
    /// Why the URLs had been skipped.
    pub(crate) fn cause(self) -> Cause {
        match self {
            Self::Trap => Cause::Trap,
            Self::SessionId => Cause::SessionId,
            Self::Robots => Cause::Robots,
            Self::UnsafeLink => Cause::UnsafeLink,
        }
    }

    /// Whether what it lets in may have no end, and so has a limit.
    pub fn is_limited(self) -> bool {
        matches!(self, Self::Trap | Self::SessionId)
    }
}

/// One entry of the setting `overrules`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Overrule {
    /// That of the finding.
    pub kind: OverruleKind,
    /// That of the finding.
    pub subject: String,
    /// The unsafe links that were confirmed. Each covers that very URL, and nothing below it.
    #[serde(default)]
    pub urls: Vec<Url>,
    /// See [`limit`](Self::limit).
    pub max_urls: Option<NonZeroU64>,
}

impl Overrule {
    /// How many URLs each crawl fetches that it would have skipped as a trap, or for a session id.
    pub fn limit(&self) -> u64 {
        self.max_urls.map_or(DEFAULT_MAX_URLS, NonZeroU64::get)
    }

    /// Whether it is about the finding of this kind and subject.
    pub fn is_about(&self, kind: OverruleKind, subject: &str) -> bool {
        self.kind == kind && self.subject == subject
    }

    /// Why an entry that was written by hand would not do what it says.
    pub fn problem(&self) -> Option<&'static str> {
        let is_an_origin = self.subject.parse().is_ok_and(|url: Url| origin_of(&url) == self.subject);
        if (self.kind == OverruleKind::UnsafeLink) == self.urls.is_empty() {
            Some("an overrule of the kind \"action\" needs urls, and no other kind takes them")
        } else if self.kind.is_limited() {
            self.subject.is_empty().then_some("an overrule needs the subject of its finding")
        } else if self.max_urls.is_some() {
            Some("only overrules of the kinds \"trap\" and \"session_id\" take max_urls")
        } else {
            (!is_an_origin).then_some("the subject of this overrule must be like \"https://www.example.edu\"")
        }
    }
}
