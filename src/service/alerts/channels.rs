//! The two ways in which a message leaves.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::{Message, mail, webhook};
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

    /// `done` lists the recipients who need the message no more.
    pub fn send(self, message: &Message, done: &[String], appliance: &Appliance) -> anyhow::Result<Receipt> {
        let settings = appliance.settings();
        let subject = format!("[{}] {}", settings.brand.archive_name(), message.subject);
        match (self, &settings.alerts.mail, &settings.alerts.webhook) {
            (Self::Mail, Some(mail), _) => mail::send(mail, &subject, message, done, &settings, TIMEOUT)
                .with_context(|| format!("{}:{}", mail.host, mail.port)),
            (Self::Webhook, _, Some(hook)) => {
                appliance.runtime.block_on(webhook::send(hook, &subject, message, &settings.client()?, TIMEOUT))?;
                Ok(Receipt::default())
            }
            _ => Ok(Receipt::default()),
        }
    }
}

/// What a mail server said of each recipient.
#[derive(Default)]
pub struct Receipt {
    pub accepted: Vec<String>,
    pub refusals: BTreeMap<String, Refusal>,
}

#[derive(Clone)]
pub struct Refusal {
    pub is_permanent: bool,
    pub reason: String,
}

impl Receipt {
    /// Each refused address, with the server's reason.
    pub fn describe_refusals(&self) -> String {
        let lines = self.refusals.iter().map(|(to, refusal)| format!("{to} is refused: {}", refusal.reason));
        lines.collect::<Vec<_>>().join("; ")
    }
}
