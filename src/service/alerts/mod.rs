//! Notifies the administrator of each crawl that ends, and of each problem, by e-mail and webhook. Departments and
//! those who watch pages get their e-mails from the same queue.
//!
//! Nothing calls into this module to report. It looks at the data folder, so what happened just before a kill is
//! reported after it. One file holds what has been reported and what is still to be sent. So a message is queued once,
//! and sent at least once.

pub mod channels;
mod crawls;
mod mail;
pub mod problems;
mod watches;
mod webhook;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use yearbook_archive::store::durable;
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::time::Timestamp;

use crate::config::Settings;
use crate::service::appliance::Appliance;
use channels::{Channel, Receipt};
use problems::{Problem, problems};

const HOUR: i64 = 3600;
/// A problem that lasts, or keeps coming back, is reported no more often.
const REMINDER_SECONDS: i64 = 7 * 24 * HOUR;
/// Past this, the oldest of the administrator's messages are dropped.
const MAX_WAITING: usize = 200;
/// The same for those to other people.
const MAX_WAITING_FOR_OTHERS: usize = 20_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Message {
    /// `crawl`, `missed`, `paused`, `disk`, `damage`, `rules`, `index`, `erasure`, `takedown`, `evidence`, `backup`, `cluster`,
    /// `settings` or `test`.
    pub event: String,
    /// The same if it is sent twice.
    pub id: String,
    pub time: Timestamp,
    pub subject: String,
    pub text: String,
    /// Its e-mail addresses, if it is not for the administrator. It then goes to no webhook.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub to: Vec<String>,
    /// If set, its text is made from this when it is sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub news: Option<watches::News>,
    /// The link that stops such messages.
    #[serde(skip)]
    pub unsubscribe: Option<String>,
    /// What else a webhook gets.
    #[serde(flatten)]
    pub facts: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Waiting {
    pub channel: Channel,
    pub message: Message,
    attempts: u32,
    tried: Timestamp,
    #[serde(rename = "fault")]
    pub error: Option<String>,
    /// The recipients who have got it, or were refused permanently.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    done: Vec<String>,
}

/// `custody/alerts.json`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Alerts {
    /// By collection, the numbers of the last crawl whose end was reported, and of the last whose start was looked at.
    crawls: BTreeMap<String, (u64, u64)>,
    /// By the id of a recent crawl, when it had ended as those who watch pages were told of it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    watched: BTreeMap<String, Timestamp>,
    /// By key: since when it has lasted, if it does, and when it was last reported.
    #[serde(rename = "troubles")]
    problems: BTreeMap<String, (Option<Timestamp>, Option<Timestamp>)>,
    pub waiting: Vec<Waiting>,
    /// By address: why the mail server permanently refused the last message to it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    refused: BTreeMap<String, String>,
}

impl Message {
    pub fn new(event: &str, subject: String, text: String) -> Self {
        Self {
            event: event.into(),
            id: yearbook_archive::access::secrets::new_secret(),
            time: Timestamp::now(),
            subject,
            text,
            to: Vec::new(),
            news: None,
            unsubscribe: None,
            facts: Default::default(),
        }
    }
}

impl Waiting {
    /// Returns why the message must be sent again, if some recipients were refused only for now.
    fn take_in(&mut self, mut receipt: Receipt, refused: &mut BTreeMap<String, String>) -> Option<String> {
        refused.retain(|to, _| !receipt.accepted.contains(to));
        self.done.append(&mut receipt.accepted);
        for (to, refusal) in receipt.refusals.extract_if(.., |_, refusal| refusal.is_permanent) {
            tracing::error!("the e-mail was not sent to {to}: {}", refusal.reason);
            self.done.push(to.clone());
            refused.insert(to, refusal.reason);
        }
        (!receipt.refusals.is_empty()).then(|| receipt.describe_refusals())
    }
}

fn path(folder: &DataFolder) -> PathBuf {
    folder.custody().join("alerts.json")
}

impl Alerts {
    /// A file that is damaged costs a message twice.
    pub fn load(folder: &DataFolder) -> Self {
        durable::read_json(&path(folder)).unwrap_or_default()
    }

    /// The recipients in the settings whom the mail server refuses, each with its reason.
    pub fn refused_recipients<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = (&'a String, &'a String)> {
        let recipients = settings.alerts.mail.iter().flat_map(|mail| &mail.to);
        recipients.filter_map(|to| self.refused.get_key_value::<str>(to.email.as_ref()))
    }

    /// Queues what is new, and sends what is due. A full disk stops neither, since that is when it matters most.
    pub fn attend(&mut self, appliance: &Appliance) -> anyhow::Result<()> {
        let (channels, before) = (Channel::all_of(&appliance.settings()), serde_json::to_vec(self)?);
        if channels.is_empty() {
            return Ok(());
        }
        let mut messages = Vec::new();
        let looked = self.look_at_crawls(appliance, &mut messages).and(self.look_at_watches(appliance, &mut messages));
        messages.extend(self.new_problems(problems(appliance)));
        for message in messages {
            let waiting = |&channel| Waiting {
                channel,
                message: message.clone(),
                attempts: 0,
                tried: message.time,
                error: None,
                done: Vec::new(),
            };
            self.waiting
                .extend(channels.iter().filter(|&&own| message.to.is_empty() || own == Channel::Mail).map(waiting));
        }
        self.waiting.retain(|waiting| channels.contains(&waiting.channel));
        for (is_for_others, max) in [(false, MAX_WAITING), (true, MAX_WAITING_FOR_OTHERS)] {
            let is_such = |waiting: &Waiting| waiting.message.to.is_empty() != is_for_others;
            let excess = self.waiting.iter().filter(|waiting| is_such(waiting)).count().saturating_sub(max);
            self.waiting.extract_if(.., |waiting| is_such(waiting)).take(excess).for_each(drop);
        }
        let save = |alerts: &Self, before: &[u8]| {
            let now = serde_json::to_vec(alerts)?;
            let saved = if now == before { Ok(()) } else { durable::write_json(&path(appliance.folder()), alerts) };
            anyhow::Ok((now, saved))
        };
        let (queued, first) = save(self, &before)?;
        channels.into_iter().for_each(|channel| self.send(channel, appliance));
        let (_, second) = save(self, &queued)?;
        looked.and(Ok(first.and(second)?))
    }

    fn new_problems(&mut self, problems: Vec<Problem>) -> Vec<Message> {
        let now = Timestamp::now();
        let is_recent = |notified: Option<Timestamp>| {
            notified.is_some_and(|notified| (0..REMINDER_SECONDS).contains(&(now.0 - notified.0)))
        };
        for (key, (since, _)) in &mut self.problems {
            since.take_if(|_| problems.iter().all(|problem| problem.key != *key));
        }
        self.problems.retain(|_, (since, notified)| since.is_some() || is_recent(*notified));
        let is_to_be_notified = |problem: &Problem| {
            let (since, notified) = self.problems.entry(problem.key.clone()).or_default();
            let since = since.insert(since.map_or(now, |since| since.min(now)));
            let is_due = now.0 - since.0 >= problem.delay_seconds && !is_recent(*notified);
            *notified = if is_due { Some(now) } else { *notified };
            is_due
        };
        problems
            .into_iter()
            .filter(is_to_be_notified)
            .map(|problem| Message::new(problem.event.name(), problem.subject, problem.text))
            .collect()
    }

    /// A message that fails waits a minute, then two, and so on up to an hour. It holds back no other for long.
    fn send(&mut self, channel: Channel, appliance: &Appliance) {
        let (now, mut has_failed) = (Timestamp::now(), false);
        self.waiting.retain_mut(|waiting| {
            let pause = waiting.attempts.checked_sub(1).map_or(0, |earlier| (60 << earlier.min(6)).min(HOUR));
            if waiting.channel != channel || has_failed || (0..pause).contains(&(now.0 - waiting.tried.0)) {
                return true;
            }
            let message = &waiting.message;
            let sent = match message
                .news
                .as_ref()
                .map_or(Ok(Some(message.clone())), |news| news.written(appliance, message))
            {
                Ok(None) => return false,
                Ok(Some(message)) => channel.send(&message, &waiting.done, appliance),
                Err(error) => Err(error),
            };
            has_failed = sent.is_err();
            let error = match sent {
                Ok(receipt) => waiting.take_in(receipt, &mut self.refused),
                Err(error) => Some(format!("{error:#}")),
            };
            match &error {
                None => tracing::info!("sent by {channel}: {}", waiting.message.subject),
                Some(error) if waiting.error.as_ref() != Some(error) => {
                    tracing::error!("the {channel} was not sent, and will be tried again: {error}")
                }
                Some(_) => {}
            }
            (waiting.attempts, waiting.tried, waiting.error) = (waiting.attempts + 1, now, error);
            waiting.error.is_some()
        });
    }
}
