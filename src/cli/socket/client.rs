//! The side of the command that does not own the folder.

use serde::Serialize;
use std::io::{self, BufReader, Read};
use std::os::unix::net::UnixStream;

use anyhow::bail;

use super::frame::{Reply, receive, send};
use crate::cli::console::Console;
use crate::cli::exit::Exit;

/// Has the owner run a request. `None` means that it was exiting, and did not take the request up.
pub fn ask(socket: UnixStream, request: &impl Serialize, console: &mut dyn Console) -> anyhow::Result<Option<Exit>> {
    let mut replies = BufReader::new(&socket);
    match send(&socket, request) {
        Err(cause) if matches!(cause.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset) => {
            return Ok(None);
        }
        sent => sent?,
    }
    let mut accepted = false;
    while let Some(reply) = receive(&mut replies)? {
        match reply {
            Reply::Accepted => accepted = true,
            Reply::Output(length) => drop(io::copy(&mut replies.by_ref().take(length), console)?),
            Reply::OutputIsWhole => console.output_is_whole(),
            Reply::Note(line) => console.note(&line),
            Reply::Error(problem) => console.error(&problem),
            Reply::Progress(progress) => console.progress(&progress)?,
            Reply::Exit(exit) => return Ok(Some(exit)),
        }
    }
    if accepted {
        bail!("the yearbook process that was doing this has stopped; run the command again");
    }
    Ok(None)
}
