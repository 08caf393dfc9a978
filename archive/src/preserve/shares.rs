//! Takes in the shards that another data folder has built from a share of the WARCs, without reading the texts again.
//!
//! They are copied beside the index, checked, and cut down to what it lacks. Their WARCs are in place before they are,
//! so those whose shards a crash leaves behind are indexed in the ordinary way.

use std::collections::{BTreeMap, HashSet};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{At, Error, Result};
use crate::index::indexer::Indexer;
use crate::index::{Index, Leaving, generations, purge};
use crate::store::folder::DataFolder;
use crate::store::names::is_imported;
use crate::store::sealed::SealedFiles;
use crate::store::{Store, checksums};

/// How much of a share was taken.
#[derive(Default)]
pub struct ShareCounts {
    pub warcs: usize,
    pub captures: u64,
    pub passed_over: usize,
}

/// A copy of another data folder's index.
pub struct Share {
    pub source: DataFolder,
    pub index: Index,
    recorded: BTreeMap<String, String>,
    _copy: TempDir,
    _lock: File,
}

/// For an index that is being rebuilt. Only the shards are taken, and only for the files that are here.
pub fn attach_to(store: &Store, indexer: &Indexer, sources: &[PathBuf]) -> Result<()> {
    for source in sources {
        let (share, sealed, mut held) = (Share::copy(source, &store.folder)?, store.sealed()?, HashSet::new());
        for (warc, length) in share.warcs()? {
            held.extend(share.is_held(&store.folder, &sealed, &warc, length)?.then_some(warc));
        }
        if held.is_empty() {
            return Err(share.refusal(
                "none of its WARCs is in this archive; copy those to its warcs/ as they are, and rebuild there".into(),
            ));
        }
        let ShareCounts { warcs, passed_over, .. } =
            indexer.attach(&share.index, |index| share.cut_down(index, |warc| held.contains(warc)))?;
        tracing::info!("{}: took the shards of {warcs} of its {} WARCs", source.display(), warcs + passed_over);
    }
    Ok(())
}

impl Share {
    /// Whether the archive has the very file that the share indexed. Another of its name is an error.
    pub fn is_held(&self, folder: &DataFolder, sealed: &SealedFiles, warc: &str, length: u64) -> Result<bool> {
        let path = folder.sealed_path(warc);
        let (Some(recorded), Ok(file)) = (sealed.warcs.get(warc), path.metadata()) else {
            let is_open = folder.open_path(warc).exists();
            return if is_open {
                Err(self.refusal(format!("its {warc} is still being written here")))
            } else {
                Ok(false)
            };
        };
        let own = recorded.clone().map_or_else(|| checksums::of_file(&path), Ok)?;
        let is_same = file.len() == length && own == self.checksum(warc)?;
        // An import is named after its source, and leaves out what its archive had already.
        let is_explained = is_same || is_imported(warc);
        is_explained
            .then_some(is_same)
            .ok_or_else(|| self.refusal(format!("its {warc} differs from the file of that name here")))
    }

    pub fn copy(root: &Path, into: &DataFolder) -> Result<Self> {
        let source = DataFolder::new(root);
        let refusal = |problem: &str| Error::Share { path: root.into(), problem: problem.into() };
        let lock = File::open(root.join("lock")).map_err(|_| refusal("it is not a yearbook data folder"))?;
        match lock.try_lock_shared() {
            Err(TryLockError::WouldBlock) => {
                return Err(refusal("another yearbook process is using it; wait until that has ended"));
            }
            locked => locked.at(root)?,
        }
        let built = generations::current_in(&source.index())?.filter(|folder| Index::is_whole(folder).unwrap_or(false));
        let built = built.ok_or_else(|| {
            refusal("it has no index that this version can use; run yearbook rebuild there, with this version")
        })?;
        let copy = tempfile::tempdir_in(into.index()).at(into.index())?;
        Index::copy(&built, copy.path())?;
        let damaged = || refusal("its index is damaged; run yearbook rebuild there");
        let index = Index::open(copy.path().into())
            .map_err(|error| if error.is_out_of_space() || into.is_full() { error } else { damaged() })?;
        if !index.is_complete() || !index.damaged_files().is_empty() || index.unsettled()?.is_some() {
            return Err(damaged());
        }
        Ok(Self { recorded: checksums::all(&source)?.by_name.clone(), source, index, _copy: copy, _lock: lock })
    }

    fn refusal(&self, problem: String) -> Error {
        Error::Share { path: self.source.root().into(), problem }
    }

    /// Those that it has indexed, each with how far.
    pub fn warcs(&self) -> Result<Vec<(String, u64)>> {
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

    pub fn checksum(&self, warc: &str) -> Result<String> {
        self.recorded.get(warc).cloned().map_or_else(|| checksums::of_file(&self.source.sealed_path(warc)), Ok)
    }

    pub fn draft(&self, into: &DataFolder, warc: &str, length: u64, checksum: &str) -> Result<tempfile::TempPath> {
        let (path, mut draft) = (self.source.sealed_path(warc), into.draft()?);
        let copied = std::io::copy(&mut File::open(&path).at(&path)?, &mut draft).at(draft.path())?;
        draft.as_file().sync_all().at(draft.path())?;
        let is_sound = copied == length && checksums::of_file(draft.path())? == checksum;
        is_sound.then(|| draft.into_temp_path()).ok_or_else(|| self.refusal(format!("its {warc} is damaged")))
    }

    /// Leaves it with the files that are wanted and of which `index` has nothing. Also returns whether there are any.
    pub fn cut_down(&self, index: &Index, is_wanted: impl Fn(&str) -> bool) -> Result<(ShareCounts, bool)> {
        let (mut attached, mut unwanted) = (ShareCounts::default(), Vec::new());
        for entry in self.index.ledger.entries()? {
            if is_wanted(&entry.warc) && index.ledger.entry(&entry.warc)?.indexed == 0 {
                attached.warcs += 1;
                attached.captures += entry.byte_ranges.iter().map(|range| range.captures).sum::<u64>();
            } else {
                unwanted.push(entry.warc);
            }
        }
        if attached.warcs > 0 && !unwanted.is_empty() {
            purge(&self.index, &Leaving::new(&unwanted.iter().map(String::as_str).collect::<Vec<_>>(), Vec::new()))?;
        }
        Ok((ShareCounts { passed_over: unwanted.len(), ..attached }, attached.warcs > 0))
    }
}
