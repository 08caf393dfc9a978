//! Legal holds: URLs whose captures no erasure may remove.

use serde::{Deserialize, Serialize};
use yearbook_formats::time::Timestamp;

use super::{RuleBook, UrlPattern};
use crate::access::audit::AuditEntry;
use crate::error::Result;

/// A legal hold. It covers past and future captures, and hides nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hold {
    /// What it covers.
    pub urls: UrlPattern,
    /// As the curator typed it.
    pub reason: String,
    /// Who placed it.
    pub by: String,
    /// When that was.
    pub time: Timestamp,
}

impl Hold {
    /// As the audit trail calls placing one, and lifting one.
    pub(super) const ACTIONS: [&str; 2] = ["hold", "unhold"];

    /// Carries out an act of the audit trail, if it is about a hold. Returns whether that changed anything.
    pub(super) fn follow(holds: &mut Vec<Self>, entry: &AuditEntry) -> bool {
        let urls = Self::ACTIONS.contains(&&*entry.action).then(|| entry.subject.parse::<UrlPattern>().ok());
        let Some(urls) = urls.flatten() else { return false };
        let hold = Self { urls, reason: entry.reason.clone(), by: entry.by.clone(), time: entry.time };
        if entry.action == Self::ACTIONS[0] { hold.add_to(holds) } else { Self::lift(holds, &hold.urls) }
    }

    /// Those that an audit trail places and does not lift.
    pub(super) fn standing_in(trail: &[AuditEntry]) -> Vec<Self> {
        let mut holds = Vec::new();
        trail.iter().for_each(|entry| _ = Self::follow(&mut holds, entry));
        holds
    }

    /// Whether an audit trail has lifted it since it was placed.
    pub(crate) fn is_lifted_in(&self, trail: &[AuditEntry]) -> bool {
        let lifts = |entry: &AuditEntry| entry.action == Self::ACTIONS[1] && entry.subject == self.urls.to_string();
        trail.iter().any(|entry| entry.time >= self.time && lifts(entry))
            && Self::standing_in(trail).iter().all(|own| own.urls != self.urls)
    }

    /// If its URLs have one already, its reason is added to that one's. Returns whether anything changed.
    pub(crate) fn add_to(self, holds: &mut Vec<Self>) -> bool {
        match holds.iter_mut().find(|own| own.urls == self.urls) {
            Some(own) if own.reason.contains(&self.reason) => return false,
            Some(own) => own.reason += &format!("; {}", self.reason),
            None => holds.push(self),
        }
        true
    }

    fn lift(holds: &mut Vec<Self>, urls: &UrlPattern) -> bool {
        holds.extract_if(.., |own| own.urls == *urls).count() > 0
    }
}

impl RuleBook {
    /// Places a hold. An erasure that is still to be finished waits for it.
    pub fn hold(&self, urls: &UrlPattern, by: &str, reason: &str) -> Result<()> {
        let entry = AuditEntry::new(by, Hold::ACTIONS[0], urls).because(reason);
        let hold = Hold { urls: urls.clone(), reason: reason.into(), by: by.into(), time: entry.time };
        self.change(|rules| hold.add_to(&mut rules.holds).then_some(entry)).map(drop)
    }

    /// Lifts the hold on just these URLs. Returns whether there was one.
    pub fn unhold(&self, urls: &UrlPattern, by: &str, reason: &str) -> Result<bool> {
        let entry = AuditEntry::new(by, Hold::ACTIONS[1], urls).because(reason);
        self.change(|rules| Hold::lift(&mut rules.holds, urls).then_some(entry))
    }
}

impl std::fmt::Display for Hold {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let text = format!("the legal hold on {} ({}, {}: {})", self.urls, self.by, self.time.date(), self.reason);
        out.write_str(&text.replace(char::is_control, " "))
    }
}
