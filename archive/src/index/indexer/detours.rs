//! A temporary redirect that leads on to a sign-in page or a bot challenge says no more about its page than a direct one.
//!
//! Either record may be indexed first, so both look for the other.

use url::Url;
use yearbook_formats::digest::fingerprint;

use super::revisits::entry_at;
use crate::error::Result;
use crate::index::writer::ShardWriter;
use crate::store::capture::{Capture, Obstacle};
use crate::store::folder::DataFolder;

/// A crawl fetches a target once, however many of a host's pages lead there.
const SAME_CRAWL_SECONDS: u64 = 2 * 24 * 3600;

fn turned_away(capture: &Capture) -> Option<Obstacle> {
    capture.obstacle.filter(|obstacle| matches!(obstacle, Obstacle::SignIn | Obstacle::BotChallenge))
}

/// Gives a redirect the obstacle that its target met in the same crawl, if that is indexed.
pub(super) fn inherit(writer: &ShardWriter, capture: &mut Capture, target: &Url) -> Result<()> {
    let distance = |other: &Capture| other.time.0.abs_diff(capture.time.0);
    let nearest = writer.history(target)?.into_iter().rev().min_by_key(distance);
    capture.obstacle = nearest.filter(|other| distance(other) <= SAME_CRAWL_SECONDS).as_ref().and_then(turned_away);
    Ok(())
}

/// Gives a capture's obstacle to the indexed redirects that led to it, and to those that led to them.
pub(super) fn pass_back(folder: &DataFolder, writer: &mut ShardWriter, capture: &Capture) -> Result<()> {
    let Some(obstacle) = turned_away(capture) else { return Ok(()) };
    let mut reached = vec![capture.url.clone()];
    while let Some(target) = reached.pop() {
        for (time, location) in writer.detours_to(fingerprint(&[target.as_bytes()]))? {
            let is_near = time.0.abs_diff(capture.time.0) <= SAME_CRAWL_SECONDS;
            let Some(entry) = is_near.then(|| entry_at(folder, &location)).flatten() else { continue };
            let Some(led_to) = entry.head.as_ref().and_then(|head| head.redirect_target(&entry.url)) else { continue };
            let is_it = |row: &Capture| row.location == location && row.is_a_detour();
            let Some(mut row) = writer.history(&entry.url)?.into_iter().find(is_it) else { continue };
            // Another capture of the target may be nearer to it.
            inherit(writer, &mut row, &led_to)?;
            if row.obstacle == Some(obstacle) {
                reached.push(row.url.clone());
                writer.add_capture(&entry.url, row, &[])?;
            }
        }
    }
    Ok(())
}
