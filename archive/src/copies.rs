//! What a backup needs from the archive, and how its files come back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use tempfile::NamedTempFile;

use crate::custody::{Act, checksums};
use crate::erase::{is_replacement, lineage};
use crate::index::original_key;
use crate::recovery::despite_panics;
use crate::warc::{Members, field};
use crate::{Archive, At, Capture, Result, Rule, Rules, UrlPattern, View, durable};

/// The sealed files as of one moment.
pub struct Sealed {
    /// All that are there or should be, with their recorded checksums.
    pub warcs: BTreeMap<String, Option<String>>,
    /// The names and checksums of the files that erasures have done away with.
    replaced: BTreeSet<(String, String)>,
}

/// What came of a copy's rules.
#[derive(Default)]
pub struct Adopted {
    /// How many were new.
    pub takedowns: usize,
    /// What the copy erases and the archive holds.
    pub only_hidden: Vec<UrlPattern>,
}

impl Sealed {
    /// The files that have a lineage in common with one.
    fn relatives<'a>(&'a self, warc: &str) -> impl Iterator<Item = (&'a String, &'a Option<String>)> {
        let start = format!("{}.", lineage(warc));
        let near = self.warcs.range(start.clone()..).take_while(move |(own, _)| own.starts_with(&start));
        near.filter(move |(own, _)| lineage(own) == lineage(warc))
    }

    /// Whether a copy's file has given way to others here, and so may hold what is erased. Without a checksum, it is
    /// enough that a file of its name has.
    pub fn has_superseded(&self, warc: &str, checksum: Option<&str>) -> bool {
        let mut named = self.replaced.range((warc.into(), String::new())..).take_while(|(name, _)| name == warc);
        let was_replaced = named.any(|(_, own)| checksum.is_none_or(|checksum| own == checksum));
        !self.warcs.contains_key(warc) && (was_replaced || self.relatives(warc).next().is_some())
    }

    /// The file that an erasure made from a damaged one, if a copy's file is that one as it was sealed. Such an heir
    /// has the checksum that it was handed.
    pub fn damaged_heir(&self, warc: &str, checksum: &str) -> Option<&str> {
        let is_it = |(own, recorded): &(&String, &Option<String>)| {
            *own != warc && is_replacement(own) && recorded.as_deref() == Some(checksum)
        };
        self.relatives(warc).find(is_it).map(|(heir, _)| &**heir)
    }
}

impl Archive {
    /// Finishes any erasure and seals the open file, so that all that is captured so far can be copied. A crawl goes on
    /// in a new file.
    pub fn seal_for_copying(&self) -> Result<Sealed> {
        // One that cannot be finished stays ordered, and is passed on to the copy later.
        if let Err(fault) = despite_panics(|| self.finish_erasures()) {
            tracing::warn!("an erasure is not finished: {fault}");
        }
        self.seal_open_warc()?;
        self.sealed()
    }

    pub fn sealed(&self) -> Result<Sealed> {
        let _nothing_is_replaced_or_sealed_meanwhile = (self.filing.lock(), self.writing.lock());
        let mut warcs: BTreeMap<_, _> = self.folder.sealed_warcs()?.into_iter().map(|warc| (warc, None)).collect();
        warcs.extend(checksums::all(&self.folder)?.by_name.iter().map(|(warc, own)| (warc.clone(), Some(own.clone()))));
        Ok(Sealed { warcs, replaced: checksums::replaced(&self.folder)? })
    }

    pub fn path_of(&self, warc: &str) -> PathBuf {
        self.folder.sealed_path(warc)
    }

    /// Gives a draft its place as a sealed file, in the stead of any damaged one. Readers find it after
    /// [`take_in_what_came_back`](Self::take_in_what_came_back).
    pub fn put_back(&self, warc: &str, checksum: &str, draft: NamedTempFile) -> Result<()> {
        let _one_at_a_time = self.filing.lock();
        draft.as_file().sync_all().at(draft.path())?;
        if checksums::all(&self.folder)?.by_name.get(warc).is_none_or(|recorded| recorded != checksum) {
            checksums::record(&self.folder, warc, checksum)?;
        }
        durable::rename(&draft.into_temp_path().keep().at(self.folder.spool())?, &self.folder.sealed_path(warc))
    }

    /// Indexes what is new, and erases again whatever of it a rule erases. `starting` is told of each file.
    pub fn take_in_what_came_back(&self, starting: &mut dyn FnMut(&str)) -> Result<()> {
        self.seal_open_warc()?;
        self.indexer.settle(starting)?;
        self.index().note_complete()?;
        self.take_in_repairs()?;
        self.verify_the_troubled()
    }

    /// Indexes what a repair has made readable, and then lets the erasures go on.
    pub(crate) fn take_in_repairs(&self) -> Result<()> {
        if self.index().ledger.entries()?.iter().any(|entry| entry.was_damaged) {
            let _alone = (self.rebuilding.lock(), self.filing.lock());
            self.index_repaired_warcs()?;
        }
        self.finish_erasures()
    }

    /// Does away with a [damaged heir](Sealed::damaged_heir), once the sound file has been taken in. If the erasure left
    /// it the only copy of a payload, it stays as it is, and is no longer an heir.
    pub fn retire(&self, heir: &str) -> Result<()> {
        let _one_at_a_time = self.filing.lock();
        if !self.path_of(heir).exists() || !self.has_a_payload_of_its_own(heir)? {
            return self.give_up(heir).map(drop);
        }
        checksums::record(&self.folder, heir, &checksums::of_file(&self.path_of(heir))?)
    }

    fn has_a_payload_of_its_own(&self, warc: &str) -> Result<bool> {
        let ((file, path), snapshot) = (self.folder.read_warc(warc)?, self.index().snapshot());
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

    /// Adds a copy's takedowns to the archive's own. Releases open things up, so they come back only to an archive that
    /// has never had a rule.
    ///
    /// An erasure that was ordered elsewhere has had no preview here. So if the archive holds what it covers, that is
    /// only hidden.
    pub fn adopt_rules(&self, copied: &Rules, by: &str, source: &str) -> Result<Adopted> {
        let (has_had_rules, view) = (self.folder.rules().exists(), View::of_everything(self));
        let has_warcs = !self.sealed()?.warcs.is_empty();
        let holds_any = |rule: &Rule| {
            let is_covered =
                |row: Result<(_, Capture)>| row.map_or(true, |(_, capture)| rule.period.contains(capture.time));
            has_warcs && (!self.index_is_complete() || view.scan(&rule.urls.url, rule.urls.reach).any(is_covered))
        };
        let mut adopted = Adopted::default();
        self.custody.change(|own| {
            let mut new = Rules { takedowns: copied.beyond(own).into_iter().cloned().collect(), releases: Vec::new() };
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
            own.releases.extend(copied.releases.iter().filter(|_| !has_had_rules).cloned());
            (adopted.takedowns > 0 || !has_had_rules && !copied.releases.is_empty())
                .then(|| Act::new(by, "restore rules", source).with_detail(format!("takedowns: {}", adopted.takedowns)))
        })?;
        Ok(adopted)
    }

    /// Adds to the audit trail, or to the list of replaced files, the lines of a copy's that it lacks. They come first,
    /// since they are older. A file that is held here has not been replaced, whatever another folder did with its own.
    pub fn merge_lines(&self, name: &str, copied: &str) -> Result<()> {
        let held = self.sealed()?.warcs;
        let names_a_held_file = |line: &str| line.split_once("  ").is_some_and(|(_, warc)| held.contains_key(warc));
        let (_no_erasure, _no_act) = (self.filing.lock(), self.custody.recording.lock());
        let path = self.folder.custody().join(name);
        let own = String::from_utf8_lossy(&durable::read_if_present(&path)?.unwrap_or_default()).into_owned();
        let known: BTreeSet<&str> = own.lines().collect();
        let mut lines =
            copied.lines().filter(|line| !known.contains(line) && !names_a_held_file(line)).chain(own.lines());
        durable::replace(&path, |file| lines.try_for_each(|line| writeln!(file, "{line}")))
    }
}
