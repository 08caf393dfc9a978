//! The commands, a file for each, and how one gets to run: here if the data folder is free, or else in its owner.

mod accounts;
mod backup;
mod capture;
mod captures;
mod crawl;
mod demo;
mod diff;
mod explain;
mod export;
mod get;
mod import;
mod manual;
mod rebuild;
mod report;
mod rules;
mod search;
mod serve;
pub mod status;
mod steer;
mod takedown;
mod test_alert;
mod unreadable;
mod verify;

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use clap::{CommandFactory, Subcommand};
use serde::{Deserialize, Serialize};
use tokio::runtime::Runtime;
use url::Url;
use yearbook_archive::{DataFolder, Error, Ownership, parse_typed_url};

use crate::cli::console::{Console, Recording};
use crate::cli::exit::{Exit, conclude, usage};
use crate::cli::socket::{self, Access, Server};
use crate::config::Settings;
use crate::service::appliance::Appliance;

#[derive(Subcommand)]
#[expect(clippy::large_enum_variant, reason = "there is one in a run")]
pub enum Command {
    Serve(serve::Serve),
    Demo(demo::Demo),
    #[command(flatten)]
    Request(Request),
    Manual(manual::Manual),
    Completions(manual::Completions),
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
    Diff(diff::Diff),
    Import(import::Import),
    Export(export::Export),
    Hide(takedown::Hide),
    Unhide(rules::Unhide),
    Erase(takedown::Erase),
    /// Let those who read without signing in see a host that was not fetched from a public address
    #[command(after_help = "Example:\n  yearbook release www.example.edu --reason 'the public site'")]
    Release(rules::HostRule),
    /// Take a release back
    #[command(after_help = "Example:\n  yearbook withhold www.example.edu --reason 'released by mistake'")]
    Withhold(rules::HostRule),
    /// List the takedowns and the releases
    #[command(after_help = "Example:\n  yearbook rules --json")]
    Rules(rules::Listing),
    /// Show who took down, released, imported or let in what, and why
    #[command(after_help = "Example:\n  yearbook audit --json")]
    Audit(rules::Listing),
    /// Add, remove and list the accounts that people sign in with
    #[command(subcommand, after_help = "Example:\n  yearbook user add registrar --curator")]
    User(accounts::User),
    /// Add, remove and list the API tokens that scripts use
    #[command(subcommand, after_help = "Example:\n  yearbook token add catalogue")]
    Token(accounts::Token),
    Verify(verify::Verify),
    Rebuild(rebuild::Rebuild),
    Backup(backup::Backup),
    Restore(backup::Restore),
    TestAlert(test_alert::TestAlert),
    /// From a `serve` that wants the folder. It fails if the owner is a server too.
    #[command(skip)]
    Takeover,
}

impl Command {
    pub fn run(self, folder: &DataFolder, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let deliver =
            |request: Request, console: &mut dyn Console| request.deliver(folder, &Settings::load(folder)?, console);
        match self {
            Self::Serve(serve) => serve.run(folder, console),
            Self::Manual(manual) => manual.run(crate::Arguments::command()),
            Self::Completions(completions) => completions.run(crate::Arguments::command(), console),
            Self::Demo(demo) => demo.run(console),
            Self::Request(Request::Export(export)) => {
                export.into_output(folder, console, |export, output| deliver(Request::Export(export), output))
            }
            Self::Request(Request::Erase(mut erase)) => {
                match erase.confirm(console, |preview, console| deliver(Request::Erase(preview), console))? {
                    true => deliver(Request::Erase(erase), console),
                    false => anyhow::bail!("nothing was erased"),
                }
            }
            Self::Request(request) => deliver(request, console),
        }
    }
}

impl Request {
    fn deliver(mut self, folder: &DataFolder, settings: &Settings, console: &mut dyn Console) -> anyhow::Result<Exit> {
        self.prepare(folder)?;
        loop {
            match socket::reach(folder, console)? {
                Access::Owner(ownership) => return self.run_as_owner(ownership, settings, console),
                Access::Client(socket) => {
                    if let Some(exit) = socket::ask(socket, &self, console)? {
                        return Ok(exit);
                    }
                }
            }
        }
    }

    /// Does what must be done where the command was typed: checks its input, and reads or locates the files it names.
    fn prepare(&mut self, folder: &DataFolder) -> anyhow::Result<()> {
        match self {
            Self::Crawl(crawl) => crawl.prepare(folder),
            Self::Capture(capture) => capture.pages().map(drop),
            Self::Import(import) => import.prepare(folder),
            Self::Rebuild(rebuild) => locate_shares(&mut rebuild.shards, folder),
            Self::Search(search) => search.search().map(drop),
            Self::Hide(hide) => hide.effect().map(drop),
            Self::User(user) => user.prepare(),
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
            Self::Diff(diff) => diff.run(&appliance.view()?, console),
            Self::Import(import) => import.run(appliance, console),
            Self::Verify(verify) => verify.run(appliance, console),
            Self::Export(export) => export.run(&appliance.view()?, console),
            Self::Hide(hide) => hide.run(appliance, console),
            Self::Unhide(unhide) => unhide.run(appliance, console),
            Self::Erase(erase) => erase.run(appliance, console),
            Self::Release(rule) => rule.release(appliance, console),
            Self::Withhold(rule) => rule.withhold(appliance, console),
            Self::Rules(listing) => listing.rules(appliance, console),
            Self::Audit(listing) => listing.audit(appliance, console),
            Self::User(user) => user.run(appliance, console),
            Self::Token(token) => token.run(appliance, console),
            Self::Rebuild(rebuild) => rebuild.run(appliance, console),
            Self::Backup(backup) => backup.run(appliance, console),
            Self::Restore(restore) => restore.run(appliance, console),
            Self::TestAlert(test) => test.run(appliance, console),
            Self::Takeover => serve::make_way(appliance),
        }?;
        console.flush()?;
        if matches!(self, Self::Crawl(_) | Self::Capture(_) | Self::Import(_) | Self::Rebuild(_) | Self::Restore(_)) {
            crate::service::cluster::catch_up(appliance, console);
        }
        Ok(exit)
    }

    /// If it fails on a damaged index, that is made again and the command is run once more.
    fn run_recorded(&self, appliance: &Appliance) -> (anyhow::Result<Exit>, Recording) {
        let mut recording = Recording::default();
        let result = catch_unwind(AssertUnwindSafe(|| self.run(appliance, &mut recording)));
        let is_suspect = |result: &anyhow::Result<Exit>| {
            result.as_ref().is_err_and(|fault| matches!(fault.downcast_ref(), Some(Error::Index(_))))
        };
        if result.as_ref().map_or(true, is_suspect) && appliance.archive.mend_index(&|| true).unwrap_or(false) {
            let mut recording = Recording::default();
            return (self.run(appliance, &mut recording), recording);
        }
        (result.unwrap_or_else(|panic| resume_unwind(panic)), recording)
    }

    fn run_as_owner(
        &self,
        ownership: Ownership,
        settings: &Settings,
        console: &mut dyn Console,
    ) -> anyhow::Result<Exit> {
        with_runtime(|runtime| {
            let shares = if let Self::Rebuild(rebuild) = self { &rebuild.shards[..] } else { &[] };
            let appliance = Arc::new(Appliance::open(ownership.into(), settings, runtime, None, shares)?);
            // A takedown or a backup does not wait the hours that a whole index can take.
            if (appliance.archive.index_is_complete() || !matches!(self, Self::Hide(_) | Self::Backup(_)))
                && let Err(fault) = appliance.archive.catch_up()
            {
                tracing::warn!("the index lacks the latest captures, or an erasure is not finished: {fault}");
            }
            // A short command does not listen, or it could be kept for days by a crawl that it was handed. It lets go
            // of the folder before it prints, since whatever reads its output may be waiting for another command.
            match self {
                Self::Crawl(_) | Self::Capture(_) => appliance.stop_on_signal()?,
                Self::Import(_)
                | Self::Export(_)
                | Self::Erase(_)
                | Self::Verify(_)
                | Self::Rebuild(_)
                | Self::Backup(_)
                | Self::Restore(_) => {}
                Self::Get(get) => {
                    let view = appliance.view()?;
                    drop(appliance);
                    return get.run(&view, console).and_then(|exit| Ok(console.flush().map(|()| exit)?));
                }
                _ => {
                    let (result, recording) = self.run_recorded(&appliance);
                    drop(appliance);
                    return recording.play(console).map_err(Into::into).and(result);
                }
            }
            let server = Server::start(appliance.clone())?;
            let exit = conclude(self.run(&appliance, console), console);
            let has_crawled = matches!(self, Self::Crawl(_) | Self::Capture(_)) && !appliance.stop.is_cancelled();
            let is_kept = !has_crawled || crate::service::maintenance::after_a_crawl(&appliance, console);
            server.close(console);
            Ok(if is_kept || exit != Exit::Done { exit } else { Exit::Failed })
        })
    }
}

/// Afterwards nothing is waited for: a name lookup or a slow reader must not keep the process.
fn with_runtime(work: impl FnOnce(&Runtime) -> anyhow::Result<Exit>) -> anyhow::Result<Exit> {
    // Or what a burst of readers took would stay with an idle server.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().enable_all().on_thread_stop(|| mimalloc::collect(true)).build()?;
    let result = work(&runtime);
    runtime.shutdown_background();
    result
}

/// Who typed a command, for the audit trail.
#[derive(Clone, Serialize, Deserialize)]
struct Operator(String);

impl Default for Operator {
    fn default() -> Self {
        let name = ["SUDO_USER", "USER", "LOGNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        Self(format!("{} (shell, uid {})", name.as_deref().unwrap_or("someone"), rustix::process::getuid().as_raw()))
    }
}

/// Makes the paths of other data folders absolute.
fn locate_shares(paths: &mut [PathBuf], own: &DataFolder) -> anyhow::Result<()> {
    for path in paths {
        *path = path.canonicalize().map_err(|cause| usage(format!("{}: {cause}", path.display())))?;
        if !path.join("format").is_file() || own.root().canonicalize().is_ok_and(|own| own == *path) {
            return Err(usage(format!("{} is not another yearbook data folder, which --shards needs", path.display())));
        }
    }
    Ok(())
}

fn reason(typed: &str) -> Result<String, &'static str> {
    Some(typed.trim().to_string()).filter(|reason| !reason.is_empty()).ok_or("a reason is needed, for the audit trail")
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
        let cells: Vec<String> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{:width$}", cell.replace(char::is_control, " ")))
            .collect();
        writeln!(table, "{}", cells.join("  ").trim_end())?;
    }
    Ok(console.write_all(&table)?)
}
