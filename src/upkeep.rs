//! What a server does by itself besides crawling: it watches the inbox, and verifies a share of the archive each day.

use std::time::Duration;

use yearbook_archive::import::Inbox;

use crate::appliance::Appliance;
use crate::wording::{count, finding, import_faults, import_outcome};

/// They are not waited for: a server that stops in the middle of either loses nothing.
pub fn start(appliance: &std::sync::Arc<Appliance>, verify_every: Option<Duration>) {
    let mut inbox = Inbox::default();
    repeat(appliance, Duration::from_secs(1), move |appliance| {
        while let Some(files) = inbox.take(&appliance.archive)? {
            files.iter().flat_map(import_faults).for_each(|fault| tracing::warn!("{fault}"));
            files.iter().filter_map(import_outcome).for_each(|outcome| tracing::info!("{outcome}"));
        }
        Ok(())
    });
    repeat(appliance, Duration::from_secs(10 * 60), move |appliance| {
        // One that a full disk stopped.
        appliance.archive.finish_erasures()?;
        let Some(cycle) = verify_every else { return Ok(()) };
        if let Some(verified) = appliance.archive.verify_a_share(cycle, &|| !appliance.stop.is_cancelled())? {
            verified.findings.iter().take(100).for_each(|found| tracing::error!("{}", finding(found)));
            tracing::info!(
                "verified {}, with {}",
                count(verified.files, "file"),
                count(verified.findings.len() as u64, "finding")
            );
        }
        Ok(())
    });
}

/// A fault is logged when it first shows.
fn repeat(
    appliance: &std::sync::Arc<Appliance>,
    pause: Duration,
    mut work: impl FnMut(&Appliance) -> yearbook_archive::Result<()> + Send + 'static,
) {
    let (appliance, mut last_fault) = (appliance.clone(), None);
    std::thread::spawn(move || {
        while !appliance.stop.is_cancelled() {
            let fault = work(&appliance).err().map(|fault| fault.to_string());
            fault
                .iter()
                .filter(|_| fault != last_fault)
                .for_each(|fault| tracing::error!("{fault}; it will be tried again"));
            last_fault = fault;
            std::thread::sleep(pause);
        }
    });
}
