//! The rules as of one moment, arranged for looking up by address.

use std::collections::{BTreeMap, BTreeSet};

use url::Url;
use yearbook_formats::surt::surt;
use yearbook_formats::time::{Period, Timestamp};

use super::rule::Effect;
use super::{Hold, Hosts, Outage, Principal, Relation, Release, Rule, Rules, UrlPattern};
use crate::access::view::Reader;
use crate::index::collection_key;
use crate::store::capture::{Capture, Obstacle};

/// The rules as of one moment. It knows what they name; what they imply is in a `Coverage`.
pub struct InForce {
    /// All of them, including embargoes that are over.
    pub rules: Rules,
    /// Positions among the takedowns, by what the keys that they cover start with.
    by_prefix: BTreeMap<String, Vec<usize>>,
    prefix_lengths: BTreeSet<usize>,
    /// What the keys start with that outages are about, each with its position among the outages.
    outage_prefixes: Vec<(String, usize)>,
    /// Of the departments' collections, in their order.
    collection_keys: Vec<u32>,
    /// From the end of the last embargo that is over to that of the next.
    lasts: std::ops::Range<Timestamp>,
}

impl InForce {
    pub(crate) fn new(rules: Rules, now: Timestamp) -> Self {
        let mut by_prefix = BTreeMap::<String, Vec<usize>>::new();
        let mut lasts = Timestamp(i64::MIN)..Timestamp(i64::MAX);
        for (position, rule) in rules.takedowns.iter().enumerate() {
            match rule.effect {
                Effect::HiddenUntil(end) if end <= now => lasts.start = lasts.start.max(end),
                Effect::HiddenUntil(end) => lasts.end = lasts.end.min(end),
                _ => {}
            }
            if !rule.effect.is_over(now) && rule.relation != Relation::Rendering {
                rule.urls.prefixes().into_iter().for_each(|prefix| by_prefix.entry(prefix).or_default().push(position));
            }
        }
        let prefix_lengths = by_prefix.keys().map(String::len).collect();
        let outages = rules.outages.iter().enumerate();
        let outage_prefixes = outages
            .flat_map(|(position, outage)| outage.site.prefixes().into_iter().map(move |prefix| (prefix, position)))
            .collect();
        let collection_keys = rules.departments.keys().map(|name| collection_key(name)).collect();
        Self { rules, by_prefix, prefix_lengths, outage_prefixes, collection_keys, lasts }
    }

    pub(super) fn holds_at(&self, now: Timestamp) -> bool {
        self.lasts.contains(&now)
    }

    /// Whether a takedown names the captures of a key at a time.
    pub(crate) fn names(&self, key: &str, time: Timestamp) -> bool {
        self.about_key(key).iter().any(|rule| rule.period.contains(time))
    }

    pub(crate) fn hides_nothing(&self) -> bool {
        self.by_prefix.is_empty()
    }

    /// The takedowns that are not over, with their places.
    pub(crate) fn active(&self) -> impl Iterator<Item = (usize, &Rule)> {
        self.rules.takedowns.iter().enumerate().filter(|(_, rule)| !rule.effect.is_over(self.lasts.start))
    }

    /// Those of them that are about any of some URLs.
    pub fn overlapping(&self, urls: &UrlPattern) -> impl Iterator<Item = &Rule> {
        self.active().map(|(_, rule)| rule).filter(move |rule| rule.urls.overlaps(urls))
    }

    /// The legal holds that cover any of some URLs.
    pub fn holds_on(&self, urls: &UrlPattern) -> impl Iterator<Item = &Hold> {
        self.rules.holds.iter().filter(move |hold| hold.urls.overlaps(urls))
    }

    /// Whether a legal hold covers a URL.
    pub(crate) fn holds(&self, url: &Url) -> bool {
        self.rules.holds.iter().any(|hold| hold.urls.contains(url))
    }

    /// The same rules, without the erasures that a legal hold stops. `None` if there is no hold.
    pub(crate) fn without_held_erasures(&self) -> Option<Self> {
        let mut rules = (!self.rules.holds.is_empty()).then(|| self.rules.clone())?;
        let held = self
            .rules
            .takedowns
            .iter()
            .filter(|rule| rule.effect.erases() && self.holds_on(&rule.urls).next().is_some());
        let held: BTreeSet<&String> = held.map(|rule| &rule.id).collect();
        rules.takedowns.retain(|rule| !held.contains(&rule.id));
        Some(Self::new(rules, Timestamp::now()))
    }

    /// The releases that open any of some hosts.
    pub fn releases_of(&self, hosts: &Hosts) -> impl Iterator<Item = &Release> {
        self.rules.releases.iter().filter(move |release| release.hosts.overlaps(hosts))
    }

    /// What the keys start with that takedowns and outages are about, each with whether it is hidden for all time.
    pub(crate) fn prefixes(&self) -> impl Iterator<Item = (&str, bool)> {
        let is_for_always = |&position: &usize| self.rules.takedowns[position].period == Period::ALWAYS;
        let hidden =
            self.by_prefix.iter().map(move |(prefix, positions)| (&**prefix, positions.iter().any(is_for_always)));
        hidden.chain(self.outage_prefixes.iter().map(|(prefix, _)| (&**prefix, false)))
    }

    /// The outages that may cover some captures of a key.
    pub(crate) fn outages_about(&self, key: &str) -> impl Iterator<Item = &Outage> {
        let about = self.outage_prefixes.iter().filter(move |(prefix, _)| key.starts_with(prefix));
        about.map(|&(_, position)| &self.rules.outages[position])
    }

    /// Makes those of a key's captures inconclusive that an outage covers.
    pub(crate) fn mark_outages(&self, key: &str, history: &mut [Capture]) {
        for outage in self.outages_about(key) {
            for capture in history.iter_mut().filter(|capture| outage.covers(capture)) {
                capture.obstacle.get_or_insert(Obstacle::Outage);
            }
        }
    }

    /// The takedowns that cover some captures of a URL.
    pub fn about(&self, url: &Url) -> Vec<&Rule> {
        if self.hides_nothing() { Vec::new() } else { self.about_key(&(surt(url) + " ")) }
    }

    /// `key` starts with a SURT and a space.
    pub(crate) fn about_key(&self, key: &str) -> Vec<&Rule> {
        let positions =
            self.prefix_lengths.range(..=key.len()).filter_map(|&length| self.by_prefix.get(key.get(..length)?));
        positions.flatten().map(|&position| &self.rules.takedowns[position]).collect()
    }

    /// Whether a takedown names a URL at a time.
    pub fn hides(&self, url: &Url, time: Timestamp) -> bool {
        self.about(url).iter().any(|rule| rule.period.contains(time))
    }

    /// Whether nothing of a URL at a time is to be kept.
    pub fn erases(&self, url: &Url, time: Timestamp) -> bool {
        self.about(url).iter().any(|rule| rule.erases(time))
    }

    /// Whether the public sees all of a host. An intranet is opened only by a release that names just it.
    pub fn releases(&self, host: &str) -> bool {
        let is_an_intranet = self.rules.intranets.contains_key(host);
        let opens = |hosts: &Hosts| if is_an_intranet { hosts.is_just(host) } else { hosts.contains(host) };
        self.rules.releases.iter().any(|release| opens(&release.hosts))
    }

    /// The collections of whose departments someone is a curator.
    pub fn curated_by(&self, principals: &[Principal]) -> BTreeSet<String> {
        let curated = self.rules.departments.iter().filter(|(_, own)| own.is_curated_by(principals));
        curated.map(|(collection, _)| collection.clone()).collect()
    }

    /// The collections whose departments decide what someone sees, by key: all of their captures, or none.
    pub(crate) fn collections_for(&self, principals: &[Principal]) -> BTreeMap<u32, bool> {
        let mut decided = BTreeMap::new();
        for (department, &key) in self.rules.departments.values().zip(&self.collection_keys) {
            let is_admitted = department.is_read_by(principals);
            if is_admitted || department.is_restricted {
                *decided.entry(key).or_insert(true) &= is_admitted;
            }
        }
        decided
    }

    /// Whether a reader is kept from what a host served that the world could not have fetched.
    pub(crate) fn withholds(&self, reader: Reader, host: &str) -> bool {
        match reader {
            Reader::Staff => false,
            Reader::Member => self.rules.intranets.get(host) == Some(&false) && !self.releases(host),
            Reader::Public => !self.releases(host),
        }
    }
}
