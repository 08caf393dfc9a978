//! What the process does on SIGHUP, SIGINT and SIGTERM.

use std::io::IsTerminal;

use anyhow::Context;
use tokio::signal::unix::{SignalKind, signal};

use super::exit::Exit;
use crate::service::appliance::Appliance;

/// Makes SIGHUP have the settings read at once, and not within a minute. At a terminal it still means that has
/// closed.
pub fn reload_on_signal(appliance: &Appliance) -> anyhow::Result<()> {
    if std::io::stderr().is_terminal() {
        return Ok(());
    }
    let (_inside, notifier) = (appliance.runtime.enter(), appliance.notifier.clone());
    let mut hangup = signal(SignalKind::hangup()).context("cannot listen for signals")?;
    appliance.runtime.spawn(async move {
        while hangup.recv().await.is_some() {
            tracing::info!("reading the settings and the seeds again");
            notifier.notify();
        }
    });
    Ok(())
}

/// Makes SIGINT and SIGTERM stop the work in good order. A second one ends the process, which loses nothing either.
pub fn stop_on_signal(appliance: &Appliance) -> anyhow::Result<()> {
    let _inside = appliance.runtime.enter();
    let listen = |kind| signal(kind).context("cannot listen for signals");
    let (mut interrupt, mut terminate, stop) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?, appliance.stop.clone());
    let (crawls, notifier) = (appliance.crawls.clone(), appliance.notifier.clone());
    appliance.runtime.spawn(async move {
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            if stop.is_cancelled() {
                std::process::exit(Exit::Failed as i32);
            }
            stop.cancel();
            notifier.notify();
            crawls.interrupt_all();
        }
    });
    Ok(())
}
