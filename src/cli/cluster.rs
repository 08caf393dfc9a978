//! Brings the search cluster up to date after a command, with progress on the console.

use yearbook_formats::quantity::count;

use super::console::{Console, Progress};
use crate::service::appliance::Appliance;
use crate::service::cluster::abandoned;

/// After a command that has changed the index. Returns whether the cluster, if there is one, has it all.
pub fn catch_up(appliance: &Appliance, console: &mut dyn Console) -> bool {
    // A first filling takes hours, and a server does that by itself.
    let is_awaited = appliance.address.is_none()
        || appliance.archive.replica.lag().is_ok_and(|lag| lag.is_some_and(|lag| lag.level_at.is_some()));
    let sent = appliance.archive.replica.sync(&mut |remaining| {
        let (summary, activity) =
            (format!("{} to send", count(remaining as u64, "version")), "the search cluster".into());
        is_awaited
            && console.progress(&Progress { done: 0, total: 0, summary, activity }).is_ok()
            && !appliance.stop.is_cancelled()
    });
    console.end_progress();
    sent.inspect_err(|error| console.note(&format!("{error}; a running server or the next crawl will try again")))
        .is_ok()
}

/// Before an erasure is reported as done. Returns whether no cluster holds what was erased.
pub fn pass_on_erasures(appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<bool> {
    if appliance.archive.replica.lag()?.is_none() {
        abandoned(&appliance.archive)?.iter().for_each(|line| console.note(line));
        return Ok(true);
    }
    console.note("erasing in the search cluster, which takes 1 or 2 minutes");
    let is_done = catch_up(appliance, console) && appliance.archive.replica.lag()?.is_none_or(|lag| !lag.holds_erased);
    abandoned(&appliance.archive)?.iter().for_each(|line| console.note(line));
    if !is_done {
        console.error("the erasure is not finished in the search cluster; no search shows the captures meanwhile");
    }
    Ok(is_done)
}
