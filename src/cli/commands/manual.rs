//! `yearbook manual` and `yearbook completions`, which the package is built with.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use clap_complete::Shell;

use crate::cli::console::Console;
use crate::cli::exit::Exit;

/// Write the man pages, one for each command
#[derive(Args)]
#[command(after_help = "Example:\n  yearbook manual ~/.local/share/man/man1")]
pub struct Manual {
    folder: PathBuf,
}

/// Print the script that completes yearbook's commands in a shell
#[derive(Args)]
#[command(after_help = "Example:\n  yearbook completions bash > ~/.local/share/bash-completion/completions/yearbook")]
pub struct Completions {
    shell: Shell,
}

impl Manual {
    pub fn run(self, program: clap::Command) -> anyhow::Result<Exit> {
        let written =
            std::fs::create_dir_all(&self.folder).and_then(|()| clap_mangen::generate_to(program, &self.folder));
        written.map(|()| Exit::Done).with_context(|| self.folder.display().to_string())
    }
}

impl Completions {
    pub fn run(self, mut program: clap::Command, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "yearbook", &mut script);
        Ok(console.write_all(&script).map(|()| Exit::Done)?)
    }
}
