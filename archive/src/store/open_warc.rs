//! The WARC that is being written, and how it becomes a sealed one.

use std::fs::{self, File};
use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use yearbook_formats::error::ReadError;
use yearbook_formats::time::Clock;
use yearbook_formats::warc::Members;

use super::capture::Location;
use super::exchange::write_warcinfo;
use super::folder::DataFolder;
use super::{checksums, durable};
use crate::error::{At, Result};

const MAX_AGE: Duration = Duration::from_secs(24 * 3600);

pub struct OpenWarc {
    pub name: Arc<str>,
    folder: DataFolder,
    file: File,
    length: u64,
    synced: u64,
    opened: Instant,
}

impl OpenWarc {
    pub fn create(folder: &DataFolder, clock: Clock) -> Result<Self> {
        // Names sort in the order of writing, and do not clash with those of another installation.
        let unique = uuid::Uuid::new_v4().as_fields().0;
        let name = format!("yearbook-{}-{unique:08x}.warc.gz", clock.now().format("%Y%m%d%H%M%S%6f"));
        let path = folder.open_path(&name);
        let mut file = File::options().append(true).create_new(true).open(&path).at(&path)?;
        durable::sync_parent(&path)?;
        write_warcinfo(&name, clock.timestamp(), &mut file).at(&path)?;
        let length = file.metadata().at(&path)?.len();
        Ok(Self { name: name.into(), folder: folder.clone(), file, length, synced: 0, opened: Instant::now() })
    }

    /// Adds whole records, and returns where the first one starts. After an error the file must be abandoned.
    pub fn append(&mut self, mut records: impl Read) -> Result<Location> {
        let offset = self.length;
        self.length += io::copy(&mut records, &mut self.file).at(self.folder.open_path(&self.name))?;
        Ok(Location { warc: self.name.clone(), offset })
    }

    /// Makes every record durable, and returns the length of the file.
    pub fn sync(&mut self) -> Result<u64> {
        if self.synced < self.length {
            self.file.sync_data().at(self.folder.open_path(&self.name))?;
            self.synced = self.length;
        }
        Ok(self.synced)
    }

    pub fn is_full(&self, size: u64) -> bool {
        self.length >= size || self.opened.elapsed() >= MAX_AGE
    }

    /// The file must have been synced.
    pub fn seal(self) -> Result<()> {
        seal(&self.folder, &self.name)
    }

    /// Discards what was not synced: after a failed sync, those bytes may read well and yet not be on the disk.
    pub fn abandon(self) {
        if let Err(cause) = self.file.set_len(self.synced) {
            tracing::warn!("{} could not be cut to its last sync: {cause}", self.name);
        }
    }
}

/// The checksum is written first, so that no sealed file lacks one.
fn seal(folder: &DataFolder, warc: &str) -> Result<()> {
    let path = folder.open_path(warc);
    checksums::record(folder, warc, &checksums::of_file(&path)?)?;
    durable::rename(&path, &folder.sealed_path(warc))
}

/// Cuts each file that a crash or an error left open to its last whole record, and seals it.
/// No writer may be open. `indexed` says how much of a file is known to have been synced.
pub fn seal_abandoned(folder: &DataFolder, indexed: impl Fn(&str) -> Result<u64>) -> Result<()> {
    for warc in folder.open_warcs()? {
        let path = folder.open_path(&warc);
        let file = File::options().read(true).write(true).open(&path).at(&path)?;
        let length = file.metadata().at(&path)?.len();
        let mut whole = indexed(&warc)?.min(length);
        let mut members = Members::new(file.try_clone().at(&path)?, path.clone(), whole..length)?;
        // Damage with intact records after it is left in place: cutting there could lose what had been synced.
        while let Some(member) = members.next(|_| Ok(())) {
            match member {
                Ok((extent, ())) => whole = extent.end,
                Err(ReadError::Record { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        if whole == 0 {
            fs::remove_file(&path).at(&path)?;
            continue;
        }
        file.set_len(whole).and_then(|()| file.sync_all()).at(&path)?;
        seal(folder, &warc)?;
        tracing::info!("sealed {warc}, which was left open");
    }
    Ok(())
}
