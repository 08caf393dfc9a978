//! Phrases that several commands and the log share.

use std::collections::BTreeSet;

use chrono::{DateTime, Local};
use yearbook_archive::preserve::fixity::FixityFinding;
use yearbook_archive::transfer::import::{ImportOutcome, Imported};
use yearbook_formats::quantity::count;

/// In the machine's time zone, as the schedule is.
pub fn local_time(time: &DateTime<Local>) -> String {
    let zone = if time.offset().local_minus_utc() == 0 { "UTC" } else { "(UTC%:z)" };
    time.format(&format!("%a %-d %B %Y, %H:%M {zone}")).to_string()
}

/// One line for each bad record of an imported file.
pub fn bad_records(Imported { source, counts, .. }: &Imported) -> impl Iterator<Item = String> {
    let unlisted = counts.skipped - counts.errors.iter().filter(|record| !record.is_kept).count() as u64;
    let listed = counts.errors.iter().map(move |record| format!("{source}, {record}"));
    listed.chain((unlisted > 0).then(|| format!("{source}: {unlisted} more skipped")))
}

/// Why a file was not imported at all. `None` if it was.
pub fn import_refusal(Imported { source, outcome, .. }: &Imported) -> Option<String> {
    if let ImportOutcome::Refused(reason) = outcome { Some(format!("{source}: {reason}")) } else { None }
}

/// Both of those, for the log and for the list of what needs attention.
pub fn import_errors(file: &Imported) -> impl Iterator<Item = String> {
    bad_records(file).chain(import_refusal(file).map(|refusal| format!("error: {refusal}")))
}

pub fn import_outcome(Imported { source, warc, outcome, counts }: &Imported) -> Option<String> {
    let optional = [
        (counts.erased, "erased at once, by an earlier rule"),
        (counts.held, "more in the archive already"),
        (counts.skipped, "bad, and skipped"),
    ];
    let rest: String =
        optional.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("; {count} {what}")).collect();
    let warc = warc.as_ref().map(|warc| format!(", as {warc}")).unwrap_or_default();
    match outcome {
        ImportOutcome::Added => Some(format!("{source}: {}{warc}{rest}", count(counts.captures, "capture"))),
        ImportOutcome::Duplicate => Some(format!("{source}: already in the archive{warc}")),
        ImportOutcome::Restored => {
            Some(format!("{source}: the archive's copy was damaged or missing, and is restored{warc}"))
        }
        ImportOutcome::Refused(_) => None,
    }
}

pub fn finding(FixityFinding { warc, offset, problem, remedy }: &FixityFinding) -> String {
    let offset = offset.map(|offset| format!(", offset {offset}")).unwrap_or_default();
    format!("{warc}{offset}: {problem}\n  what to do: {remedy}")
}

/// Why erasures wait for some files, and what to do.
pub fn waiting_erasure(warcs: &BTreeSet<String>) -> String {
    let names: Vec<&str> = warcs.iter().take(5).map(String::as_str).collect();
    format!(
        "the erasure depends on {} damaged or missing ({}), and could destroy what other URLs have there. The captures \
         are hidden, and the erasure continues automatically after a repair: yearbook verify --repair, or import the source again. If no \
         repair is possible, run the command again with --despite-damage",
        if warcs.len() == 1 { "a file that is".into() } else { format!("{} files that are", warcs.len()) },
        names.join(", ")
    )
}
