//! What a server does by itself besides crawling: it imports from the inbox, repairs the index, checks the fixity of a
//! share of the WARCs each day, gets timestamps, backs up, reads scans, updates a search cluster, and sends alerts.
//!
//! Each task has a thread, so that a backup that takes days delays no alert.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use yearbook_archive::preserve::backup::{S3Access, Unobserved};
use yearbook_archive::transfer::import::inbox::Inbox;
use yearbook_formats::quantity::count;

use super::priority::lower_priority;
use super::{backups, ocr, timestamps};
use crate::service::alerts::Alerts;
use crate::service::appliance::Appliance;
use crate::service::wording::{finding, import_errors, import_outcome};

const MINUTE: Duration = Duration::from_secs(60);

/// A server waits this long for its index before it answers. After that it says that the index is being rebuilt.
const START_TIMEOUT: Duration = Duration::from_secs(10);
/// The index is checked against its checksums for this part of the time, and at least once a day.
const CHECKING_SHARE: u32 = 1000;
/// While OCR has nothing that it can read, scans are looked for during this part of the time, and at least once a minute.
const LOOKING_SHARE: u32 = 100;

/// Has the index take in what it lacks. That continues in the background if it takes long.
pub fn catch_up_at_the_start(appliance: &Appliance) {
    let (archive, (done, ended)) = (appliance.archive.clone(), mpsc::channel());
    // A failure is logged when it is tried again.
    std::thread::spawn(move || done.send(archive.indexing.catch_up().is_ok()));
    let _ = ended.recv_timeout(START_TIMEOUT);
}

/// They are not waited for: a server that stops in the middle of any loses nothing.
pub fn start(appliance: &Arc<Appliance>) {
    let mut inbox = Inbox::default();
    repeat(appliance, Duration::from_secs(1), move |appliance| {
        while let Some(files) = inbox.take(&appliance.archive.importer)? {
            files.iter().flat_map(import_errors).for_each(|error| tracing::warn!("{error}"));
            files.iter().filter_map(import_outcome).for_each(|outcome| tracing::info!("{outcome}"));
        }
        Ok(())
    });
    let mut next_check = Instant::now();
    repeat(appliance, MINUTE, move |Appliance { archive, crawls, stop, .. }| {
        archive.rules.rewrite_if_lost()?;
        // A crawl has its own captures indexed.
        if archive.indexing.lags() && (crawls.all().is_empty() || !archive.indexing.is_complete()) {
            archive.indexing.catch_up()?;
        }
        let began = Instant::now();
        if began >= next_check {
            next_check = began + 10 * MINUTE;
            let was_damaged = archive.indexing.repair(&|| !stop.is_cancelled())?;
            next_check =
                began + if was_damaged { MINUTE } else { (began.elapsed() * CHECKING_SHARE).min(24 * 60 * MINUTE) };
        }
        Ok(())
    });
    repeat(appliance, 10 * MINUTE, |appliance| appliance.tests.tidy(appliance));
    repeat(appliance, 10 * MINUTE, |appliance| {
        appliance.reload_settings();
        // One that a full disk or a damaged file stopped.
        appliance.archive.backups.finish_erasures(appliance, &S3Access::of_the_environment(), "yearbook").map(drop)
    });
    repeat(appliance, 10 * MINUTE, |appliance| {
        appliance.reload_settings();
        let Some(cycle) = appliance.settings().verify_every.filter(|_| appliance.archive.indexing.is_complete()) else {
            return Ok(());
        };
        if let Some(verified) = appliance.archive.fixity.verify_due(cycle, &|| !appliance.stop.is_cancelled())? {
            verified.findings.iter().take(100).for_each(|found| tracing::error!("{}", finding(found)));
            tracing::info!(
                "verified {}, with {}",
                count(verified.files, "file"),
                count(verified.findings.len() as u64, "finding")
            );
            appliance.notifier.notify();
        }
        Ok(())
    });
    repeat(appliance, MINUTE, |appliance| {
        appliance.reload_settings();
        let summary = backups::run_if_due(appliance, &mut Unobserved).transpose();
        match summary.as_ref() {
            None => return Ok(()),
            Some(Ok(summary)) => {
                summary.problems.iter().for_each(|problem| tracing::error!("{problem}"));
                tracing::info!("backed up: {}", summary.headline());
            }
            Some(Err(error)) => {
                tracing::error!("the backup has failed, and will be tried again in an hour: {error:#}");
                // If even that could not be noted, it would be due again at once.
                std::thread::sleep(Duration::from_secs(1));
            }
        }
        appliance.notifier.notify();
        Ok(())
    });
    repeat(appliance, Duration::from_secs(10), |appliance| {
        appliance.reload_settings();
        Ok(appliance.archive.replica.sync(&mut |_| !appliance.stop.is_cancelled())?)
    });
    let mut next_look = Instant::now();
    repeat(appliance, Duration::from_secs(5), move |appliance| {
        let began = Instant::now();
        if began < next_look {
            return Ok(());
        }
        lower_priority();
        appliance.reload_settings();
        let has_read = ocr::run_if_due(appliance)?;
        next_look = if has_read { began } else { began + (began.elapsed() * LOOKING_SHARE).min(MINUTE) };
        Ok(())
    });
    repeat(appliance, MINUTE, |appliance| {
        appliance.reload_settings();
        timestamps::request_if_due(appliance)?.inspect(|line| tracing::info!("{line}"));
        Ok(())
    });
    let mut alerts = Alerts::load(appliance.folder());
    repeat(appliance, MINUTE, move |appliance| {
        appliance.reload_settings();
        alerts.attend(appliance)
    });
}

/// An error is logged when it first shows.
fn repeat(
    appliance: &Arc<Appliance>,
    pause: Duration,
    mut work: impl FnMut(&Appliance) -> anyhow::Result<()> + Send + 'static,
) {
    let (appliance, mut last_error, mut seen) = (appliance.clone(), None, 0);
    std::thread::spawn(move || {
        while !appliance.stop.is_cancelled() {
            // For ten years unattended, a panic must not end a duty in silence.
            let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&appliance)));
            let error =
                done.map_or(Some("an internal error".into()), |done| done.err().map(|error| format!("{error:#}")));
            error
                .iter()
                .filter(|_| error != last_error)
                .for_each(|error| tracing::error!("{error}; it will be tried again"));
            last_error = error;
            appliance.notifier.wait(&mut seen, pause);
        }
    });
}
