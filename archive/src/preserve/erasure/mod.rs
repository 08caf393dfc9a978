//! Erasure: the one time that a sealed file changes.
//!
//! The rule is written first, and hides the captures from then on. The files that hold them are rewritten as
//! drafts. Then the journal is written, and from there each step can be taken any number of times: the drafts get their
//! checksums and names, the index follows, the logs are cleaned, and last the old files go.

mod damage;
mod fingerprints;
mod journal;
mod notes;
mod plan;
mod rewrite;
mod transcripts;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::fixity::Fixity;
use crate::access::audit::AuditEntry;
use crate::access::rules::{Effect, InForce, Rule, RuleBook};
use crate::error::Result;
use crate::index::Generations;
use crate::index::indexer::Indexer;
use crate::index::unfiltered::Unfiltered;
use crate::store::names::{ERASURE_MARK, is_replacement, lineage};
use crate::store::{Store, checksums};
use damage::Checks;
pub use damage::Damage;
pub(crate) use journal::Cleaners;
pub use journal::LogCleaner;
use journal::{Journal, Replacement};
use plan::{ErasurePlan, is_due};

/// Removes the bytes that the rules erase.
pub struct Erasure {
    indexer: Arc<Indexer>,
    generations: Arc<Generations>,
    rules: Arc<RuleBook>,
    fixity: Arc<Fixity>,
    journal: Journal,
    /// The damaged or missing files that erasures were waiting for when they were last tried.
    blocked_by: Mutex<BTreeSet<String>>,
    store: Arc<Store>,
}

impl Erasure {
    pub(crate) fn new(
        store: Arc<Store>,
        indexer: Arc<Indexer>,
        generations: Arc<Generations>,
        rules: Arc<RuleBook>,
        fixity: Arc<Fixity>,
        cleaners: Cleaners,
    ) -> Self {
        let journal =
            Journal { folder: store.folder.clone(), indexer: indexer.clone(), rules: rules.clone(), cleaners };
        Self { indexer, generations, rules, fixity, journal, blocked_by: Mutex::default(), store }
    }

    /// Indexes what a repair has made readable, and then lets the erasures continue.
    pub(crate) fn finish_after_repairs(&self) -> Result<()> {
        if self.indexer.index().ledger.entries()?.iter().any(|entry| entry.was_damaged) {
            let _alone = (self.generations.lock(), self.store.lock_files());
            self.index_repaired_warcs()?;
        }
        self.finish()
    }

    /// Removes whatever a rule erases and the archive still holds, or has been given again. An erasure waits while the
    /// rules are lost, the index is incomplete, or a file that it depends on [is damaged](Self::blocked_by).
    pub fn finish(&self) -> Result<()> {
        self.erase(None)
    }

    /// The same, but the order with this id does not wait for damaged files. That costs what its
    /// [`blocking_damage`](Self::blocking_damage) lists.
    pub fn finish_despite_damage(&self, id: &str) -> Result<()> {
        self.erase(Some(id))
    }

    /// Takes the last steps of an erasure that was cut off after its journal was written.
    pub(crate) fn finish_replacing(&self) -> Result<()> {
        if !self.journal.path().exists() || self.rules.in_force().is_err() {
            return Ok(());
        }
        let _alone = (self.generations.lock(), self.store.lock_files());
        self.journal.apply()
    }

    /// An erasure that a legal hold stops waits, with its captures hidden.
    fn rules_not_held(&self) -> Result<Arc<InForce>> {
        self.rules.in_force().map(|all| all.without_held_erasures().map_or(all, Arc::new))
    }

    fn erase(&self, despite_damage: Option<&str>) -> Result<()> {
        let Some(rules) = self.rules_not_held().ok().filter(|_| self.indexer.index().is_complete()) else {
            return Ok(());
        };
        self.finish_replacing()?;
        if !is_due(&self.indexer.unfiltered(), &rules)? {
            self.blocked_by.lock().clear();
            return Ok(());
        }
        let (_alone, mut checks) = ((self.generations.lock(), self.store.lock_files()), Checks::default());
        self.journal.apply()?;
        self.index_repaired_warcs()?;
        // One that is still waiting seals no file and stops no rebuild.
        if self.fixity.schedule().damaged().next().is_some()
            && self.ready_to_erase(&mut checks, despite_damage)?.is_none()
        {
            return Ok(());
        }
        // What a crawl wrote before it knew of the rule is all in sealed files after this.
        let known = self.rules.in_force()?;
        self.store.recorder.seal_open_warc()?;
        self.indexer.settle(&mut |_| {})?;
        let Some(rules) = self.ready_to_erase(&mut checks, despite_damage)? else { return Ok(()) };
        self.generations.discard_next()?;
        self.journal.remove_drafts()?;

        let view = self.indexer.unfiltered();
        let plan = ErasurePlan::new(&view, &rules)?;
        fingerprints::remember(&self.rules, &view, &plan.captures)?;
        let drafts = plan.warcs().into_iter().map(|old| self.draft(&view, &plan, old, checks.found_sound(old)));
        let replacements = drafts.collect::<Result<Vec<_>>>()?;
        self.journal.replace(&replacements)?;

        let detail = format!("captures: {}, files rewritten: {}", plan.captures.len(), replacements.len());
        let is_ordered = |rule: &&Rule| rule.effect == Effect::Erasing;
        let before_the_seal: HashSet<_> = known.rules.takedowns.iter().filter(is_ordered).map(Rule::identity).collect();
        let done = || {
            rules.rules.takedowns.iter().filter(is_ordered).filter(|rule| before_the_seal.contains(&rule.identity()))
        };
        let changed = self.rules.change(|now| {
            let identities: HashSet<_> = done().map(Rule::identity).collect();
            let is_done = |rule: &&mut Rule| rule.effect == Effect::Erasing && identities.contains(&rule.identity());
            now.takedowns.iter_mut().filter(is_done).for_each(|rule| rule.effect = Effect::Erased);
            let subjects: Vec<String> =
                done().filter(|rule| rule.is_named()).map(|rule| rule.urls.to_string()).collect();
            let subject = if subjects.is_empty() { "what had come in again".into() } else { subjects.join(" ") };
            Some(AuditEntry::new("yearbook", "erased", subject).with_detail(detail))
        });
        changed.map(drop)
    }

    fn draft(&self, view: &Unfiltered, plan: &ErasurePlan<'_>, old: &str, is_known_sound: bool) -> Result<Replacement> {
        let recorded = &checksums::all(&self.store.folder)?.by_name;
        let is_sound =
            |warc: &str| checksums::of_file(&self.store.folder.sealed_path(warc)).ok().as_ref() == recorded.get(warc);
        let is_lost = !self.store.folder.sealed_path(old).exists();
        // One that is put back from a backup, beside the file that replaced it, has nothing more to give.
        let is_heir =
            |other: &String| other != old && is_replacement(other) && lineage(other) == lineage(old) && is_sound(other);
        let is_obsolete = !recorded.contains_key(old) && recorded.keys().any(is_heir);
        // The checksum of a damaged file is handed on, so that the loss is not passed off as whole.
        let handed_on = recorded.get(old).filter(|_| !is_lost && !is_known_sound && !is_sound(old));
        let name = format!("{}{ERASURE_MARK}{:08x}.warc.gz", lineage(old), uuid::Uuid::new_v4().as_fields().0);
        let path = self.journal.draft_path(&name);
        let written = (!is_obsolete && !is_lost).then(|| rewrite::write(view, plan, old, &path)).transpose()?;
        let is_kept = written.as_ref().is_some_and(|written| written.is_anything_left || handed_on.is_some());
        let cuts = written.and_then(|written| written.cuts).filter(|_| handed_on.is_none());
        let checksum = is_kept.then(|| handed_on.cloned().map_or_else(|| checksums::of_file(&path), Ok)).transpose()?;
        Ok(Replacement { old: old.into(), new: checksum.map(|checksum| (name, checksum)), is_lost, cuts })
    }

    /// Abandons a missing file that an erasure had written, since its source is coming in again. The store's lock on files is held.
    /// Returns whether that could be done now.
    pub(crate) fn give_up(&self, warc: &str) -> Result<bool> {
        let Some(_no_rebuild) = self.generations.try_lock() else { return Ok(false) };
        self.journal.apply()?;
        self.generations.discard_next()?;
        self.journal.replace(&[Replacement { old: warc.into(), new: None, is_lost: false, cuts: None }]).map(|()| true)
    }
}
