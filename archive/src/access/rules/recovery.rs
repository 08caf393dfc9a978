//! Brings lost rules back. Where it cannot be known what a rule was, it hides more and never less.

use std::collections::{BTreeMap, HashSet};

use yearbook_formats::time::{Period, Timestamp};

use super::audit_entries::last_of_departments;
use super::{Department, Effect, Hold, Outage, Relation, Rule, RuleBook, Rules, UrlPattern, load, read, spare};
use crate::access::audit::AuditEntry;
use crate::error::Result;
use crate::store::durable;

impl RuleBook {
    /// Whether lost rules can be brought back without a backup.
    pub fn has_spare(&self) -> bool {
        matches!(read(&spare(&self.folder)), Ok(Some(_)))
    }

    /// Brings lost rules back: from their spare, or else from a backup's, and then from the later acts of the audit
    /// trail. Returns the URLs that only the trail knew of. Those are hidden for all dates, with their copies.
    pub fn recover(&self, backed_up: Option<Rules>, by: &str) -> Result<Vec<UrlPattern>> {
        let path = spare(&self.folder);
        let _one_at_a_time = self.changing.lock();
        if self.in_force().is_ok() {
            return Ok(Vec::new());
        }
        let written = path.metadata().and_then(|file| file.modified());
        let (source, mut rules, since) = match (read(&path), written, backed_up) {
            (Ok(Some(rules)), Ok(written), _) => {
                ("their spare", rules, Some(Timestamp(Timestamp::from(written).0 + 1)))
            }
            (_, _, Some(rules)) => {
                let last = rules.takedowns.iter().map(|rule| rule.time).max();
                ("the backup", rules, last)
            }
            _ => ("the audit trail", Rules::default(), None),
        };
        let later: Vec<AuditEntry> =
            self.audit.entries()?.into_iter().filter(|entry| Some(entry.time) >= since).collect();
        let guessed = follow(&mut rules, &later);
        let entry =
            AuditEntry::new(by, "restore rules", source).with_detail(format!("takedowns: {}", rules.takedowns.len()));
        self.commit(entry, rules).map(|()| guessed)
    }

    /// Writes the rules again if their file has been lost since they were read. Returns whether it had.
    pub fn rewrite_if_lost(&self) -> Result<bool> {
        let Self { changing, folder, .. } = self;
        let _one_at_a_time = changing.lock();
        let (Ok(in_force), Err(problem)) = (self.in_force(), load(folder)) else { return Ok(false) };
        tracing::error!("{} {problem}; it is written again from the rules in force", folder.rules().display());
        let entry = AuditEntry::new("yearbook", "restore rules", "the rules in force");
        durable::create_folder(&folder.custody())?;
        self.commit(entry, in_force.rules.clone()).map(|()| true)
    }
}

/// Carries out those of some acts that close something, and were not wholly undone. Returns the URLs that it has hidden.
fn follow(rules: &mut Rules, entries: &[AuditEntry]) -> Vec<UrlPattern> {
    let known: HashSet<_> = rules.takedowns.iter().map(|rule| (rule.urls.prefixes(), rule.time)).collect();
    for (collection, entry) in last_of_departments(entries) {
        if !rules.has_as_recorded(entry) {
            rules.departments.insert(collection.into(), Department::as_recorded(entry));
        }
    }
    rules.departments.retain(|_, own| *own != Department::default());
    let mut guessed = BTreeMap::new();
    for entry in entries {
        rules.releases.retain(|own| {
            entry.action != "withhold" || own.time > entry.time || own.hosts.to_string() != entry.subject
        });
        rules.outages.retain(|own| entry.action != Outage::REMOVE || own.time > entry.time || own.id != entry.subject);
        Hold::follow(&mut rules.holds, entry);
        match &*entry.action {
            "restrict" => _ = rules.restrict(&entry.subject),
            "withhold" => {
                rules.intranets.get_mut(&entry.subject).into_iter().for_each(|is_granted| *is_granted = false)
            }
            _ => {}
        }
        let Ok(urls) = entry.subject.parse::<UrlPattern>() else { continue };
        // A rule is stamped just before its act is.
        let has_its_rule = [0, 1].iter().any(|lead| known.contains(&(urls.prefixes(), Timestamp(entry.time.0 - lead))));
        if entry.takes_down() && !has_its_rule {
            let rule = Rule::new(urls.clone(), Period::ALWAYS, Effect::Hidden, &entry.by, &entry.reason);
            // Content that binds nothing is hidden elsewhere only by the rules that the act names.
            let others =
                entry.detail.split("; ").skip(1).filter(|part| !part.starts_with(&Relation::Rendering.to_string()));
            let others = others.filter_map(|part| part.rsplit(' ').next()?.parse().ok());
            let others: Vec<_> = others.map(|urls| rule.dependent(Relation::Copy, urls, Period::ALWAYS)).collect();
            guessed.insert(urls.prefixes(), [vec![Rule { copies: true, ..rule }], others].concat());
        } else if entry.action == "allow" {
            // The one act that opens something and is repeated: without it, later captures would be erased.
            rules.allow_crawls(&urls, entry.time);
        } else if entry.action == "unhide" && entry.detail == Period::ALWAYS.to_string() {
            guessed.remove(&urls.prefixes());
        }
    }
    let urls = guessed.values().map(|order| order[0].urls.clone()).collect();
    rules.add(guessed.into_values().flatten().collect());
    urls
}
