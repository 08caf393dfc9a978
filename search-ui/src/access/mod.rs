//! Who is asking, and what they may do.
//!
//! Archived scripts run on the second origin. It knows a reader by a pass that can only read, and it has no route that
//! changes anything. The first origin knows the session, and takes a change only from its own pages.

pub mod accounts;
pub mod authorize;
pub mod caller;
pub mod cookies;
pub mod hashing;
pub mod receipts;
pub mod saved_forms;
pub mod sessions;
pub mod throttle;

use std::net::{IpAddr, Ipv6Addr};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use url::Url;

/// A capture's address on the second origin, behind a ticket that shows who sent the reader there.
pub const TICKET_PATH: &str = "/_yearbook/ticket/{ticket}/{*address}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Reader,
    Curator,
}

impl std::fmt::Display for Role {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(if *self == Self::Reader { "reader" } else { "curator" })
    }
}

/// Who reads without signing in.
#[derive(Clone, Debug, PartialEq)]
pub enum Readers {
    Local,
    /// Nobody.
    Staff,
    Networks(Vec<IpNet>),
    Anyone,
}

#[derive(Clone, Debug, Default)]
pub struct Access {
    /// Unless it is set, it depends on whether the server can be reached from elsewhere.
    pub readers: Option<Readers>,
    pub public_url: Option<Url>,
    pub replay_url: Option<Url>,
    /// Their word is taken for a reader's address and name.
    pub trusted_proxies: Vec<IpNet>,
    pub header: Option<HeaderSignIn>,
    pub provider: Option<crate::sign_in::oidc::Provider>,
}

/// The headers in which a trusted proxy says who has signed in there.
#[derive(Clone, Debug)]
pub struct HeaderSignIn {
    pub user: String,
    pub groups: Option<String>,
    pub roles: Roles,
}

/// Which role someone has whom another system vouches for.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// `*` is everyone.
    pub reader_group: Option<String>,
    pub curator_group: Option<String>,
    /// By name, where there are no groups.
    pub curators: Vec<String>,
}

impl Roles {
    pub(crate) fn of(&self, name: &str, groups: &[&str]) -> Option<Role> {
        let is_in = |group: &Option<String>| group.as_deref().is_some_and(|group| groups.contains(&group));
        if is_in(&self.curator_group) || self.curators.iter().any(|curator| curator == name) {
            return Some(Role::Curator);
        }
        (is_in(&self.reader_group) || self.reader_group.as_deref() == Some("*")).then_some(Role::Reader)
    }

    fn has_curators(&self) -> bool {
        self.curator_group.is_some() || !self.curators.is_empty()
    }
}

impl Access {
    pub fn readers(&self, listens_on: IpAddr) -> Readers {
        let is_local = listens_on.to_canonical().is_loopback() && self.public_url.is_none();
        self.readers.clone().unwrap_or(if is_local { Readers::Local } else { Readers::Staff })
    }

    /// Whether another system can make someone a curator.
    pub fn has_curators(&self) -> bool {
        self.header
            .iter()
            .map(|header| &header.roles)
            .chain(self.provider.iter().map(|provider| &provider.roles))
            .any(Roles::has_curators)
    }

    fn trusts(&self, address: IpAddr) -> bool {
        self.trusted_proxies.iter().any(|network| network.contains(&address.to_canonical()))
    }
}

/// 160 random bits, in characters that are safe anywhere.
pub fn new_secret() -> String {
    let mut bytes = [0; 20];
    getrandom::fill(&mut bytes).expect("the system gives random bytes");
    data_encoding::BASE32_NOPAD.encode(&bytes).to_ascii_lowercase()
}

/// A value like a secret, which follows from `source` and tells nothing of it. Each purpose gives another.
fn derived(purpose: &str, source: &str) -> String {
    let digest = <sha2::Sha256 as sha2::Digest>::digest(format!("{purpose}\0{source}"));
    data_encoding::BASE32_NOPAD.encode(&digest[..20]).to_ascii_lowercase()
}

/// What a limit for each client counts by. One machine has a whole /64.
fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

/// Secrets are kept and compared as this, so that neither a file nor the time that a comparison takes tells them.
fn hash_of(secret: &str) -> String {
    data_encoding::HEXLOWER.encode(&<sha2::Sha256 as sha2::Digest>::digest(secret))
}

pub fn is_same_secret(a: &str, b: &str) -> bool {
    hash_of(a) == hash_of(b)
}
