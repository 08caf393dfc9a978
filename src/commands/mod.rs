//! The commands, a file for each, and how one gets to run: here if the data folder is free, or else in its owner.

mod capture;
mod captures;
mod crawl;
mod explain;
mod get;
mod import;
mod report;
mod search;
mod serve;
mod status;
mod steer;
mod unreadable;
mod verify;

use std::io::Write;
use std::sync::Arc;

use clap::Subcommand;
use serde::{Deserialize, Serialize};
use tokio::runtime::Runtime;
use url::Url;
use yearbook_archive::{DataFolder, Ownership, parse_typed_url};

use crate::appliance::Appliance;
use crate::console::{Console, Recording};
use crate::control::{self, Access, Server};
use crate::exit::{Exit, conclude};
use crate::settings::Settings;

#[derive(Subcommand)]
pub enum Command {
    Serve(serve::Serve),
    #[command(flatten)]
    Request(Request),
}

/// A command that any owner of the data folder can run.
#[derive(Subcommand, Serialize, Deserialize)]
pub enum Request {
    Crawl(crawl::Crawl),
    Capture(capture::Capture),
    /// Hold a crawl until it is resumed
    #[command(after_help = "Example:\n  yearbook pause --collection news")]
    Pause(steer::Steer),
    /// Let a paused crawl go on
    #[command(after_help = "Example:\n  yearbook resume")]
    Resume(steer::Steer),
    /// End a crawl for good. What it has captured is kept
    #[command(after_help = "Example:\n  yearbook cancel")]
    Cancel(steer::Steer),
    Status(status::Status),
    Report(report::Report),
    Explain(explain::Explain),
    Search(search::Search),
    Unreadable(unreadable::Unreadable),
    Captures(captures::Captures),
    Get(get::Get),
    Import(import::Import),
    Verify(verify::Verify),
    /// From a `serve` that wants the folder. It fails if the owner is a server too.
    #[command(skip)]
    Takeover,
}

impl Command {
    pub fn run(self, folder: &DataFolder, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let settings = Settings::load(folder)?;
        let mut request = match self {
            Self::Serve(serve) => return serve.run(folder, settings, console),
            Self::Request(request) => request,
        };
        request.prepare(folder)?;
        loop {
            match control::reach(folder, console)? {
                Access::Owner(ownership) => return request.run_as_owner(ownership, &settings, console),
                Access::Client(socket) => {
                    if let Some(exit) = control::ask(socket, &request, console)? {
                        return Ok(exit);
                    }
                }
            }
        }
    }
}

impl Request {
    /// Does what must be done where the command was typed: checks its input, and reads or locates the files it names.
    fn prepare(&mut self, folder: &DataFolder) -> anyhow::Result<()> {
        match self {
            Self::Crawl(crawl) => crawl.prepare(folder),
            Self::Capture(capture) => capture.pages().map(drop),
            Self::Import(import) => import.prepare(),
            Self::Search(search) => search.search().map(drop),
            _ => Ok(()),
        }
    }

    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let exit = match self {
            Self::Crawl(crawl) => crawl.run(appliance, console),
            Self::Status(status) => status.run(appliance, console),
            Self::Capture(capture) => capture.run(appliance, console),
            Self::Pause(steer) => steer.pause(appliance, console),
            Self::Resume(steer) => steer.resume(appliance, console),
            Self::Cancel(steer) => steer.cancel(appliance, console),
            Self::Report(report) => report.run(appliance, console),
            Self::Explain(explain) => explain.run(appliance, console),
            Self::Search(search) => search.run(&appliance.view()?, console),
            Self::Unreadable(unreadable) => unreadable.run(&appliance.view()?, console),
            Self::Captures(captures) => captures.run(&appliance.view()?, console),
            Self::Get(get) => get.run(&appliance.view()?, console),
            Self::Import(import) => import.run(appliance, console),
            Self::Verify(verify) => verify.run(appliance, console),
            Self::Takeover => serve::make_way(appliance),
        }?;
        console.flush()?;
        Ok(exit)
    }

    fn run_as_owner(
        &self,
        ownership: Ownership,
        settings: &Settings,
        console: &mut dyn Console,
    ) -> anyhow::Result<Exit> {
        with_runtime(|runtime| {
            let appliance = Arc::new(Appliance::open(ownership, settings, runtime, None)?);
            // A short command does not listen, or it could be kept for days by a crawl that it was handed. It lets go
            // of the folder before it prints, since whatever reads its output may be waiting for another command.
            match self {
                Self::Crawl(_) | Self::Capture(_) => appliance.stop_on_signal()?,
                Self::Import(_) | Self::Verify(_) => {}
                Self::Get(get) => {
                    let view = appliance.view()?;
                    drop(appliance);
                    return get.run(&view, console).and_then(|exit| Ok(console.flush().map(|()| exit)?));
                }
                _ => {
                    let mut recording = Recording::default();
                    let result = self.run(&appliance, &mut recording);
                    drop(appliance);
                    return recording.play(console).map_err(Into::into).and(result);
                }
            }
            let server = Server::start(appliance.clone())?;
            let exit = conclude(self.run(&appliance, console), console);
            server.close(console);
            Ok(exit)
        })
    }
}

/// Afterwards nothing is waited for: a name lookup or a slow reader must not keep the process.
fn with_runtime(work: impl FnOnce(&Runtime) -> anyhow::Result<Exit>) -> anyhow::Result<Exit> {
    let runtime = Runtime::new()?;
    let result = work(&runtime);
    runtime.shutdown_background();
    result
}

fn web_address(typed: &str) -> Result<Url, &'static str> {
    parse_typed_url(typed).ok_or("expected a web address, such as https://www.example.edu/fees")
}

fn print_json(console: &mut dyn Console, value: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(console, "{}", serde_json::to_string_pretty(value)?)?)
}

/// Prints rows with their columns lined up.
fn print_table<const N: usize>(
    console: &mut dyn Console,
    header: [&str; N],
    rows: Vec<[String; N]>,
) -> anyhow::Result<()> {
    let rows: Vec<[String; N]> = [header.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let mut table = Vec::new();
    for row in rows {
        let cells: Vec<String> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        writeln!(table, "{}", cells.join("  ").trim_end())?;
    }
    Ok(console.write_all(&table)?)
}
