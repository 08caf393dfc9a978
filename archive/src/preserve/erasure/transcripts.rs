//! What OCR has read in a payload goes with the payload's last capture, whichever capture its record refers to.

use std::collections::{BTreeMap, HashSet};

use url::Url;
use yearbook_formats::digest::Sha1;

use super::plan::RecordChange;
use crate::error::Result;
use crate::index::unfiltered::Unfiltered;
use crate::store::capture::{Capture, Location};
use crate::store::transcripts::Standing;

/// Removes the transcripts that no capture will be left for. One that refers to an erased capture, and has another
/// left, is handed to that. `to_erase` has the records that go, each with its capture if it is one.
pub fn changes(
    view: &Unfiltered,
    to_erase: &BTreeMap<Location, Option<Capture>>,
) -> Result<Vec<(Location, RecordChange)>> {
    let erased = || to_erase.values().flatten();
    let pieces: HashSet<_> = erased().filter(|own| own.piece().is_some()).map(|own| (&*own.url, own.digest)).collect();
    let goes = |capture: &Capture| {
        let loses_a_part = |digest| pieces.contains(&(&*capture.url, Some(digest)));
        to_erase.contains_key(&capture.location) || capture.digests_of_parts().any(loses_a_part)
    };
    let mut digests: HashSet<Sha1> = erased().filter_map(|capture| capture.digest).collect();
    for url in pieces.iter().filter_map(|(url, _)| url.parse().ok()).collect::<HashSet<Url>>() {
        digests.extend(view.snapshot.history(&url)?.iter().filter(|own| goes(own)).filter_map(|own| own.digest));
    }
    let mut changes = Vec::new();
    for (reading, location) in view.snapshot.transcripts(None)? {
        let is_named = to_erase.contains_key(&location);
        if !is_named && !digests.contains(&reading.digest) {
            continue;
        }
        let mut heirs = Vec::new();
        for (_, segment, document) in view.snapshot.scans(Some(reading.digest))? {
            let Ok(url) = Url::parse(&segment.contents.url(document)?) else { continue };
            heirs.extend(view.snapshot.history(&url)?.into_iter().filter(|own| own.digest == Some(reading.digest)));
        }
        match heirs.into_iter().find(|own| !goes(own) && view.records.header(own).is_ok()) {
            None => changes.push((location, RecordChange::Remove)),
            // Its pages are simply read again.
            Some(_) if is_named && reading.revision.is(Standing::Part) => {
                changes.push((location, RecordChange::Remove))
            }
            Some(heir) if is_named => changes.push((location, RecordChange::HandOn(heir))),
            Some(_) => {}
        }
    }
    Ok(changes)
}
