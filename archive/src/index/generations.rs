//! `index/` holds the index in use and, while one is being rebuilt, the next. The file `current` names the first.

use std::fs;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustix::io::Errno;

use super::Index;
use crate::error::{At, Result, catch_index_panic};
use crate::store::durable;

const CURRENT: &str = "current";
/// The ledger of a search cluster, which outlasts a rebuild.
pub const CLUSTER: &str = "cluster";

pub struct Generations {
    folder: PathBuf,
    number: Mutex<u64>,
    changing: Mutex<()>,
}

impl Generations {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, number: 1.into(), changing: Mutex::default() }
    }

    /// Held for a rebuild, and for any change that a rebuild would miss. It is taken before the store's lock on files.
    pub fn lock(&self) -> impl Drop {
        self.changing.lock()
    }

    pub fn try_lock(&self) -> Option<impl Drop> {
        self.changing.try_lock()
    }

    /// The index in use, or an empty one in the place of one that is damaged.
    pub fn open_current(&self) -> Result<Index> {
        self.tidy()?;
        catch_index_panic(|| Index::open(self.current())).or_else(|error| {
            // An intact index takes hours to make, so it is not given up for what the machine lacks at the moment.
            if let Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM | Errno::ACCESS) =
                error.io_cause().and_then(Errno::from_io_error)
            {
                return Err(error);
            }
            tracing::warn!("the index is damaged, and is made again from the WARCs: {error}");
            remove(&self.current())?;
            Index::open(self.current())
        })
    }

    /// Finds the index in use, and removes all that belongs to none.
    fn tidy(&self) -> Result<()> {
        durable::create_folder(&self.folder)?;
        let number = stated_in(&self.folder).unwrap_or_default();
        *self.number.lock() = number.unwrap_or(1);
        // The folder itself stays: it may be a link to another disk, or a mount point.
        let kept = [self.folder.join(CURRENT), self.folder.join(CLUSTER), self.current(), self.next()];
        let strays =
            durable::entries(&self.folder)?.into_iter().filter(|path| number.is_none() || !kept.contains(path));
        strays.into_iter().try_for_each(|path| remove(&path))?;
        if number.is_none() {
            self.name(1)?;
        }
        Ok(())
    }

    pub fn current(&self) -> PathBuf {
        self.folder.join(self.number.lock().to_string())
    }

    pub fn next(&self) -> PathBuf {
        self.folder.join((*self.number.lock() + 1).to_string())
    }

    /// Makes the next index the current one. Returns the folder of the old one, which is to be removed.
    pub fn advance(&self) -> Result<PathBuf> {
        let (old, number) = (self.current(), *self.number.lock() + 1);
        self.name(number)?;
        *self.number.lock() = number;
        Ok(old)
    }

    pub fn discard_next(&self) -> Result<()> {
        remove(&self.next())
    }

    fn name(&self, number: u64) -> Result<()> {
        durable::replace(&self.folder.join(CURRENT), |file| writeln!(file, "{number}"))
    }
}

fn stated_in(folder: &Path) -> Result<Option<u64>> {
    let stated = durable::read_if_present(&folder.join(CURRENT))?;
    Ok(stated.and_then(|stated| String::from_utf8_lossy(&stated).trim().parse().ok()))
}

/// The index in use in another data folder's `index/`, which is left as it is.
pub fn current_in(folder: &Path) -> Result<Option<PathBuf>> {
    Ok(stated_in(folder)?.map(|number| folder.join(number.to_string())))
}

pub fn remove(path: &Path) -> Result<()> {
    if !path.exists() {
        return Ok(());
    }
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.at(path)?;
    durable::sync_parent(path)
}
