//! `yearbook manual`

use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, CommandFactory};
use yearbook_archive::store::folder::DataFolder;

use crate::cli::Arguments;
use crate::cli::command::LocalCommand;
use crate::cli::console::Console;
use crate::cli::exit::Exit;

/// Write the man pages, one for each command
#[derive(Args)]
#[command(after_help = "Example:\n  yearbook manual ~/.local/share/man/man1")]
pub struct Manual {
    /// The folder to write them to
    folder: PathBuf,
}

impl LocalCommand for Manual {
    fn run(self, _: &DataFolder, _: &mut dyn Console) -> anyhow::Result<Exit> {
        let written = std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Arguments::command(), &self.folder));
        written.map(|()| Exit::Done).with_context(|| self.folder.display().to_string())
    }
}
