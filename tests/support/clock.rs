//! A server whose wall clock the test sets. The program is the real one, and knows nothing of it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use chrono::{DateTime, Utc};

use super::program::{Running, Server};
use super::{Yearbook, preloadable, until};

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| preloadable("clock"));
/// Athens, spelt out so that the machine needs no table of zones.
const ZONE: &str = "EET-2EEST,M3.5.0/3,M10.5.0/4";

/// Moves a program's clock on by the seconds in a file, which are an `i64` in the machine's byte order.
pub fn shift<'a>(command: &'a mut Command, seconds: &Path) -> &'a mut Command {
    command.env("LD_PRELOAD", &*LIBRARY).env("CLOCK_SHIFT", seconds)
}

pub struct Clock {
    path: PathBuf,
    file: File,
}

impl Clock {
    pub fn new(yearbook: &Yearbook, time: DateTime<Utc>) -> Self {
        let path = yearbook.file("clock", [0; 8]);
        let clock = Self { file: File::options().write(true).open(&path).unwrap(), path };
        clock.set(time);
        clock
    }

    pub fn set(&self, time: DateTime<Utc>) {
        self.file.write_all_at(&(time.timestamp() - Utc::now().timestamp()).to_ne_bytes(), 0).unwrap();
    }

    pub fn serve(&self, yearbook: &Yearbook) -> Server {
        let mut command = yearbook.command(&["serve", "--listen", "127.0.0.1:0"]);
        shift(&mut command, &self.path).env("TZ", ZONE);
        Yearbook::served(Running::start(command))
    }

    /// Sets the clock, and waits until the scheduler has looked at it.
    #[track_caller]
    pub fn move_to(&self, time: DateTime<Utc>, server: &Server) {
        self.set(time);
        server.process.reload();
        let has_looked = || {
            server
                .metric("scheduler_timestamp_seconds")
                .is_some_and(|look| (0..100).contains(&(look - time.timestamp())))
        };
        until("the scheduler has looked", has_looked);
    }
}
