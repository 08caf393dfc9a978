//! Hiding and erasing: which captures an order would cover, and the rules that it makes.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::custody::{Act, Effect, Hosts, Release, Rule, Rules, UrlPattern};
use crate::index::url_of_key;
use crate::index::{FIELDS, Place, Snapshot};
use crate::{Archive, Capture, Period, Reach, Reader, Result, Sha1, Timestamp, View};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub urls: UrlPattern,
    pub period: Period,
    /// Whether it takes in the captures of other URLs that have the same content.
    pub with_copies: bool,
}

/// The exact captures, whether or not they are hidden already.
#[derive(Debug, Serialize)]
pub struct Preview {
    pub captures: Vec<Capture>,
    /// Those of other URLs that have the same bytes or the same text.
    pub copies: Vec<Capture>,
    /// Other captures of the same URLs, outside the period, that have.
    pub outside_the_period: Vec<Capture>,
    /// What would cover the copies, and nothing else that those URLs have held.
    #[serde(skip)]
    copy_rules: Vec<(UrlPattern, Period)>,
}

impl Preview {
    /// How many captures the order covers.
    pub fn count(&self, order: &Order) -> usize {
        self.captures.len() + if order.with_copies { self.copies.len() } else { 0 }
    }
}

impl Archive {
    pub fn preview(&self, order: &Order) -> Result<Preview> {
        let view = View::of_everything(self);
        let mut captures = Vec::new();
        for row in view.scan(&order.urls.url, order.urls.reach) {
            captures.extend(Some(row?.1).filter(|capture| order.period.contains(capture.time)));
        }
        let content = Content::of(&view.snapshot, &captures)?;
        let mut by_key = BTreeMap::new();
        for key in view
            .snapshot
            .keys_where(|segment, document| content.is_in(segment.digest(document), segment.version(document)))?
        {
            by_key.extend(url_of_key(&key).parse::<url::Url>().ok().map(|url| (crate::surt(&url), url)));
        }
        let mut preview =
            Preview { captures, copies: Vec::new(), outside_the_period: Vec::new(), copy_rules: Vec::new() };
        let is_copy = |capture: &Capture| capture.is_success() && content.is_in(capture.digest, capture.version);
        for url in by_key.into_values() {
            let history = view.captures(&url)?;
            if order.urls.contains(&url) {
                preview.outside_the_period.extend(
                    history.into_iter().filter(|capture| is_copy(capture) && !order.period.contains(capture.time)),
                );
                continue;
            }
            let runs: Vec<&[Capture]> = history.chunk_by(|a, b| is_copy(a) == is_copy(b)).collect();
            for (run, number) in runs.iter().zip(1..).filter(|(run, _)| is_copy(&run[0])) {
                // A URL that had it when it was last captured will go on serving it.
                let to = if number == runs.len() { Period::ALWAYS.to } else { run[run.len() - 1].time };
                let period = Period { from: run[0].time, to };
                preview.copies.extend(history.iter().filter(|capture| period.contains(capture.time)).cloned());
                preview.copy_rules.push((UrlPattern { url: url.clone(), reach: Reach::Exact }, period));
            }
        }
        Ok(preview)
    }

    /// From its return, no reader sees the captures. An erasure is then to be [finished](Self::finish_erasures).
    pub fn take_down(&self, order: &Order, preview: &Preview, effect: Effect, by: &str, reason: &str) -> Result<()> {
        let rule = |urls: &UrlPattern, period, copy_of| Rule {
            urls: urls.clone(),
            period,
            effect,
            copy_of,
            reason: reason.into(),
            by: by.into(),
            time: Timestamp::now(),
        };
        let copies = preview.copy_rules.iter().filter(|_| order.with_copies);
        let mut new = vec![rule(&order.urls, order.period, None)];
        new.extend(copies.map(|(urls, period)| rule(urls, *period, Some(order.urls.clone()))));
        let (action, until) = match effect {
            Effect::HiddenUntil(end) => ("embargo", format!(", until {}", end.readable())),
            _ => (if effect.erases() { "erase" } else { "hide" }, String::new()),
        };
        let copies: String = new[1..].iter().map(|rule| format!("; copy {}", rule.urls)).collect();
        let detail = format!("captures: {}, {}{until}{copies}", preview.count(order), order.period);
        // The same order again changes its terms, but nothing undoes an erasure.
        let is_replaced = |old: &Rule| {
            let is_same = |own: &Rule| (&own.urls, own.period, &own.copy_of) == (&old.urls, old.period, &old.copy_of);
            old.effect.erases() == effect.erases() && new.iter().any(is_same)
        };
        let changed = self.custody.change(|rules| {
            rules.takedowns.retain(|old| !is_replaced(old));
            rules.takedowns.extend(new.iter().cloned());
            Some(Act::new(by, action, &order.urls).because(reason).with_detail(detail))
        });
        changed.map(drop)
    }

    /// Lifts what hides just these URLs, and their copies. With a period, only the rule for just that period
    /// or, if there is none, those within it. Tells whether
    /// there were any.
    pub fn unhide(&self, urls: &UrlPattern, period: Option<Period>, by: &str, reason: &str) -> Result<bool> {
        self.custody.change(|Rules { takedowns, .. }| {
            let has_its_own =
                takedowns.iter().any(|rule| !rule.effect.erases() && rule.urls == *urls && Some(rule.period) == period);
            let period = period.unwrap_or(Period::ALWAYS);
            let is_within = |rule: &Rule| {
                rule.period == period
                    || (!has_its_own && period.contains(rule.period.from) && period.contains(rule.period.to))
            };
            let is_named = |rule: &mut Rule| !rule.effect.erases() && rule.urls == *urls && is_within(rule);
            let lifted = takedowns.extract_if(.., is_named).count();
            if lifted > 0 && !takedowns.iter().any(|rule| rule.urls == *urls && !rule.effect.erases()) {
                takedowns.retain(|rule| rule.effect.erases() || rule.copy_of.as_ref() != Some(urls));
            }
            (lifted > 0).then(|| Act::new(by, "unhide", urls).because(reason).with_detail(period.to_string()))
        })
    }

    /// The captures that releasing some hosts would open to the public: of each URL, the last.
    pub fn preview_release(&self, hosts: &Hosts) -> Result<Vec<Capture>> {
        let (view, rules, mut opened) = (self.view(Reader::Staff), self.rules(), Vec::new());
        let is_opened = |capture: &Capture| {
            let url = (!capture.is_public).then(|| capture.url.parse::<url::Url>().ok()).flatten();
            url.as_ref().and_then(url::Url::host_str).is_some_and(|host| hosts.contains(host) && !rules.releases(host))
        };
        for row in view.walk_all(hosts.prefixes(), Period::ALWAYS.from) {
            opened.extend(row?.1.into_iter().rfind(is_opened));
        }
        Ok(opened)
    }

    pub fn release(&self, hosts: &Hosts, by: &str, reason: &str) -> Result<()> {
        let changed = self.custody.change(|Rules { releases, .. }| {
            releases.retain(|release| release.hosts != *hosts);
            releases.push(Release {
                hosts: hosts.clone(),
                reason: reason.into(),
                by: by.into(),
                time: Timestamp::now(),
            });
            Some(Act::new(by, "release", hosts).because(reason))
        });
        changed.map(drop)
    }

    /// Takes a release back. Tells whether there was one.
    pub fn withhold(&self, hosts: &Hosts, by: &str, reason: &str) -> Result<bool> {
        self.custody.change(|Rules { releases, .. }| {
            let had_one = releases.extract_if(.., |release| release.hosts == *hosts).count() > 0;
            had_one.then(|| Act::new(by, "withhold", hosts).because(reason))
        })
    }
}

/// The bytes and the texts that some captures have. Errors, redirects and blank pages are alike everywhere.
struct Content {
    digests: HashSet<Sha1>,
    versions: HashSet<u64>,
}

impl Content {
    fn of(snapshot: &Snapshot, captures: &[Capture]) -> Result<Self> {
        let telling =
            captures.iter().filter(|capture| capture.is_success() && capture.size > 0 && !capture.is_soft_error());
        let mut texts = HashSet::new();
        for id in telling.clone().filter_map(|capture| capture.version).collect::<HashSet<_>>() {
            let Some((segment, document)) = snapshot.version(id)? else { continue };
            if segment.reader.get_fieldnorms_reader(FIELDS.words(Place::Body))?.fieldnorm(document) > 0 {
                texts.insert(segment.versions.text_hash(document));
            }
        }
        let mut versions = HashSet::new();
        for segment in snapshot.segments().filter(|_| !texts.is_empty()) {
            let same = segment
                .reader
                .doc_ids_alive()
                .filter(|&document| texts.contains(&segment.versions.text_hash(document)));
            versions.extend(same.map(|document| segment.versions.id(document)));
        }
        // All routes of an application have the same shell.
        Ok(Self {
            digests: telling.filter(|capture| !capture.is_rendered()).filter_map(|capture| capture.digest).collect(),
            versions,
        })
    }

    fn is_in(&self, digest: Option<Sha1>, version: Option<u64>) -> bool {
        digest.is_some_and(|digest| self.digests.contains(&digest))
            || version.is_some_and(|id| self.versions.contains(&id))
    }
}
