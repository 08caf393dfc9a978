//! The command line: a file for each command, the control socket, the terminal and the exit codes.

mod arguments;
mod cluster;
mod command;
mod commands;
pub mod console;
mod execution;
pub mod exit;
mod journal;
mod output;
mod signals;
mod socket;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Parser;
use yearbook_archive::store::folder::DataFolder;

use commands::Invocation;
use console::Console;
use exit::Exit;

/// A web archive: crawl your own domains each month, then see and search any page as it was.
#[derive(Parser)]
#[command(version, after_help = "Example:\n  yearbook serve https://www.example.edu/")]
pub struct Arguments {
    /// The data folder. It is created on first use
    #[arg(long, global = true, value_name = "DIR", env = "YEARBOOK_DATA", default_value = "yearbook-data")]
    pub data: PathBuf,
    #[command(subcommand)]
    command: Invocation,
}

impl Arguments {
    /// Prints the help or a usage error and exits, if that is what the arguments come to.
    pub fn of_this_process() -> Self {
        Self::parse_from(with_negations_as_words(std::env::args_os()))
    }

    pub fn run(self, console: &mut dyn Console) -> anyhow::Result<Exit> {
        self.command.run(&DataFolder::new(self.data), console)
    }
}

/// No option has one dash and several letters, so in a search `-online` is a part of the query. A space before it
/// keeps the parser off it.
fn with_negations_as_words(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let mut has_query = false;
    arguments.map(move |argument| {
        has_query |= argument == "search" || argument == "export";
        match argument.to_str() {
            Some(word) if has_query && word.len() > 2 && word.starts_with('-') && !word.starts_with("--") => {
                format!(" {word}").into()
            }
            _ => argument,
        }
    })
}
