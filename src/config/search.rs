//! `[search]`: an OpenSearch cluster, for those who outgrow one machine.

use std::net::IpAddr;

use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::SettingError;
use super::values::{IndexName, Nodes, Shards};

#[derive(Clone, Debug, PartialEq)]
pub struct ClusterSettings {
    pub nodes: Vec<Url>,
    pub index: String,
    pub shards: u32,
    /// A username and a password.
    pub credentials: Option<(String, String)>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Section {
    opensearch: Option<Spanned<Nodes>>,
    index: Option<IndexName>,
    shards: Option<Shards>,
    username: Option<Spanned<String>>,
    password: Option<Spanned<String>>,
}

impl Section {
    pub(super) fn validated(self) -> Result<Option<ClusterSettings>, SettingError> {
        let Some(stated) = self.opensearch else {
            return self.username.or(self.password).map_or(Ok(None), |alone| {
                Err(SettingError::at(&alone, "[search] also needs opensearch, the cluster's address"))
            });
        };
        let nodes = stated.as_ref().0.clone();
        if nodes.iter().any(|node| !node.username().is_empty() || node.password().is_some()) {
            return Err(SettingError::at(
                &stated,
                "put the username and the password in settings of their own, and not in the address",
            ));
        }
        let credentials = match (self.username, self.password) {
            (Some(_), Some(password)) if !nodes.iter().all(is_private) => {
                return Err(SettingError::at(
                    &password,
                    "a password is not sent unencrypted; use https for opensearch",
                ));
            }
            (Some(username), Some(password)) => Some((username.into_inner(), password.into_inner())),
            (Some(alone), None) | (None, Some(alone)) => {
                return Err(SettingError::at(&alone, "username and password are needed together"));
            }
            (None, None) => None,
        };
        let (index, shards) =
            (self.index.map_or("yearbook".into(), |name| name.0), self.shards.map_or(4, |count| count.0));
        Ok(Some(ClusterSettings { nodes, index, shards, credentials }))
    }
}

fn is_private(node: &Url) -> bool {
    let host = node.host_str().unwrap_or_default().trim_matches(['[', ']']);
    node.scheme() == "https" || host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
