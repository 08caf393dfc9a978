//! The access rules: which captures are taken down, and which hosts are released to the public.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Hosts, UrlPattern};
use crate::{BadDate, Period, Timestamp, surt};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    pub takedowns: Vec<Rule>,
    pub releases: Vec<Release>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub urls: UrlPattern,
    /// Of the captures.
    pub period: Period,
    pub effect: Effect,
    /// What was asked for, if this rule is for a copy of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<UrlPattern>,
    pub reason: String,
    pub by: String,
    pub time: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Hidden,
    HiddenUntil(Timestamp),
    /// Hidden, and its bytes are still to be removed.
    Erasing,
    Erased,
}

impl Effect {
    /// With a date, an embargo that ends at its start.
    pub fn hiding(until: Option<&str>) -> Result<Self, BadDate> {
        let Some(date) = until else { return Ok(Self::Hidden) };
        let end = Period::named(date)?.from;
        if end > Timestamp::now() { Ok(Self::HiddenUntil(end)) } else { Err(BadDate::Past(date.into())) }
    }

    pub fn erases(self) -> bool {
        matches!(self, Self::Erasing | Self::Erased)
    }

    pub fn is_over(self, now: Timestamp) -> bool {
        matches!(self, Self::HiddenUntil(end) if end <= now)
    }
}

impl std::fmt::Display for Effect {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Hidden => out.write_str("hidden"),
            Self::HiddenUntil(end) if self.is_over(Timestamp::now()) => {
                write!(out, "was hidden until {}", end.readable())
            }
            Self::HiddenUntil(end) => write!(out, "hidden until {}", end.readable()),
            Self::Erasing => out.write_str("being erased"),
            Self::Erased => out.write_str("erased"),
        }
    }
}

/// Hosts whose captures the public may see, though they were not fetched from a public address.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub hosts: Hosts,
    pub reason: String,
    pub by: String,
    pub time: Timestamp,
}

/// The rules as of one moment, arranged for looking up.
pub struct InForce {
    pub rules: Rules,
    /// Places among the takedowns, by what the keys that they cover start with.
    by_prefix: BTreeMap<String, Vec<usize>>,
    prefix_lengths: BTreeSet<usize>,
    /// From the end of the last embargo that is over to that of the next.
    lasts: std::ops::Range<Timestamp>,
    /// The same for the same takedowns.
    pub(crate) fingerprint: u64,
}

impl InForce {
    pub(super) fn new(rules: Rules, now: Timestamp) -> Self {
        let (mut by_prefix, mut hasher) = (BTreeMap::<String, Vec<usize>>::new(), DefaultHasher::new());
        let mut lasts = Timestamp(i64::MIN)..Timestamp(i64::MAX);
        for (place, rule) in rules.takedowns.iter().enumerate() {
            match rule.effect {
                Effect::HiddenUntil(end) if end <= now => lasts.start = lasts.start.max(end),
                Effect::HiddenUntil(end) => lasts.end = lasts.end.min(end),
                _ => {}
            }
            for prefix in rule.urls.prefixes().into_iter().filter(|_| !rule.effect.is_over(now)) {
                (&prefix, rule.period.from, rule.period.to).hash(&mut hasher);
                by_prefix.entry(prefix).or_default().push(place);
            }
        }
        let prefix_lengths = by_prefix.keys().map(String::len).collect();
        Self { rules, by_prefix, prefix_lengths, lasts, fingerprint: hasher.finish() }
    }

    pub(super) fn holds_at(&self, now: Timestamp) -> bool {
        self.lasts.contains(&now)
    }

    pub(crate) fn hides_nothing(&self) -> bool {
        self.by_prefix.is_empty()
    }

    /// Each with whether it is hidden for all time.
    pub(crate) fn prefixes(&self) -> impl Iterator<Item = (&str, bool)> {
        let is_for_always = |&place: &usize| self.rules.takedowns[place].period == Period::ALWAYS;
        self.by_prefix.iter().map(move |(prefix, places)| (&**prefix, places.iter().any(is_for_always)))
    }

    /// The takedowns that cover some captures of a URL.
    pub fn about(&self, url: &Url) -> Vec<&Rule> {
        if self.hides_nothing() { Vec::new() } else { self.about_key(&(surt(url) + " ")) }
    }

    /// `key` starts with a SURT and a space.
    pub(crate) fn about_key(&self, key: &str) -> Vec<&Rule> {
        let places =
            self.prefix_lengths.range(..=key.len()).filter_map(|&length| self.by_prefix.get(key.get(..length)?));
        places.flatten().map(|&place| &self.rules.takedowns[place]).collect()
    }

    pub fn hides(&self, url: &Url, time: Timestamp) -> bool {
        self.about(url).iter().any(|rule| rule.period.contains(time))
    }

    pub fn erases(&self, url: &Url, time: Timestamp) -> bool {
        self.about(url).iter().any(|rule| rule.effect.erases() && rule.period.contains(time))
    }

    pub(crate) fn releases(&self, host: &str) -> bool {
        self.rules.releases.iter().any(|release| release.hosts.contains(host))
    }
}
