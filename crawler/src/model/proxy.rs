//! Which proxy a request goes through. Crawls and the institution's services share this one rule.

use std::sync::LazyLock;

use hyper_util::client::proxy::matcher::Matcher;
use url::{Position, Url};

/// The value of `proxy`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ProxyChoice {
    /// The environment's, except for crawls. A capture through a proxy is not public, so only the settings may cause that.
    #[default]
    Default,
    /// No proxy.
    Direct,
    /// That of `HTTP_PROXY`, `HTTPS_PROXY` or `ALL_PROXY`.
    Environment,
    /// This one.
    Address(Url),
}

/// The variable in either case, unless it is empty.
fn variable(name: &str) -> Option<String> {
    let names = [name.to_owned(), name.to_ascii_lowercase()];
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.trim().is_empty()))
}

/// It intercepts whatever `NO_PROXY` does not name.
static NOT_EXEMPT: LazyLock<Matcher> = LazyLock::new(|| {
    let list = variable("NO_PROXY").unwrap_or_default();
    // People also write `*.example.edu` and `minio:9000`, and separate them by spaces.
    let hosts = list.split([',', ' ']).map(|entry| match entry.split_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host.trim_start_matches("*."),
        _ => entry.trim_start_matches("*."),
    });
    Matcher::builder().all("http://proxy").no(hosts.collect::<Vec<_>>().join(",")).build_lossy()
});

impl ProxyChoice {
    /// Parses a proxy's address, whose scheme may be missing.
    pub fn address(text: &str) -> Option<Url> {
        Url::parse(&format!("{}{text}", if text.contains("://") { "" } else { "http://" })).ok()
    }

    /// Fails if the environment is to name the proxy, and does not. Going directly instead would change what is public.
    pub fn check(&self) -> Result<(), String> {
        let set = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].map(|name| Some((name, variable(name)?)));
        let used = if set[..2].iter().all(Option::is_some) { &set[..2] } else { &set };
        let wrong = used.iter().flatten().find(|(_, text)| Self::address(text.trim()).is_none());
        match (self, wrong) {
            (Self::Default | Self::Environment, Some((name, _))) => {
                Err(format!("{name} is not a proxy's address; in a password, write # as %23 and / as %2F"))
            }
            (Self::Environment, None) if set.iter().all(Option::is_none) => {
                Err("proxy is \"environment\", but none of HTTPS_PROXY, HTTP_PROXY and ALL_PROXY is set".into())
            }
            _ => Ok(()),
        }
    }

    /// The proxy for a request of a crawl.
    pub fn for_a_crawl(&self, url: &Url) -> Option<Url> {
        (*self != Self::Default).then(|| self.for_a_service(url))?
    }

    /// The proxy for a request to a webhook, a bucket or a sign-in provider.
    pub fn for_a_service(&self, url: &Url) -> Option<Url> {
        let proxy = match self {
            Self::Direct => return None,
            Self::Address(proxy) => proxy.clone(),
            Self::Default | Self::Environment => {
                let own = if url.scheme() == "https" { "HTTPS_PROXY" } else { "HTTP_PROXY" };
                Self::address(variable(own).or_else(|| variable("ALL_PROXY"))?.trim())?
            }
        };
        let origin = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPort]).parse();
        origin.ok().is_none_or(|origin| NOT_EXEMPT.intercept(&origin).is_some()).then_some(proxy)
    }
}
