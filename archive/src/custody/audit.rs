//! The audit trail: who did what and why, as a line of JSON for each act. It is only ever added to.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::UrlPattern;
use crate::{Result, Timestamp, durable};

const FILE: &str = "audit.jsonl";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Act {
    pub time: Timestamp,
    pub by: String,
    pub action: String,
    pub subject: String,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub detail: String,
}

impl Act {
    pub fn new(by: &str, action: &str, subject: impl ToString) -> Self {
        let (reason, detail) = Default::default();
        Self {
            time: Timestamp::now(),
            by: by.into(),
            action: action.into(),
            subject: subject.to_string(),
            reason,
            detail,
        }
    }

    pub fn because(self, reason: &str) -> Self {
        Self { reason: reason.into(), ..self }
    }

    /// Whether it is an order to take something down.
    pub(super) fn takes_down(&self) -> bool {
        ["hide", "embargo", "erase"].contains(&&*self.action)
    }

    /// Of the URLs that it is about.
    pub(super) fn prefixes(&self) -> Option<Vec<String>> {
        self.subject.parse::<UrlPattern>().ok().map(|urls| urls.prefixes())
    }

    pub(super) fn makes_a_rule(&self) -> bool {
        self.takes_down() || ["release", "restore rules"].contains(&&*self.action)
    }

    pub fn with_detail(self, detail: String) -> Self {
        Self { detail, ..self }
    }
}

/// By the prefixes of some URLs, the place and the time of the last act that unhid them.
pub fn last_lifted(trail: &[Act]) -> HashMap<Vec<String>, (usize, Timestamp)> {
    let lifts = trail.iter().enumerate().filter(|(_, act)| act.action == "unhide");
    lifts.filter_map(|(place, act)| Some((act.prefixes()?, (place, act.time)))).collect()
}

pub fn append(custody: &Path, act: &Act) -> Result<()> {
    durable::append_line(&custody.join(FILE), &serde_json::to_string(act).expect("strings always serialise"))
}

/// Oldest first. A line that a crash tore is of an act that was not carried out.
pub fn read(custody: &Path) -> Result<Vec<Act>> {
    let trail = durable::read_if_present(&custody.join(FILE))?.unwrap_or_default();
    Ok(trail.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
}
