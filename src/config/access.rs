//! `[access]`: who reads, at which addresses, and who vouches for people.

use serde::Deserialize;
use toml::Spanned;
use yearbook_search_ui::access::settings::{Access, HeaderSignIn, Provider, Roles};

use super::SettingError;
use super::values::{Admitted, HeaderName, Issuer, Network, Site};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Section {
    readers: Option<Admitted>,
    public_url: Option<Spanned<Site>>,
    replay_url: Option<Spanned<Site>>,
    trusted_proxies: Vec<Spanned<Network>>,
    header: Option<Header>,
    oidc: Option<Oidc>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    user: Spanned<HeaderName>,
    groups: Option<HeaderName>,
    reader_group: Option<String>,
    curator_group: Option<String>,
    #[serde(default)]
    curators: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Oidc {
    issuer: Spanned<Issuer>,
    client_id: String,
    client_secret: Option<String>,
    scopes: Option<Vec<String>>,
    groups_claim: Option<String>,
    reader_group: Option<String>,
    curator_group: Option<String>,
}

impl Section {
    pub fn validated(self, policy: &yearbook_crawler::model::policy::Policy) -> Result<Access, SettingError> {
        match (&self.public_url, &self.replay_url) {
            (Some(public), Some(replay)) if public.as_ref().0 == replay.as_ref().0 => {
                return Err(SettingError::at(
                    replay,
                    "replay_url must differ from public_url, since archived scripts run there",
                ));
            }
            (Some(public), Some(replay)) if public.as_ref().0.scheme() != replay.as_ref().0.scheme() => {
                return Err(SettingError::at(replay, "replay_url and public_url must both be https, or both http"));
            }
            (None, Some(replay)) => return Err(SettingError::at(replay, "replay_url needs public_url too")),
            _ => {}
        }
        if let Some(everyone) = self.trusted_proxies.iter().find(|network| network.as_ref().0.prefix_len() == 0) {
            return Err(SettingError::at(everyone, "anyone could then claim any name; list the proxy's own address"));
        }
        let header = self.header.map(|Header { user, groups, reader_group, curator_group, curators }| {
            if self.trusted_proxies.is_empty() {
                return Err(SettingError::at(
                    &user,
                    "a header is trusted only from a proxy; list its address in trusted_proxies",
                ));
            }
            if groups.is_none() && (curator_group.is_some() || reader_group.as_ref().is_some_and(|group| group != "*"))
            {
                return Err(SettingError::at(
                    &user,
                    "a group is named, so groups must name the header that lists them",
                ));
            }
            let roles = roles(&user, reader_group, curator_group, curators)?;
            Ok(HeaderSignIn { user: user.into_inner().0, groups: groups.map(|name| name.0), roles })
        });
        let provider = self.oidc.map(
            |Oidc { issuer, client_id, client_secret, scopes, groups_claim, reader_group, curator_group }| {
                Ok(Provider {
                    roles: roles(&issuer, reader_group, curator_group, Vec::new())?,
                    http: yearbook_crawler::fetch::tls::service_client(policy, true)
                        .map_err(|error| SettingError::at(&issuer, error.to_string()))?,
                    issuer: issuer.into_inner().0,
                    client_id,
                    client_secret,
                    scopes: scopes.unwrap_or_else(|| vec!["profile".into(), "email".into()]),
                    groups_claim: groups_claim.unwrap_or_else(|| "groups".into()),
                })
            },
        );
        Ok(Access {
            readers: self.readers.map(|readers| readers.0),
            public_url: self.public_url.map(|url| url.into_inner().0),
            replay_url: self.replay_url.map(|url| url.into_inner().0),
            header: header.transpose()?,
            provider: provider.transpose()?,
            trusted_proxies: self.trusted_proxies.into_iter().map(|network| network.into_inner().0).collect(),
        })
    }
}

fn roles<T>(
    place: &Spanned<T>,
    reader_group: Option<String>,
    curator_group: Option<String>,
    curators: Vec<String>,
) -> Result<Roles, SettingError> {
    if reader_group.is_none() && curator_group.is_none() && curators.is_empty() {
        return Err(SettingError::at(
            place,
            "nobody would be let in; set reader_group (\"*\" is everyone) or curator_group",
        ));
    }
    if [&reader_group, &curator_group].into_iter().flatten().any(|group| group.trim().is_empty())
        || curator_group.as_deref() == Some("*")
    {
        return Err(SettingError::at(place, "a group needs a name, and not everyone can be a curator"));
    }
    Ok(Roles { reader_group, curator_group, curators })
}
