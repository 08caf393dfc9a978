//! The data folder: where things are in it, its format version, and the lock that makes one process its owner.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::NamedTempFile;

use super::{checksums, durable};
use crate::error::{At, Error, Result};

/// The version of everything outside `index/`, as docs/reference/formats.md describes it.
const FORMAT: u32 = 1;
const SEALED: &str = ".warc.gz";
const OPEN: &str = ".warc.gz.open";

/// The paths of a data folder. Having one does not make this process its owner.
#[derive(Clone, Debug)]
pub struct DataFolder {
    root: PathBuf,
    pub(crate) checksums: Arc<checksums::Cache>,
}

/// Proof that this process alone may change the folder. The system lets go of it when the process ends.
pub struct Ownership {
    folder: DataFolder,
    _lock: File,
}

impl Ownership {
    /// The folder that is owned.
    pub fn folder(&self) -> &DataFolder {
        &self.folder
    }
}

impl DataFolder {
    /// It touches nothing on the disk.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), checksums: Arc::default() }
    }

    /// As it was given, so it may be relative.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `yearbook.toml`.
    pub fn settings(&self) -> PathBuf {
        self.root.join("yearbook.toml")
    }

    /// It has a seed list for each collection.
    pub fn seeds(&self) -> PathBuf {
        self.root.join("seeds")
    }

    /// It has a folder for each crawl.
    pub fn crawls(&self) -> PathBuf {
        self.root.join("crawls")
    }

    /// It has the archive itself.
    pub fn warcs(&self) -> PathBuf {
        self.root.join("warcs")
    }

    /// It has the rules, the accounts, the audit trail and the checksums.
    pub fn custody(&self) -> PathBuf {
        self.root.join("custody")
    }

    pub(crate) fn rules(&self) -> PathBuf {
        self.custody().join("rules.json")
    }

    /// All of it is derived from the WARCs.
    pub fn index(&self) -> PathBuf {
        self.root.join("index")
    }

    /// It has what crawls have derived from payloads, to save the next crawl work. It may be deleted at any time.
    pub fn cache(&self) -> PathBuf {
        self.root.join("cache")
    }

    /// It has a data folder for each test crawl. None of that is part of the archive.
    pub fn test_crawls(&self) -> PathBuf {
        self.root.join("test-crawls")
    }

    /// Files that are put there are imported.
    pub fn inbox(&self) -> PathBuf {
        self.root.join("inbox")
    }

    /// A temporary file that can become a WARC, as readable as those of a crawl.
    pub fn draft(&self) -> Result<NamedTempFile> {
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(self.spool()).at(self.spool())
    }

    /// For bodies and imports on their way in. It is on the same disk as `warcs/`, and is emptied at start-up.
    pub fn spool(&self) -> PathBuf {
        self.root.join("spool")
    }

    /// The size of the logs, reports and queues in `crawls/`.
    pub fn crawls_bytes(&self) -> u64 {
        bytes_under(&self.crawls())
    }

    /// How many more bytes the disk of the WARCs takes.
    pub fn free_bytes(&self) -> Result<u64> {
        let disk = rustix::fs::statvfs(self.warcs()).at(self.warcs())?;
        Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    /// The size of the disk of the WARCs, less what is reserved for root.
    pub fn disk_bytes(&self) -> Result<u64> {
        let disk = rustix::fs::statvfs(self.warcs()).at(self.warcs())?;
        Ok((disk.f_blocks.saturating_sub(disk.f_bfree) + disk.f_bavail).saturating_mul(disk.f_frsize))
    }

    /// Whether a small write fails for want of room. Unlike [`free_bytes`](Self::free_bytes), it sees a quota too.
    pub fn is_full(&self) -> bool {
        let written = tempfile::tempfile_in(self.spool()).and_then(|mut file| file.write_all(&[0; 256 << 10]));
        written.at(self.spool()).is_err_and(|error| error.is_out_of_space())
    }

    /// Takes the folder, making it on first use. `None` means that another process has it.
    pub fn try_own(&self) -> Result<Option<Ownership>> {
        self.check_is_ours()?;
        // Campus pages may be private, so other users of the machine are kept out.
        DirBuilder::new().recursive(true).mode(0o750).create(&self.root).at(&self.root)?;
        let path = self.root.join("lock");
        let lock = File::options().append(true).create(true).open(&path).at(&path)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked.at(&path)?,
        }
        self.check_format()?;
        for folder in [self.seeds(), self.crawls(), self.warcs(), self.custody(), self.inbox(), self.spool()] {
            durable::create_folder(&folder)?;
        }
        for leftover in durable::entries(&self.spool())? {
            fs::remove_file(&leftover).at(&leftover)?;
        }
        Ok(Some(Ownership { folder: self.clone(), _lock: lock }))
    }

    /// `index/` and `spool/` get emptied, which must never happen to someone's own folders of those names.
    fn check_is_ours(&self) -> Result<()> {
        let in_use = [self.index(), self.spool()]
            .into_iter()
            .find(|path| fs::read_dir(path).is_ok_and(|mut files| files.next().is_some()));
        in_use.filter(|_| !self.root.join("format").exists()).map_or(Ok(()), |path| Err(Error::NotOurs { path }))
    }

    fn check_format(&self) -> Result<()> {
        let path = self.root.join("format");
        let Some(stated) = durable::read_if_present(&path)? else {
            return durable::replace(&path, |file| writeln!(file, "{FORMAT}"));
        };
        match String::from_utf8_lossy(&stated).trim() {
            found if found == FORMAT.to_string() => Ok(()),
            found => Err(Error::Format { path, found: found.into(), known: FORMAT }),
        }
    }

    /// A WARC is known by the name that it has once sealed.
    pub(crate) fn sealed_path(&self, warc: &str) -> PathBuf {
        self.warcs().join(warc)
    }

    pub(crate) fn open_path(&self, warc: &str) -> PathBuf {
        self.sealed_path(warc).with_added_extension("open")
    }

    /// Opens a WARC for reading, though it may be sealed at this very moment.
    pub(crate) fn read_warc(&self, warc: &str) -> Result<(File, PathBuf)> {
        let sealed = self.sealed_path(warc);
        for path in [sealed.clone(), self.open_path(warc)] {
            match File::open(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                opened => return Ok((opened.at(&path)?, path)),
            }
        }
        Ok((File::open(&sealed).at(&sealed)?, sealed))
    }

    pub(crate) fn sealed_warcs(&self) -> Result<Vec<String>> {
        self.warc_names(SEALED)
    }

    pub(crate) fn open_warcs(&self) -> Result<Vec<String>> {
        self.warc_names(OPEN)
    }

    fn warc_names(&self, suffix: &str) -> Result<Vec<String>> {
        let paths = durable::entries(&self.warcs())?;
        let stems = paths.iter().filter_map(|path| path.file_name()?.to_str()?.strip_suffix(suffix));
        Ok(stems.map(|stem| format!("{stem}{SEALED}")).collect())
    }
}

/// Links are not followed. A file that a running crawl removes meanwhile counts as empty.
fn bytes_under(folder: &Path) -> u64 {
    let size = |entry: std::fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some(if metadata.is_dir() { bytes_under(&entry.path()) } else { metadata.len() })
    };
    std::fs::read_dir(folder).into_iter().flatten().flatten().filter_map(size).sum()
}
