//! The hosts that the replay origin answers for under their own names.

use std::sync::{Arc, Weak};
use std::time::Instant;

use axum::http::uri::Authority;
use parking_lot::Mutex;
use url::Url;
use yearbook_archive::access::rules::InForce;
use yearbook_archive::transfer::site::Contents;
use yearbook_formats::time::Period;

/// One `[retired."host"]` of the settings.
#[derive(Clone, Debug)]
pub struct RetiredHost {
    /// Its home page.
    pub root: Url,
    /// `None` for its last captures.
    pub date: Option<Period>,
    /// Its pages say that they are archived.
    pub has_a_notice: bool,
    pub(crate) survey: Arc<Mutex<Option<Survey>>>,
}

/// What the site consists of. It only limits what is served, and is never served from.
#[derive(Clone)]
pub(crate) struct Survey {
    pub contents: Arc<Contents>,
    pub rules: Weak<InForce>,
    pub made: Instant,
}

impl std::fmt::Debug for Survey {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Survey")
    }
}

impl RetiredHost {
    /// Nothing is read until it is asked for.
    pub fn new(root: Url, date: Option<Period>, has_a_notice: bool) -> Self {
        Self { root, date, has_a_notice, survey: Arc::default() }
    }

    /// With or without `www`. On loopback, the archive itself has the same name with another port.
    pub(crate) fn is_named_by(&self, asked: &Authority, replay_port: u16) -> bool {
        let [own, name] = [self.root.host_str().unwrap_or_default(), asked.host().trim_end_matches('.')];
        let is_local =
            name.eq_ignore_ascii_case("localhost") || name.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok();
        own.trim_start_matches("www.") == name.to_ascii_lowercase().trim_start_matches("www.")
            && !(is_local && asked.port_u16() == Some(replay_port))
    }
}
