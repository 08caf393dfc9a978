//! The settings that can differ from host to host. [`with_host_settings!`](crate::with_host_settings) declares each
//! once.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use super::budget::Budget;
use super::hours::Hours;
use super::login::Login;
use super::proxy::ProxyChoice;

/// The table of host settings. It passes its rows to the macro that is named.
///
/// A row is `key: type = default, read as Reader;`. The key is the one in `yearbook.toml`, and the reader is a type in
/// the binary's `config/values.rs` that validates it. [`HostPolicy`], [`HostOverrides`] and the sections of
/// `yearbook.toml` are all generated from the rows.
#[macro_export]
macro_rules! with_host_settings {
    ($generate:ident) => {
        $generate! {
            /// The shortest delay between two requests.
            min_delay: Duration = Duration::from_secs(1), read as Delay;
            /// The longest delay that `delay_factor` can cause.
            max_delay: Duration = Duration::from_secs(30), read as Delay;
            /// The delay is this multiple of the time that the last fetch took.
            delay_factor: f64 = 5.0, read as Factor;
            /// How many attempts follow the first, if it fails in a way that may be temporary.
            retries: u32 = 3, read as Retries;
            /// The wait before the first retry. It doubles for each further one.
            retry_delay: Duration = Duration::from_secs(60), read as Delay;
            /// The longest that a server may send nothing.
            idle_timeout: Duration = Duration::from_secs(30), read as Timeout;
            /// The longest that one fetch may take. The body is truncated then.
            fetch_timeout: Duration = Duration::from_secs(30 * 60), read as Timeout;
            /// In bytes. A larger body is truncated.
            max_size: u64 = 4_000_000_000, read as Size;
            /// Whether `robots.txt` applies. It can be ignored only for hosts in scope.
            robots: Robots = Robots::Obey, read as RobotsChoice;
            /// The times of day at which requests may start.
            hours: Hours = Hours::default(), read as AllowedHours;
            /// For requests to the host, whether a crawl makes them or not.
            proxy: ProxyChoice = ProxyChoice::Default, read as Proxy;
            /// Only the proxy resolves the host's name, so only the proxy can filter its address.
            proxy_dns: bool = false, read as Flag;
            /// The whole `User-Agent`. `None` is yearbook's own, with the contact.
            user_agent: Option<String> = None, read as UserAgent;
            /// Which pages are also opened in Chromium.
            browser: BrowserUse = BrowserUse::Auto, read as Browser;
        }
    };
}

macro_rules! generate_policy {
    ($($(#[$doc:meta])* $key:ident: $kind:ty = $default:expr, read as $reader:ident;)*) => {
        /// The settings in force for one host.
        #[derive(Clone, Debug, PartialEq)]
        pub struct HostPolicy {
            $($(#[$doc])* pub $key: $kind,)*
            /// For this host alone.
            pub budget: Budget,
            /// Sent only over verified https, or to an origin that a seed names.
            pub credentials: Credentials,
        }

        impl Default for HostPolicy {
            fn default() -> Self {
                Self { $($key: $default,)* budget: Budget::default(), credentials: Credentials::default() }
            }
        }

        /// The parts of a [`HostPolicy`] that one section of the settings states. `None` keeps the inherited value.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct HostOverrides {
            $($(#[$doc])* pub $key: Option<$kind>,)*
            /// Each limit overrides separately.
            pub budget: Budget,
            /// Replaces all inherited credentials.
            pub credentials: Option<Credentials>,
        }

        impl HostOverrides {
            /// `base`, with the stated values in place of its own.
            pub fn applied_to(&self, base: HostPolicy) -> HostPolicy {
                HostPolicy {
                    $($key: self.$key.clone().unwrap_or(base.$key),)*
                    budget: self.budget.over(base.budget),
                    credentials: self.credentials.clone().unwrap_or(base.credentials),
                }
            }
        }
    };
}

with_host_settings!(generate_policy);

impl HostPolicy {
    /// The delay after a fetch that took this long. If `min_delay` is above `max_delay`, `min_delay` applies.
    pub fn delay_after(&self, fetch: Duration) -> Duration {
        fetch.mul_f64(self.delay_factor).min(self.max_delay).max(self.min_delay)
    }
}

/// What the crawler does with a host's `robots.txt`. It is fetched and archived either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Robots {
    /// Its rules and `Crawl-delay` apply.
    Obey,
    /// Only its sitemaps are used.
    Ignore,
}

/// Which of a host's pages are opened in a browser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BrowserUse {
    /// None.
    Off,
    /// As `On` if the browser is installed.
    Auto,
    /// Samples, and the pages whose samples show that they need it.
    On,
    /// All.
    Always,
}

/// What one host is sent, so that it lets the crawler in. None of it is ever shown or stored.
#[derive(Clone, Default, PartialEq)]
pub struct Credentials {
    pub(crate) headers: Vec<(String, String)>,
    /// How to get a session, whose cookies are then sent too.
    pub login: Option<Arc<Login>>,
}

impl Credentials {
    /// Adds a header. Returns `false` if it is invalid, or is one that the crawler sets itself.
    pub fn add_header(&mut self, name: &str, value: &str) -> bool {
        let reserved =
            ["host", "user-agent", "accept", "accept-encoding", "connection", "content-length", "transfer-encoding"];
        let valid = reqwest::header::HeaderName::try_from(name).is_ok_and(|name| !reserved.contains(&name.as_str()));
        self.headers.push((name.into(), value.into()));
        valid && reqwest::header::HeaderValue::try_from(value).is_ok()
    }

    /// Whether there are some, and none is a cookie.
    pub(crate) fn outlast_a_session(&self) -> bool {
        self.login.is_none()
            && !self.headers.is_empty()
            && !self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("Cookie"))
    }

    /// Adds an `Authorization` header for HTTP Basic authentication.
    pub fn add_basic(&mut self, username: &str, password: &str) {
        let encoded = data_encoding::BASE64.encode(format!("{username}:{password}").as_bytes());
        self.headers.push(("Authorization".into(), format!("Basic {encoded}")));
    }
}

impl std::fmt::Debug for Credentials {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_list().entries(self.headers.iter().map(|(name, _)| name)).finish()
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
    /// `None` if the name is not a valid host, or has a `*` anywhere else.
    pub fn parse(pattern: &str) -> Option<Self> {
        if pattern == "*" {
            return Some(Self { exact: false, labels: 0, name: String::new() });
        }
        let (exact, name) = pattern.strip_prefix("*.").map_or((true, pattern), |name| (false, name));
        let name = url::Host::parse(name).ok()?.to_string();
        (!name.contains('*')).then(|| Self { exact, labels: name.split('.').count(), name })
    }

    /// Whether it names one host, with no `*`.
    pub fn is_exact(&self) -> bool {
        self.exact
    }

    /// The host or the domain that it names.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// `host` must be in lower case and punycode, as a parsed URL has it.
    pub fn matches(&self, host: &str) -> bool {
        self.labels == 0
            || host.strip_suffix(&self.name).is_some_and(|rest| rest.is_empty() || (!self.exact && rest.ends_with('.')))
    }
}
