//! Imports another data folder: its WARCs with their shards, so that no text is read again.

use std::collections::HashSet;
use std::path::Path;

use yearbook_formats::time::Timestamp;

use super::Importer;
use crate::access::audit::AuditEntry;
use crate::access::rules::{Effect, Rule, Rules, rules_in};
use crate::error::{At, Result};
use crate::preserve::shares::{Share, ShareCounts};
use crate::store::{checksums, durable};

/// What came of one data folder.
#[derive(Clone, Debug, Default)]
pub struct Attached {
    /// How many were copied in.
    pub warcs: usize,
    /// How many those hold.
    pub captures: u64,
    /// Its WARCs that were indexed here already or, in a rebuild, are not the archive's.
    pub passed_over: usize,
    /// Its takedowns that now hold here.
    pub hidden: Vec<Rule>,
}

impl Importer {
    /// Copies in the WARCs of another data folder, with their shards and its takedowns. That folder is only read.
    pub fn attach(&self, source: &Path, by: &str) -> Result<Attached> {
        self.indexing.catch_up()?;
        let (share, name) = (Share::copy(source, &self.store.folder)?, source.display().to_string());
        let rules = rules_in(&share.source)?;
        let sealed = self.store.sealed()?;
        let (mut new, held): (_, HashSet<_>) = (Vec::new(), sealed.warcs.values().flatten().collect());
        for (warc, length) in share.warcs()? {
            let checksum = share.checksum(&warc)?;
            let is_known =
                sealed.warcs.contains_key(&warc) || held.contains(&checksum) || sealed.has_superseded(&warc, None);
            if !share.is_held(&self.store.folder, &sealed, &warc, length)? && !is_known {
                new.push((warc, length, checksum));
            }
        }
        // Drafts until all are here and intact, since a crawl may index a file as soon as it has its name.
        let drafts =
            new.iter().map(|(warc, length, checksum)| share.draft(&self.store.folder, warc, *length, checksum));
        let drafts = drafts.collect::<Result<Vec<_>>>()?;
        self.rules.restrict(rules.intranets.keys().map(String::as_str).filter(|_| !new.is_empty()))?;
        let restricted = rules.departments.iter().filter(|(_, own)| own.is_restricted && !new.is_empty());
        self.rules.change_departments(restricted.map(|(name, _)| name), by, |own| own.is_restricted = true)?;
        let hidden = if new.is_empty() { Vec::new() } else { self.hide_as_in(rules, by, &name)? };
        if !new.is_empty() {
            self.audit.record(
                AuditEntry::new(by, "import", &name).with_detail(format!("files: {}, with their shards", new.len())),
            )?;
        }
        let attached = {
            let _alone = (self.generations.lock(), self.store.lock_files());
            self.indexer.attach(&share.index, |index| {
                for ((warc, _, checksum), draft) in new.iter().zip(drafts) {
                    checksums::record(&self.store.folder, warc, checksum)?;
                    durable::rename(
                        &draft.keep().at(self.store.folder.spool())?,
                        &self.store.folder.sealed_path(warc),
                    )?;
                }
                let names: HashSet<&str> = new.iter().map(|(warc, ..)| &**warc).collect();
                share.cut_down(index, |warc| names.contains(warc))
            })
        };
        let ShareCounts { warcs, captures, passed_over } =
            attached.or_else(|error| self.store.recorder.seal_open_warc().and(Err(error)))?;
        self.erasure.finish().map(|()| Attached { warcs, captures, passed_over, hidden })
    }

    /// What a share hides stays hidden. What it has erased is not in it, and nothing here is erased on its word.
    fn hide_as_in(&self, mut rules: Rules, by: &str, source: &str) -> Result<Vec<Rule>> {
        rules.takedowns.retain(|rule| rule.effect != Effect::Erased && !rule.effect.is_over(Timestamp::now()));
        rules.hide_in_place_of_erasing(|_| true);
        let mut new = Vec::new();
        self.rules.change(|own| {
            new = rules.beyond(own).into_iter().cloned().collect();
            own.add(new.clone());
            (!new.is_empty())
                .then(|| AuditEntry::new(by, "restore rules", source).with_detail(format!("takedowns: {}", new.len())))
        })?;
        Ok(new)
    }
}
