//! What a backup needs from the archive, and how its files come back.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::NamedTempFile;
use yearbook_formats::warc::{Members, field};

use crate::access::audit::{AuditEntry, AuditTrail};
use crate::access::rules::{Department, Rule, RuleBook, Rules, UrlPattern};
use crate::error::{At, Result, catch_index_panic};
use crate::index::indexer::Indexer;
use crate::index::original_key;
use crate::preserve::erasure::Erasure;
use crate::preserve::fixity::Fixity;
use crate::store::capture::Capture;
use crate::store::sealed::SealedFiles;
use crate::store::{Store, checksums, durable};

/// What came of a backup's rules.
#[derive(Default)]
pub(crate) struct AdoptedRules {
    /// How many were new.
    pub takedowns: usize,
    /// What the backup erases and the archive holds.
    pub only_hidden: Vec<UrlPattern>,
}

/// What a backup takes from the archive, and how its files come back.
pub(crate) struct LocalFiles {
    pub indexer: Arc<Indexer>,
    pub audit: Arc<AuditTrail>,
    pub rules: Arc<RuleBook>,
    pub fixity: Arc<Fixity>,
    pub erasure: Arc<Erasure>,
    pub store: Arc<Store>,
}

impl LocalFiles {
    /// Finishes any erasure and seals the open file, so that all that is captured so far can be copied. A crawl continues
    /// in a new file.
    pub fn seal_for_copying(&self) -> Result<SealedFiles> {
        // One that cannot be finished stays ordered, and is passed on to the backup later.
        if let Err(error) = catch_index_panic(|| self.erasure.finish()) {
            tracing::warn!("an erasure is not finished: {error}");
        }
        self.store.recorder.seal_open_warc()?;
        self.store.sealed()
    }

    pub fn path_of(&self, warc: &str) -> PathBuf {
        self.store.folder.sealed_path(warc)
    }

    /// Moves a draft into place as a sealed file, replacing any damaged one. Readers find it after
    /// [`index_restored_files`](Self::index_restored_files).
    pub fn restore_file(&self, warc: &str, checksum: &str, draft: NamedTempFile) -> Result<()> {
        let _one_at_a_time = self.store.lock_files();
        draft.as_file().sync_all().at(draft.path())?;
        if checksums::all(&self.store.folder)?.by_name.get(warc).is_none_or(|recorded| recorded != checksum) {
            checksums::record(&self.store.folder, warc, checksum)?;
        }
        durable::rename(
            &draft.into_temp_path().keep().at(self.store.folder.spool())?,
            &self.store.folder.sealed_path(warc),
        )
    }

    /// Indexes what is new, and erases again whatever of it a rule erases. `starting` is notified of each file.
    pub fn index_restored_files(&self, starting: &mut dyn FnMut(&str)) -> Result<()> {
        self.store.recorder.seal_open_warc()?;
        self.indexer.settle(starting)?;
        self.indexer.index().note_complete()?;
        self.erasure.finish_after_repairs()?;
        self.fixity.verify_damaged()
    }

    /// Does away with a [damaged heir](SealedFiles::damaged_heir), once the intact file has been taken in. If the erasure left
    /// it the only copy of a payload, it stays as it is, and is no longer an heir.
    pub fn retire(&self, heir: &str) -> Result<()> {
        let _one_at_a_time = self.store.lock_files();
        if !self.path_of(heir).exists() || !self.has_a_payload_of_its_own(heir)? {
            return self.erasure.give_up(heir).map(drop);
        }
        checksums::record(&self.store.folder, heir, &checksums::of_file(&self.path_of(heir))?)
    }

    fn has_a_payload_of_its_own(&self, warc: &str) -> Result<bool> {
        let ((file, path), snapshot) = (self.store.folder.read_warc(warc)?, self.indexer.index().snapshot());
        let length = file.metadata().at(&path)?.len();
        let mut members = Members::new(file, path, 0..length)?;
        while let Some(member) = members.next(|record| Ok(record.header.clone())) {
            let Ok((_, header)) = member else { continue };
            let Some(digest) = header.fields.get(field::PAYLOAD_DIGEST) else { continue };
            let originals = snapshot.originals(original_key(&digest))?;
            if !originals.is_empty() && originals.iter().all(|original| *original.location.warc == *warc) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds a backup's takedowns and outages to the archive's own. Releases open things up, so they come back only to an archive that
    /// has never had a rule.
    ///
    /// An erasure that was ordered elsewhere has had no preview here. So if the archive holds what it covers, that is
    /// only hidden.
    pub fn adopt_rules(&self, backed_up: &Rules, by: &str, source: &str) -> Result<AdoptedRules> {
        let (has_had_rules, view) = (self.store.folder.rules().exists(), self.indexer.unfiltered());
        let has_warcs = !self.store.sealed()?.warcs.is_empty();
        let holds_any = |rule: &Rule| {
            let is_covered =
                |row: Result<(_, Capture)>| row.map_or(true, |(_, capture)| rule.period.contains(capture.time));
            has_warcs
                && (!self.indexer.index().is_complete()
                    || view.index().scan(&rule.urls.url, rule.urls.match_type).any(is_covered))
        };
        let (mut adopted, trail) = (AdoptedRules::default(), self.audit.entries()?);
        self.rules.change(|own| {
            let mut new = Rules { takedowns: backed_up.beyond(own).into_iter().cloned().collect(), ..Rules::default() };
            let ordered = new.clone();
            new.hide_in_place_of_erasing(holds_any);
            let is_softened = |(old, new): &(&Rule, &Rule)| old.is_named() && old.effect != new.effect;
            adopted.only_hidden = ordered
                .takedowns
                .iter()
                .zip(&new.takedowns)
                .filter(is_softened)
                .map(|(old, _)| old.urls.clone())
                .collect();
            let new: Vec<Rule> = new.beyond(own).into_iter().cloned().collect();
            adopted.takedowns = new.len();
            own.add(new);
            own.releases.extend(backed_up.releases.iter().filter(|_| !has_had_rules).cloned());
            let mut has_intranets = false;
            for (host, &is_granted) in &backed_up.intranets {
                has_intranets |= match has_had_rules {
                    true => own.restrict(host),
                    false => own.intranets.insert(host.clone(), is_granted).is_none(),
                };
            }
            let before = own.departments.len();
            for (collection, department) in &backed_up.departments {
                let closed = department.is_restricted.then(Department::closed);
                if let Some(adopted) = if has_had_rules { closed } else { Some(department.clone()) } {
                    own.departments.entry(collection.clone()).or_insert(adopted);
                }
            }
            let holds = backed_up.holds.iter().filter(|hold| !hold.is_lifted_in(&trail));
            let has_holds = holds.fold(false, |is_any, hold| hold.clone().add_to(&mut own.holds) | is_any);
            let has_restrictions = has_intranets || has_holds || own.departments.len() > before;
            let mut outages = backed_up.outages.clone();
            outages.retain(|outage| own.outages.iter().all(|known| known.id != outage.id));
            let has_outages = !outages.is_empty();
            own.outages.append(&mut outages);
            (adopted.takedowns > 0
                || has_outages
                || has_restrictions
                || !has_had_rules && !backed_up.releases.is_empty())
            .then(|| {
                AuditEntry::new(by, "restore rules", source).with_detail(format!("takedowns: {}", adopted.takedowns))
            })
        })?;
        Ok(adopted)
    }

    /// Adds to the list of replaced files the lines of a backup's that it lacks. A file that is held here has not been
    /// replaced, whatever another folder did with its own.
    pub fn merge_replaced(&self, backed_up: &str) -> Result<()> {
        let held = self.store.sealed()?.warcs;
        let names_a_held_file = |line: &str| line.split_once("  ").is_some_and(|(_, warc)| held.contains_key(warc));
        let _no_erasure = self.store.lock_files();
        let path = self.store.folder.custody().join("replaced.sha256");
        let own = String::from_utf8_lossy(&durable::read_if_present(&path)?.unwrap_or_default()).into_owned();
        let known: BTreeSet<&str> = own.lines().collect();
        let mut lines =
            backed_up.lines().filter(|line| !known.contains(line) && !names_a_held_file(line)).chain(own.lines());
        durable::replace(&path, |file| lines.try_for_each(|line| writeln!(file, "{line}")))
    }
}
