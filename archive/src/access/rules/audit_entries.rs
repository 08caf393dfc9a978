//! What the entries of the audit trail say about the rules.

use std::collections::HashMap;

use yearbook_formats::time::Timestamp;

use super::Rules;
use super::department::Department;
use super::hold::Hold;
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
        self.takes_down()
            || ["release", "restrict", "restore rules", Outage::ADD, Department::ACTION, Hold::ACTIONS[0]]
                .contains(&&*self.action)
    }
}

/// By the prefixes of some URLs, the place and the time of the last act that unhid them.
pub fn last_lifted(trail: &[AuditEntry]) -> HashMap<Vec<String>, (usize, Timestamp)> {
    let lifts = trail.iter().enumerate().filter(|(_, entry)| entry.action == "unhide");
    lifts.filter_map(|(position, entry)| Some((entry.prefixes()?, (position, entry.time)))).collect()
}

/// By collection, the last act that changed its department.
pub fn last_of_departments(trail: &[AuditEntry]) -> HashMap<&str, &AuditEntry> {
    trail.iter().filter(|entry| entry.action == Department::ACTION).map(|entry| (&*entry.subject, entry)).collect()
}

impl Rules {
    /// Whether a department is as such an act left it.
    pub(super) fn has_as_recorded(&self, entry: &AuditEntry) -> bool {
        self.departments.get(&entry.subject).cloned().unwrap_or_default().to_string() == entry.detail
    }
}
