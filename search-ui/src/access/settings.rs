//! The `[access]` settings: who may read, and which other systems may sign people in.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;
use yearbook_archive::access::accounts::Role;

/// Who may read without signing in.
#[derive(Clone, Debug, PartialEq)]
pub enum Readers {
    /// The system account that runs the archive, and root, over loopback and not through a proxy. They read as staff.
    Local,
    /// Nobody: everyone must sign in.
    Staff,
    /// Clients in these networks. They see only what is public.
    Networks(Vec<IpNet>),
    /// Every client. They see only what is public.
    Anyone,
}

/// The `[access]` section of the settings.
#[derive(Clone, Debug, Default)]
pub struct Access {
    /// `None` selects the default of [`Access::readers`].
    pub readers: Option<Readers>,
    /// Where readers reach the pages origin. `None` if they connect to its port directly.
    pub public_url: Option<Url>,
    /// Where readers reach the replay origin. `None` for the host of the pages origin, on the replay port.
    pub replay_url: Option<Url>,
    /// Proxies whose headers are believed about a reader's address and name.
    pub trusted_proxies: Vec<IpNet>,
    /// Sign-in at a trusted proxy, if it is set up.
    pub header: Option<HeaderSignIn>,
    /// Sign-in with OpenID Connect, if it is set up.
    pub provider: Option<Provider>,
}

/// The headers in which a trusted proxy says who has signed in there.
#[derive(Clone, Debug)]
pub struct HeaderSignIn {
    /// The name of the header that has the user's name.
    pub user: String,
    /// The name of the header that has their groups, separated by commas or semicolons.
    pub groups: Option<String>,
    /// How names and groups map to roles.
    pub roles: Roles,
}

/// An OpenID Connect provider, and our registration with it.
#[derive(Clone, Debug)]
pub struct Provider {
    /// The URL under which its discovery document is found.
    pub issuer: String,
    /// As the provider issued it.
    pub client_id: String,
    /// `None` for a public client, which relies on PKCE alone.
    pub client_secret: Option<String>,
    /// The scopes to request besides `openid`.
    pub scopes: Vec<String>,
    /// The claim that lists a user's groups. Dots lead into objects, as in `realm_access.roles`.
    pub groups_claim: String,
    /// How subjects and groups map to roles.
    pub roles: Roles,
    /// The client for all requests to the provider.
    pub http: reqwest::Client,
}

/// Maps a user whom another system vouches for to a role. Whoever matches nothing here is not signed in.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// Its members are readers. `*` is everyone.
    pub reader_group: Option<String>,
    /// Its members are curators.
    pub curator_group: Option<String>,
    /// Curators by name, for systems that have no groups.
    pub curators: Vec<String>,
}

impl Roles {
    /// `None` for someone who may not sign in.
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
    /// Who reads without signing in. The default is `Local` if the server is reachable only over loopback, else `Staff`.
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

    /// Whether an address is that of a trusted proxy.
    pub(super) fn trusts(&self, address: IpAddr) -> bool {
        self.trusted_proxies.iter().any(|network| network.contains(&address.to_canonical()))
    }
}
