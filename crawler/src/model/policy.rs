//! The settings that a crawl runs under, already validated.

use std::time::Duration;

use ipnet::IpNet;
use rustls::pki_types::CertificateDer;
use serde::Deserialize;
use url::Url;

use super::hours::Hours;
use super::patterns::Patterns;

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// Whom a server's administrator can write to. It goes into `User-Agent`.
    pub contact: Option<String>,
    pub allow_networks: Vec<IpNet>,
    pub address_connections: usize,
    /// Below this many free bytes, crawling waits.
    pub min_free: u64,
    /// In bytes a second.
    pub bandwidth: Option<u64>,
    /// For the whole crawl.
    pub budget: Budget,
    /// Trusted as well as the system's.
    pub authorities: Vec<CertificateDer<'static>>,
    pub exclude: Patterns,
    /// Where the rules on traps and on links that act are overruled.
    pub not_traps: Patterns,
    pub not_actions: Patterns,
    pub hosts: HostPolicy,
    /// The least specific first.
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
            not_traps: Patterns::default(),
            not_actions: Patterns::default(),
            hosts: HostPolicy::default(),
            overrides: Vec::new(),
        }
    }
}

impl Policy {
    pub fn for_host(&self, host: &str) -> HostPolicy {
        let matching = self.overrides.iter().filter(|(pattern, _)| pattern.matches(host));
        matching.fold(self.hosts.clone(), |policy, (_, overrides)| overrides.applied_to(policy))
    }

    pub(crate) fn uses_a_browser(&self) -> bool {
        self.hosts.browser || self.overrides.iter().any(|(_, overrides)| overrides.browser == Some(true))
    }

    pub fn user_agent(&self) -> String {
        let contact = self.contact.as_ref().map(|contact| format!("; +{contact}")).unwrap_or_default();
        format!("Mozilla/5.0 (compatible; {}{contact})", yearbook_archive::SOFTWARE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Robots {
    Obey,
    Ignore,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HostPolicy {
    pub min_delay: Duration,
    pub max_delay: Duration,
    pub delay_factor: f64,
    pub retries: u32,
    pub retry_delay: Duration,
    pub idle_timeout: Duration,
    pub fetch_timeout: Duration,
    pub max_size: u64,
    pub robots: Robots,
    pub hours: Hours,
    /// Its pages are also opened in Chromium.
    pub browser: bool,
    pub proxy: Option<Url>,
    /// The proxy alone resolves its name, and so alone filters its address.
    pub proxy_dns: bool,
    /// For this host alone.
    pub budget: Budget,
    pub credentials: Credentials,
}

impl Default for HostPolicy {
    fn default() -> Self {
        Self {
            min_delay: Duration::from_secs(1),
            max_delay: Duration::from_secs(30),
            delay_factor: 5.0,
            retries: 3,
            retry_delay: Duration::from_secs(60),
            idle_timeout: Duration::from_secs(30),
            fetch_timeout: Duration::from_secs(30 * 60),
            max_size: 4_000_000_000,
            robots: Robots::Obey,
            hours: Hours::default(),
            browser: false,
            proxy: None,
            proxy_dns: false,
            budget: Budget::default(),
            credentials: Credentials::default(),
        }
    }
}

impl HostPolicy {
    /// How long a host rests after a fetch that took so long. Where the bounds cross, the politer one holds.
    pub fn rest_after(&self, fetch: Duration) -> Duration {
        fetch.mul_f64(self.delay_factor).min(self.max_delay).max(self.min_delay)
    }
}

/// How much one crawl may fetch, and for how long.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget {
    pub urls: Option<u64>,
    pub bytes: Option<u64>,
    pub time: Option<Duration>,
}

impl Budget {
    pub fn over(self, base: Self) -> Self {
        Self { urls: self.urls.or(base.urls), bytes: self.bytes.or(base.bytes), time: self.time.or(base.time) }
    }

    /// The setting that has been reached, if any has.
    pub(crate) fn reached(&self, urls: u64, bytes: u64, time: Duration) -> Option<&'static str> {
        let limits = [
            ("max_urls", self.urls.is_some_and(|most| urls >= most)),
            ("max_bytes", self.bytes.is_some_and(|most| bytes >= most)),
            ("max_time", self.time.is_some_and(|most| time >= most)),
        ];
        limits.into_iter().find_map(|(setting, reached)| reached.then_some(setting))
    }
}

/// Request headers that one host is sent. Their values are never shown or stored.
#[derive(Clone, Default, PartialEq)]
pub struct Credentials(pub(crate) Vec<(String, String)>);

impl Credentials {
    /// Adds a header, and tells whether it is one that can be sent.
    pub fn add_header(&mut self, name: &str, value: &str) -> bool {
        let reserved =
            ["host", "user-agent", "accept", "accept-encoding", "connection", "content-length", "transfer-encoding"];
        let valid = reqwest::header::HeaderName::try_from(name).is_ok_and(|name| !reserved.contains(&name.as_str()));
        self.0.push((name.into(), value.into()));
        valid && reqwest::header::HeaderValue::try_from(value).is_ok()
    }

    pub fn add_basic(&mut self, username: &str, password: &str) {
        let encoded = data_encoding::BASE64.encode(format!("{username}:{password}").as_bytes());
        self.0.push(("Authorization".into(), format!("Basic {encoded}")));
    }
}

impl std::fmt::Debug for Credentials {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_list().entries(self.0.iter().map(|(name, _)| name)).finish()
    }
}

/// The parts of a [`HostPolicy`] that one section of the settings states.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostOverrides {
    pub min_delay: Option<Duration>,
    pub max_delay: Option<Duration>,
    pub delay_factor: Option<f64>,
    pub retries: Option<u32>,
    pub retry_delay: Option<Duration>,
    pub idle_timeout: Option<Duration>,
    pub fetch_timeout: Option<Duration>,
    pub max_size: Option<u64>,
    pub robots: Option<Robots>,
    pub hours: Option<Hours>,
    pub browser: Option<bool>,
    pub proxy: Option<Option<Url>>,
    pub proxy_dns: Option<bool>,
    pub budget: Budget,
    pub credentials: Option<Credentials>,
}

impl HostOverrides {
    pub fn applied_to(&self, base: HostPolicy) -> HostPolicy {
        HostPolicy {
            min_delay: self.min_delay.unwrap_or(base.min_delay),
            max_delay: self.max_delay.unwrap_or(base.max_delay),
            delay_factor: self.delay_factor.unwrap_or(base.delay_factor),
            retries: self.retries.unwrap_or(base.retries),
            retry_delay: self.retry_delay.unwrap_or(base.retry_delay),
            idle_timeout: self.idle_timeout.unwrap_or(base.idle_timeout),
            fetch_timeout: self.fetch_timeout.unwrap_or(base.fetch_timeout),
            max_size: self.max_size.unwrap_or(base.max_size),
            robots: self.robots.unwrap_or(base.robots),
            hours: self.hours.clone().unwrap_or(base.hours),
            browser: self.browser.unwrap_or(base.browser),
            proxy: self.proxy.clone().unwrap_or(base.proxy),
            proxy_dns: self.proxy_dns.unwrap_or(base.proxy_dns),
            budget: self.budget.over(base.budget),
            credentials: self.credentials.clone().unwrap_or(base.credentials),
        }
    }
}

/// `name`, `*.name` for the name and all below it, or `*`. Patterns sort from the least specific to the most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostPattern {
    exact: bool,
    labels: usize,
    name: String,
}

impl HostPattern {
    pub fn parse(pattern: &str) -> Option<Self> {
        if pattern == "*" {
            return Some(Self { exact: false, labels: 0, name: String::new() });
        }
        let (exact, name) = pattern.strip_prefix("*.").map_or((true, pattern), |name| (false, name));
        let name = url::Host::parse(name).ok()?.to_string();
        (!name.contains('*')).then(|| Self { exact, labels: name.split('.').count(), name })
    }

    pub fn is_exact(&self) -> bool {
        self.exact
    }

    pub fn matches(&self, host: &str) -> bool {
        self.labels == 0
            || host.strip_suffix(&self.name).is_some_and(|rest| rest.is_empty() || (!self.exact && rest.ends_with('.')))
    }
}
