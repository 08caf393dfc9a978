//! File operations that have happened, or have not, after a power cut.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{At, Result};

/// Replaces `path` with what `fill` writes.
pub fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let draft = path.with_added_extension("new");
    let mut file = BufWriter::new(File::create(&draft).at(&draft)?);
    fill(&mut file).and_then(|()| file.flush()).and_then(|()| file.get_ref().sync_all()).at(&draft)?;
    rename(&draft, path)
}

/// The same for a file that people edit too. It keeps its permissions, and a link to it stays a link.
pub fn replace_edited(path: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    let Ok(path) = path.canonicalize() else { return replace(path, |file| file.write_all(text.as_ref())) };
    // The draft that is written next keeps this mode.
    let (draft, permissions) = (path.with_added_extension("new"), path.metadata().at(&path)?.permissions());
    let writable = fs::Permissions::from_mode(permissions.mode() | 0o200);
    File::create(&draft).and_then(|file| file.set_permissions(writable)).at(&path)?;
    replace(&path, |file| file.write_all(text.as_ref()))
}

/// Replaces a file in one step, with indented JSON.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    replace(path, |file| {
        serde_json::to_writer_pretty(&mut *file, value).map_err(Into::into).and_then(|()| writeln!(file))
    })
}

/// The default if there is no such file.
pub fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let Some(bytes) = read_if_present(path)? else { return Ok(T::default()) };
    let damaged =
        |cause| io::Error::other(format!("{cause}; correct the file, or move it away and restore it from a backup"));
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(damaged).at(path)
}

/// Syncs the folder that the file is then in.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).at(to)?;
    sync_parent(to)
}

/// Adds a line to a text file. A line that an earlier crash left unfinished does not swallow it.
pub fn append_line(path: &Path, line: &str) -> Result<()> {
    let mut file = OpenOptions::new().read(true).append(true).create(true).open(path).at(path)?;
    let mut last = [b'\n'];
    if let Some(end) = file.metadata().at(path)?.len().checked_sub(1) {
        file.read_exact_at(&mut last, end).at(path)?;
    }
    let lead = if last == [b'\n'] { "" } else { "\n" };
    file.write_all(format!("{lead}{line}\n").as_bytes()).and_then(|()| file.sync_all()).at(path)?;
    sync_parent(path)
}

/// Does nothing if it exists.
pub fn create_folder(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(path).at(path)?;
    sync_parent(path)
}

/// Makes the name of `path` durable.
pub fn sync_parent(path: &Path) -> Result<()> {
    let parent = path.parent().filter(|parent| parent != &Path::new("")).unwrap_or(Path::new("."));
    File::open(parent).and_then(|folder| folder.sync_all()).at(parent)
}

/// The entries of a folder, in order of name.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = fs::read_dir(folder).at(folder)?.map(|entry| entry.map(|entry| entry.path()));
    let mut paths = listing.collect::<io::Result<Vec<_>>>().at(folder)?;
    paths.sort();
    Ok(paths)
}

/// The content of a file, or `None` if there is no such file.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).at(path),
    }
}

/// Deletes a file, if it exists.
pub fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.at(path).and_then(|()| sync_parent(path)),
    }
}
