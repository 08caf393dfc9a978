//! The access rules as `rules.json` has them: takedowns, hosts that are released to the public, outages, holds and
//! departments.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_formats::digest::fingerprint;
use yearbook_formats::time::{BadDate, Period, Timestamp};

use super::{Department, Hold, Hosts, Outage, UrlPattern};

/// All access rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    /// Oldest first.
    pub takedowns: Vec<Rule>,
    /// Oldest first.
    pub releases: Vec<Release>,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outages: Vec<Outage>,
    /// The hosts on which crawls have signed in, each with whether it is granted to all who have an account. Otherwise
    /// only curators, and the department whose collection captured it, see what the world could not have fetched there.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub intranets: BTreeMap<String, bool>,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<Hold>,
    /// By the name of their collection.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub departments: BTreeMap<String, Department>,
}

/// A takedown of some URLs. An order makes one for what was asked, and one for each URL that goes with that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// The same for all rules of one order.
    #[serde(default)]
    pub id: String,
    /// What it names.
    pub urls: UrlPattern,
    /// Of the captures.
    pub period: Period,
    /// If a curator has allowed crawls again, where the period ended as it was ordered. It now ends at that moment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ordered_to: Option<Timestamp>,
    /// What it does to their captures.
    pub effect: Effect,
    /// What was asked for, if this rule only goes with that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<UrlPattern>,
    /// How they are related to what its order named.
    #[serde(default)]
    pub relation: Relation,
    /// Whether it binds its content at any address, and not only under its own path.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub copies: bool,
    /// The times of the captures that the preview listed. If there are any, an erasure erases just these, and
    /// hides the rest of its period. A rule for renderings is about just these.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub listed: BTreeSet<Timestamp>,
    /// Fingerprints of its content, which still apply when the captures are erased or damaged.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub content: BTreeSet<String>,
    /// The URLs that a curator has shown again, though they have its content or are its data.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub spared: BTreeSet<Url>,
    /// As the curator typed it.
    pub reason: String,
    /// Who ordered it.
    pub by: String,
    /// When it was ordered.
    pub time: Timestamp,
}

/// How captures are related to those that an order names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    /// They are those captures.
    #[default]
    Named,
    /// The same content under the same path, with another query.
    Variant,
    /// The same content at another address.
    Copy,
    /// What their renderings were built from.
    Data,
    /// Renderings that were built from them. The captures under those stay.
    Rendering,
}

/// What a takedown does to its captures.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Nobody sees them until the rule is lifted.
    Hidden,
    /// An embargo, which ends by itself at this time.
    HiddenUntil(Timestamp),
    /// Hidden, and its bytes are still to be removed.
    Erasing,
    /// Their bytes are gone, and are not stored again.
    Erased,
}

/// Hosts whose captures the public may see, though they were not fetched from a public address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// What is released.
    pub hosts: Hosts,
    /// As the curator typed it.
    pub reason: String,
    /// Who released them.
    pub by: String,
    /// When that was.
    pub time: Timestamp,
}

impl Effect {
    /// With a date, an embargo that ends at its start.
    pub fn hiding(until: Option<&str>) -> Result<Self, BadDate> {
        let Some(date) = until else { return Ok(Self::Hidden) };
        let end = Period::named(date)?.from;
        if end > Timestamp::now() { Ok(Self::HiddenUntil(end)) } else { Err(BadDate::Past(date.into())) }
    }

    /// Whether it removes bytes, or has done.
    pub fn erases(self) -> bool {
        matches!(self, Self::Erasing | Self::Erased)
    }

    /// Whether it is an embargo that has ended.
    pub fn is_over(self, now: Timestamp) -> bool {
        matches!(self, Self::HiddenUntil(end) if end <= now)
    }

    /// Whether it keeps captures from readers for longer than another does.
    pub fn outlasts(self, other: Self) -> bool {
        self.end() > other.end()
    }

    fn end(self) -> Timestamp {
        if let Self::HiddenUntil(end) = self { end } else { Timestamp(i64::MAX) }
    }

    /// As the audit trail calls the order. Orders of different kinds never replace each other.
    pub fn action(self) -> &'static str {
        match self {
            Self::Hidden => "hide",
            Self::HiddenUntil(_) => "embargo",
            Self::Erasing | Self::Erased => "erase",
        }
    }
}

impl Rule {
    /// The rule for what an order names.
    pub(crate) fn new(urls: UrlPattern, period: Period, effect: Effect, by: &str, reason: &str) -> Self {
        Self {
            id: id_of(&urls, period, effect),
            urls,
            period,
            ordered_to: None,
            effect,
            copy_of: None,
            relation: Relation::Named,
            copies: false,
            listed: BTreeSet::new(),
            content: BTreeSet::new(),
            spared: BTreeSet::new(),
            reason: reason.into(),
            by: by.into(),
            time: Timestamp::now(),
        }
    }

    /// A rule of the same order for other URLs.
    pub(crate) fn dependent(&self, relation: Relation, urls: UrlPattern, period: Period) -> Self {
        let (id, copy_of) = (self.id.clone(), Some(self.urls.clone()));
        Self { id, copy_of, relation, time: self.time, ..Self::new(urls, period, self.effect, &self.by, &self.reason) }
    }

    /// Whether it is the rule for what its order named.
    pub fn is_named(&self) -> bool {
        self.relation == Relation::Named
    }

    /// Whether it keeps its end against a new order of its kind. One with another reason is another party's.
    pub(crate) fn withstands(&self, effect: Effect, reason: &str) -> bool {
        self.is_named() && self.effect.outlasts(effect) && self.reason != reason
    }

    /// How many seconds a time lies from the nearest one that it erases. `None` if it erases nothing.
    pub(crate) fn distance_from_erased(&self, time: Timestamp) -> Option<u64> {
        let (before, after) = (self.listed.range(..time).next_back(), self.listed.range(time..).next());
        let nearest = before.into_iter().chain(after).map(|listed| listed.0.abs_diff(time.0)).min();
        self.effect.erases().then(|| nearest.unwrap_or(self.period.distance_to(time)))
    }

    pub(crate) fn erases(&self, time: Timestamp) -> bool {
        self.distance_from_erased(time) == Some(0)
    }

    /// An erasure cannot be, but for what it only hides after the last capture that was listed.
    pub fn can_be_lifted(&self) -> bool {
        !self.effect.erases() || self.listed.last().is_some_and(|last| *last < self.period.to)
    }

    /// Whether it is an erasure that is carried out, and keeps crawls from storing its URLs.
    pub fn bans_crawls(&self) -> bool {
        self.effect == Effect::Erased && self.ordered_to.is_none() && self.period.to > Timestamp::now()
    }

    /// The period that it is known by, which no later change affects.
    fn as_ordered(&self) -> Period {
        Period { to: self.ordered_to.unwrap_or(self.period.to), ..self.period }
    }

    /// The same for two rules that cover the same captures in the same way.
    pub(crate) fn identity(&self) -> (String, Vec<String>, Timestamp, Timestamp, Relation) {
        (self.id.clone(), self.urls.prefixes(), self.period.from, self.as_ordered().to, self.relation)
    }
}

/// What the ids of rules are made from. They are older than the keys of POSTs, and must not change.
pub(super) fn name_of(prefixes: Vec<String>) -> String {
    prefixes.into_iter().filter(|prefix| !prefix.ends_with('#')).collect()
}

fn id_of(urls: &UrlPattern, period: Period, effect: Effect) -> String {
    let parts = [name_of(urls.prefixes()), period.from.to_string(), period.to.to_string(), effect.action().into()];
    format!("{:012x}", fingerprint(&parts.each_ref().map(|part| part.as_bytes())) >> 16)
}

impl Rules {
    /// Reads `rules.json`, which may have been edited by hand or written before orders had ids.
    pub fn from_json(json: &[u8]) -> serde_json::Result<Self> {
        let mut rules: Self = serde_json::from_str(&encoding_rs::UTF_8.decode(json).0)?;
        let mut named = HashMap::<_, Vec<usize>>::new();
        for (position, rule) in rules.takedowns.iter_mut().enumerate().filter(|(_, rule)| rule.copy_of.is_none()) {
            (rule.id, rule.relation) = (id_of(&rule.urls, rule.as_ordered(), rule.effect), Relation::Named);
            named.entry((rule.urls.prefixes(), rule.effect.erases())).or_default().push(position);
        }
        for position in 0..rules.takedowns.len() {
            let copy = &rules.takedowns[position];
            let Some(original) = copy.copy_of.as_ref().filter(|_| copy.is_named()) else { continue };
            let candidates = named.get(&(original.prefixes(), copy.effect.erases())).into_iter().flatten();
            let parent = candidates.copied().min_by_key(|&own| rules.takedowns[own].time.0.abs_diff(copy.time.0));
            let (id, effect) = match parent.map(|parent| &rules.takedowns[parent]) {
                Some(parent) if parent.effect.outlasts(copy.effect) => (parent.id.clone(), parent.effect),
                Some(parent) => (parent.id.clone(), copy.effect),
                None => (id_of(&copy.urls, copy.period, copy.effect), copy.effect),
            };
            parent.into_iter().for_each(|parent| rules.takedowns[parent].copies = true);
            let copy = &mut rules.takedowns[position];
            (copy.id, copy.effect, copy.relation) = (id, effect, Relation::Copy);
        }
        Ok(rules)
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Makes a host an intranet, which ends a release of just that host. Returns whether it was none.
    pub(crate) fn restrict(&mut self, host: &str) -> bool {
        let is_new = !self.intranets.contains_key(host);
        if is_new {
            self.intranets.insert(host.into(), false);
            self.releases.retain(|release| !release.hosts.is_just(host));
        }
        is_new
    }

    /// The takedowns by order, oldest first. The rule for what was named leads each.
    pub fn orders(&self) -> Vec<Vec<&Rule>> {
        let (mut positions, mut orders) = (HashMap::new(), Vec::<Vec<&Rule>>::new());
        let (named, others): (Vec<_>, Vec<_>) = self.takedowns.iter().partition(|rule| rule.is_named());
        for rule in named.into_iter().chain(others) {
            let position = *positions.entry(&rule.id).or_insert(orders.len());
            orders.resize_with(orders.len().max(position + 1), Vec::new);
            orders[position].push(rule);
        }
        orders
    }

    /// Its takedowns that `other` has nothing as strong for.
    pub fn beyond(&self, other: &Self) -> Vec<&Rule> {
        let scope = |rule: &Rule| {
            (rule.urls.prefixes(), rule.period.from, rule.as_ordered().to, rule.relation == Relation::Rendering)
        };
        let mut held = HashMap::<_, Vec<&Rule>>::new();
        other.takedowns.iter().for_each(|own| held.entry(scope(own)).or_default().push(own));
        let covers = |own: &Rule, rule: &Rule| {
            (own.effect.erases() || !rule.effect.erases())
                && (own.copies || !rule.copies)
                && !rule.effect.outlasts(own.effect)
                // An older copy of an order does not bring back a ban that was lifted since.
                && (rule.period.to <= own.period.to || (rule.id == own.id && rule.time <= own.period.to))
        };
        let is_new = |rule: &&Rule| !held.get(&scope(rule)).into_iter().flatten().any(|own| covers(own, rule));
        self.takedowns.iter().filter(is_new).collect()
    }

    /// Adds takedowns. One that is there already gets the new terms, and keeps all that it has come to cover.
    pub(crate) fn add(&mut self, mut new: Vec<Rule>) {
        let positions: HashMap<_, _> =
            new.iter().enumerate().map(|(position, rule)| (rule.identity(), position)).collect();
        let effects: HashMap<_, _> =
            new.iter().filter(|rule| rule.is_named()).map(|rule| (rule.id.clone(), rule.effect)).collect();
        let ids: HashSet<String> = new.iter().map(|rule| rule.id.clone()).collect();
        self.takedowns.retain_mut(|old| {
            let Some(&position) = ids.contains(&old.id).then(|| positions.get(&old.identity())).flatten() else {
                old.effect = effects.get(&old.id).copied().unwrap_or(old.effect);
                return true;
            };
            let rule = &mut new[position];
            rule.copies |= old.copies;
            rule.listed.append(&mut old.listed);
            rule.content.append(&mut old.content);
            rule.spared.append(&mut old.spared);
            false
        });
        self.takedowns.extend(new);
    }

    /// Ends at a moment the erasures of just these URLs that were ordered by then, with all that went with them.
    /// Returns whether there were any.
    pub(crate) fn allow_crawls(&mut self, urls: &UrlPattern, moment: Timestamp) -> bool {
        let lasts = |rule: &Rule| rule.period.from <= moment && moment < rule.period.to;
        let is_meant =
            |rule: &&Rule| rule.is_named() && rule.effect.erases() && rule.urls == *urls && rule.time <= moment;
        let ids: HashSet<String> =
            self.takedowns.iter().filter(is_meant).filter(|rule| lasts(rule)).map(|rule| rule.id.clone()).collect();
        for rule in self.takedowns.iter_mut().filter(|rule| ids.contains(&rule.id) && lasts(rule)) {
            rule.ordered_to = Some(std::mem::replace(&mut rule.period.to, moment));
        }
        !ids.is_empty()
    }

    /// Turns each erasure into a plain takedown, if one of its order's rules passes a test.
    pub(crate) fn hide_in_place_of_erasing(&mut self, is_meant: impl Fn(&Rule) -> bool) {
        let meant = self.orders().into_iter().filter(|order| order[0].effect.erases());
        let ids: HashMap<String, String> = meant
            .filter(|order| order.iter().any(|rule| is_meant(rule)))
            .map(|order| (order[0].id.clone(), id_of(&order[0].urls, order[0].as_ordered(), Effect::Hidden)))
            .collect();
        for rule in &mut self.takedowns {
            if let Some(id) = ids.get(&rule.id) {
                (rule.id, rule.effect) = (id.clone(), Effect::Hidden);
            }
        }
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

impl std::fmt::Display for Relation {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(match self {
            Self::Named => "named",
            Self::Variant => "same content with another query",
            Self::Copy => "copy",
            Self::Data => "data that it was built from",
            Self::Rendering => "rendering that was built from it",
        })
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}, captures {}: {}", self.urls, self.period, self.effect)?;
        match &self.copy_of {
            Some(original) => write!(out, " with {original} ({})", self.relation),
            None if self.copies => out.write_str(", with its copies"),
            None => Ok(()),
        }
    }
}
