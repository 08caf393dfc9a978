//! What passes over the control socket: a line of JSON for each message, and after an `Output` the bytes that it
//! counts.

use std::io::{self, BufRead, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cli::console::Progress;
use crate::cli::exit::Exit;

/// Above the largest seed list.
const MAX_LINE_BYTES: u64 = 128 << 20;

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The owner has the request. A connection that ends before this was not served, and can safely be tried again.
    Accepted,
    Output(u64),
    OutputIsWhole,
    Note(String),
    Error(String),
    Progress(Progress),
    Exit(Exit),
}

pub fn send(mut socket: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.write_all(&line)
}

/// `None` if the other side has gone.
pub fn receive<T: DeserializeOwned>(socket: &mut impl BufRead) -> io::Result<Option<T>> {
    let mut line = Vec::new();
    match socket.take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
        Err(cause) if cause.kind() == io::ErrorKind::ConnectionReset => Ok(None),
        read => Ok(read.map(|_| line.ends_with(b"\n"))?.then(|| serde_json::from_slice(&line)).transpose()?),
    }
}
