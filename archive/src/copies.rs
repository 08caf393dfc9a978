//! What a backup needs from the archive, and how its files come back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use tempfile::NamedTempFile;

use crate::custody::{Act, checksums};
use crate::erase::{is_replacement, lineage};
use crate::index::original_key;
use crate::warc::{Members, field};
use crate::{Archive, At, Result, Rule, Rules, durable};

/// The sealed files as of one moment.
pub struct Sealed {
    /// All that are there or should be, with their recorded checksums.
    pub warcs: BTreeMap<String, Option<String>>,
    /// The names and checksums of the files that erasures have done away with.
    replaced: BTreeSet<(String, String)>,
}

impl Sealed {
    /// Whether a copy's file has given way to others here, and so may hold what is erased. Without a checksum, it is
    /// enough that a file of its name has.
    pub fn has_superseded(&self, warc: &str, checksum: Option<&str>) -> bool {
        let was_replaced =
            self.replaced.iter().any(|(name, own)| name == warc && checksum.is_none_or(|checksum| own == checksum));
        !self.warcs.contains_key(warc) && (was_replaced || self.warcs.keys().any(|own| lineage(own) == lineage(warc)))
    }

    /// The file that an erasure made from a damaged one, if a copy's file is that one as it was sealed. Such an heir
    /// has the checksum that it was handed.
    pub fn damaged_heir(&self, warc: &str, checksum: &str) -> Option<&str> {
        let is_it = |(own, recorded): &(&String, &Option<String>)| {
            *own != warc
                && is_replacement(own)
                && lineage(own) == lineage(warc)
                && recorded.as_deref() == Some(checksum)
        };
        self.warcs.iter().find(is_it).map(|(heir, _)| &**heir)
    }
}

impl Rules {
    /// Its takedowns that `other` has nothing as strong for.
    pub fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Rule> {
        let covers = |own: &Rule, rule: &Rule| {
            (&own.urls, own.period) == (&rule.urls, rule.period) && own.effect.erases() >= rule.effect.erases()
        };
        self.takedowns.iter().filter(move |rule| !other.takedowns.iter().any(|own| covers(own, rule)))
    }
}

impl Archive {
    /// Finishes any erasure and seals the open file, so that all that is captured so far can be copied. A crawl goes on
    /// in a new file.
    pub fn seal_for_copying(&self) -> Result<Sealed> {
        self.finish_erasures()?;
        self.seal_open_warc()?;
        self.sealed()
    }

    pub fn sealed(&self) -> Result<Sealed> {
        let _nothing_is_replaced_or_sealed_meanwhile = (self.filing.lock(), self.writing.lock());
        let mut warcs: BTreeMap<_, _> = self.folder.sealed_warcs()?.into_iter().map(|warc| (warc, None)).collect();
        warcs.extend(checksums::all(&self.folder)?.into_iter().map(|(warc, checksum)| (warc, Some(checksum))));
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
        if checksums::all(&self.folder)?.get(warc).is_none_or(|recorded| recorded != checksum) {
            checksums::record(&self.folder, warc, checksum)?;
        }
        durable::rename(&draft.into_temp_path().keep().at(self.folder.spool())?, &self.folder.sealed_path(warc))
    }

    /// Indexes what is new, and erases again whatever of it a rule erases. `starting` is told of each file.
    pub fn take_in_what_came_back(&self, starting: &mut dyn FnMut(&str)) -> Result<()> {
        self.seal_open_warc()?;
        self.indexer.settle(starting)?;
        self.finish_erasures()?;
        self.verify_the_troubled()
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

    /// Adds a copy's takedowns to the archive's own, and tells how many were new. Releases open things up, so they come
    /// back only to an archive that has never had a rule.
    pub fn adopt_rules(&self, copied: &Rules, by: &str, source: &str) -> Result<usize> {
        let (has_had_rules, mut adopted) = (self.folder.custody().join("rules.json").exists(), Vec::new());
        self.custody.change(|own| {
            adopted = copied.beyond(own).cloned().collect();
            own.takedowns.extend(adopted.iter().cloned());
            own.releases.extend(copied.releases.iter().filter(|_| !has_had_rules).cloned());
            (!adopted.is_empty() || !has_had_rules && !copied.releases.is_empty())
                .then(|| Act::new(by, "restore rules", source).with_detail(format!("takedowns: {}", adopted.len())))
        })?;
        Ok(adopted.len())
    }

    /// Adds to the audit trail, or to the list of replaced files, the lines of a copy's that it lacks. They come first,
    /// since they are older.
    pub fn merge_lines(&self, name: &str, copied: &str) -> Result<()> {
        let (_no_erasure, _no_act) = (self.filing.lock(), self.custody.recording.lock());
        let path = self.folder.custody().join(name);
        let own = String::from_utf8_lossy(&durable::read_if_present(&path)?.unwrap_or_default()).into_owned();
        let known: BTreeSet<&str> = own.lines().collect();
        let mut lines = copied.lines().filter(|line| !known.contains(line)).chain(own.lines());
        durable::replace(&path, |file| lines.try_for_each(|line| writeln!(file, "{line}")))
    }
}
