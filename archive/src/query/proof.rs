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
pub fn statement(records: &Records, capture: &Capture) -> Result<String> {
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
