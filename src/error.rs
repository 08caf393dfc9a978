//! Usage errors. The command line gives them exit code 2, and the pages show them beside the form.

use std::fmt::Display;

use yearbook_archive::preserve::backup::UnusableDestination;

/// An error in what the user typed or set, found before any work was done.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

pub fn usage(problem: impl Display) -> anyhow::Error {
    Usage(problem.to_string()).into()
}

pub fn is_usage(error: &anyhow::Error) -> bool {
    error.is::<Usage>() || error.is::<UnusableDestination>()
}
