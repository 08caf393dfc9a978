//! Readers come before crawls: in a server, the threads that fetch and index have a lower priority than those that
//! serve pages.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Handle, Runtime};

/// A thread this nice gets little more than what the others leave.
const NICENESS: i32 = 15;

/// For the calling thread, and the threads and processes that it starts. It cannot be undone.
pub fn lower_priority() {
    // On Linux each thread has its own.
    if let Err(error) = rustix::process::nice(0).and_then(|own| rustix::process::nice((NICENESS - own).max(0))) {
        tracing::debug!("a thread keeps its priority: {error}");
    }
}

/// A runtime whose threads all have a low priority. It lasts as long as the process.
pub fn background() -> anyhow::Result<Handle> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().enable_all().on_thread_start(lower_priority).build());
    Ok(RUNTIME.as_ref().map_err(|error| anyhow::anyhow!("cannot start threads: {error}"))?.handle().clone())
}
