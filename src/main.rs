//! The `yearbook` program: its settings and commands, the scheduler and the control socket.
//! Only this crate chooses exit codes and what goes to a terminal.

mod appliance;
mod collection;
mod commands;
mod console;
mod control;
mod crawls;
mod demo;
mod exit;
mod schedule;
mod scheduler;
mod settings;
mod steering;
mod upkeep;
mod wording;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use yearbook_archive::DataFolder;

use commands::Command;
use console::Terminal;

/// A web archive: crawl your own domains each month, then see and search any page as it was.
#[derive(Parser)]
#[command(version, after_help = "Example:\n  yearbook serve https://www.example.edu/")]
struct Arguments {
    /// The data folder. It is made on first use
    #[arg(long, global = true, value_name = "DIR", env = "YEARBOOK_DATA", default_value = "yearbook-data")]
    data: PathBuf,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    // Before anything else: these run once for each large script that is replayed, and each document that is indexed.
    let word = |place| std::env::args_os().nth(place).unwrap_or_default().to_string_lossy().into_owned();
    let succeeded = match &*word(1) {
        yearbook_search_ui::CHILD_COMMAND => Some(yearbook_search_ui::rewrite_for_parent().is_ok()),
        yearbook_archive::READER_COMMAND => Some(yearbook_archive::read_for_parent(&word(2)).is_ok()),
        _ => None,
    };
    if let Some(succeeded) = succeeded {
        return if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let Arguments { data, command } = Arguments::parse_from(with_negations_as_words(std::env::args_os()));
    let mut terminal = Terminal::start();
    let result = command.run(&DataFolder::new(data), &mut terminal);
    ExitCode::from(exit::conclude(result, &mut terminal) as u8)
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
