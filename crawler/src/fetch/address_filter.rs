//! The address filter, against SSRF: a page must not be able to send the crawler to this machine or its neighbours.
//!
//! The HTTP client gets its addresses from here alone, so the address that is checked is the one connected to.
//! It asks no resolver for an IP literal, which is why each fetch also asks here first.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ipnet::IpNet;
use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::Url;
use yearbook_formats::address::{AddressClass, class, destination};

use crate::model::candidate::host_of;
use crate::model::host_policy::HostPolicy;
use crate::model::outcome::{Cause, Failure};
use crate::scope::Scope;

const LOOKUP_LIFETIME: Duration = Duration::from_secs(5 * 60);

pub struct AddressFilter {
    scope: Arc<Scope>,
    allowed: Vec<IpNet>,
    lookups: Mutex<HashMap<String, (Instant, Vec<IpAddr>)>>,
}

impl AddressFilter {
    pub fn new(scope: Arc<Scope>, allowed: Vec<IpNet>) -> Self {
        Self { scope, allowed, lookups: Mutex::default() }
    }

    /// The address that a fetch would go to, if it may. `None` for a name that only the proxy resolves.
    pub async fn address(&self, url: &Url, policy: &HostPolicy) -> Result<Option<IpAddr>, Failure> {
        let has_a_proxy = policy.proxy.for_a_crawl(url).is_some();
        if has_a_proxy && policy.proxy_dns && url.domain().is_some() {
            return Ok(None);
        }
        match self.addresses(host_of(url)).await {
            // Behind a proxy, names outside often resolve only there.
            Err(failure) if failure.cause == Cause::Dns && has_a_proxy => Ok(None),
            addresses => Ok(Some(addresses?[0])),
        }
    }

    /// The addresses of a host that may be contacted. There is at least one.
    pub async fn addresses(&self, host: &str) -> Result<Vec<IpAddr>, Failure> {
        let all = self.look_up(host).await?;
        let permitted: Vec<IpAddr> = all.iter().copied().filter(|&address| self.permits(host, address)).collect();
        if permitted.is_empty() {
            let address = all.first().map(IpAddr::to_string).unwrap_or_default();
            let detail =
                format!("{host} is at {address}, which is not a public address; list it in allow_networks to crawl it");
            return Err(Failure::new(Cause::Blocked, detail).about(host));
        }
        Ok(permitted)
    }

    fn permits(&self, host: &str, address: IpAddr) -> bool {
        self.allowed.iter().any(|network| network.contains(&destination(address)))
            || match class(address) {
                AddressClass::Public => true,
                AddressClass::Private => self.scope.has_host(host) || self.scope.seed_names(host),
                AddressClass::Special => self.scope.seed_names(host),
            }
    }

    async fn look_up(&self, host: &str) -> Result<Vec<IpAddr>, Failure> {
        if let Ok(literal) = host.trim_matches(['[', ']']).parse() {
            return Ok(vec![literal]);
        }
        if let Some((_, addresses)) = self.lookups.lock().get(host).filter(|(at, _)| at.elapsed() < LOOKUP_LIFETIME) {
            return Ok(addresses.clone());
        }
        let found = tokio::net::lookup_host((host, 0)).await;
        let found =
            found.map_err(|cause| Failure::new(Cause::Dns, format!("the name {host} cannot be resolved: {cause}")))?;
        let addresses: Vec<IpAddr> = found.map(|socket| socket.ip()).collect();
        self.lookups.lock().insert(host.into(), (Instant::now(), addresses.clone()));
        Ok(addresses)
    }
}

/// The address filter, as the HTTP client's resolver.
#[derive(Clone)]
pub struct FilteringResolver(pub Arc<AddressFilter>);

impl Resolve for FilteringResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let filter = self.0.clone();
        Box::pin(async move {
            let addresses = filter.addresses(name.as_str()).await?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::plan::Plan;

    #[test]
    fn the_less_public_an_address_the_closer_its_host_must_be_to_a_seed() {
        let scope = Scope::new(&Plan::of("https://www.campus.test/"));
        let filter = AddressFilter::new(Arc::new(scope), vec!["10.9.0.0/16".parse().unwrap()]);
        for (addresses, expected) in [
            ("93.184.216.34 2a00:1450::1 64:ff9b::5db8:d822 10.9.0.1 ::ffff:10.9.0.1", [true, true, true]),
            ("10.1.2.3 172.31.0.1 100.64.0.1 fd12::1 ::ffff:192.168.0.1", [true, true, false]),
            (
                "127.0.0.1 0.0.0.0 169.254.169.254 224.0.0.1 :: ::1 fe80::1 ff02::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 fd00:ec2::254",
                [true, false, false],
            ),
        ] {
            for address in addresses.split(' ') {
                let permitted = ["www.campus.test", "news.campus.test", "cdn.test"]
                    .map(|host| filter.permits(host, address.parse().unwrap()));
                assert_eq!(permitted, expected, "{address}");
            }
        }
    }
}
