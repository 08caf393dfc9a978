//! How a command ends.

use crate::error::is_usage;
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

/// Prints the error, if there was one, and chooses the exit code.
pub fn conclude(result: anyhow::Result<Exit>, console: &mut dyn Console) -> Exit {
    let exit = result.unwrap_or_else(|error| {
        // Whoever was reading, such as `head`, has seen enough.
        if error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
            return Exit::Done;
        }
        console.error(&format!("{error:#}"));
        if is_usage(&error) { Exit::Usage } else { Exit::Failed }
    });
    console.end_progress();
    exit
}
