//! The `yearbook-browser` process. Threads of its own read and write, so that one which hangs holds up nobody.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Sender};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use super::protocol::{CHROMIUM, FromBrowser, ToBrowser, find_program};

const PROGRAM: &str = "yearbook-browser";

/// It is looked for beside this program, and then on PATH.
fn program() -> Option<PathBuf> {
    let beside = std::env::current_exe().ok().map(|own| own.with_file_name(PROGRAM));
    beside.filter(|path| path.exists()).or_else(|| find_program(&[PROGRAM]))
}

/// Whether both the helper and Chromium are.
pub fn is_installed() -> bool {
    program().is_some() && find_program(&CHROMIUM).is_some()
}

pub struct Helper {
    child: Child,
    orders: Sender<ToBrowser>,
    _profile: TempDir,
}

impl Helper {
    /// `receive` gets `None` at the end.
    pub fn start(receive: impl Fn(Option<FromBrowser>) + Send + 'static) -> Result<Self, String> {
        let program = program().ok_or_else(|| format!("{PROGRAM} is not installed"))?;
        let profile = TempDir::with_prefix("yearbook-")
            .map_err(|cause| format!("the browser has no temporary folder: {cause}"))?;
        let mut command = Command::new(program);
        command.arg(profile.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
        let mut child = command.spawn().map_err(|cause| format!("{PROGRAM} cannot be started: {cause}"))?;
        let ((mut input, output), (orders, queued)) =
            (child.stdin.take().zip(child.stdout.take()).expect("both are piped"), mpsc::channel());
        std::thread::spawn(move || {
            let line = |order: ToBrowser| serde_json::to_string(&order).unwrap_or_default() + "\n";
            queued.into_iter().try_for_each(|order| input.write_all(line(order).as_bytes()))
        });
        std::thread::spawn(move || {
            let received = BufReader::new(output).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
            received.map(Some).chain([None]).for_each(receive);
        });
        Ok(Self { child, orders, _profile: profile })
    }

    pub fn send(&self, order: ToBrowser) {
        drop(self.orders.send(order));
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        // Chromium and its children are in the group.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        drop(self.child.wait());
    }
}
