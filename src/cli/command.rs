//! What a command is. Each is a type with its arguments, its `--help` and one of these traits.

use std::path::PathBuf;

use url::Url;
use yearbook_archive::access::view::View;
use yearbook_archive::store::folder::DataFolder;

use super::console::Console;
use super::exit::Exit;
use crate::service::appliance::Appliance;

/// A command that runs in the process that owns the data folder. If that is another process, the command is sent there
/// as JSON. Only [`run`](Self::run) is required.
pub trait Command {
    /// Does the work, in the owner.
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit>;

    /// Runs where the command was typed, before it is sent: checks its input, and reads or locates the files it names.
    fn prepare(&mut self, _folder: &DataFolder) -> anyhow::Result<()> {
        Ok(())
    }

    /// Surrounds the sending, for a command that asks the user first or writes its output to a file.
    fn submit(self, _folder: &DataFolder, console: &mut dyn Console, send: Sender<'_, Self>) -> anyhow::Result<Exit>
    where
        Self: Sized,
    {
        send(self, console)
    }

    /// How it holds the data folder when no other process owns that.
    fn mode(&self) -> Mode<'_> {
        Mode::Short
    }

    /// Whether the search cluster must be brought up to date afterwards.
    fn changes_the_index(&self) -> bool {
        false
    }

    /// Whether it may bring in scans. Without a server nothing reads those, so the user is reminded.
    fn may_add_scans(&self) -> bool {
        false
    }

    /// Whether it waits for an incomplete index to be built, which can take hours.
    fn needs_a_complete_index(&self) -> bool {
        true
    }

    /// Other data folders whose shards may be used if the index has to be built at start-up.
    fn shard_sources(&self) -> &[PathBuf] {
        &[]
    }
}

/// Has the owner run a command.
pub type Sender<'a, C> = &'a dyn Fn(C, &mut dyn Console) -> anyhow::Result<Exit>;

type Stream<'a> = Box<dyn Fn(&View, &[Url], &mut dyn Console) -> anyhow::Result<Exit> + 'a>;

pub enum Mode<'a> {
    /// It does not listen on the control socket, or a crawl that it was handed could keep it for days. It releases the
    /// folder before it prints, since the reader of its output may be waiting for another command.
    Short,
    /// The same for output that is too large to hold: this prints it from a view and the archive's
    /// [origins](Appliance::origins), after the folder is released.
    Streaming(Stream<'a>),
    /// It runs other terminals' commands meanwhile.
    Long,
    /// The same. It also stops cleanly on a signal, and is followed by the backup and the alerts.
    Crawl,
}

/// A command that always runs in the process where it was typed.
pub trait LocalCommand {
    fn run(self, folder: &DataFolder, console: &mut dyn Console) -> anyhow::Result<Exit>;
}
