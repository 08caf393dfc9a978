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
    pub webhook: Option<Webhook>,
    pub good_crawls: bool,
}

#[derive(Clone, Debug)]
pub struct Webhook {
    pub url: Url,
    pub format: WebhookFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WebhookFormat {
    Json,
    Slack,
    Mattermost,
    Teams,
    GoogleChat,
}

impl WebhookFormat {
    fn of(url: &Url) -> Self {
        let (host, path) = (url.host_str().unwrap_or_default(), url.path().trim_end_matches('/'));
        let is_under = |domains: &[&str]| domains.iter().any(|domain| host.ends_with(domain));
        // Mattermost runs on any host, and its ids have 26 characters.
        let is_an_id = |id: &str| id.len() == 26 && id.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
        match host {
            // Slack's workflows, under `/triggers/`, take their variables from any JSON.
            "hooks.slack.com" | "hooks.slack-gov.com" if path.starts_with("/services/") => Self::Slack,
            "chat.googleapis.com" => Self::GoogleChat,
            _ if is_under(&[".api.powerplatform.com", ".logic.azure.com", ".webhook.office.com"]) => Self::Teams,
            _ if path.rsplit_once("/hooks/").is_some_and(|(_, id)| is_an_id(id)) => Self::Mattermost,
            _ => Self::Json,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Mail {
    pub to: Vec<Mailbox>,
    /// To try in turn: `from`, or else each recipient.
    pub senders: Vec<Mailbox>,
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
    webhook_format: Option<WebhookFormat>,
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
            webhook: self
                .webhook
                .map(|Hook(url)| Webhook { format: self.webhook_format.unwrap_or(WebhookFormat::of(&url)), url }),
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
        let recipients = self.to.0.iter().map(|to| Mailbox::new(Some("yearbook".into()), to.email.clone()));
        let senders = self.from.map_or_else(|| recipients.collect(), |from| vec![from.0]);
        Ok(Mail {
            to: self.to.0,
            senders,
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
        Ok(BackupSettings { to, s3: S3Access { endpoint, region, access_key, secret_key, ..S3Access::default() } })
    }
}

#[cfg(test)]
mod tests {
    use super::WebhookFormat::{self, GoogleChat, Json, Mattermost, Slack, Teams};

    #[test]
    fn a_service_is_known_by_its_url() {
        for (url, format) in [
            ("hooks.slack.com/services/T0/B0/key", Slack),
            ("hooks.slack.com/triggers/T0/1/key", Json),
            ("chat.googleapis.com/v1/spaces/A/messages?key=k&token=t", GoogleChat),
            ("prod-12.westeurope.logic.azure.com:443/workflows/1/triggers/manual/paths/invoke?sig=s", Teams),
            ("default1.2.environment.api.powerplatform.com/powerautomate/automations/direct/workflows/1", Teams),
            ("campus.test/chat/hooks/abcdefghij1234567890klmnop", Mattermost),
            ("campus.test/hooks/secret", Json),
            ("hooks.slack.com.campus.test/services/T0", Json),
        ] {
            assert_eq!(WebhookFormat::of(&format!("https://{url}").parse().unwrap()), format, "{url}");
        }
    }
}
