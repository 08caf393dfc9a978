//! What sign-in and authorisation share between requests.

use std::sync::Arc;

use yearbook_archive::access::accounts::Accounts;
use yearbook_archive::access::rules::RuleBook;

use super::receipts::Receipts;
use super::saved_forms::SavedForms;
use super::sessions::Sessions;
use super::settings::{Access, Readers};
use super::throttle::Throttle;
use crate::http::origin::Origin;

/// One revision of the `[access]` settings, with the stores that outlive a change of them.
pub struct AccessState {
    pub settings: Access,
    /// It changes whenever `settings` does.
    pub revision: String,
    /// Who reads without signing in, with the default resolved.
    pub readers: Readers,
    /// The secret in the link that makes the first curator.
    pub first_key: Option<String>,
    pub pages_port: u16,
    pub replay_port: u16,
    pub accounts: Arc<Accounts>,
    /// They say who curates which collection.
    pub rules: Arc<RuleBook>,
    pub sessions: Arc<Sessions>,
    pub throttle: Arc<Throttle>,
    pub saved_forms: Arc<SavedForms>,
    pub receipts: Arc<Receipts>,
}

impl AccessState {
    /// Whether the link that makes the first curator exists and still works.
    pub fn offers_the_first_curator_link(&self) -> bool {
        self.first_key.is_some() && self.accounts.awaits_the_first_curator()
    }

    /// The pages origin and the replay origin: as they are set, or else under the host name that the reader used.
    pub fn origins(&self, host: &str) -> (Origin, Origin) {
        let Access { public_url, replay_url, .. } = &self.settings;
        let pages = public_url.as_ref().map_or_else(|| Origin::http(host, self.pages_port), Origin::of);
        let replay = replay_url.as_ref().map_or_else(|| pages.with_port(self.replay_port), Origin::of);
        (pages, replay)
    }
}
