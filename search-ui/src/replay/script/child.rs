//! Parses a long script in a process of its own, whose stack, memory and time are limited.

use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use super::{MAX_IN_PROCESS_BYTES, Script};
use crate::server::limits::LARGE_SOURCE_BYTES;

/// The hidden command of the program that calls [`rewrite_for_parent`].
pub const CHILD_COMMAND: &str = "rewrite-script";

/// CPU time, so that whether a script is rewritten does not depend on how busy the machine is.
const MAX_SECONDS: u64 = 10;
/// Resident, and watched by the parent: a resource limit would count the gigabyte that the allocator only reserves.
const MAX_MEMORY_BYTES: u64 = 400 << 20;
const WATCH_INTERVAL: Duration = Duration::from_millis(20);
/// For a child that gets no time to run.
const LONGEST_WAIT: Duration = Duration::from_secs(90);

/// A parser takes some 25 times the size of its script.
static SMALL: Semaphore = Semaphore::const_new(4);
static LARGE: Semaphore = Semaphore::const_new(1);

/// `None` if the script needs no change or is beyond the limits. An error says nothing about the script.
pub(super) fn rewrite(script: &Script) -> io::Result<Option<String>> {
    let children = if script.source.len() > LARGE_SOURCE_BYTES { &LARGE } else { &SMALL };
    let _permit = Handle::current().block_on(children.acquire()).map_err(io::Error::other)?;
    // Unlike the program's path, this still names it after an upgrade has replaced the file.
    let mut child = Command::new("/proc/self/exe")
        .arg(CHILD_COMMAND)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let (input, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let (done, finished) = mpsc::channel();
    let output = std::thread::scope(|threads| {
        let exchange = move || done.send(send(script, input).and_then(|()| io::read_to_string(stdout))).is_ok();
        let started = std::thread::Builder::new().spawn_scoped(threads, exchange);
        let output = started.and_then(|_| watch(child.id(), &finished));
        if !matches!(output, Ok(Some(_))) {
            child.kill()?;
        }
        output
    });
    let status = child.wait()?;
    let reason = match (output, status.signal().and_then(Signal::from_named_raw)) {
        (Ok(Some(text)), _) if status.success() => return Ok(Some(text).filter(|text| !text.is_empty())),
        (Ok(None), _) => "parsing it takes too much memory",
        (_, Some(Signal::XCPU)) => "parsing it takes too long",
        (_, Some(Signal::ABORT | Signal::SEGV)) => "it is nested too deeply",
        (output, _) => return output.and(Err(io::Error::other(format!("its parser ended with {status}")))),
    };
    tracing::warn!("{} is replayed as it is: {reason}", script.url);
    Ok(None)
}

/// Waits for a child's output. `None` if it takes too much memory.
fn watch(child: u32, finished: &Receiver<io::Result<String>>) -> io::Result<Option<String>> {
    let began = Instant::now();
    loop {
        match finished.recv_timeout(WATCH_INTERVAL) {
            Err(RecvTimeoutError::Timeout) if began.elapsed() < LONGEST_WAIT => {}
            output => return output.map_err(io::Error::other)?.map(Some),
        }
        let status = std::fs::read_to_string(format!("/proc/{child}/status"))?;
        let kilobytes =
            status.split_once("RssAnon:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
        if kilobytes > Some(MAX_MEMORY_BYTES >> 10) {
            return Ok(None);
        }
    }
}

/// A line of JSON, and then the source as it is.
fn send(script: &Script, mut input: impl Write) -> io::Result<()> {
    input.write_all(format!("{}\n", serde_json::to_string(script)?).as_bytes())?;
    input.write_all(script.source.as_bytes())
}

/// Reads a script from standard input, and writes its new text, or nothing, to standard output.
pub fn rewrite_for_parent() -> io::Result<()> {
    for (resource, max) in [(Resource::Core, 0), (Resource::Cpu, MAX_SECONDS)] {
        let maximum = getrlimit(resource).maximum;
        setrlimit(resource, Rlimit { current: Some(maximum.map_or(max, |hard_limit| hard_limit.min(max))), maximum })?;
    }
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let mut script: Script = serde_json::from_str(&line)?;
    io::stdin().read_to_string(&mut script.source)?;
    io::stdout().write_all(script.on_a_stack_for(MAX_IN_PROCESS_BYTES)?.unwrap_or_default().as_bytes())
}
