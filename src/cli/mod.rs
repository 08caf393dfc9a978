//! The command line: a file for each command, the control socket, the terminal and the exit codes.

pub mod commands;
pub mod console;
pub mod exit;
mod journal;
mod socket;
