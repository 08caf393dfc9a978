//! What a server does by itself besides crawling: it watches the inbox, verifies a share of the archive each day, backs
//! it up, feeds a search cluster, and sends alerts. Each has a thread, so that a backup of days holds back no alert.

use std::sync::Arc;
use std::time::Duration;

use yearbook_archive::import::Inbox;

use crate::alerts::Alerts;
use crate::appliance::Appliance;
use crate::backup;
use crate::console::{Console, Recording};
use crate::wording::{count, finding, import_faults, import_outcome};

const MINUTE: Duration = Duration::from_secs(60);

/// They are not waited for: a server that stops in the middle of any loses nothing.
pub fn start(appliance: &Arc<Appliance>) {
    let mut inbox = Inbox::default();
    repeat(appliance, Duration::from_secs(1), move |appliance| {
        while let Some(files) = inbox.take(&appliance.archive)? {
            files.iter().flat_map(import_faults).for_each(|fault| tracing::warn!("{fault}"));
            files.iter().filter_map(import_outcome).for_each(|outcome| tracing::info!("{outcome}"));
        }
        Ok(())
    });
    repeat(appliance, 10 * MINUTE, |appliance| {
        // One that a full disk stopped.
        appliance.archive.finish_erasures()?;
        let Some(cycle) = appliance.settings().verify_every else { return Ok(()) };
        if let Some(verified) = appliance.archive.verify_a_share(cycle, &|| !appliance.stop.is_cancelled())? {
            verified.findings.iter().take(100).for_each(|found| tracing::error!("{}", finding(found)));
            tracing::info!(
                "verified {}, with {}",
                count(verified.files, "file"),
                count(verified.findings.len() as u64, "finding")
            );
            appliance.bell.ring();
        }
        Ok(())
    });
    repeat(appliance, MINUTE, |appliance| {
        let copied = backup::if_due(appliance, &mut Recording::default()).transpose();
        match copied.as_ref() {
            None => return Ok(()),
            Some(Ok(copied)) => {
                copied.problems.iter().for_each(|problem| tracing::error!("{problem}"));
                tracing::info!("backed up: {}", copied.headline());
            }
            Some(Err(fault)) => {
                tracing::error!("the backup has failed, and will be tried again in an hour: {fault:#}");
                // If even that could not be noted, it would be due again at once.
                std::thread::sleep(Duration::from_secs(1));
            }
        }
        appliance.bell.ring();
        Ok(())
    });
    repeat(appliance, Duration::from_secs(10), |appliance| {
        appliance.settings();
        Ok(appliance.archive.send_to_cluster(&mut |_| !appliance.stop.is_cancelled())?)
    });
    let mut alerts = Alerts::load(appliance.folder());
    repeat(appliance, MINUTE, move |appliance| alerts.attend(appliance));
}

/// The same once, for a crawl that was run from the shell or from cron. Tells whether all went well.
pub fn after_a_crawl(appliance: &Appliance, console: &mut dyn Console) -> bool {
    let problems = match backup::if_due(appliance, console) {
        Ok(None) => Vec::new(),
        Ok(Some(copied)) => {
            console.note(&format!("backed up: {}", copied.headline()));
            copied.problems
        }
        Err(fault) => vec![format!("the backup has failed: {fault:#}")],
    };
    problems.iter().for_each(|problem| console.note(&format!("error: {problem}")));
    if let Err(fault) = Alerts::load(appliance.folder()).attend(appliance) {
        console.note(&format!("error: {fault:#}"));
    }
    problems.is_empty()
}

/// A fault is logged when it first shows.
fn repeat(
    appliance: &Arc<Appliance>,
    pause: Duration,
    mut work: impl FnMut(&Appliance) -> anyhow::Result<()> + Send + 'static,
) {
    let (appliance, mut last_fault, mut heard) = (appliance.clone(), None, 0);
    std::thread::spawn(move || {
        while !appliance.stop.is_cancelled() {
            // For ten years unattended, a panic must not end a duty in silence.
            let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&appliance)));
            let fault =
                done.map_or(Some("an internal error".into()), |done| done.err().map(|fault| format!("{fault:#}")));
            fault
                .iter()
                .filter(|_| fault != last_fault)
                .for_each(|fault| tracing::error!("{fault}; it will be tried again"));
            last_fault = fault;
            appliance.bell.wait(&mut heard, pause);
        }
    });
}
