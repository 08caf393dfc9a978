//! What the entries of the audit trail say about the rules.

use std::collections::HashMap;

use yearbook_formats::time::Timestamp;

use super::outage::Outage;
use super::pattern::UrlPattern;
use crate::access::audit::AuditEntry;

impl AuditEntry {
    /// Whether it is an order to take something down.
    pub(super) fn takes_down(&self) -> bool {
        ["hide", "embargo", "erase"].contains(&&*self.action)
    }

    /// Of the URLs that it is about.
    pub(super) fn prefixes(&self) -> Option<Vec<String>> {
        self.subject.parse::<UrlPattern>().ok().map(|urls| urls.prefixes())
    }

    pub(super) fn makes_a_rule(&self) -> bool {
        self.takes_down() || ["release", "restrict", "restore rules", Outage::ADD].contains(&&*self.action)
    }
}

/// By the prefixes of some URLs, the place and the time of the last act that unhid them.
pub fn last_lifted(trail: &[AuditEntry]) -> HashMap<Vec<String>, (usize, Timestamp)> {
    let lifts = trail.iter().enumerate().filter(|(_, entry)| entry.action == "unhide");
    lifts.filter_map(|(position, entry)| Some((entry.prefixes()?, (position, entry.time)))).collect()
}
