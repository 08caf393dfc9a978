//! Takedowns and releases: the orders that make and lift them, and what they come to cover.

mod content;
mod cover;
mod implied;
mod matches;
mod preview;
mod remembering;
mod renderings;

use std::collections::HashSet;

use serde::Serialize;

use crate::custody::{Act, Effect, Hosts, Relation, Release, Rule, Rules, UrlPattern};
use crate::{Archive, Capture, Period, Reach, Reader, Result, Timestamp};
pub(crate) use cover::{Cover, Covers};
pub use matches::Match;
pub use preview::{Order, Preview};

/// Of an order's other URLs, so many are named in the audit trail. The rules have all.
const MAX_AUDITED_URLS: usize = 100;

/// Which takedowns are to be lifted.
#[derive(Clone, Debug)]
pub struct Lift {
    pub urls: UrlPattern,
    /// Only the rules for just this period or, if there are none, those within it.
    pub period: Option<Period>,
    /// Only the rules of the order with this id.
    pub id: Option<String>,
}

/// How some URLs stand after their takedown was lifted.
#[derive(Debug, Serialize)]
pub struct Shown {
    /// How many of their captures readers can see. `None` if the index cannot tell.
    pub readable: Option<usize>,
    /// What still hides some of them, a line for each rule.
    pub still_hidden: Vec<String>,
}

impl Archive {
    /// From its return, no reader sees the captures. An erasure is then to be [finished](Self::finish_erasures).
    ///
    /// Rules add up. Only the same kind of order for the same URLs and period replaces one, and that keeps all that
    /// the earlier had come to cover. It shortens an embargo only if it has the same reason. Gives the order's id.
    pub fn take_down(
        &self,
        order: &Order,
        preview: &Preview,
        effect: Effect,
        by: &str,
        reason: &str,
    ) -> Result<String> {
        let mut new = preview.rules_for(order, effect, by, reason);
        let until =
            if let Effect::HiddenUntil(end) = effect { format!(", until {}", end.readable()) } else { String::new() };
        let others: String =
            new[1..].iter().take(MAX_AUDITED_URLS).map(|rule| format!("; {} {}", rule.relation, rule.urls)).collect();
        let captures =
            preview.problem.as_ref().map_or(preview.covered(order).count().to_string(), |_| "unknown".into());
        let (id, detail) = (new[0].id.clone(), format!("captures: {captures}, {}{until}{others}", order.period));
        self.custody.change(|rules| {
            if let Some(longer) = rules.takedowns.iter().find(|old| old.id == id && old.withstands(effect, reason)) {
                for rule in &mut new {
                    (rule.effect, rule.reason, rule.by) = (longer.effect, longer.reason.clone(), longer.by.clone());
                }
            }
            rules.add(new);
            Some(Act::new(by, effect.action(), &order.urls).because(reason).with_detail(detail))
        })?;
        Ok(id)
    }

    /// Lifts the orders that name just these URLs, with all that went with them. If there are none, it spares a URL
    /// that is hidden with another. Tells whether anything changed. Nothing undoes an erasure.
    pub fn unhide(&self, lift: &Lift, by: &str, reason: &str) -> Result<bool> {
        let matches = if lift.urls.reach == Reach::Exact {
            self.matches_of(&lift.urls.url).unwrap_or_default()
        } else {
            Vec::new()
        };
        self.custody.change(|Rules { takedowns, .. }| {
            let lifted = lift.orders_among(takedowns, |rule| rule.is_named() && !rule.effect.erases());
            takedowns.retain(|rule| !lifted.contains(&rule.id));
            let is_changed = !lifted.is_empty() || lift.spare(takedowns, &matches);
            let detail = match &lift.id {
                Some(id) => format!("rule {id}"),
                None => lift.period.unwrap_or(Period::ALWAYS).to_string(),
            };
            is_changed.then(|| Act::new(by, "unhide", &lift.urls).because(reason).with_detail(detail))
        })
    }

    /// What readers can see of some URLs, and what hides the rest.
    pub fn shown(&self, urls: &UrlPattern) -> Result<Shown> {
        let count =
            || self.view(Reader::Staff)?.scan(&urls.url, urls.reach).try_fold(0, |count, row| row.map(|_| count + 1));
        let mut still_hidden: Vec<String> = self.rules()?.overlapping(urls).map(Rule::to_string).collect();
        if still_hidden.is_empty() {
            still_hidden.extend(self.matches_of(&urls.url).unwrap_or_default().iter().map(Match::to_string));
        }
        Ok(Shown { readable: count().ok(), still_hidden })
    }

    /// The captures that releasing some hosts would open to the public: of each URL, the last.
    pub fn preview_release(&self, hosts: &Hosts) -> Result<Vec<Capture>> {
        let (view, rules, mut opened) = (self.view(Reader::Staff)?, self.rules()?, Vec::new());
        let is_opened = |capture: &Capture| {
            let url = (!capture.is_public).then(|| capture.url.parse::<url::Url>().ok()).flatten();
            url.as_ref().and_then(url::Url::host_str).is_some_and(|host| hosts.contains(host) && !rules.releases(host))
        };
        for row in view.walk_all(hosts.prefixes(), Period::ALWAYS.from) {
            opened.extend(row?.1.into_iter().rfind(is_opened));
        }
        Ok(opened)
    }

    /// Opens hosts to those who read without signing in.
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

impl Lift {
    /// The ids of those rules that pass a test and that it is about.
    fn orders_among(&self, takedowns: &[Rule], test: impl Fn(&Rule) -> bool) -> HashSet<String> {
        let is_about = |rule: &&Rule| test(rule) && self.admits(&rule.id) && rule.urls == self.urls;
        let rules: Vec<&Rule> = takedowns.iter().filter(is_about).collect();
        let has_its_own = rules.iter().any(|rule| Some(rule.period) == self.period);
        let is_within = |rule: &&Rule| match self.period {
            Some(period) if has_its_own => rule.period == period,
            period => period.is_none_or(|period| period.contains(rule.period.from) && period.contains(rule.period.to)),
        };
        rules.into_iter().filter(is_within).map(|rule| rule.id.clone()).collect()
    }

    fn admits(&self, id: &str) -> bool {
        self.id.as_ref().is_none_or(|own| own == id)
    }

    /// Has the orders that hide its URL with another leave it alone. Tells whether there were any.
    fn spare(&self, takedowns: &mut Vec<Rule>, matches: &[Match]) -> bool {
        let mut ids = self.orders_among(takedowns, |rule| !rule.is_named() && rule.can_be_lifted());
        ids.extend(
            matches.iter().map(|found| found.rule.clone()).filter(|id| self.period.is_none() && self.admits(id)),
        );
        takedowns.retain_mut(|rule| {
            let is_its_own = ids.contains(&rule.id) && !rule.is_named() && rule.urls == self.urls;
            if rule.is_named() && ids.contains(&rule.id) {
                rule.spared.insert(self.urls.url.clone());
            } else if is_its_own && rule.relation != Relation::Rendering {
                rule.period.to = rule.listed.last().copied().unwrap_or(rule.period.to);
            }
            !is_its_own || rule.effect.erases()
        });
        !ids.is_empty()
    }
}
