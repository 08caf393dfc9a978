//! Erasure: the one time that a sealed file changes.
//!
//! The rule is written first, and hides the captures from then on. The files that hold them are written anew as
//! drafts. Then the journal is written, and from there each step can be taken any number of times: the drafts get their
//! checksums and names, the index follows, the logs are cleaned, and last the old files go.

mod damage;
mod plan;
mod rewrite;

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::custody::{Act, Effect, InForce, checksums};
use crate::{Archive, At, DataFolder, Result, Rule, View, durable};
use damage::Checks;
pub use damage::Damage;
use plan::{Plan, is_due};

const MARK: &str = ".erased-";
const DRAFT: &str = "erasing";

/// Takes what the rules erase out of the logs that are not the archive's own.
pub type LogCleaner = fn(&DataFolder, &InForce) -> Result<()>;

#[derive(Serialize, Deserialize)]
struct Replacement {
    old: String,
    /// Its name and checksum, unless nothing is left of the old one.
    new: Option<(String, String)>,
    /// The old one is missing. It keeps its checksum, so that `verify` goes on asking for it.
    is_lost: bool,
}

pub(crate) fn is_replacement(warc: &str) -> bool {
    warc.contains(MARK)
}

/// What a file's name has in common with those of all that replace it.
pub(crate) fn lineage(warc: &str) -> &str {
    warc.split_once(MARK).map_or(warc.trim_end_matches(".warc.gz"), |(start, _)| start)
}

impl Archive {
    fn journal(&self) -> PathBuf {
        self.folder.custody().join("erasure.json")
    }

    fn draft_path(&self, warc: &str) -> PathBuf {
        self.folder.sealed_path(warc).with_added_extension(DRAFT)
    }

    /// Removes whatever a rule erases and the archive still holds, or has been given again. An erasure waits while the
    /// rules are lost, the index is incomplete, or a file that it depends on [is damaged](Self::erasures_wait_for).
    pub fn finish_erasures(&self) -> Result<()> {
        self.erase(None)
    }

    /// The same, but the order with this id does not wait for damaged files. That costs what its
    /// [`damage_in_the_way`](Self::damage_in_the_way) lists.
    pub fn erase_despite_damage(&self, id: &str) -> Result<()> {
        self.erase(Some(id))
    }

    /// Takes the last steps of an erasure that was cut off after its journal was written.
    pub(crate) fn finish_replacing(&self) -> Result<()> {
        if !self.journal().exists() || self.rules().is_err() {
            return Ok(());
        }
        let _alone = (self.rebuilding.lock(), self.filing.lock());
        self.replace_as_journalled()
    }

    fn erase(&self, despite_damage: Option<&str>) -> Result<()> {
        let Some(rules) = self.rules().ok().filter(|_| self.index_is_complete()) else { return Ok(()) };
        self.finish_replacing()?;
        if !is_due(&View::of_everything(self), &rules)? {
            self.erasures_wait_for.lock().clear();
            return Ok(());
        }
        let (_alone, mut checks) = ((self.rebuilding.lock(), self.filing.lock()), Checks::default());
        self.replace_as_journalled()?;
        self.index_repaired_warcs()?;
        // One that goes on waiting seals no file and stops no rebuild.
        if self.rota().damaged().next().is_some() && self.ready_to_erase(&mut checks, despite_damage)?.is_none() {
            return Ok(());
        }
        // What a crawl wrote before it knew of the rule is all in sealed files after this.
        let known = self.rules()?;
        self.seal_open_warc()?;
        self.indexer.settle(&mut |_| {})?;
        let Some(rules) = self.ready_to_erase(&mut checks, despite_damage)? else { return Ok(()) };
        self.generations.discard_next()?;
        self.remove_drafts()?;

        let view = View::of_everything(self);
        let plan = Plan::new(&view, &rules)?;
        self.remember_before_erasing(&view, &plan.captures)?;
        let drafts = plan.warcs().into_iter().map(|old| self.draft(&view, &plan, old, checks.found_sound(old)));
        let replacements = drafts.collect::<Result<Vec<_>>>()?;
        durable::write_json(&self.journal(), &replacements)?;
        self.replace_as_journalled()?;

        let detail = format!("captures: {}, files written anew: {}", plan.captures.len(), replacements.len());
        let is_ordered = |rule: &&Rule| rule.effect == Effect::Erasing;
        let before_the_seal: HashSet<_> = known.rules.takedowns.iter().filter(is_ordered).map(Rule::identity).collect();
        let done = || {
            rules.rules.takedowns.iter().filter(is_ordered).filter(|rule| before_the_seal.contains(&rule.identity()))
        };
        let changed = self.custody.change(|now| {
            let identities: HashSet<_> = done().map(Rule::identity).collect();
            let is_done = |rule: &&mut Rule| rule.effect == Effect::Erasing && identities.contains(&rule.identity());
            now.takedowns.iter_mut().filter(is_done).for_each(|rule| rule.effect = Effect::Erased);
            let subjects: Vec<String> =
                done().filter(|rule| rule.is_named()).map(|rule| rule.urls.to_string()).collect();
            let subject = if subjects.is_empty() { "what had come in again".into() } else { subjects.join(" ") };
            Some(Act::new("yearbook", "erased", subject).with_detail(detail))
        });
        changed.map(drop)
    }

    fn draft(&self, view: &View, plan: &Plan<'_>, old: &str, is_known_sound: bool) -> Result<Replacement> {
        let recorded = &checksums::all(&self.folder)?.by_name;
        let is_sound =
            |warc: &str| checksums::of_file(&self.folder.sealed_path(warc)).ok().as_ref() == recorded.get(warc);
        let is_lost = !self.folder.sealed_path(old).exists();
        // One that is put back from a backup, beside the file that replaced it, has nothing more to give.
        let is_heir =
            |other: &String| other != old && is_replacement(other) && lineage(other) == lineage(old) && is_sound(other);
        let is_obsolete = !recorded.contains_key(old) && recorded.keys().any(is_heir);
        // The checksum of a damaged file is handed on, so that the loss is not passed off as whole.
        let handed_on = recorded.get(old).filter(|_| !is_lost && !is_known_sound && !is_sound(old));
        let name = format!("{}{MARK}{:08x}.warc.gz", lineage(old), uuid::Uuid::new_v4().as_fields().0);
        let path = self.draft_path(&name);
        let is_kept = !is_obsolete && !is_lost && (rewrite::write(view, plan, old, &path)? || handed_on.is_some());
        let checksum = is_kept.then(|| handed_on.cloned().map_or_else(|| checksums::of_file(&path), Ok)).transpose()?;
        Ok(Replacement { old: old.into(), new: checksum.map(|checksum| (name, checksum)), is_lost })
    }

    /// Gives up a missing file that an erasure had written, since its source is coming in again. `filing` is held.
    /// Tells whether that could be done now.
    pub(crate) fn give_up(&self, warc: &str) -> Result<bool> {
        let Some(_no_rebuild) = self.rebuilding.try_lock() else { return Ok(false) };
        self.replace_as_journalled()?;
        self.generations.discard_next()?;
        durable::write_json(&self.journal(), &[Replacement { old: warc.into(), new: None, is_lost: false }])?;
        self.replace_as_journalled().map(|()| true)
    }

    /// Takes the steps after the journal, if there is one.
    fn replace_as_journalled(&self) -> Result<()> {
        if !self.journal().exists() {
            return Ok(());
        }
        let replacements: Vec<Replacement> = durable::read_json(&self.journal())?;
        for (warc, checksum) in replacements.iter().filter_map(|replacement| replacement.new.as_ref()) {
            if self.draft_path(warc).exists() {
                checksums::record(&self.folder, warc, checksum)?;
                durable::rename(&self.draft_path(warc), &self.folder.sealed_path(warc))?;
            }
        }
        let old: Vec<&str> = replacements.iter().map(|replacement| &*replacement.old).collect();
        let mut new = Vec::new();
        for (warc, _) in replacements.iter().filter_map(|replacement| replacement.new.as_ref()) {
            let path = self.folder.sealed_path(warc);
            new.push((warc.as_str().into(), path.metadata().at(&path)?.len()));
        }
        self.indexer.replace(&old, new)?;
        (self.clean_logs)(&self.folder, &*self.rules()?)?;
        let replaced = replacements
            .iter()
            .filter(|replacement| replacement.new.is_some() || self.folder.sealed_path(&replacement.old).exists());
        self.remove_from_inbox(&replaced.map(|replacement| &*replacement.old).collect::<Vec<_>>())?;
        old.iter().try_for_each(|warc| remove(&self.folder.sealed_path(warc)))?;
        self.remove_drafts()?;
        checksums::forget(&self.folder, |warc| {
            replacements.iter().any(|replacement| replacement.old == warc && !replacement.is_lost)
        })?;
        remove(&self.journal())
    }

    fn remove_drafts(&self) -> Result<()> {
        let drafts = durable::entries(&self.folder.warcs())?
            .into_iter()
            .filter(|path| path.extension().is_some_and(|ending| ending == DRAFT));
        drafts.into_iter().try_for_each(|path| remove(&path))
    }
}

pub(crate) fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.at(path).and_then(|()| durable::sync_parent(path)),
    }
}
