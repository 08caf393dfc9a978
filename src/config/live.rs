//! The settings of a running process, which keeps the last valid ones while their file is invalid.

use std::sync::Arc;

use parking_lot::Mutex;
use yearbook_archive::store::folder::DataFolder;

use super::Settings;

pub struct LiveSettings {
    folder: DataFolder,
    state: Mutex<Loaded>,
}

struct Loaded {
    current: Arc<Settings>,
    error: Option<String>,
    has_had_a_file: bool,
}

impl LiveSettings {
    pub fn new(folder: &DataFolder, settings: Settings) -> Self {
        let state = Loaded { current: settings.into(), error: None, has_had_a_file: has_a_file(folder) };
        Self { folder: folder.clone(), state: state.into() }
    }

    /// As of the last [`reload`](Self::reload) that succeeded.
    pub fn current(&self) -> Arc<Settings> {
        self.state.lock().current.clone()
    }

    /// Why the last [`reload`](Self::reload) kept the earlier settings, if it did.
    pub fn error(&self) -> Option<String> {
        self.state.lock().error.clone()
    }

    /// Reads the file again. `apply` gets the old and the new settings, and the new ones hold only if it succeeds.
    pub fn reload(&self, apply: impl FnOnce(&Settings, &Settings) -> anyhow::Result<()>) {
        let (read, mut state) = (self.read(), self.state.lock());
        let accepted = read.and_then(|settings| apply(&state.current, &settings).map(|()| settings));
        match accepted {
            Ok(settings) => (state.current, state.error) = (settings.into(), None),
            Err(error) => state.error = Some(format!("{error:#}")),
        }
    }

    /// The file as it is now.
    pub fn read(&self) -> anyhow::Result<Settings> {
        // Looked at before and after, since an editor may empty the file while it is being read.
        let (had_a_file, read) = (has_a_file(&self.folder), Settings::load(&self.folder));
        let (is_there, mut state) = (had_a_file && has_a_file(&self.folder), self.state.lock());
        // The defaults would turn off the backups, and also the alerts that would report it.
        let is_lost = state.has_had_a_file && !is_there;
        state.has_had_a_file |= is_there;
        let settings = read?;
        anyhow::ensure!(!is_lost, "{} has gone, or is empty", self.folder.settings().display());
        Ok(settings)
    }
}

/// A file is empty while an editor saves it, and stays so if the disk is full.
fn has_a_file(folder: &DataFolder) -> bool {
    folder.settings().metadata().is_ok_and(|file| file.len() > 0)
}
