//! `[alerts]`, `[mail]` and `[backup]`: who is notified, and where the backup goes.

use std::path::Path;

use lettre::message::Mailbox;
use lettre::transport::smtp::authentication::Credentials;
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::SettingError;
use super::values::{Engine, Hook, Recipients, Sender, Server};
use yearbook_archive::preserve::backup::{Destination, S3Access};

#[derive(Clone, Debug)]
pub struct AlertSettings {
    pub mail: Option<Mail>,
    pub webhook: Option<Url>,
    pub good_crawls: bool,
}

#[derive(Clone, Debug)]
pub struct Mail {
    pub to: Vec<Mailbox>,
    pub from: Mailbox,
    pub host: String,
    pub port: u16,
    pub security: Security,
    pub credentials: Option<Credentials>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Security {
    /// Nothing is sent to a server that does not offer it.
    Starttls,
    Tls,
    None,
}

#[derive(Clone, Debug)]
pub struct BackupSettings {
    pub to: Option<Destination>,
    pub s3: S3Access,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlertsSection {
    webhook: Option<Hook>,
    good_crawls: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MailSection {
    to: Recipients,
    from: Option<Sender>,
    server: Server,
    security: Option<Security>,
    username: Option<Spanned<String>>,
    password: Option<Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BackupSection {
    to: Option<Spanned<String>>,
    endpoint: Option<Engine>,
    region: Option<String>,
    access_key: Option<String>,
    secret_key: Option<String>,
}

impl AlertsSection {
    pub(super) fn validated(self, mail: Option<MailSection>) -> Result<AlertSettings, SettingError> {
        Ok(AlertSettings {
            mail: mail.map(MailSection::validated).transpose()?,
            webhook: self.webhook.map(|hook| hook.0),
            good_crawls: self.good_crawls.unwrap_or(true),
        })
    }
}

impl MailSection {
    fn validated(self) -> Result<Mail, SettingError> {
        let (host, port) = self.server.0;
        let security = self.security.unwrap_or(if port == Some(465) { Security::Tls } else { Security::Starttls });
        let credentials = match (self.username, self.password) {
            (Some(_), Some(password)) if security == Security::None => {
                return Err(SettingError::at(
                    &password,
                    "a password is not sent unencrypted; set security to \"starttls\" or \"tls\"",
                ));
            }
            (Some(username), Some(password)) => Some(Credentials::new(username.into_inner(), password.into_inner())),
            (Some(alone), None) | (None, Some(alone)) => {
                return Err(SettingError::at(&alone, "username and password are needed together"));
            }
            (None, None) => None,
        };
        let from =
            self.from.map_or_else(|| Mailbox::new(Some("yearbook".into()), self.to.0[0].email.clone()), |from| from.0);
        Ok(Mail {
            to: self.to.0,
            from,
            host,
            port: port.unwrap_or([587, 465, 25][security as usize]),
            security,
            credentials,
        })
    }
}

impl BackupSection {
    pub(super) fn validated(self, folder: &Path) -> Result<BackupSettings, SettingError> {
        let Self { to, endpoint, region, access_key, secret_key } = self;
        let to = to
            .map(|to| Destination::parse(to.as_ref(), folder).map_err(|problem| SettingError::at(&to, problem)))
            .transpose()?;
        let endpoint = endpoint.map(|url| url.0.as_str().trim_end_matches('/').into());
        Ok(BackupSettings { to, s3: S3Access { endpoint, region, access_key, secret_key } })
    }
}
