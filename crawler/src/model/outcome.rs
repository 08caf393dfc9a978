//! What came of a URL.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_archive::store::exchange::Truncation;
use yearbook_archive::store::recorder::Recorded;
use yearbook_extract::interception::{Interception, how_to_allow};
use yearbook_formats::digest::Sha1;

/// Follows the vendor's name in the reason of a [`Cause::Challenge`].
const CHALLENGED: &str = " answers with a bot challenge or a block page";

/// Why a URL was not captured. The frontier stores these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Dns,
    Connect,
    Broken,
    Timeout,
    /// The server answers, and only to say that it cannot.
    Overloaded,
    /// Its last response had a 5xx status.
    ServerError,
    /// A bot protection answered in place of the site.
    Challenge,
    /// A proxy answered with an error of its own.
    ProxyError,
    Internal,
    Unfetchable,
    NoRoom,
    RobotsUnavailable,
    Trap,
    SessionId,
    WrongGuesses,
    OutOfScope,
    Excluded,
    /// An erasure binds it, so it is named in no log.
    Erased,
    /// Following it could change state on the server.
    #[serde(rename = "acts")]
    UnsafeLink,
    /// It is the URL of a sign-in page, with a return address.
    SignIn,
    /// It showed a sign-in page, or redirected to one.
    SignInRequired,
    /// The host has a login, which gives no session.
    SignInFailed,
    /// By the address filter, or because the server is a yearbook archive.
    #[serde(rename = "guarded")]
    Blocked,
    Oversize,
    Budget,
    Robots,
}

impl Cause {
    /// Heritrix's status code.
    pub fn code(self) -> i32 {
        match self {
            Self::Dns => -1,
            Self::Connect => -2,
            Self::Broken => -3,
            Self::Timeout => -4,
            Self::Internal | Self::NoRoom => -5,
            Self::Unfetchable => -7,
            Self::Overloaded | Self::ServerError | Self::Challenge | Self::ProxyError => -8,
            Self::RobotsUnavailable => -61,
            Self::Trap | Self::SessionId | Self::WrongGuesses => -4000,
            Self::OutOfScope => -5000,
            Self::Excluded | Self::Erased => -5001,
            Self::UnsafeLink
            | Self::SignIn
            | Self::SignInRequired
            | Self::SignInFailed
            | Self::Blocked
            | Self::Oversize => -5002,
            Self::Budget => -5003,
            Self::Robots => -9998,
        }
    }

    /// As the frontier stores it: in JSON, with its quotes.
    pub fn stored_name(self) -> String {
        serde_json::json!(self).to_string()
    }

    /// Whether a rule decided it, rather than an error.
    pub fn is_deliberate(self) -> bool {
        self.code() <= -4000
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{detail}")]
pub struct Failure {
    pub cause: Cause,
    pub detail: String,
    /// What the report groups it under, if that is not its origin.
    pub subject: Option<String>,
}

impl Failure {
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self { cause, detail: detail.into(), subject: None }
    }

    pub fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    /// Whether the host is the cause, and it may work at the next attempt.
    pub fn is_outage(&self) -> bool {
        matches!(
            self.cause,
            Cause::Dns
                | Cause::Connect
                | Cause::Broken
                | Cause::Timeout
                | Cause::Overloaded
                | Cause::RobotsUnavailable
                | Cause::Challenge
                | Cause::ProxyError
        )
    }
}

impl From<Interception> for Failure {
    fn from(interception: Interception) -> Self {
        match interception {
            Interception::Challenge(vendor) => Self::new(Cause::Challenge, format!("{vendor}{CHALLENGED}")),
            Interception::SignIn => Self::new(Cause::SignInRequired, "it sends the crawler to a sign-in page"),
            Interception::ProxyError => Self::new(Cause::ProxyError, "a proxy answers with an error of its own"),
        }
    }
}

/// How to let the crawler through the bot protection that the reason of a [`Cause::Challenge`] names.
pub fn remedy_for_challenge(reason: &str) -> Option<&'static str> {
    how_to_allow(reason.strip_suffix(CHALLENGED)?)
}

/// A response that is in the WARC.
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
    /// The version and the cipher suite, if it came over legacy TLS.
    pub legacy_tls: Option<String>,
    pub redirect: Option<Url>,
    pub interception: Option<Interception>,
}

impl Captured {
    /// Why it says nothing about its URL, if it is inconclusive. Such a response is stored, and is not counted as
    /// captured.
    pub fn failure(&self) -> Option<Failure> {
        let server_error = || Failure::new(Cause::ServerError, "the server answers with an error of its own (5xx)");
        self.interception.map(Failure::from).or_else(|| (self.status >= 500).then(server_error))
    }
}
