//! The two ways in which a message leaves.

use crate::config::alerts::{Mail, Security};
use std::fmt;
use std::time::Duration;

use anyhow::{Context, ensure};
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::transport::smtp::client::{Certificate, CertificateStore, Tls, TlsParameters};
use lettre::{SmtpTransport, Transport};
use serde::{Deserialize, Serialize};

use super::Message;
use crate::config::Settings;
use crate::service::appliance::Appliance;

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    Mail,
    Webhook,
}

impl fmt::Display for Channel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(if *self == Self::Mail { "e-mail" } else { "webhook" })
    }
}

impl Channel {
    /// Those that are set up.
    pub fn all_of(Settings { alerts, .. }: &Settings) -> Vec<Self> {
        alerts.mail.iter().map(|_| Self::Mail).chain(alerts.webhook.iter().map(|_| Self::Webhook)).collect()
    }

    pub fn send(self, message: &Message, appliance: &Appliance) -> anyhow::Result<()> {
        let settings = appliance.settings();
        let subject = format!("[{}] {}", settings.brand.archive_name(), message.subject);
        match (self, &settings.alerts.mail, &settings.alerts.webhook) {
            (Self::Mail, Some(mail), _) => {
                send_mail(mail, &subject, message, &settings).with_context(|| format!("{}:{}", mail.host, mail.port))
            }
            (Self::Webhook, _, Some(url)) => {
                // Chat programs show `text` alone, and take what stands in angle brackets for a command.
                let text = format!("{subject}\n\n{}", message.text).replace('<', "‹").replace('>', "›");
                let body = serde_json::to_vec(&Message { text, ..message.clone() })?;
                let request =
                    settings.client()?.post(url.clone()).header("Content-Type", "application/json").body(body);
                // The address is often the secret, so only its host is named.
                let host = url.host_str().unwrap_or_default();
                let response = appliance.runtime.block_on(async { request.timeout(TIMEOUT).send().await });
                let status = response.map_err(reqwest::Error::without_url).context(host.to_string())?.status();
                ensure!(status.is_success(), "{host} answers {status}");
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

fn send_mail(mail: &Mail, subject: &str, message: &Message, settings: &Settings) -> anyhow::Result<()> {
    let letter = mail.to.iter().fold(lettre::Message::builder(), |letter, to| letter.to(to.clone()));
    let letter = letter
        .from(mail.from.clone())
        .subject(subject)
        .date(message.time.utc().into())
        .message_id(Some(format!("<{}@{}>", message.id, mail.from.email.domain())))
        // So that no notice of absence answers it.
        .raw_header(HeaderValue::new(HeaderName::new_from_ascii_str("Auto-Submitted"), "auto-generated".into()))
        .header(ContentType::TEXT_PLAIN)
        .body(message.text.clone())?;
    let mut tls = TlsParameters::builder(mail.host.clone()).certificate_store(CertificateStore::Default);
    for authority in settings.authorities() {
        tls = tls.add_root_certificate(Certificate::from_der(authority)?);
    }
    let tls = match mail.security {
        Security::Starttls => Tls::Required(tls.build()?),
        Security::Tls => Tls::Wrapper(tls.build()?),
        Security::None => Tls::None,
    };
    let transport = SmtpTransport::builder_dangerous(&mail.host).port(mail.port).tls(tls).timeout(Some(TIMEOUT));
    let transport =
        mail.credentials.iter().fold(transport, |transport, credentials| transport.credentials(credentials.clone()));
    // Its errors repeat their causes.
    transport.build().send(&letter).map(drop).map_err(|error| anyhow::anyhow!("{error}"))
}
