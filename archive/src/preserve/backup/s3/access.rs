//! How a bucket is reached, and where its credentials come from.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, anyhow};
use object_store::RetryConfig;
use object_store::aws::{AmazonS3Builder, AwsCredentialProvider};
use serde::{Deserialize, Serialize};

use super::{Connector, unusable};
use crate::preserve::backup::environment::Environment;

const SESSION_TOKEN: &str = "AWS_SESSION_TOKEN";
const WEB_IDENTITY: [&str; 2] = ["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"];
/// The sets of variables that name a source of temporary credentials, in the order that object_store tries them.
const ROLES: [&[&str]; 4] = [
    &WEB_IDENTITY,
    &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
    &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
    // The library would ask an instance's metadata service unbidden. Outside AWS, anyone may have that address.
    &["AWS_METADATA_ENDPOINT"],
];
const ROLE_OPTIONS: [&str; 3] = ["AWS_ROLE_SESSION_NAME", "AWS_ENDPOINT_URL_STS", "AWS_IMDSV1_FALLBACK"];
const ROLE_TIMEOUT: Duration = Duration::from_secs(10);
const NO_CREDENTIALS: &str = "S3 needs access_key and secret_key under [backup], or AWS_ACCESS_KEY_ID and \
    AWS_SECRET_ACCESS_KEY. To use the role of an EC2 instance, set AWS_METADATA_ENDPOINT";

/// What is not set may come from the variables that AWS's own tools read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct S3Access {
    /// Without one, it is AWS.
    pub endpoint: Option<String>,
    /// Without one, it is `us-east-1`.
    pub region: Option<String>,
    /// The id of the key.
    pub access_key: Option<String>,
    /// Its secret.
    pub secret_key: Option<String>,
    /// It comes with a temporary key, and is valid with no other.
    pub session_token: Option<String>,
    /// The variables that say how to get a role's credentials, by name. They count only without a key.
    #[serde(default)]
    pub role: BTreeMap<String, String>,
}

impl S3Access {
    /// From the variables of this process.
    pub fn of_the_environment() -> Self {
        let first =
            |names: &[&str]| names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
        let of_roles = ROLES.into_iter().flatten().chain(&ROLE_OPTIONS);
        Self {
            endpoint: first(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]),
            region: first(&["AWS_REGION", "AWS_DEFAULT_REGION"]),
            access_key: first(&["AWS_ACCESS_KEY_ID"]),
            secret_key: first(&["AWS_SECRET_ACCESS_KEY"]),
            session_token: first(&[SESSION_TOKEN, "AWS_TOKEN"]),
            role: of_roles.filter_map(|name| Some((name.to_string(), first(&[name])?))).collect(),
        }
    }

    /// The settings count first, and then what a command has brought. One that has brought no credentials to a server
    /// uses the server's.
    pub(super) fn in_force(environment: &dyn Environment, given: &Self) -> Self {
        let access = environment.s3_access().or(given.clone());
        let has_credentials = access.access_key.is_some() || access.role_variables().is_some();
        if has_credentials { access } else { access.or(Self::of_the_environment()) }
    }

    /// Takes from `other` what it lacks.
    fn or(self, other: Self) -> Self {
        let has_its_own_key = self.access_key.is_some() && self.access_key != other.access_key;
        Self {
            role: if self.role_variables().is_some() { self.role } else { other.role },
            endpoint: self.endpoint.or(other.endpoint),
            region: self.region.or(other.region),
            access_key: self.access_key.or(other.access_key),
            secret_key: self.secret_key.or(other.secret_key),
            session_token: self.session_token.or(other.session_token.filter(|_| !has_its_own_key)),
        }
    }

    fn role_variables(&self) -> Option<&'static [&'static str]> {
        ROLES.into_iter().find(|names| names.iter().all(|name| self.role.contains_key(*name)))
    }

    /// A role's are fetched at once, so that a failure is not blamed on the bucket. The library renews them.
    pub(super) fn credentials(
        &self,
        builder: AmazonS3Builder,
        environment: &dyn Environment,
    ) -> anyhow::Result<AwsCredentialProvider> {
        let names = match (&self.access_key, &self.secret_key, self.role_variables()) {
            (Some(key), Some(secret), _) => {
                let builder = builder.with_access_key_id(key).with_secret_access_key(secret);
                let builder = self.session_token.iter().fold(builder, AmazonS3Builder::with_token);
                return Ok(builder.build()?.credentials().clone());
            }
            (None, None, Some(names)) => names,
            _ => return Err(unusable(NO_CREDENTIALS)),
        };
        let mut builder = builder.with_retry(RetryConfig { max_retries: 2, ..RetryConfig::default() });
        for (name, value) in &self.role {
            builder = builder.with_config(name.to_ascii_lowercase().parse()?, value);
        }
        // The other sources answer only the machine itself, and a proxy must not see what they say.
        if names != WEB_IDENTITY {
            builder = builder.with_http_connector(Connector(environment.direct_http_client()?));
        }
        let provider = builder.build()?.credentials().clone();
        let first = async { tokio::time::timeout(ROLE_TIMEOUT, provider.get_credential()).await };
        let fetched = environment.runtime().block_on(first).context("it does not answer");
        fetched
            .and_then(|answer| Ok(answer?))
            .map_err(|error| anyhow!("no credentials for S3 came from {}: {error}", names.join(" and ")))?;
        Ok(provider)
    }
}
