//! Rewrites JavaScript, so that it sees the live `location` and `top` and imports from the archive.
//!
//! A recursive parser can be made to overflow its stack, which would end the whole server. So a short script is parsed
//! on a stack that no text of its length can fill, and a long one in a process of its own. A script that cannot be
//! rewritten is served as it is, where the Content-Security-Policy still confines it.

mod edits;

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

/// The hidden command of the program that calls [`rewrite_for_parent`].
pub const CHILD_COMMAND: &str = "rewrite-script";

const MAX_INLINE_BYTES: usize = 128;
const MAX_IN_PROCESS_BYTES: usize = 16 << 10;
/// Far more than one level of nesting takes. It is only reserved, and is used as deep as a script really nests.
const STACK_PER_BYTE: usize = 8 << 10;
const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Plain,
    /// These two must load the client themselves.
    Worker,
    ModuleWorker,
}

#[derive(Serialize, Deserialize)]
pub struct Script {
    /// What its imports are relative to.
    pub url: Url,
    pub date: String,
    pub kind: Kind,
    pub source: String,
}

impl Script {
    /// `None` if it needs no change, or cannot be rewritten.
    pub fn rewritten(&self) -> Option<String> {
        if self.kind == Kind::Plain
            && !["location", "top", "import", "export", "eval", "postMessage"]
                .iter()
                .any(|word| self.source.contains(word))
        {
            return None;
        }
        match self.source.len() {
            bytes if bytes <= MAX_INLINE_BYTES => edits::rewrite(self),
            bytes if bytes <= MAX_IN_PROCESS_BYTES => self.on_a_stack_for(bytes),
            _ => self
                .in_a_child()
                .inspect_err(|fault| tracing::warn!("{} is replayed as it is: {fault}", self.url))
                .ok()?,
        }
    }

    fn on_a_stack_for(&self, bytes: usize) -> Option<String> {
        let builder = std::thread::Builder::new().stack_size((bytes + MAX_INLINE_BYTES) * STACK_PER_BYTE);
        std::thread::scope(|threads| builder.spawn_scoped(threads, || edits::rewrite(self)).ok()?.join().ok()?)
    }

    fn in_a_child(&self) -> io::Result<Option<String>> {
        // Unlike the program's path, this still names it after an upgrade has replaced the file.
        let mut child = Command::new("/proc/self/exe")
            .arg(CHILD_COMMAND)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let (mut input, mut output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (done, finished) = std::sync::mpsc::channel();
        let answer = std::thread::scope(|threads| {
            threads.spawn(move || {
                let sent = input.write_all(&serde_json::to_vec(self)?);
                drop(input);
                done.send(sent.and_then(|()| io::read_to_string(&mut output))).map_err(io::Error::other)
            });
            let answer = finished.recv_timeout(TIME_LIMIT);
            if answer.is_err() {
                child.kill()?;
            }
            answer.map_err(|_| io::Error::other("parsing it takes too long"))?
        });
        match child.wait()?.success() {
            true => answer.map(|text| Some(text).filter(|text| !text.is_empty())),
            false => answer.and(Err(io::Error::other("it is nested too deeply"))),
        }
    }
}

/// Reads a script from standard input, and writes its new text, or nothing, to standard output.
pub fn rewrite_for_parent() -> io::Result<()> {
    let mut request = Vec::new();
    io::stdin().read_to_end(&mut request)?;
    let script: Script = serde_json::from_slice(&request)?;
    io::stdout().write_all(script.on_a_stack_for(MAX_IN_PROCESS_BYTES).unwrap_or_default().as_bytes())
}
