//! RFC 3161 timestamps, by which a stranger can check a capture without trusting whoever can write the data folder.
//!
//! One timestamp covers a Merkle tree of all the files that are new, and of the audit trail. Each file has a tree of its
//! own, with a leaf for each capture. So one capture is proved without the others, and whatever becomes of them.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Context;
use data_encoding::BASE64;
use parking_lot::Mutex;
use yearbook_formats::digest::fingerprint;
use yearbook_formats::time::Timestamp;

use crate::access::audit::{self, AuditTrail};
use crate::access::secrets::new_secret;
use crate::error::Result;
use crate::index::indexer::Indexer;
use crate::index::records::Records;
use crate::query::proof::{is_missing_from, leaf};
use crate::store::capture::Capture;
use crate::store::names::is_replacement;
use crate::store::stamps::{self, Stamp, StampedWarc, rfc3161, tree};
use crate::store::{Store, checksums, durable};

/// Gets timestamps, and checks the archive against them.
pub struct Timestamps {
    store: Arc<Store>,
    indexer: Arc<Indexer>,
    audit: Arc<AuditTrail>,
    requesting: Mutex<()>,
}

/// What no timestamp covers yet.
pub struct Unstamped {
    /// The names and checksums of sealed files.
    pub warcs: Vec<(String, String)>,
    /// The audit trail has new entries.
    pub has_acts: bool,
    /// When the last timestamp was requested, by this machine's clock.
    pub last: Option<Timestamp>,
}

impl Timestamps {
    pub(crate) fn new(store: Arc<Store>, indexer: Arc<Indexer>, audit: Arc<AuditTrail>) -> Self {
        Self { store, indexer, audit, requesting: Mutex::default() }
    }

    /// It reads no WARC.
    pub fn unstamped(&self) -> Result<Unstamped> {
        let (folder, all) = (&self.store.folder, stamps::all(&self.store.folder)?);
        let sound = || all.iter().filter_map(|(_, stamp)| stamp.as_ref().ok());
        let stamped: HashSet<_> = sound().flat_map(|own| &own.warcs).map(|own| (&own.name, &own.sha256)).collect();
        // A file that an erasure made from a damaged one has that one's checksum, and is waiting for its repair.
        let handed_on: HashSet<String> =
            checksums::replaced(folder)?.into_iter().map(|(_, checksum)| checksum).collect();
        let mut warcs = Vec::from_iter(checksums::all(folder)?.by_name.clone());
        warcs.retain(|(name, checksum)| !stamped.contains(&(name, checksum)) && !handed_on.contains(checksum));
        let has_acts = self.audit.last_hash()?.is_some_and(|end| sound().all(|own| own.audit != end));
        Ok(Unstamped { warcs, has_acts, last: sound().map(|own| own.requested).max() })
    }

    /// Gets one timestamp for all that has none. `ask` sends a request to the authority, and returns its reply. Returns
    /// the signed time and the number of files, or `None` if there was nothing to cover.
    pub fn request(
        &self,
        authority: &str,
        ask: impl FnOnce(Vec<u8>) -> anyhow::Result<Vec<u8>>,
    ) -> anyhow::Result<Option<(Timestamp, usize)>> {
        let (_one_at_a_time, folder) = (self.requesting.lock(), stamps::folder_of(&self.store.folder));
        let (Unstamped { warcs: new, has_acts, .. }, mut warcs) = (self.unstamped()?, Vec::new());
        durable::create_folder(&folder)?;
        for (name, sha256) in new {
            warcs.extend(self.hashes(&name, &sha256)?.map(|own| StampedWarc {
                name,
                sha256,
                captures: tree::root(own),
            }));
        }
        if warcs.is_empty() && !has_acts {
            return Ok(None);
        }
        let audit = self.audit.last_hash()?.unwrap_or(audit::START.into());
        let mut stamp =
            Stamp { requested: Timestamp::now(), authority: authority.into(), audit, warcs, reply: String::new() };
        let (hash, nonce) = (tree::root(stamp.leaves()), fingerprint(&[new_secret().as_bytes()]));
        let checked = |reply: Vec<u8>| {
            let attested = rfc3161::read(&reply)?;
            attested.check_answers(&hash, nonce).map(|()| (reply, attested.time))
        };
        let (reply, time) = ask(rfc3161::request(&hash, nonce)).and_then(checked).context(authority.to_string())?;
        stamp.reply = BASE64.encode(&reply);
        // The number keeps two of one second in order.
        let number = stamps::all(&self.store.folder)?.len();
        durable::write_json(&folder.join(format!("{time}-{number:06}-{}.json", &hash[..12])), &stamp)?;
        Ok(Some((time, stamp.warcs.len())))
    }

    /// Of the statements of a file's captures, in order. They are saved, so an authority that is down costs no second
    /// reading. `None` while the file is not indexed, is missing or is damaged.
    fn hashes(&self, warc: &str, sha256: &str) -> Result<Option<Vec<String>>> {
        let (folder, _not_replaced_meanwhile) = (&self.store.folder, self.store.lock_files());
        let length = folder.sealed_path(warc).metadata().map(|file| file.len()).ok();
        if !self.indexer.index().is_complete() || length != Some(self.indexer.index().ledger.entry(warc)?.indexed) {
            return Ok(None);
        }
        if let Some(saved) = StampedWarc::read_list(folder, sha256)? {
            return Ok(Some(saved));
        }
        if checksums::has_changed(folder, warc) {
            return Ok(None);
        }
        let mut hashes = Vec::new();
        self.each_capture(warc, |records, capture| hashes.push(leaf(records, capture)))?;
        hashes.sort_unstable();
        let bytes = data_encoding::HEXLOWER.decode(hashes.concat().as_bytes()).unwrap_or_default();
        durable::replace(&StampedWarc::list(folder, sha256), |file| file.write_all(&bytes))?;
        Ok(Some(hashes))
    }

    fn each_capture(&self, warc: &str, mut take: impl FnMut(&Records, &Capture)) -> Result<()> {
        let view = self.indexer.unfiltered();
        for key in view.snapshot.keys_in(&[warc])? {
            let captures = view.index().captures_with_keys([key])?;
            captures.iter().filter(|own| &*own.location.warc == warc).for_each(|own| take(&view.records, own));
        }
        Ok(())
    }

    /// When each was requested, oldest first.
    pub fn times(&self) -> Result<Vec<Timestamp>> {
        Ok(stamps::all(&self.store.folder)?.iter().flat_map(|(_, stamp)| stamp).map(|own| own.requested).collect())
    }

    /// The files that do not agree with a timestamp, each with how. That the WARCs have their checksums is for the
    /// caller to check.
    pub(crate) fn disagreements(&self) -> Result<Vec<(String, String)>> {
        let (folder, mut found) = (&self.store.folder, Vec::new());
        let (recorded, replaced) = {
            let _not_replaced_meanwhile = self.store.lock_files();
            (checksums::all(folder)?, checksums::replaced(folder)?)
        };
        for (path, stamp) in stamps::all_anew(folder)?.iter() {
            let Some((stamp, (_, time))) = stamp.as_ref().ok().and_then(|own| Some((own, own.attested()?))) else {
                found.push((path.display().to_string(), "this timestamp is damaged, or has been edited".into()));
                continue;
            };
            for warc in &stamp.warcs {
                if warc.hashes(folder)?.is_none() {
                    let list = StampedWarc::list(folder, &warc.sha256).display().to_string();
                    found.push((list, format!("this list of hashes for {} is damaged or missing", warc.name)));
                }
                let problem = match recorded.by_name.get(&warc.name) {
                    Some(checksum) if *checksum == warc.sha256 => continue,
                    None if replaced.contains(&(warc.name.clone(), warc.sha256.clone())) => continue,
                    Some(_) => "its checksum is not the one",
                    None => "the archive no longer lists it, though it is a file",
                };
                found.push((warc.name.clone(), format!("{problem} that was timestamped on {}", time.readable())));
            }
        }
        // An erasure gives a file another checksum, and leaves its other captures as they were.
        for warc in recorded.by_name.keys().filter(|warc| is_replacement(warc)) {
            let (Some(leaves), mut strangers) = (stamps::first_leaves(folder, warc)?, 0) else { continue };
            self.each_capture(warc, |records, own| strangers += u64::from(is_missing_from(&leaves, records, own)))?;
            let problem = format!("the file that it replaced was timestamped without {strangers} of its captures");
            found.extend((strangers > 0).then(|| (warc.clone(), problem)));
        }
        Ok(found)
    }
}
