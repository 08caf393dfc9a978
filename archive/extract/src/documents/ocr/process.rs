//! Runs another program at the lowest priority, under the limits of the readers of documents.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Signal, set_parent_process_death_signal, setpriority_process};

use super::{GoesOn, OcrError};
use crate::documents::child::{LONGEST_WAIT, limit_this_process};
use crate::text::tidy::tidy_line;

/// The hidden command of the program that calls [`become_limited`].
pub const LIMITED_COMMAND: &str = "run-limited";

const LOWEST_PRIORITY: i32 = 19;
/// How soon the end of a program, or the wish to stop it, is noticed.
const POLL: Duration = Duration::from_millis(40);
/// Of what a program says on standard error.
const MAX_COMPLAINT_BYTES: u64 = 64 << 10;
const MAX_COMPLAINT_CHARS: usize = 300;
/// What Tesseract says before it goes on, with success, in its other languages.
const BROKEN_LANGUAGE: &str = "Failed loading language";

/// Why a program gave no result.
pub enum Failure {
    /// It ended badly, in these words. Its input may be to blame.
    Exit(String),
    /// Its input is not to blame.
    Other(OcrError),
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        Self::Other(cause.into())
    }
}

/// Takes on the limits, and then becomes another program. `arguments` are the seconds of processor time, the program
/// and its own arguments. It returns only if that fails.
pub fn become_limited(mut arguments: impl Iterator<Item = OsString>) -> io::Result<()> {
    let seconds = arguments.next().and_then(|seconds| seconds.to_str()?.parse().ok());
    let (seconds, program) = seconds.zip(arguments.next()).ok_or(io::ErrorKind::InvalidInput)?;
    limit_this_process(seconds)?;
    set_parent_process_death_signal(Some(Signal::KILL))?;
    setpriority_process(None, LOWEST_PRIORITY)?;
    use_the_disk_only_when_idle();
    // Tesseract's threads take twice the processor time for the same work.
    Err(Command::new(program).args(arguments).env("OMP_THREAD_LIMIT", "1").exec())
}

/// Where this is refused, the priority on the disk follows that on the processor.
#[allow(unsafe_code)]
fn use_the_disk_only_when_idle() {
    const WHO_PROCESS: libc::c_long = 1;
    const THIS_ONE: libc::c_long = 0;
    const CLASS_IDLE: libc::c_long = 3 << 13;
    // SAFETY: the call takes three numbers, and touches no memory.
    unsafe { libc::syscall(libc::SYS_ioprio_set, WHO_PROCESS, THIS_ONE, CLASS_IDLE) };
}

/// A file that never reaches a disk, so that no page or word of a scan is left there.
pub fn in_memory() -> io::Result<File> {
    Ok(memfd_create("ocr", MemfdFlags::CLOEXEC)?.into())
}

/// The start of a file.
pub fn contents(mut file: &File, most: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.take(most).read_to_end(&mut bytes))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Returns what the program wrote. `options` are separated by spaces, and `seconds` are of processor time.
pub fn run(program: &str, options: &str, mut input: &File, seconds: u64, goes_on: GoesOn<'_>) -> Result<File, Failure> {
    let (output, errors, began) = (in_memory()?, in_memory()?, Instant::now());
    let failed = |problem: String| Failure::Other(OcrError::Failed(problem));
    input.rewind()?;
    let mut child = Command::new("/proc/self/exe")
        .args([LIMITED_COMMAND, &seconds.to_string(), program])
        .args(options.split(' '))
        .stdin(input.try_clone()?)
        .stdout(output.try_clone()?)
        .stderr(errors.try_clone()?)
        // Ctrl-C is for the parent, which ends in good order.
        .process_group(0)
        .spawn()?;
    let status = loop {
        let failure = match child.try_wait() {
            Ok(Some(status)) => break status,
            Err(cause) => cause.into(),
            Ok(None) if !goes_on() => Failure::Other(OcrError::Stopped),
            // A busy machine gives it no time, which is not the file's doing.
            Ok(None) if began.elapsed() > LONGEST_WAIT => {
                failed(format!("{program} did not finish a page in {} minutes", LONGEST_WAIT.as_secs() / 60))
            }
            Ok(None) => {
                std::thread::sleep(POLL);
                continue;
            }
        };
        child.kill()?;
        // At its priority it may be slow even to end.
        std::thread::spawn(move || child.wait());
        return Err(failure);
    };
    let said = contents(&errors, MAX_COMPLAINT_BYTES)?;
    match (
        status.signal().and_then(Signal::from_named_raw),
        said.lines().find(|line| line.starts_with(BROKEN_LANGUAGE)),
    ) {
        (Some(Signal::TERM | Signal::INT | Signal::HUP), _) => Err(failed(format!("{program} was stopped"))),
        (_, Some(line)) => Err(failed(format!("{program}: {}", tidy_line(line, MAX_COMPLAINT_CHARS)))),
        _ if status.success() => Ok(output),
        _ => Err(Failure::Exit(complaint(program, status, said.as_bytes()))),
    }
}

/// A phrase about a program that has failed.
pub fn complaint(program: &str, status: ExitStatus, said: &[u8]) -> String {
    let said = tidy_line(&String::from_utf8_lossy(said), MAX_COMPLAINT_CHARS);
    format!("{program} failed ({status}){}{said}", if said.is_empty() { "" } else { ": " })
}
