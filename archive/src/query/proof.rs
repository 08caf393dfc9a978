//! What a timestamp proves of one capture, without the rest of its WARC.

use serde::{Deserialize, Serialize};
use yearbook_formats::digest::sha256_hex;
use yearbook_formats::time::Timestamp;

use crate::error::{At, Result};
use crate::index::records::Records;
use crate::store::capture::Capture;
use crate::store::names::lineage;
use crate::store::stamps::{self, tree};

/// What shows anyone that a capture existed at a time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    /// As the authority has signed it.
    pub time: Timestamp,
    /// The host that was asked.
    pub authority: String,
    /// What is proved: the URL, the time, the status and the SHA-256 of the payload.
    pub statement: String,
    /// From the statement's hash to the one that is signed.
    pub path: String,
    /// The authority's reply.
    pub reply: Vec<u8>,
}

/// What is stamped of a capture. It names no other URL, and stays the same when an erasure rewrites a revisit. The
/// record's random id keeps anyone from guessing it from its hash. Its form must never change.
fn statement(records: &Records, capture: &Capture) -> Result<String> {
    let header = records.header(capture)?;
    let sha256 = match header.strong_digest() {
        Some(stated) => stated,
        None => yearbook_formats::digest::Sha256::of(records.open(capture)?.payload).at(records.spool())?,
    };
    let location = capture.is_redirect().then(|| records.open(capture)).transpose()?;
    let facts = [
        ("URL", Some(capture.url.to_string())),
        ("Captured", Some(capture.time.iso())),
        ("Status", Some(capture.status.to_string())),
        ("Location", location.and_then(|own| own.head.fields.get("Location").map(String::from))),
        ("Truncated", capture.truncated.then(|| "yes".into())),
        ("Record", header.fields.get(yearbook_formats::warc::field::RECORD_ID).map(String::from)),
        ("SHA-256", Some(sha256.hex())),
    ];
    let line =
        |(name, value): (&str, Option<String>)| Some(format!("{name}: {}\n", value?.replace(char::is_control, " ")));
    Ok(facts.into_iter().filter_map(line).collect())
}

/// The hash that is stamped for a capture. One without a content, such as a revisit whose original is still to come, is
/// only named, so that it is not later taken for a forgery.
pub(crate) fn leaf(records: &Records, capture: &Capture) -> String {
    let statement = (capture.digest.is_some() && !capture.corrupt).then(|| statement(records, capture).ok());
    statement.flatten().map_or_else(|| leaf_without_content(records, capture), sha256_hex)
}

fn leaf_without_content(records: &Records, capture: &Capture) -> String {
    let header = records.header(capture).ok();
    let id = header.as_ref().and_then(|own| own.fields.get(yearbook_formats::warc::field::RECORD_ID));
    sha256_hex(format!("No content: {} {} {}\n", capture.url, capture.time.iso(), id.unwrap_or_default()))
}

/// Whether the sorted leaves of a file lack a capture that it now has. One that cannot be read is for fixity to report.
pub(crate) fn is_missing_from(leaves: &[String], records: &Records, capture: &Capture) -> bool {
    let has = |leaf: String| leaves.binary_search(&leaf).is_ok();
    // Whether pieces are joined depends on other files.
    let is_its_own = !capture.is_joined() && capture.piece().is_none() && capture.digest.is_some() && !capture.corrupt;
    is_its_own
        && statement(records, capture).is_ok_and(|own| !has(sha256_hex(own)))
        && !has(leaf_without_content(records, capture))
}

/// Whether a capture is not as it was when its file, or one that this has replaced, was first stamped.
pub fn contradicts_its_timestamp(records: &Records, capture: &Capture) -> Result<bool> {
    let first = stamps::first_leaves(records.folder(), &capture.location.warc)?;
    Ok(first.is_some_and(|leaves| is_missing_from(&leaves, records, capture)))
}

/// From the earliest timestamp that covers a capture as it is now, in its file or in one that this has replaced.
pub fn proof(records: &Records, capture: &Capture) -> Result<Option<Proof>> {
    let (folder, mut known) = (records.folder(), None);
    for stamp in stamps::all(folder)?.iter().filter_map(|(_, stamp)| stamp.as_ref().ok()) {
        let relatives = stamp.warcs.iter().enumerate();
        for (place, warc) in relatives.filter(|(_, own)| lineage(&own.name) == lineage(&capture.location.warc)) {
            let Some(statement) = known.get_or_insert_with(|| statement(records, capture).ok()) else {
                return Ok(None);
            };
            let Some(hashes) = warc.hashes(folder)? else { continue };
            if let (Ok(position), Some((reply, time))) =
                (hashes.binary_search(&sha256_hex(&*statement)), stamp.attested())
            {
                let path = tree::path(hashes, position) + &tree::path(stamp.leaves(), 2 * place);
                return Ok(Some(Proof {
                    time,
                    authority: stamp.authority.clone(),
                    statement: statement.clone(),
                    path,
                    reply,
                }));
            }
        }
    }
    Ok(None)
}
