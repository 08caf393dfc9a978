//! What is wrong at present, apart from a crawl's own verdict.

use chrono::Local;
use yearbook_archive::error::Error;
use yearbook_archive::index::cluster::SyncError;
use yearbook_archive::preserve::backup;
use yearbook_crawler::model::progress::{Activity, State};
use yearbook_crawler::report::history;
use yearbook_formats::quantity::count;
use yearbook_formats::time::Timestamp;

use super::HOUR;
use crate::config::collection::{self, Name};
use crate::service::appliance::Appliance;
use crate::service::reports::disk_forecast;
use crate::service::scheduler::next_run;
use crate::service::timestamps::Failure;
use crate::service::wording::{finding, local_time, waiting_erasure};

/// Long enough to order a disk.
const DISK_WARNING_SECONDS: i64 = 90 * 24 * HOUR;
/// A pause over a weekend is deliberate. A longer one has probably been forgotten.
const PAUSE_SECONDS: i64 = 3 * 24 * HOUR;
/// The disk is low under this multiple of `min_free`, even if no forecast says so.
const LOW_DISK_FACTOR: u64 = 2;
const MAX_FILES_NAMED: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum ProblemKind {
    Disk,
    Damage,
    Rules,
    Index,
    Erasure,
    Takedown,
    Evidence,
    Backup,
    Cluster,
    Settings,
    Paused,
    Missed,
}

impl ProblemKind {
    /// The `event` that a webhook gets, and the first word of the subject.
    pub fn name(self) -> &'static str {
        match self {
            Self::Disk => "disk",
            Self::Damage => "damage",
            Self::Rules => "rules",
            Self::Index => "index",
            Self::Erasure => "erasure",
            Self::Takedown => "takedown",
            Self::Evidence => "evidence",
            Self::Backup => "backup",
            Self::Cluster => "cluster",
            Self::Settings => "settings",
            Self::Paused => "paused",
            Self::Missed => "missed",
        }
    }
}

pub struct Problem {
    pub event: ProblemKind,
    /// The same for as long as it is the same problem.
    pub key: String,
    /// For how many seconds it must have lasted before anyone is notified.
    pub delay_seconds: i64,
    pub subject: String,
    pub text: String,
}

impl Problem {
    fn new(event: ProblemKind, about: &str, delay_seconds: i64, subject: &str, what: &str, advice: &str) -> Self {
        Self {
            event,
            key: format!("{} {about}", event.name()),
            delay_seconds,
            subject: format!("{}: {subject}", event.name()),
            text: format!("{what}\n\nWhat to do: {advice}\n"),
        }
    }
}

/// What cannot be looked at is a problem too.
pub fn problems(appliance: &Appliance) -> Vec<Problem> {
    let unreadable = |error: anyhow::Error| {
        Some(Problem::new(
            ProblemKind::Disk,
            "unreadable",
            0,
            "the data folder cannot be read",
            &format!("{error:#}"),
            "check the disk, and that it is mounted.",
        ))
    };
    let mut problems = Vec::from_iter(of_the_disk(appliance).unwrap_or_else(unreadable));
    problems.extend(of_damage(appliance));
    problems.extend(of_custody(appliance));
    problems.extend(of_evidence(appliance));
    problems.extend(of_backups(appliance));
    problems.extend(of_the_cluster(appliance).unwrap_or_else(unreadable));
    problems.extend(appliance.settings_error().map(|error| {
        let advice = "fix the file. The earlier settings stay in force, but yearbook cannot restart until it is fixed.";
        Problem::new(ProblemKind::Settings, "", HOUR, "the settings are wrong", &error, advice)
    }));
    for name in collection::names_ever(appliance.folder()).unwrap_or_default() {
        problems.extend(of_a_collection(appliance, &name).unwrap_or_else(unreadable));
    }
    problems
}

fn of_the_disk(appliance: &Appliance) -> anyhow::Result<Option<Problem>> {
    let disk = disk_forecast(appliance)?;
    let is_soon = !disk.is_rough && disk.full_on.is_some_and(|date| date.0 - Timestamp::now().0 < DISK_WARNING_SECONDS);
    let (stage, subject) = match disk.free_bytes {
        free if free <= disk.min_free => ("full", "it is full, and crawls wait"),
        free if is_soon || free / LOW_DISK_FACTOR < disk.min_free => ("low", "it will soon be full"),
        _ => return Ok(None),
    };
    let advice = format!(
        "enlarge the disk of {}, or free some of it. Delete nothing in warcs/.",
        appliance.folder().root().display()
    );
    Ok(Some(Problem::new(ProblemKind::Disk, stage, 0, subject, &disk.sentence(), &advice)))
}

fn of_damage(appliance: &Appliance) -> Option<Problem> {
    let schedule = appliance.archive.fixity.schedule();
    let damaged: Vec<_> = schedule.damaged().collect();
    let named: Vec<String> = damaged.iter().take(MAX_FILES_NAMED).map(|found| finding(found)).collect();
    let files = count(damaged.len() as u64, "WARC");
    let advice = "check the disk, and run: yearbook verify --repair";
    (!damaged.is_empty()).then(|| {
        Problem::new(ProblemKind::Damage, &files, 0, &format!("{files} damaged or missing"), &named.join("\n"), advice)
    })
}

/// A broken audit trail, and an authority that gives no timestamp.
fn of_evidence(appliance: &Appliance) -> impl Iterator<Item = Problem> {
    let first_break = appliance.archive.audit.breaks().unwrap_or_default().into_iter().next();
    let broken = first_break.map(|own| {
        let what = format!("The audit trail is not as it was written: {}.", own.problem);
        Problem::new(
            ProblemKind::Evidence,
            "trail",
            0,
            "the audit trail has been changed",
            &what,
            "run: yearbook verify",
        )
    });
    let failure = Failure::of(appliance.folder()).filter(|_| appliance.settings().timestamp_url.is_some());
    broken.into_iter().chain(failure.map(|Failure { since, error, .. }| {
        let what =
            format!("No timestamp has been given since {}: {error}. Nothing is lost by the delay.", since.readable());
        let advice = "check timestamp_url under [evidence], and run: yearbook timestamp";
        Problem::new(ProblemKind::Evidence, "timestamps", 24 * HOUR, "timestamps are delayed", &what, advice)
    }))
}

/// Lost rules, an index that is not whole, an erasure that waits, and a takedown's content at a new address.
fn of_custody(Appliance { archive, .. }: &Appliance) -> Vec<Problem> {
    let mut problems = Vec::new();
    if let Err(Error::RulesLost { path, problem }) = archive.rules.in_force() {
        let what = format!(
            "{} {problem}. Nothing is shown and nothing is backed up until the rules are back.",
            path.display()
        );
        problems.push(Problem::new(
            ProblemKind::Rules,
            "",
            0,
            "they are lost, so nothing is shown",
            &what,
            "run: yearbook restore",
        ));
    }
    if !archive.indexing.is_complete() {
        let warcs = archive.holdings().map(|holdings| holdings.warcs).unwrap_or_default();
        let done = warcs.iter().filter(|warc| Some(warc.ledger.indexed) >= warc.bytes).count();
        let what = format!(
            "The index is being rebuilt, and has {done} of {}. Nothing is shown until it is done.",
            count(warcs.len() as u64, "WARC")
        );
        let advice = "nothing, if that number grows. If it does not, look at the log and at the free disk space.";
        problems.push(Problem::new(ProblemKind::Index, "", HOUR, "it is being rebuilt", &what, advice));
    }
    let damaged = archive.erasure.blocked_by();
    if !damaged.is_empty() {
        let what = "An erasure is not finished.";
        problems.push(Problem::new(
            ProblemKind::Erasure,
            "",
            0,
            "it waits for a repair",
            what,
            &waiting_erasure(&damaged),
        ));
    }
    let matches = archive.takedowns.later_matches().unwrap_or_default();
    if !matches.is_empty() {
        let (urls, named) = (count(matches.len() as u64, "URL"), matches.iter().take(MAX_FILES_NAMED));
        let named: String = named.map(|found| format!("\n{found}")).collect();
        let what = format!("What was taken down has appeared at {urls}, and is hidden there.{named}");
        let advice = "see all with yearbook rules. To confirm them, run the original command again; to show one, run: yearbook unhide URL";
        problems.push(Problem::new(
            ProblemKind::Takedown,
            &urls,
            0,
            &format!("its content has appeared at {urls}"),
            &what,
            advice,
        ));
    }
    problems
}

fn of_the_cluster(appliance: &Appliance) -> anyhow::Result<Option<Problem>> {
    let Some(lag) = appliance.archive.replica.lag()? else { return Ok(None) };
    let erased = if lag.holds_erased { " It may still hold what was erased." } else { "" };
    Ok(lag.error.map(|SyncError { reason, since }| {
        let what = format!("Sending has failed since {}: {reason}.{erased}", since.readable());
        Problem::new(
            ProblemKind::Cluster,
            "",
            HOUR,
            "the search cluster cannot be updated",
            &what,
            "fix the cause. The cluster then catches up automatically, and nothing is lost.",
        )
    }))
}

fn of_backups(appliance: &Appliance) -> Vec<Problem> {
    let set = appliance.settings().backup.to.as_ref().map(ToString::to_string);
    let problem = |(place, status): (String, backup::BackupStatus)| {
        let last = status.succeeded.map_or("There has been no complete backup yet.".into(), |time| {
            format!("The last complete backup was on {}.", time.date())
        });
        let advice = format!("fix the cause, and run: yearbook backup {place}");
        match &status.error {
            _ if appliance.archive.backups.is_read_only(&status) => Some(Problem::new(
                ProblemKind::Backup,
                &format!("read-only {place}"),
                0,
                "this data folder only reads it",
                &format!("This data folder does not write to the backup in {place}."),
                &format!("for a rehearsal, that is expected. {}", backup::read_only_notice(&place)),
            )),
            Some(error) if set.as_ref() == Some(&place) => Some(Problem::new(
                ProblemKind::Backup,
                &place,
                0,
                "it has failed",
                &format!("The backup to {place} has failed: {error}\n{last} It is tried again each hour."),
                &advice,
            )),
            _ if appliance.archive.backups.awaits_an_erasure(&status) => {
                let advice = format!(
                    "run: yearbook backup {place}\nIf that backup no longer exists, remove it from custody/backups.json."
                );
                Some(Problem::new(
                    ProblemKind::Backup,
                    &place,
                    24 * HOUR,
                    "an erasure has not reached a backup",
                    &format!("The backup in {place} may still hold what was erased. {last}"),
                    &advice,
                ))
            }
            _ => None,
        }
    };
    let mut statuses = backup::statuses(appliance.folder());
    set.iter().for_each(|place| _ = statuses.entry(place.clone()).or_default());
    statuses.into_iter().filter_map(problem).collect()
}

fn of_a_collection(appliance: &Appliance, name: &Name) -> anyhow::Result<Option<Problem>> {
    let (folder, settings, run) = (appliance.folder(), appliance.settings(), appliance.crawls.of(name));
    let crawls = history::crawls(folder, name.as_str())?;
    if let Some(crawl) =
        crawls.last().filter(|crawl| crawl.state == State::Unfinished && (crawl.paused || run.is_some()))
    {
        let (why, advice) = match run.is_some_and(|run| run.progress().activity == Activity::WaitingForDiskSpace) {
            _ if crawl.paused => ("is paused", "resume it or cancel it, under Crawls or with yearbook resume."),
            true => ("waits for disk space", "free some disk space. The crawl then continues automatically."),
            false => return Ok(None),
        };
        let what =
            format!("The crawl {} {why}, and has been for days. What changes meanwhile is not archived.", crawl.id);
        return Ok(Some(Problem::new(
            ProblemKind::Paused,
            &crawl.id,
            PAUSE_SECONDS,
            &format!("the crawl of {name} {why}"),
            &what,
            advice,
        )));
    }
    let now = Local::now();
    let due =
        next_run(&settings.of(name).schedule, &crawls, &now).filter(|due| *due <= now && appliance.address.is_some());
    let why = match collection::seeds(folder, name) {
        Err(error) => format!("{error:#}"),
        Ok(_) if appliance.is_retired(name) => return Ok(None),
        Ok(list) if !list.has_seeds() && crawls.is_empty() => return Ok(None),
        Ok(list) if !list.has_seeds() => format!(
            "seeds/{name}.txt is gone or has no seeds. If that is meant, set schedule = \"never\" under [collection.{name}]"
        ),
        Ok(_) => appliance.crawls.last_error(name).unwrap_or("it has not started".into()),
    };
    Ok(due.map(|due| {
        let what =
            format!("The crawl of {name} is due (since {} or before), and is not running: {why}", local_time(&due));
        Problem::new(
            ProblemKind::Missed,
            name.as_str(),
            HOUR,
            &format!("the crawl of {name} cannot run"),
            &what,
            "fix the cause. The crawl then starts automatically.",
        )
    }))
}
