//! The settings that a crawl runs under, already validated.

use ipnet::IpNet;
use rustls::pki_types::CertificateDer;

use super::budget::Budget;
use super::confinement::Confinement;
use super::host_policy::{BrowserUse, HostOverrides, HostPattern, HostPolicy};
use super::login::Login;
use super::overrule::Overrule;
use super::patterns::Patterns;

/// The settings of one collection. Its `Default` is what an empty `yearbook.toml` means.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// Whom a server's administrator can write to. It goes into `User-Agent`.
    pub contact: Option<String>,
    /// Networks that the address filter permits although they are not public.
    pub allow_networks: Vec<IpNet>,
    /// The most requests at one time to one IP address, over all of its hosts.
    pub address_connections: usize,
    /// Below this many free bytes, crawling waits.
    pub min_free: u64,
    /// In bytes a second. `None` is no limit.
    pub bandwidth: Option<u64>,
    /// For the whole crawl.
    pub budget: Budget,
    /// Certificate authorities that are trusted as well as the system's.
    pub authorities: Vec<CertificateDer<'static>>,
    /// URLs that are never fetched.
    pub exclude: Patterns,
    /// More of them, for a department's collection.
    pub confinement: Confinement,
    /// URLs that the rules on traps, session ids and guesses never skip.
    pub not_traps: Patterns,
    /// URLs that are never taken for unsafe links or sign-in pages.
    pub not_actions: Patterns,
    /// Whether documents outside the scope are captured when a page in scope links to them.
    pub linked_documents: bool,
    /// The findings that curators have overruled. The URLs of unsafe links are in `not_actions` too.
    pub overrules: Vec<Overrule>,
    /// For each host, before its overrides.
    pub hosts: HostPolicy,
    /// The `[host]` sections, the least specific first.
    pub overrides: Vec<(HostPattern, HostOverrides)>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            contact: None,
            allow_networks: Vec::new(),
            address_connections: 4,
            min_free: 2_000_000_000,
            bandwidth: None,
            budget: Budget::default(),
            authorities: Vec::new(),
            exclude: Patterns::default(),
            confinement: Confinement::default(),
            not_traps: Patterns::default(),
            not_actions: Patterns::default(),
            linked_documents: false,
            overrules: Vec::new(),
            hosts: HostPolicy::default(),
            overrides: Vec::new(),
        }
    }
}

impl Policy {
    /// The general settings, with every matching `[host]` section applied.
    pub fn for_host(&self, host: &str) -> HostPolicy {
        let matching = self.overrides.iter().filter(|(pattern, _)| pattern.matches(host));
        matching.fold(self.hosts.clone(), |policy, (_, overrides)| overrides.applied_to(policy))
    }

    /// Those of all hosts.
    pub(crate) fn logins(&self) -> impl Iterator<Item = &Login> {
        self.overrides.iter().filter_map(|(_, own)| own.credentials.as_ref()?.login.as_deref())
    }

    /// The values that `browser` has for any host.
    pub(crate) fn browser_uses(&self) -> impl Iterator<Item = BrowserUse> {
        self.overrides.iter().filter_map(|(_, overrides)| overrides.browser).chain([self.hosts.browser])
    }
}
