//! The state of the appliance in sentences, for `yearbook status` and the curator's pages.

use yearbook_archive::access::rules::Effect;
use yearbook_archive::archive::{Holdings, WarcSummary};
use yearbook_archive::preserve::backup::{self, BackupStatus};
use yearbook_archive::transfer::import::inbox;
use yearbook_formats::quantity::count;

use super::alerts::channels::Channel;
use super::alerts::problems::{ProblemKind, problems};
use crate::service::alerts::Alerts;
use crate::service::appliance::Appliance;
use crate::service::ocr::OcrStatus;
use crate::service::reports::disk_forecast;
use crate::service::wording::{finding, import_errors};

/// The disk, the backups, the search cluster and OCR.
pub fn outlook(appliance: &Appliance) -> anyhow::Result<Vec<String>> {
    let (mut copies, set) = (backup::statuses(appliance.folder()), appliance.settings().backup.to.clone());
    set.iter().for_each(|to| _ = copies.entry(to.to_string()).or_default());
    let copy = |(place, status): (String, BackupStatus)| {
        format!(
            "Backup in {place}: {}.",
            status.succeeded.map_or("none yet".into(), |time| format!("last made on {}", time.readable()))
        )
    };
    let none = set.is_none().then(|| "No backup runs automatically; to have one, set \"to\" under [backup].".into());
    Ok([format!("Disk: {}", disk_forecast(appliance)?.sentence())]
        .into_iter()
        .chain(copies.into_iter().map(copy))
        .chain(none)
        .chain(appliance.archive.replica.lag()?.as_ref().map(crate::service::cluster::describe))
        .chain(OcrStatus::of(appliance).sentence())
        .collect())
}

/// A sentence about the WARCs that are missing, and one about those that have lost their end. Both show without a
/// fixity check.
fn lost_warcs(holdings: &Holdings) -> impl Iterator<Item = String> {
    let sentence = |is_lost: fn(&WarcSummary) -> bool, of_one: &str, of_several: &str| {
        let mut lost = holdings.warcs.iter().filter(|warc| is_lost(warc));
        let (first, others) = (&lost.next()?.ledger.warc, lost.count() as u64);
        let what = match others {
            0 => format!("{first} {of_one}"),
            _ => format!("{first} and {} {of_several}", count(others, "other WARC")),
        };
        Some(format!("{what}; to see what is lost and how to repair it, run: yearbook verify"))
    };
    let missing = sentence(|warc| warc.sealed && warc.bytes.is_none(), "is missing", "are missing");
    let truncated = sentence(
        |warc| warc.lost_bytes().is_some(),
        "is shorter than when it was indexed",
        "are shorter than when they were indexed",
    );
    missing.into_iter().chain(truncated)
}

/// What someone has to do, apart from what concerns crawls.
pub fn attention(appliance: &Appliance) -> anyhow::Result<Vec<String>> {
    attention_but(appliance, &[])
}

/// The same without some kinds of problem.
pub fn attention_but(appliance: &Appliance, omitted: &[ProblemKind]) -> anyhow::Result<Vec<String>> {
    let archive = &appliance.archive;
    let mut lines: Vec<String> =
        archive.fixity.schedule().files.values().filter_map(|(_, findings)| findings.first()).map(finding).collect();
    // A ledger that cannot be read must not keep the other problems from being listed.
    lines.extend(archive.holdings().iter().flat_map(lost_warcs));
    lines.extend(
        inbox::received(archive.folder())?
            .values()
            .flat_map(|received| &received.files)
            .filter(|file| !file.is_whole())
            .flat_map(import_errors),
    );
    let is_erasing =
        archive.rules.in_force().is_ok_and(|own| own.rules.takedowns.iter().any(|rule| rule.effect == Effect::Erasing));
    lines.extend(
        (is_erasing && archive.erasure.blocked_by().is_empty())
            .then(|| "an erasure is not finished; its captures are hidden".into()),
    );
    lines.extend(
        archive
            .indexing
            .is_being_rebuilt()
            .then(|| "a rebuild is not finished; unless it is running, run: yearbook rebuild".into()),
    );
    lines.extend(
        backup::statuses(archive.folder())
            .into_iter()
            .filter_map(|(place, status)| Some(status.retained?.notice(&place))),
    );
    lines.extend(crate::service::cluster::abandoned(archive)?);
    // A lag that cannot be read is among the problems below.
    lines.extend(archive.replica.lag().iter().flatten().flat_map(crate::service::cluster::shortcomings));
    // Damage is above, and a pause or a crawl that is due is reported with its collection.
    let others = problems(appliance)
        .into_iter()
        .filter(|problem| !omitted.contains(&problem.event))
        .filter(|problem| ![ProblemKind::Damage, ProblemKind::Paused, ProblemKind::Missed].contains(&problem.event));
    lines.extend(others.map(|problem| problem.text.split_whitespace().collect::<Vec<_>>().join(" ")));
    let (alerts, settings) = (Alerts::load(appliance.folder()), appliance.settings());
    lines.extend(alerts.refused_recipients(&settings).map(|(to, reason)| {
        format!("the mail server refused {to}; correct or remove that address under [mail]: {reason}")
    }));
    for channel in [Channel::Mail, Channel::Webhook] {
        let own = || alerts.waiting.iter().filter(|waiting| waiting.channel == channel);
        let unsent = |error| {
            format!(
                "{} could not be sent by {channel}, and will be tried again: {error}",
                count(own().count() as u64, "message")
            )
        };
        lines.extend(own().find_map(|waiting| waiting.error.as_ref()).map(unsent));
    }
    Ok(lines)
}
