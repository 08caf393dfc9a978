//! How a command ends.

use std::fmt::Display;
use std::io;

use serde::{Deserialize, Serialize};

use crate::cli::console::Console;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Done = 0,
    /// It failed, or found damage.
    Failed = 1,
    Usage = 2,
}

/// A fault in what the user typed or set, found before any work was done.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

pub fn usage(problem: impl Display) -> anyhow::Error {
    Usage(problem.to_string()).into()
}

pub fn is_usage(error: &anyhow::Error) -> bool {
    error.is::<Usage>()
}

/// Tells the user of an error, if there was one.
pub fn conclude(result: anyhow::Result<Exit>, console: &mut dyn Console) -> Exit {
    let exit = result.unwrap_or_else(|error| {
        // Whoever was reading, such as `head`, has seen enough.
        if error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
            return Exit::Done;
        }
        console.note(&format!("error: {error:#}"));
        if is_usage(&error) { Exit::Usage } else { Exit::Failed }
    });
    console.end_progress();
    exit
}
