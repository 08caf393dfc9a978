//! The settings that a crawl runs under, already validated.

use std::time::Duration;

use ipnet::IpNet;
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// Whom a server's administrator can write to. It goes into `User-Agent`.
    pub contact: Option<String>,
    pub allow_networks: Vec<IpNet>,
    pub address_connections: usize,
    /// Below this many free bytes, crawling waits.
    pub min_free: u64,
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
        }
    }
}

impl HostPolicy {
    /// How long a host rests after a fetch that took so long. Where the bounds cross, the politer one holds.
    pub fn rest_after(&self, fetch: Duration) -> Duration {
        fetch.mul_f64(self.delay_factor).min(self.max_delay).max(self.min_delay)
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
        }
    }
}

/// `name`, or `*.name` for the name and all below it. Patterns sort from the least specific to the most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostPattern {
    exact: bool,
    labels: usize,
    name: String,
}

impl HostPattern {
    pub fn parse(pattern: &str) -> Option<Self> {
        let (exact, name) = pattern.strip_prefix("*.").map_or((true, pattern), |name| (false, name));
        let name = url::Host::parse(name).ok()?.to_string();
        (!name.contains('*')).then(|| Self { exact, labels: name.split('.').count(), name })
    }

    pub fn matches(&self, host: &str) -> bool {
        host.strip_suffix(&self.name).is_some_and(|rest| rest.is_empty() || (!self.exact && rest.ends_with('.')))
    }
}
