//! `yearbook completions`

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use yearbook_archive::store::folder::DataFolder;

use crate::cli::Arguments;
use crate::cli::command::LocalCommand;
use crate::cli::console::Console;
use crate::cli::exit::Exit;

/// Print the script that completes yearbook's commands in a shell
#[derive(Args)]
#[command(after_help = "Example:\n  yearbook completions bash > ~/.local/share/bash-completion/completions/yearbook")]
pub struct Completions {
    /// The shell to print it for
    shell: Shell,
}

impl LocalCommand for Completions {
    fn run(self, _: &DataFolder, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "yearbook", &mut script);
        Ok(console.write_all(&script).map(|()| Exit::Done)?)
    }
}
