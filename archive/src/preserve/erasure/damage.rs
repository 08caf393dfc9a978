//! An erasure rewrites files and hands shared payloads on, and can do both without loss only among intact files. So
//! an order that depends on a damaged one waits, with its captures hidden, while the others go ahead.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use yearbook_formats::time::Timestamp;
use yearbook_formats::warc::Members;

use super::Erasure;
use super::plan::{ErasurePlan, is_due};
use crate::access::rules::{Effect, Hold, InForce, Rule, Rules};
use crate::access::takedown::{Preview, TakedownOrder};
use crate::error::{At, Result};
use crate::store::capture::Capture;
use crate::store::checksums;

/// What stands in the way of an erasure, and what going ahead would cost.
#[derive(Debug, Default, Serialize)]
pub struct Damage {
    /// The files that it depends on, and that are damaged or missing.
    pub warcs: BTreeSet<String>,
    /// The captures of other URLs that cannot be read for that. A repair can no longer be counted on to bring them back.
    pub captures: Vec<Capture>,
}

/// Which files have been found intact, during one erasure.
#[derive(Default)]
pub(super) struct Checks(HashMap<String, bool>);

impl Checks {
    pub fn found_sound(&self, warc: &str) -> bool {
        self.0.get(warc) == Some(&true)
    }
}

fn in_force(takedowns: Vec<Rule>, holds: &[Hold]) -> InForce {
    InForce::new(Rules { takedowns, holds: holds.into(), ..Rules::default() }, Timestamp::now())
}

impl Erasure {
    /// The damaged or missing files that erasures were waiting for when they were last tried.
    pub fn blocked_by(&self) -> BTreeSet<String> {
        self.blocked_by.lock().clone()
    }

    /// Reads every file that an order's erasure would depend on.
    pub fn blocking_damage(&self, order: &TakedownOrder, preview: &Preview) -> Result<Damage> {
        let (view, rules) =
            (self.indexer.unfiltered(), in_force(preview.rules_for(order, Effect::Erasing, "", ""), &[]));
        let plan = ErasurePlan::new(&view, &rules)?;
        let warcs = self.damaged_among(&plan, &mut Checks::default(), true)?;
        let keys = view.snapshot.keys_in(&warcs.iter().map(String::as_str).collect::<Vec<_>>())?;
        let mut captures = view.index().captures_with_keys(keys)?;
        captures.retain(|capture| warcs.contains(&*capture.location.warc));
        captures.extend(plan.heirs.iter().filter(|heir| !warcs.contains(&*heir.location.warc)).cloned());
        captures
            .retain(|capture| !plan.removes(capture) && capture.digest.is_some() && !view.records.can_read(capture));
        Ok(Damage { warcs, captures })
    }

    /// The rules of the orders that can go ahead, if any of those has work to do. The files that the others wait for
    /// are noted. The order with the id `despite_damage` waits for none.
    pub(super) fn ready_to_erase(&self, checks: &mut Checks, despite_damage: Option<&str>) -> Result<Option<InForce>> {
        let (view, all) = (self.indexer.unfiltered(), self.rules_not_held()?);
        let (mut ready, mut waited_for) = (all.rules.takedowns.clone(), BTreeSet::new());
        if !self.damaged_among(&ErasurePlan::new(&view, &all)?, checks, false)?.is_empty() {
            ready.clear();
            for order in all.rules.orders().into_iter().filter(|order| order[0].effect.erases()) {
                let own = in_force(order.into_iter().cloned().collect(), &all.rules.holds);
                let may_wait = despite_damage != Some(&own.rules.takedowns[0].id) && is_due(&view, &own)?;
                let damaged = if may_wait {
                    self.damaged_among(&ErasurePlan::new(&view, &own)?, checks, false)?
                } else {
                    BTreeSet::new()
                };
                ready.extend(own.rules.takedowns.into_iter().filter(|_| damaged.is_empty()));
                waited_for.extend(damaged);
            }
        }
        *self.blocked_by.lock() = waited_for;
        let ready = in_force(ready, &all.rules.holds);
        Ok(is_due(&view, &ready)?.then_some(ready))
    }

    /// Unless it is to find `all`, it stops at the files that are known to be damaged, so that waiting costs little.
    fn damaged_among(&self, plan: &ErasurePlan<'_>, checks: &mut Checks, all: bool) -> Result<BTreeSet<String>> {
        let mut warcs: BTreeSet<String> = plan.depends_on().map(String::from).collect();
        warcs.extend(self.unread_warcs()?);
        let known: BTreeSet<String> = self.fixity.schedule().damaged().map(|finding| finding.warc.clone()).collect();
        let mut damaged = BTreeSet::new();
        for group in [&warcs & &known, &warcs - &known] {
            if !all && !damaged.is_empty() {
                break;
            }
            for warc in group {
                let is_sound = checks.0.get(&warc).copied().map_or_else(|| self.is_sound(&warc), Ok)?;
                if checks.0.insert(warc.clone(), is_sound).is_none() && is_sound == known.contains(&warc) {
                    self.fixity.note(&warc, is_sound);
                }
                damaged.extend((!is_sound).then_some(warc));
            }
        }
        Ok(damaged)
    }

    /// The files of which the index does not know all that they held, since they were damaged or missing when it was
    /// made. Any erasure may depend on them.
    fn unread_warcs(&self) -> Result<Vec<String>> {
        let mut unread = Vec::new();
        for warc in checksums::all(&self.store.folder)?.by_name.keys() {
            let entry = self.indexer.index().ledger.entry(warc)?;
            let is_missing = entry.indexed == 0 && self.store.folder.read_warc(warc).is_err();
            unread.extend((is_missing || entry.was_damaged).then_some(entry.warc));
        }
        Ok(unread)
    }

    /// Reindexes the files that were damaged when they were indexed, and have been repaired since.
    pub(crate) fn index_repaired_warcs(&self) -> Result<()> {
        for entry in self.indexer.index().ledger.entries()?.into_iter().filter(|entry| entry.was_damaged) {
            if self.is_sound(&entry.warc)? {
                self.indexer.replace(&[&entry.warc], &[])?;
                self.store.recorder.enqueue_sealed_warcs()?;
                self.indexer.settle(&mut |_| {})?;
            }
        }
        Ok(())
    }

    /// One without a checksum is if all its records are. One that is still being written is taken to be.
    fn is_sound(&self, warc: &str) -> Result<bool> {
        let Ok((file, path)) = self.store.folder.read_warc(warc) else { return Ok(false) };
        if path != self.store.folder.sealed_path(warc) {
            return Ok(true);
        }
        if checksums::all(&self.store.folder)?.by_name.contains_key(warc) {
            return Ok(!checksums::has_changed(&self.store.folder, warc));
        }
        let length = file.metadata().at(&path)?.len();
        let mut members = Members::new(file, path, 0..length)?;
        Ok(std::iter::from_fn(|| members.next(|_| Ok(()))).all(|member| member.is_ok()))
    }
}
