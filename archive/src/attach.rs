//! Takes in the shards that another data folder has built from a share of the WARCs, without reading the texts again.
//!
//! They are copied beside the index, checked, and cut down to what it lacks. Their WARCs are in place before they are,
//! so those whose shards a crash leaves behind are indexed in the ordinary way.

use std::collections::{BTreeMap, HashSet};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::custody::{Act, checksums, rules_in};
use crate::index::{Index, generations, purge};
use crate::ingest::Indexer;
use crate::{Archive, At, DataFolder, Effect, Error, Result, Rule, Rules, Sealed, durable};

/// What came of one data folder.
#[derive(Clone, Debug, Default)]
pub struct Attached {
    pub warcs: usize,
    pub captures: u64,
    /// Its WARCs that were indexed here already or, in a rebuild, are not the archive's.
    pub passed_over: usize,
    /// Its takedowns that now hold here.
    pub hidden: Vec<Rule>,
}

/// A copy of another data folder's index.
struct Share {
    source: DataFolder,
    index: Index,
    recorded: BTreeMap<String, String>,
    _copy: TempDir,
    _lock: File,
}

impl Archive {
    /// Copies in the WARCs of another data folder, with their shards and its takedowns. That folder is only read.
    pub fn attach(&self, source: &Path, by: &str) -> Result<Attached> {
        self.catch_up()?;
        let (share, name) = (Share::copy(source, &self.folder)?, source.display().to_string());
        let rules = rules_in(&share.source)?;
        let sealed = self.sealed()?;
        let (mut new, held): (_, HashSet<_>) = (Vec::new(), sealed.warcs.values().flatten().collect());
        for (warc, length) in share.warcs()? {
            let checksum = share.checksum(&warc)?;
            let is_known =
                sealed.warcs.contains_key(&warc) || held.contains(&checksum) || sealed.has_superseded(&warc, None);
            if !self.holds(&share, &sealed, &warc, length)? && !is_known {
                new.push((warc, length, checksum));
            }
        }
        // Drafts until all are here and sound, since a crawl may index a file as soon as it has its name.
        let drafts = new.iter().map(|(warc, length, checksum)| share.draft(&self.folder, warc, *length, checksum));
        let drafts = drafts.collect::<Result<Vec<_>>>()?;
        let hidden = if new.is_empty() { Vec::new() } else { self.hide_as_in(rules, by, &name)? };
        if !new.is_empty() {
            self.custody.record(
                Act::new(by, "import", &name).with_detail(format!("files: {}, with their shards", new.len())),
            )?;
        }
        let attached = {
            let _alone = (self.rebuilding.lock(), self.filing.lock());
            self.indexer.attach(&share.index, |index| {
                for ((warc, _, checksum), draft) in new.iter().zip(drafts) {
                    checksums::record(&self.folder, warc, checksum)?;
                    durable::rename(&draft.keep().at(self.folder.spool())?, &self.folder.sealed_path(warc))?;
                }
                let names: HashSet<&str> = new.iter().map(|(warc, ..)| &**warc).collect();
                share.cut_down(index, |warc| names.contains(warc))
            })
        };
        let attached = attached.or_else(|fault| self.seal_open_warc().and(Err(fault)))?;
        self.finish_erasures().map(|()| Attached { hidden, ..attached })
    }

    /// What a share hides stays hidden. What it has erased is not in it, and nothing here is erased on its word.
    fn hide_as_in(&self, mut rules: Rules, by: &str, source: &str) -> Result<Vec<Rule>> {
        rules.takedowns.retain(|rule| rule.effect != Effect::Erased && !rule.effect.is_over(crate::Timestamp::now()));
        rules.hide_in_place_of_erasing(|_| true);
        let mut new = Vec::new();
        self.custody.change(|own| {
            new = rules.beyond(own).into_iter().cloned().collect();
            own.add(new.clone());
            (!new.is_empty())
                .then(|| Act::new(by, "restore rules", source).with_detail(format!("takedowns: {}", new.len())))
        })?;
        Ok(new)
    }

    /// For an index that is being made anew. Only the shards are taken, and only for the files that are here.
    pub(crate) fn attach_to(&self, indexer: &Indexer, sources: &[PathBuf]) -> Result<()> {
        for source in sources {
            let (share, sealed, mut held) = (Share::copy(source, &self.folder)?, self.sealed()?, HashSet::new());
            for (warc, length) in share.warcs()? {
                held.extend(self.holds(&share, &sealed, &warc, length)?.then_some(warc));
            }
            if held.is_empty() {
                return Err(share.refusal(
                    "none of its WARCs is in this archive; copy those to its warcs/ as they are, and rebuild there"
                        .into(),
                ));
            }
            let Attached { warcs, passed_over, .. } =
                indexer.attach(&share.index, |index| share.cut_down(index, |warc| held.contains(warc)))?;
            tracing::info!("{}: took the shards of {warcs} of its {} WARCs", source.display(), warcs + passed_over);
        }
        Ok(())
    }

    /// Whether the archive has the very file that the share indexed. Another of its name is an error.
    fn holds(&self, share: &Share, sealed: &Sealed, warc: &str, length: u64) -> Result<bool> {
        let path = self.folder.sealed_path(warc);
        let (Some(recorded), Ok(file)) = (sealed.warcs.get(warc), path.metadata()) else {
            let is_open = self.folder.open_path(warc).exists();
            return if is_open {
                Err(share.refusal(format!("its {warc} is still being written here")))
            } else {
                Ok(false)
            };
        };
        let own = recorded.clone().map_or_else(|| checksums::of_file(&path), Ok)?;
        let is_same = file.len() == length && own == share.checksum(warc)?;
        // An import is named after its source, and leaves out what its archive had already.
        let is_explained = is_same || crate::import::is_imported(warc);
        is_explained
            .then_some(is_same)
            .ok_or_else(|| share.refusal(format!("its {warc} differs from the file of that name here")))
    }
}

impl Share {
    fn copy(root: &Path, into: &DataFolder) -> Result<Self> {
        let source = DataFolder::new(root);
        let refusal = |problem: &str| Error::Share { path: root.into(), problem: problem.into() };
        let lock = File::open(root.join("lock")).map_err(|_| refusal("it is not a yearbook data folder"))?;
        match lock.try_lock_shared() {
            Err(TryLockError::WouldBlock) => return Err(refusal("a yearbook is using it; let that end first")),
            locked => locked.at(root)?,
        }
        let built = generations::current_in(&source.index())?.filter(|folder| Index::is_whole(folder).unwrap_or(false));
        let built = built.ok_or_else(|| {
            refusal("it has no index that this version can use; run yearbook rebuild there, with this version")
        })?;
        let copy = tempfile::tempdir_in(into.index()).at(into.index())?;
        Index::copy(&built, copy.path())?;
        let damaged = || refusal("its index is damaged; run yearbook rebuild there");
        let index =
            Index::open(copy.path().into()).map_err(|fault| if fault.is_out_of_space() { fault } else { damaged() })?;
        if !index.is_complete() || !index.damaged_files().is_empty() || index.unsettled()?.is_some() {
            return Err(damaged());
        }
        Ok(Self { recorded: checksums::all(&source)?.by_name.clone(), source, index, _copy: copy, _lock: lock })
    }

    fn refusal(&self, problem: String) -> Error {
        Error::Share { path: self.source.root().into(), problem }
    }

    /// Those that it has indexed, each with how far.
    fn warcs(&self) -> Result<Vec<(String, u64)>> {
        let warcs: Vec<_> = self.index.ledger.entries()?.into_iter().map(|entry| (entry.warc, entry.indexed)).collect();
        let is_odd = |warc: &str| !warc.ends_with(".warc.gz") || warc.contains(|c: char| c == '/' || c.is_control());
        if let Some((warc, _)) = warcs.iter().find(|(warc, _)| is_odd(warc)) {
            return Err(self.refusal(format!("its index names the file {warc:?}")));
        }
        let present =
            [self.source.sealed_warcs().unwrap_or_default(), self.source.open_warcs().unwrap_or_default()].concat();
        let is_indexed = |warc: &String| {
            let length = self.source.sealed_path(warc).metadata().map(|file| file.len());
            length.is_ok_and(|length| warcs.binary_search(&(warc.clone(), length)).is_ok())
        };
        match present.iter().find(|warc| !is_indexed(warc)) {
            Some(warc) => Err(self.refusal(format!("its {warc} is not wholly indexed; run yearbook rebuild there"))),
            None => Ok(warcs),
        }
    }

    fn checksum(&self, warc: &str) -> Result<String> {
        self.recorded.get(warc).cloned().map_or_else(|| checksums::of_file(&self.source.sealed_path(warc)), Ok)
    }

    fn draft(&self, into: &DataFolder, warc: &str, length: u64, checksum: &str) -> Result<tempfile::TempPath> {
        let (path, mut draft) = (self.source.sealed_path(warc), into.draft()?);
        let copied = std::io::copy(&mut File::open(&path).at(&path)?, &mut draft).at(draft.path())?;
        draft.as_file().sync_all().at(draft.path())?;
        let is_sound = copied == length && checksums::of_file(draft.path())? == checksum;
        is_sound.then(|| draft.into_temp_path()).ok_or_else(|| self.refusal(format!("its {warc} is damaged")))
    }

    /// Leaves it with the files that are wanted and of which `index` has nothing.
    fn cut_down(&self, index: &Index, is_wanted: impl Fn(&str) -> bool) -> Result<Attached> {
        let (mut attached, mut unwanted) = (Attached::default(), Vec::new());
        for entry in self.index.ledger.entries()? {
            if is_wanted(&entry.warc) && index.ledger.entry(&entry.warc)?.indexed == 0 {
                attached.warcs += 1;
                attached.captures += entry.stretches.iter().map(|stretch| stretch.captures).sum::<u64>();
            } else {
                unwanted.push(entry.warc);
            }
        }
        if attached.warcs > 0 && !unwanted.is_empty() {
            purge(&self.index, &unwanted.iter().map(String::as_str).collect::<Vec<_>>())?;
        }
        Ok(Attached { passed_over: unwanted.len(), ..attached })
    }
}
