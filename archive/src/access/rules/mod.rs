//! The access rules, as `custody/rules.json` keeps them.
//!
//! The rules fail closed. They have a spare outside `custody/`, which shows that the archive has had rules, and from
//! which they can be brought back.

mod audit_entries;
mod department;
mod hold;
mod in_force;
mod outage;
mod pattern;
mod recovery;
mod rule;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use yearbook_formats::time::Timestamp;

use super::audit::{self, AuditEntry, AuditTrail};
use crate::error::{Error, Result};
use crate::store::durable;
use crate::store::folder::DataFolder;
use crate::store::names::is_replacement;
pub use department::{Department, Principal};
pub use hold::Hold;
pub use in_force::InForce;
pub use outage::{Outage, Site};
pub use pattern::{Hosts, UrlPattern};
pub use rule::{Effect, Relation, Release, Rule, Rules};

/// The rules of an archive. Every change is written to the audit trail first.
pub struct RuleBook {
    folder: DataFolder,
    audit: Arc<AuditTrail>,
    /// Held while the rules are changed, so that no change is lost.
    changing: Mutex<()>,
    /// Or what is wrong with their file.
    in_force: Mutex<Result<Arc<InForce>, String>>,
}

impl RuleBook {
    pub(crate) fn open(folder: &DataFolder, audit: Arc<AuditTrail>) -> Self {
        // The trail shows its own changes, and the rules do not. So no edit of theirs lifts a hold.
        let rules = load(folder).map(|mut rules| {
            let mut standing = Hold::standing_in(&audit.entries().unwrap_or_default());
            standing.retain(|hold| rules.holds.iter().all(|own| own.urls != hold.urls));
            if !standing.is_empty() {
                rules.holds.append(&mut standing);
                drop(write(folder, &folder.rules(), &rules));
            }
            rules
        });
        let stale = rules.as_ref().ok().filter(|rules| read(&spare(folder)).ok().flatten().as_ref() != Some(rules));
        stale.into_iter().for_each(|rules| write_spare(folder, rules));
        let in_force = rules.map(|rules| InForce::new(rules, Timestamp::now()).into()).into();
        Self { folder: folder.clone(), changing: Mutex::default(), audit, in_force }
    }

    /// As of now, so that an embargo ends by itself. Lost rules are an error: what was taken down would show.
    pub fn in_force(&self) -> Result<Arc<InForce>> {
        let (mut known, now) = (self.in_force.lock(), Timestamp::now());
        let lost = |problem: &mut String| Error::RulesLost { path: self.folder.rules(), problem: problem.clone() };
        let in_force = known.as_mut().map_err(lost)?;
        if !in_force.holds_at(now) {
            *in_force = Arc::new(InForce::new(in_force.rules.clone(), now));
        }
        Ok(in_force.clone())
    }

    /// Changes the rules, if `change` gives an act to record. The act is durable first, so no change goes unrecorded.
    pub(crate) fn change(&self, change: impl FnOnce(&mut Rules) -> Option<AuditEntry>) -> Result<bool> {
        let _one_at_a_time = self.changing.lock();
        let old = self.in_force()?;
        let mut rules = old.rules.clone();
        let Some(entry) = change(&mut rules) else { return Ok(false) };
        // So that a crash before the first rule is written does not look like its loss.
        if !spare(&self.folder).exists() {
            write(&self.folder, &spare(&self.folder), &old.rules)?;
        }
        self.commit(entry, rules).map(|()| true)
    }

    /// Makes hosts intranets, before anything that was captured there while signed in is stored.
    pub(crate) fn restrict<'a>(&self, hosts: impl IntoIterator<Item = &'a str>) -> Result<()> {
        for host in hosts {
            if !self.in_force()?.rules.intranets.contains_key(host) {
                self.change(|rules| rules.restrict(host).then(|| AuditEntry::new("yearbook", "restrict", host)))?;
            }
        }
        Ok(())
    }

    /// `changing` is held. At no moment is the file empty while the spare is not.
    fn commit(&self, entry: AuditEntry, rules: Rules) -> Result<()> {
        self.audit.record(entry)?;
        if rules.is_empty() {
            write(&self.folder, &spare(&self.folder), &rules)?;
        }
        write(&self.folder, &self.folder.rules(), &rules)?;
        let in_force = Arc::new(InForce::new(rules, Timestamp::now()));
        *self.in_force.lock() = Ok(in_force.clone());
        write_spare(&self.folder, &in_force.rules);
        Ok(())
    }
}

/// The rules of another data folder, which is left as it is.
pub(crate) fn rules_in(folder: &DataFolder) -> Result<Rules> {
    load(folder).map_err(|problem| Error::RulesLost { path: folder.rules(), problem })
}

fn spare(folder: &DataFolder) -> PathBuf {
    folder.root().join("rules.spare.json")
}

/// The error says what is wrong with the file.
fn load(folder: &DataFolder) -> Result<Rules, String> {
    let rules = read(&folder.rules()).map_err(|cause| format!("cannot be read ({cause})"))?;
    let has_traces_of_rules = || {
        audit::read(folder).map_or(true, |trail| trail.iter().any(AuditEntry::makes_a_rule))
            || folder.sealed_warcs().map_or(true, |warcs| warcs.iter().any(|warc| is_replacement(warc)))
    };
    match (rules, read(&spare(folder))) {
        (Some(rules), Ok(Some(spare))) if rules.is_empty() && !spare.is_empty() => Err("has lost its rules".into()),
        (Some(rules), Ok(Some(spare))) if is_an_older_edition(&rules, &spare, folder) => {
            Err("lacks later rules".into())
        }
        (Some(rules), Ok(None) | Err(_)) if rules.is_empty() && has_standing_orders(folder) => {
            Err("has lost its rules".into())
        }
        (Some(rules), _) => Ok(rules),
        (None, Ok(Some(spare))) if spare.is_empty() => Ok(spare),
        (None, Ok(None)) if !has_traces_of_rules() => Ok(Rules::default()),
        (None, _) => Err("is missing".into()),
    }
}

/// Whether it has only some of the spare's orders, and lacks one that was never lifted, an intranet, or the last change
/// to a department.
fn is_an_older_edition(rules: &Rules, spare: &Rules, folder: &DataFolder) -> bool {
    let [own, all] = [rules, spare].map(|rules| rules.takedowns.iter().map(|rule| &rule.id).collect::<HashSet<_>>());
    if spare.intranets.keys().any(|host| !rules.intranets.contains_key(host)) {
        return true;
    }
    if spare.departments != rules.departments {
        let trail = audit::read(folder).unwrap_or_default();
        let lacks = |entry: &&AuditEntry| spare.has_as_recorded(entry) && !rules.has_as_recorded(entry);
        if audit_entries::last_of_departments(&trail).values().any(lacks) {
            return true;
        }
    }
    if own.len() == all.len() || !own.is_subset(&all) {
        return false;
    }
    let lifted = audit_entries::last_lifted(&audit::read(folder).unwrap_or_default());
    let stands = |rule: &Rule| lifted.get(&rule.urls.prefixes()).is_none_or(|(_, time)| *time < rule.time);
    spare.takedowns.iter().any(|rule| rule.is_named() && !own.contains(&rule.id) && stands(rule))
}

/// Whether the audit trail has a takedown whose URLs were not unhidden afterwards.
fn has_standing_orders(folder: &DataFolder) -> bool {
    let trail = audit::read(folder).unwrap_or_default();
    let lifted = audit_entries::last_lifted(&trail);
    let mut orders = trail.iter().enumerate().filter(|(_, entry)| entry.takes_down());
    orders.any(|(position, entry)| {
        entry.prefixes().is_some_and(|own| lifted.get(&own).is_none_or(|(later, _)| *later < position))
    })
}

/// `None` if there is no such file.
fn read(path: &Path) -> io::Result<Option<Rules>> {
    match std::fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        json => Ok(Some(Rules::from_json(&json?)?)),
    }
}

fn write(folder: &DataFolder, path: &Path, rules: &Rules) -> Result<()> {
    folder.with_reserve(|| durable::write_json(path, rules))
}

/// One that stays behind is made up for by the audit trail, and is written again at the next start.
fn write_spare(folder: &DataFolder, rules: &Rules) {
    if let Err(error) = write(folder, &spare(folder), rules) {
        tracing::warn!("the spare of the rules is out of date: {error}");
    }
}
