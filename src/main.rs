//! The `yearbook` program. Only this crate chooses exit codes and what goes to a terminal.
//!
//! Each module imports only from those after it: `cli`, `demo`, `service`, `config`, `error`.

mod cli;
mod config;
mod demo;
mod error;
mod service;

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use cli::Arguments;
use cli::console::Terminal;

/// Parsing is mostly small allocations, at which it is several times as fast as the C library's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How long the allocator keeps what is freed. Its default of 1 second adds a fifth to a fast crawl's memory.
const PURGE_DELAY_MILLISECONDS: std::ffi::c_long = 50;

fn main() -> ExitCode {
    // Before anything else: these run once for each large script that is replayed, and each document that is indexed.
    let word = |place| std::env::args_os().nth(place).unwrap_or_default().to_string_lossy().into_owned();
    let succeeded = match &*word(1) {
        yearbook_search_ui::replay::script::child::CHILD_COMMAND => {
            Some(yearbook_search_ui::replay::script::child::rewrite_for_parent().is_ok())
        }
        yearbook_extract::documents::READER_COMMAND => {
            Some(yearbook_extract::documents::read_for_parent(&word(2), &word(3)).is_ok())
        }
        yearbook_extract::documents::ocr::LIMITED_COMMAND => {
            let became = yearbook_extract::documents::ocr::become_limited(std::env::args_os().skip(2));
            Some(became.inspect_err(|cause| eprintln!("{cause}")).is_ok())
        }
        _ => None,
    };
    if let Some(succeeded) = succeeded {
        return if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MILLISECONDS);
    raise_the_limit_on_files();
    let arguments = Arguments::of_this_process();
    let mut terminal = Terminal::start();
    let result = become_its_owner(&arguments.data).and_then(|()| arguments.run(&mut terminal));
    ExitCode::from(cli::exit::conclude(result, &mut terminal) as u8)
}

/// A shell's soft limit of 1,024 files is too few for a server's connections and a crawl together.
fn raise_the_limit_on_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // No more than is of use, since some programs that we start close every possible file one by one.
    let wanted = maximum.unwrap_or(u64::MAX).min(1 << 16);
    if current.is_some_and(|current| current < wanted) {
        // The server fits its connections to whatever limit it finds.
        _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    }
}

/// What root wrote in a service's data folder could not be changed by the service afterwards. So root starts again as
/// the folder's owner, and this returns only for anyone else.
fn become_its_owner(data: &Path) -> anyhow::Result<()> {
    let Some(owner) = data.metadata().ok().filter(|folder| rustix::process::geteuid().is_root() && folder.uid() != 0)
    else {
        return Ok(());
    };
    let mut again = std::process::Command::new("/proc/self/exe");
    let cause = again.arg0("yearbook").args(std::env::args_os().skip(1)).uid(owner.uid()).gid(owner.gid()).exec();
    Err(anyhow::Error::from(cause).context(format!(
        "cannot run as the user {}, who owns {}",
        owner.uid(),
        data.display()
    )))
}
