//! The owner's side: a thread for each command that comes in.

use crate::cli::exit::Exit;
use serde::de::DeserializeOwned;
use std::fs::{self, Permissions};
use std::io::{self, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Context;
use parking_lot::Mutex;

use super::frame::{Reply, receive, send};
use super::{POLL, socket_path, with_socket_path};
use crate::cli::console::{Console, Progress};
use crate::cli::exit::conclude;
use crate::service::appliance::Appliance;

/// Runs one request.
type Handler<R> = fn(&R, &Appliance, &mut dyn Console) -> anyhow::Result<Exit>;

pub struct Server {
    appliance: Arc<Appliance>,
    /// The commands under way. `None` once the server is closed.
    commands: Arc<Mutex<Option<Vec<JoinHandle<()>>>>>,
}

impl Server {
    pub fn start<R: DeserializeOwned + 'static>(
        appliance: Arc<Appliance>,
        handler: Handler<R>,
    ) -> anyhow::Result<Self> {
        let path = socket_path(appliance.folder());
        let bind = || {
            // The lock is ours, so a socket that is there was left by a crash.
            fs::remove_file(&path)
                .or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })?;
            let listener = with_socket_path(appliance.folder(), |path| UnixListener::bind(path))?;
            fs::set_permissions(&path, Permissions::from_mode(0o600)).map(|()| listener)
        };
        let listener = bind().with_context(|| path.display().to_string())?;
        let server = Self { appliance: appliance.clone(), commands: Arc::new(Mutex::new(Some(Vec::new()))) };
        let commands = server.commands.clone();
        std::thread::spawn(move || {
            for connection in listener.incoming() {
                let Ok(socket) = connection.inspect_err(|_| std::thread::sleep(POLL)) else { continue };
                let Some(commands) = &mut *commands.lock() else { return };
                let appliance = appliance.clone();
                commands.retain(|command| !command.is_finished());
                commands.push(std::thread::spawn(move || drop(respond(&appliance, socket, handler))));
            }
        });
        Ok(server)
    }

    /// Serves until no command or crawl is under way. If the appliance is asked to stop, only crawls are waited for.
    pub fn close(self, console: &mut dyn Console) {
        let is_busy = |commands: &mut Vec<JoinHandle<()>>| {
            commands.iter().any(|command| !command.is_finished()) || !self.appliance.crawls.all().is_empty()
        };
        for waited in 0.. {
            if self
                .commands
                .lock()
                .take_if(|commands| self.appliance.stop.is_cancelled() || !is_busy(commands))
                .is_some()
            {
                break;
            }
            if POLL * waited == Duration::from_secs(1) {
                console.note("waiting for the commands from other terminals to finish");
            }
            std::thread::sleep(POLL);
        }
        self.appliance.crawls.interrupt_all();
        self.appliance.crawls.all().iter().for_each(|run| drop(run.outcome()));
        // A socket that stays is harmless: connections to it are refused.
        let _ = fs::remove_file(socket_path(self.appliance.folder()));
    }
}

fn respond<R: DeserializeOwned>(appliance: &Appliance, socket: UnixStream, handler: Handler<R>) -> io::Result<()> {
    let Some(request) = receive::<R>(&mut BufReader::new(&socket)).transpose() else { return Ok(()) };
    let mut console = Remote(socket);
    send(&console.0, &Reply::Accepted)?;
    let request =
        request.context("the running yearbook does not know this command; if it is an older version, restart it");
    let exit = conclude(request.and_then(|request| handler(&request, appliance, &mut console)), &mut console);
    send(&console.0, &Reply::Exit(exit))
}

/// The terminal of the process at the other end.
struct Remote(UnixStream);

impl Write for Remote {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        send(&self.0, &Reply::Output(bytes.len() as u64))?;
        self.0.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Console for Remote {
    fn note(&mut self, line: &str) {
        // If the other side has gone, there is nobody to inform.
        let _ = send(&self.0, &Reply::Note(line.into()));
    }

    fn error(&mut self, problem: &str) {
        let _ = send(&self.0, &Reply::Error(problem.into()));
    }

    fn output_is_whole(&mut self) {
        let _ = send(&self.0, &Reply::OutputIsWhole);
    }

    fn progress(&mut self, progress: &Progress) -> io::Result<()> {
        send(&self.0, &Reply::Progress(progress.clone()))
    }
}
