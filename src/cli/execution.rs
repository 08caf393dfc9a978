//! How a command gets to run: in this process if the data folder is free, or else in the folder's owner.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Runtime;
use yearbook_archive::error::Error;
use yearbook_archive::store::folder::{DataFolder, Ownership};

use super::command::{Command, Mode};
use super::console::{BackupConsole, BufferedOutput, Console};
use super::exit::{Exit, conclude};
use super::socket::client::ask;
use super::socket::server::Server;
use super::socket::{Access, reach};
use super::{cluster, signals};
use crate::config::Settings;
use crate::service::alerts::Alerts;
use crate::service::appliance::Appliance;
use crate::service::ocr::OcrStatus;
use crate::service::{backups, timestamps};

/// Any one of the [`Command`]s, in the form that crosses the control socket.
pub trait AnyCommand: Serialize + DeserializeOwned + 'static {
    fn command(&self) -> &dyn Command;

    /// Calls [`Command::prepare`].
    fn prepare(&mut self, folder: &DataFolder) -> anyhow::Result<()>;
}

/// Prepares a command, and has the owner of the data folder run it.
pub fn deliver<R: AnyCommand>(mut request: R, folder: &DataFolder, console: &mut dyn Console) -> anyhow::Result<Exit> {
    let settings = Settings::load(folder)?;
    request.prepare(folder)?;
    loop {
        match reach(folder, console)? {
            Access::Owner(ownership) => return run_as_owner(&request, ownership, &settings, console),
            Access::Client(socket) => {
                if let Some(exit) = ask(socket, &request, console)? {
                    return Ok(exit);
                }
            }
        }
    }
}

/// Runs the commands that other processes send, until the server is closed.
pub fn listen<R: AnyCommand>(appliance: &Arc<Appliance>) -> anyhow::Result<Server> {
    Server::start::<R>(appliance.clone(), |request, appliance, console| run(request.command(), appliance, console))
}

fn run(command: &dyn Command, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
    appliance.reload_settings();
    let exit = command.run(appliance, console)?;
    console.flush()?;
    if command.changes_the_index() {
        cluster::catch_up(appliance, console);
    }
    if command.may_add_scans() && appliance.address.is_none() {
        OcrStatus::of(appliance).reminder().iter().for_each(|line| console.note(line));
    }
    Ok(exit)
}

fn run_as_owner<R: AnyCommand>(
    request: &R,
    ownership: Ownership,
    settings: &Settings,
    console: &mut dyn Console,
) -> anyhow::Result<Exit> {
    let command = request.command();
    with_runtime(|runtime| {
        let appliance = Arc::new(Appliance::open(ownership.into(), settings, runtime, None, command.shard_sources())?);
        if (appliance.archive.indexing.is_complete() || command.needs_a_complete_index())
            && let Err(error) = appliance.archive.indexing.catch_up()
        {
            tracing::warn!("the index lacks the latest captures, or an erasure is not finished: {error}");
        }
        let is_a_crawl = match command.mode() {
            Mode::Short => {
                let (result, buffered) = run_recorded(command, &appliance);
                drop(appliance);
                return buffered.play(console).map_err(Into::into).and(result);
            }
            Mode::Streaming(print) => {
                let (view, origins) = (appliance.view()?, appliance.origins());
                drop(appliance);
                return print(&view, &origins, console).and_then(|exit| Ok(console.flush().map(|()| exit)?));
            }
            Mode::Long => false,
            Mode::Crawl => signals::stop_on_signal(&appliance).map(|()| true)?,
        };
        let server = listen::<R>(&appliance)?;
        let exit = conclude(run(command, &appliance, console), console);
        let has_crawled = is_a_crawl && !appliance.stop.is_cancelled();
        let is_kept = !has_crawled || after_a_crawl(&appliance, console);
        server.close(console);
        Ok(if is_kept || exit != Exit::Done { exit } else { Exit::Failed })
    })
}

/// If it fails on a damaged index, the index is rebuilt and the command runs once more.
fn run_recorded(command: &dyn Command, appliance: &Appliance) -> (anyhow::Result<Exit>, BufferedOutput) {
    let mut buffered = BufferedOutput::default();
    let result = catch_unwind(AssertUnwindSafe(|| run(command, appliance, &mut buffered)));
    let is_suspect = |result: &anyhow::Result<Exit>| {
        result.as_ref().is_err_and(|error| matches!(error.downcast_ref(), Some(Error::Index(_))))
    };
    if result.as_ref().map_or(true, is_suspect) && appliance.archive.indexing.repair(&|| true).unwrap_or(false) {
        let mut buffered = BufferedOutput::default();
        return (run(command, appliance, &mut buffered), buffered);
    }
    (result.unwrap_or_else(|panic| resume_unwind(panic)), buffered)
}

/// The timestamp, the backup and the alerts that a server would run, for a crawl from the shell or cron. Returns whether all went
/// well.
fn after_a_crawl(appliance: &Appliance, console: &mut dyn Console) -> bool {
    appliance.reload_settings();
    match timestamps::request_if_due(appliance) {
        Ok(done) => done.iter().for_each(|line| console.note(line)),
        Err(error) => console.note(&format!("{error:#}; it will be tried again")),
    }
    let problems = match backups::run_if_due(appliance, &mut BackupConsole(console)) {
        Ok(None) => Vec::new(),
        Ok(Some(copied)) => {
            console.note(&format!("backed up: {}", copied.headline()));
            copied.problems
        }
        Err(error) => vec![format!("the backup has failed: {error:#}")],
    };
    problems.iter().for_each(|problem| console.error(problem));
    appliance.reload_settings();
    if let Err(error) = Alerts::load(appliance.folder()).attend(appliance) {
        console.error(&format!("{error:#}"));
    }
    problems.is_empty()
}

/// Afterwards nothing is waited for: a name lookup or a slow reader must not keep the process.
pub fn with_runtime(work: impl FnOnce(&Runtime) -> anyhow::Result<Exit>) -> anyhow::Result<Exit> {
    // Or what a burst of readers took would stay with an idle server.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().enable_all().on_thread_stop(|| mimalloc::collect(true)).build()?;
    let result = work(&runtime);
    runtime.shutdown_background();
    result
}
