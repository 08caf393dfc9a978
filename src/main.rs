//! The `yearbook` program: its settings and commands, the scheduler and the control socket.
//! Only this crate chooses exit codes and what goes to a terminal.

mod appliance;
mod collection;
mod commands;
mod console;
mod control;
mod crawls;
mod exit;
mod schedule;
mod scheduler;
mod settings;
mod wording;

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
    // Before anything else: it runs once for each large script that is replayed.
    if std::env::args_os().nth(1).is_some_and(|word| word == yearbook_search_ui::CHILD_COMMAND) {
        return yearbook_search_ui::rewrite_for_parent().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let Arguments { data, command } = Arguments::parse();
    let mut terminal = Terminal::start();
    let result = command.run(&DataFolder::new(data), &mut terminal);
    ExitCode::from(exit::conclude(result, &mut terminal) as u8)
}
