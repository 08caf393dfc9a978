//! Makes and lifts takedowns and releases, and lists what they cover.

mod matches;
mod preview;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use url::Url;
use yearbook_formats::surt::MatchType;
use yearbook_formats::time::{Period, Timestamp};

use super::audit::AuditEntry;
use super::coverage::implied::key_of;
use super::rules::{Effect, Hosts, Relation, Release, Rule, RuleBook, Rules, UrlPattern};
use super::view::{Reader, Views};
use crate::error::{Error, Result};
use crate::index::indexer::Indexer;
use crate::store::capture::Capture;
pub use matches::ImpliedMatch;
pub use preview::{Preview, TakedownOrder};

/// Of an order's other URLs, so many are named in the audit trail. The rules have all.
const MAX_AUDITED_URLS: usize = 100;

/// Which takedowns are to be lifted.
#[derive(Clone, Debug)]
pub struct UnhideOrder {
    /// As the takedown named them.
    pub urls: UrlPattern,
    /// Only the rules for just this period or, if there are none, those within it.
    pub period: Option<Period>,
    /// Only the rules of the order with this id.
    pub id: Option<String>,
}

/// How some URLs stand after their takedown was lifted.
#[derive(Debug, Serialize)]
pub struct UnhideOutcome {
    /// How many of their captures readers can see. `None` if the index cannot say.
    pub readable: Option<usize>,
    /// What still hides some of them, a line for each rule.
    pub still_hidden: Vec<String>,
}

/// Previews, makes and lifts takedowns and releases.
pub struct Takedowns {
    views: Arc<Views>,
    rules: Arc<RuleBook>,
    indexer: Arc<Indexer>,
}

impl Takedowns {
    pub(crate) fn new(views: Arc<Views>, rules: Arc<RuleBook>, indexer: Arc<Indexer>) -> Self {
        Self { views, rules, indexer }
    }

    /// What a typed pattern means. A link into a web archive, `…/web/DATE/URL`, stands for its URL, unless the archive
    /// has captures or a rule of the link itself.
    pub fn meant_by(&self, typed: &UrlPattern) -> UrlPattern {
        let Some((inner, has_a_scheme)) = typed.archived() else { return typed.clone() };
        let is_known = |urls: &UrlPattern| {
            let snapshot = self.indexer.index().for_readers();
            self.rules.in_force().is_ok_and(|rules| rules.rules.takedowns.iter().any(|rule| rule.urls == *urls))
                || urls.prefixes().iter().any(|prefix| snapshot.keys(prefix, 1).is_ok_and(|keys| !keys.is_empty()))
        };
        if !is_known(typed) && (has_a_scheme || is_known(&inner)) { inner } else { typed.clone() }
    }

    /// Has what a running crawl has stored indexed now, so that the next preview lists it.
    pub fn commit_for_a_preview(&self) {
        // If that fails, the rule still names what the preview misses.
        drop(self.indexer.index().is_complete().then(|| self.indexer.catch_up(true)));
    }

    /// Only lost rules are an error. What is wrong with the index is the preview's `problem`, so that it stops no takedown.
    pub fn preview(&self, order: &TakedownOrder) -> Result<Preview> {
        let rules = self.rules.in_force()?.overlapping(&order.urls).cloned().collect();
        Ok(Preview::of(order, rules, || self.views.of(Reader::Staff)))
    }

    /// The URLs at which a takedown's content has turned up since its order, or which its preview could not list.
    pub fn later_matches(&self) -> Result<Vec<ImpliedMatch>> {
        matches::unreviewed(&self.views.of(Reader::Staff)?.filter)
    }

    /// Why captures of a URL are hidden that no rule names.
    pub fn matches_of(&self, url: &Url) -> Result<Vec<ImpliedMatch>> {
        matches::under(&self.views.of(Reader::Staff)?.filter, &key_of(url.as_str()))
    }

    /// Fails if a legal hold covers anything that would be erased with an order.
    pub fn check_is_not_held(&self, order: &TakedownOrder, preview: &Preview) -> Result<()> {
        let (rules, new) = (self.rules.in_force()?, preview.rules_for(order, Effect::Erasing, "", ""));
        let hold = new.iter().find_map(|rule| rules.holds_on(&rule.urls).next());
        hold.map_or(Ok(()), |hold| Err(Error::Held(hold.to_string())))
    }

    /// From its return, no reader sees the captures. An erasure is then to be [finished](crate::preserve::erasure::Erasure::finish).
    ///
    /// Rules add up. Only the same kind of order for the same URLs and period replaces one, and that keeps all that
    /// the earlier had come to cover. It shortens an embargo only if it has the same reason. Returns the order's id.
    pub fn take_down(
        &self,
        order: &TakedownOrder,
        preview: &Preview,
        effect: Effect,
        by: &str,
        reason: &str,
    ) -> Result<String> {
        if effect.erases() {
            self.check_is_not_held(order, preview)?;
        }
        let mut new = preview.rules_for(order, effect, by, reason);
        let until =
            if let Effect::HiddenUntil(end) = effect { format!(", until {}", end.readable()) } else { String::new() };
        let others: String =
            new[1..].iter().take(MAX_AUDITED_URLS).map(|rule| format!("; {} {}", rule.relation, rule.urls)).collect();
        let captures =
            preview.problem.as_ref().map_or(preview.covered(order).count().to_string(), |_| "unknown".into());
        let (id, detail) = (new[0].id.clone(), format!("captures: {captures}, {}{until}{others}", order.period));
        self.rules.change(|rules| {
            if let Some(longer) = rules.takedowns.iter().find(|old| old.id == id && old.withstands(effect, reason)) {
                for rule in &mut new {
                    (rule.effect, rule.reason, rule.by) = (longer.effect, longer.reason.clone(), longer.by.clone());
                }
            }
            rules.add(new);
            Some(AuditEntry::new(by, effect.action(), &order.urls).because(reason).with_detail(detail))
        })?;
        Ok(id)
    }

    /// Lifts the orders that name just these URLs, with all that went with them. If there are none, it spares a URL
    /// that is hidden with another. Returns whether anything changed. Nothing undoes an erasure.
    pub fn unhide(&self, lift: &UnhideOrder, by: &str, reason: &str) -> Result<bool> {
        let matches = if lift.urls.match_type == MatchType::Exact {
            self.matches_of(&lift.urls.url).unwrap_or_default()
        } else {
            Vec::new()
        };
        self.rules.change(|Rules { takedowns, .. }| {
            let lifted = lift.orders_among(takedowns, |rule| rule.is_named() && !rule.effect.erases());
            takedowns.retain(|rule| !lifted.contains(&rule.id));
            let is_changed = !lifted.is_empty() || lift.spare(takedowns, &matches);
            let detail = match &lift.id {
                Some(id) => format!("rule {id}"),
                None => lift.period.unwrap_or(Period::ALWAYS).to_string(),
            };
            is_changed.then(|| AuditEntry::new(by, "unhide", &lift.urls).because(reason).with_detail(detail))
        })
    }

    /// Lets crawls store some erased URLs again. Captures up to now stay erased, also if an import or a restore brings
    /// them back. Returns whether an erasure of just these URLs banned them.
    pub fn allow_crawls(&self, urls: &UrlPattern, by: &str, reason: &str) -> Result<bool> {
        let entry = AuditEntry::new(by, "allow", urls).because(reason);
        let moment = entry.time;
        let is_changed = self.rules.change(|rules| rules.allow_crawls(urls, moment).then_some(entry))?;
        // Captures are dated by the second, and those of this one are still erased.
        std::thread::sleep(Duration::from_secs(u64::from(is_changed && Timestamp::now() <= moment)));
        Ok(is_changed)
    }

    /// What readers can see of some URLs, and what hides the rest.
    pub fn shown(&self, urls: &UrlPattern) -> Result<UnhideOutcome> {
        let count = || {
            self.views
                .of(Reader::Staff)?
                .scan(&urls.url, urls.match_type)
                .try_fold(0, |count, row| row.map(|_| count + 1))
        };
        let mut still_hidden: Vec<String> = self.rules.in_force()?.overlapping(urls).map(Rule::to_string).collect();
        if still_hidden.is_empty() {
            still_hidden.extend(self.matches_of(&urls.url).unwrap_or_default().iter().map(ImpliedMatch::to_string));
        }
        Ok(UnhideOutcome { readable: count().ok(), still_hidden })
    }

    /// The captures that releasing some hosts would open to the public: of each URL, the last.
    pub fn preview_release(&self, hosts: &Hosts) -> Result<Vec<Capture>> {
        let (view, rules, mut opened) = (self.views.of(Reader::Staff)?, self.rules.in_force()?, Vec::new());
        let is_opened = |capture: &Capture| {
            let url = (!capture.is_public).then(|| capture.url.parse::<url::Url>().ok()).flatten();
            let is_named = |host: &str| hosts.is_just(host) || !rules.rules.intranets.contains_key(host);
            let host = url.as_ref().and_then(url::Url::host_str);
            host.is_some_and(|host| hosts.contains(host) && is_named(host) && !rules.releases(host))
        };
        for row in view.index().walk_all(hosts.prefixes(), Period::ALWAYS.from) {
            opened.extend(row?.1.into_iter().rfind(is_opened));
        }
        Ok(opened)
    }

    /// Opens hosts to those who read without signing in.
    pub fn release(&self, hosts: &Hosts, by: &str, reason: &str) -> Result<()> {
        let changed = self.rules.change(|Rules { releases, .. }| {
            releases.retain(|release| release.hosts != *hosts);
            releases.push(Release {
                hosts: hosts.clone(),
                reason: reason.into(),
                by: by.into(),
                time: Timestamp::now(),
            });
            Some(AuditEntry::new(by, "release", hosts).because(reason))
        });
        changed.map(drop)
    }

    /// Opens an intranet to all who have an account. Returns whether there is such an intranet.
    pub fn grant(&self, host: &Hosts, by: &str, reason: &str) -> Result<bool> {
        self.rules.change(|Rules { intranets, .. }| {
            *intranets.get_mut(&host.to_string())? = true;
            Some(AuditEntry::new(by, "grant", host).because(reason))
        })
    }

    /// Takes back a release and a grant. Returns whether there was either.
    pub fn withhold(&self, hosts: &Hosts, by: &str, reason: &str) -> Result<bool> {
        self.rules.change(|Rules { releases, intranets, .. }| {
            let was_released = releases.extract_if(.., |release| release.hosts == *hosts).count() > 0;
            let was_granted = intranets.get_mut(&hosts.to_string()).is_some_and(std::mem::take);
            (was_released || was_granted).then(|| AuditEntry::new(by, "withhold", hosts).because(reason))
        })
    }
}

impl UnhideOrder {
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

    /// Has the orders that hide its URL with another leave it alone. Returns whether there were any.
    fn spare(&self, takedowns: &mut Vec<Rule>, matches: &[ImpliedMatch]) -> bool {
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
