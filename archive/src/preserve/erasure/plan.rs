//! Which records an erasure removes, and which revisits of other URLs must change so as to outlive their originals.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use url::Url;
use yearbook_formats::time::Timestamp;
use yearbook_formats::warc::field;

use super::{notes, transcripts};
use crate::access::coverage::implied::key_of;
use crate::access::rules::{Effect, InForce, Relation};
use crate::error::Result;
use crate::index::materialise::{Pointer, digest_label};
use crate::index::unfiltered::Unfiltered;
use crate::store::capture::{Capture, Location, RecordType};

const COMPANION_SECONDS: u64 = 15 * 60;

pub enum RecordChange {
    Remove,
    /// The earliest revisit of a payload whose original goes becomes a response.
    Promote(Capture),
    /// The later ones point at that, unless the payload was lost already.
    Repoint(Capture, Option<Pointer>),
    /// A transcript whose capture goes refers to this other capture of its payload.
    HandOn(Capture),
}

pub struct ErasurePlan<'a> {
    pub rules: &'a InForce,
    /// Those that are removed.
    pub captures: Vec<Capture>,
    pub changes: BTreeMap<Location, RecordChange>,
    /// The revisits that stay and repeat a payload that goes.
    pub heirs: Vec<Capture>,
    /// The files that must be intact besides those that change: they hold an heir that cannot be read, or the other
    /// original that an heir is left with.
    relied_on: BTreeSet<Arc<str>>,
}

/// Whether some rules have anything left to erase.
pub fn is_due(view: &Unfiltered, rules: &InForce) -> Result<bool> {
    Ok(rules.rules.takedowns.iter().any(|rule| rule.effect == Effect::Erasing) || !to_erase(view, rules)?.is_empty())
}

/// The indexed records that the rules erase, each with its capture if it is one.
fn to_erase(view: &Unfiltered, rules: &InForce) -> Result<BTreeMap<Location, Option<Capture>>> {
    let mut to_erase = BTreeMap::new();
    for rule in rules.rules.takedowns.iter().filter(|rule| rule.effect.erases()) {
        to_erase.extend(notes::erased_with(view, rules, rule)?.into_iter().map(|location| (location, None)));
        if rule.relation == Relation::Rendering {
            let page = key_of(rule.urls.url.as_str());
            for key in view.snapshot.keys(&page, usize::MAX)? {
                let rows = view.snapshot.postings(&key)?.rows().into_iter();
                to_erase.extend(
                    rows.filter(|row| row.is_a_rendering() && rule.erases(row.time)).map(|row| (row.location, None)),
                );
            }
            continue;
        }
        for row in view.index().scan(&rule.urls.url, rule.urls.match_type) {
            let (_, capture) = row?;
            to_erase.extend(rule.erases(capture.time).then(|| (capture.location.clone(), Some(capture))));
        }
        for prefix in rule.urls.prefixes() {
            for (url, time, location) in view.snapshot.companions(&prefix)? {
                to_erase.extend(erases_a_companion(view, rules, &url, time)?.then_some((location, None)));
            }
        }
    }
    Ok(to_erase)
}

/// A request, a screenshot or the like is dated a little before or after its capture. So one that is just outside an
/// erased period goes too, unless a capture that stays is as near.
pub fn erases_a_companion(view: &Unfiltered, rules: &InForce, url: &Url, time: Timestamp) -> Result<bool> {
    let distances = rules.about(url).into_iter().filter_map(|rule| rule.distance_from_erased(time));
    let Some(distance) = distances.min().filter(|seconds| *seconds <= COMPANION_SECONDS) else { return Ok(false) };
    let is_its_own =
        |capture: &Capture| capture.time.0.abs_diff(time.0) <= distance && !rules.erases(url, capture.time);
    Ok(distance == 0 || !view.index().captures(url)?.iter().any(is_its_own))
}

impl<'a> ErasurePlan<'a> {
    pub fn new(view: &Unfiltered, rules: &'a InForce) -> Result<Self> {
        let to_erase = to_erase(view, rules)?;
        let captures =
            || to_erase.values().flatten().flat_map(Capture::with_its_first_piece).filter(|capture| capture.size > 0);
        let digests: HashSet<_> = captures().filter_map(|capture| capture.digest).collect();
        let originals: HashSet<_> = captures()
            .filter(|capture| capture.kind != RecordType::Revisit)
            .filter_map(|capture| capture.digest)
            .collect();

        let mut revisits = Vec::new();
        for key in view
            .snapshot
            .keys_where(|segment, document| segment.digest(document).is_some_and(|digest| digests.contains(&digest)))?
        {
            let repeats = |capture: &Capture| {
                capture.kind == RecordType::Revisit && capture.digest.is_some_and(|digest| digests.contains(&digest))
            };
            revisits.extend(
                view.index()
                    .captures_with_keys([key])?
                    .iter()
                    .map(Capture::as_recorded)
                    .filter(|capture| repeats(capture) && !to_erase.contains_key(&capture.location))
                    .cloned(),
            );
        }
        revisits.sort_by(|a, b| a.order().cmp(&b.order()));

        let (mut changes, mut promoted, mut relied_on) = (BTreeMap::new(), HashMap::new(), BTreeSet::new());
        let (mut holders, erased) =
            (HashMap::new(), HashSet::<_>::from_iter(captures().map(|own| (&own.url, own.digest))));
        for revisit in revisits.iter().cloned() {
            let Ok(header) = view.records.header(&revisit) else {
                relied_on.insert(revisit.location.warc);
                continue;
            };
            let loses_its_original = revisit.digest.is_some_and(|digest| originals.contains(&digest));
            let depends = match header.refers_to() {
                Some((url, time)) if rules.erases(&url, time) => true,
                Some(named) if loses_its_original => {
                    let holder = match holders.entry((named, revisit.digest)) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => {
                            let holder = holder_of_the_original(view, &new.key().0, &revisit)?;
                            new.insert(holder)
                        }
                    };
                    relied_on.extend(holder.clone());
                    holder.is_none()
                }
                Some(_) => false,
                // A 304 may say no more than that it repeats its URL's last capture.
                None => {
                    loses_its_original || (header.is_not_modified() && erased.contains(&(&revisit.url, revisit.digest)))
                }
            };
            if !depends {
                continue;
            }
            let payload = (revisit.digest, header.fields.get(field::STRONG_DIGEST).map(String::from));
            let change = match promoted.get(&payload) {
                Some(pointer) => RecordChange::Repoint(revisit.clone(), Option::clone(pointer)),
                None if !revisit.corrupt && view.records.can_read(&revisit) => {
                    promoted.insert(payload, Some(Pointer::to(&header, &digest_label(&revisit))));
                    RecordChange::Promote(revisit.clone())
                }
                None => RecordChange::Repoint(revisit.clone(), None),
            };
            changes.insert(revisit.location, change);
        }
        let mut captures: Vec<Capture> = to_erase.values().flatten().cloned().collect();
        captures.sort_by_key(|capture| capture.time);
        let of_transcripts = transcripts::changes(view, &to_erase)?;
        changes.extend(to_erase.into_keys().map(|location| (location, RecordChange::Remove)).chain(of_transcripts));
        Ok(Self { rules, captures, changes, heirs: revisits, relied_on })
    }

    pub fn warcs(&self) -> BTreeSet<&str> {
        self.changes.keys().map(|location| &*location.warc).collect()
    }

    /// The files that must be intact, or something that it does not erase could be lost.
    pub fn depends_on(&self) -> impl Iterator<Item = &str> {
        self.warcs().into_iter().chain(self.relied_on.iter().map(|warc| &**warc))
    }

    pub fn removes(&self, capture: &Capture) -> bool {
        matches!(self.changes.get(&capture.location), Some(RecordChange::Remove))
    }
}

/// The file of the capture that a revisit names, if that is there with the payload.
fn holder_of_the_original(
    view: &Unfiltered,
    (url, time): &(Url, Timestamp),
    revisit: &Capture,
) -> Result<Option<Arc<str>>> {
    let is_it =
        |named: &&Capture| named.time == *time && named.kind != RecordType::Revisit && named.digest == revisit.digest;
    Ok(view.index().history(url)?.iter().map(Capture::as_recorded).find(is_it).map(|named| named.location.warc.clone()))
}
