//! One process owns the data folder. A command that finds it owned has the owner do the work, over a Unix socket in
//! that folder, and shows what comes back as its own. Both ways run the same code.

pub mod client;
mod frame;
pub mod server;

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use yearbook_archive::store::folder::{DataFolder, Ownership};

use crate::cli::console::Console;

const SOCKET: &str = "control.sock";
/// The longest path that every system takes for a socket.
const MAX_SOCKET_PATH: usize = 100;
const POLL: Duration = Duration::from_millis(20);

pub enum Access {
    Owner(Ownership),
    Client(UnixStream),
}

/// Takes the folder or reaches its owner. An owner that is starting, stopping or on a short job does not listen, and
/// is waited for.
pub fn reach(folder: &DataFolder, console: &mut dyn Console) -> anyhow::Result<Access> {
    let mut patience = Some(Instant::now() + Duration::from_secs(2));
    loop {
        if let Some(ownership) = folder.try_own()? {
            return Ok(Access::Owner(ownership));
        }
        match with_socket_path(folder, |path| UnixStream::connect(path)) {
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {}
            connected => {
                return connected.map(Access::Client).with_context(|| socket_path(folder).display().to_string());
            }
        }
        if patience.take_if(|until| *until < Instant::now()).is_some() {
            console.note(&format!("waiting for another yearbook process, which is using {}", folder.root().display()));
        }
        std::thread::sleep(POLL);
    }
}

fn socket_path(folder: &DataFolder) -> PathBuf {
    folder.root().join(SOCKET)
}

/// Calls `action` with a path to the socket that is short enough, however deep the folder lies.
fn with_socket_path<T>(folder: &DataFolder, action: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let path = socket_path(folder);
    if path.as_os_str().len() <= MAX_SOCKET_PATH {
        return action(&path);
    }
    let root = File::open(folder.root())?;
    action(Path::new(&format!("/proc/self/fd/{}/{SOCKET}", root.as_raw_fd())))
}
