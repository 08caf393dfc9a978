//! Which records an erasure removes, and which revisits of other URLs must change so as to outlive their originals.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io;

use url::Url;

use crate::custody::InForce;
use crate::restate::{Pointer, digest_label, named_by};
use crate::warc::field;
use crate::{Capture, Kind, Location, Result, Timestamp, View};

const COMPANION_SECONDS: u64 = 15 * 60;

pub enum Change {
    Remove,
    /// The earliest revisit of a payload whose original goes becomes a response.
    Promote(Capture),
    /// The later ones point at that, unless the payload was lost already.
    Repoint(Capture, Option<Pointer>),
}

pub struct Plan<'a> {
    pub rules: &'a InForce,
    /// How many are removed.
    pub captures: usize,
    pub changes: BTreeMap<Location, Change>,
}

/// The indexed records that the rules erase, each with its capture if it is one.
pub fn doomed(view: &View, rules: &InForce) -> Result<BTreeMap<Location, Option<Capture>>> {
    let mut doomed = BTreeMap::new();
    for rule in rules.rules.takedowns.iter().filter(|rule| rule.effect.erases()) {
        for row in view.scan(&rule.urls.url, rule.urls.reach) {
            let (_, capture) = row?;
            doomed.extend(rule.period.contains(capture.time).then(|| (capture.location.clone(), Some(capture))));
        }
        for prefix in rule.urls.prefixes() {
            for (url, time, location) in view.snapshot.companions(&prefix)? {
                doomed.extend(erases_a_companion(view, rules, &url, time)?.then_some((location, None)));
            }
        }
    }
    Ok(doomed)
}

/// A request, a screenshot or the like is dated a little before or after its capture. So one that is just outside an
/// erased period goes too, unless a capture that stays is as near.
pub fn erases_a_companion(view: &View, rules: &InForce, url: &Url, time: Timestamp) -> Result<bool> {
    let distances =
        rules.about(url).into_iter().filter(|rule| rule.effect.erases()).map(|rule| rule.period.distance_to(time));
    let Some(distance) = distances.min().filter(|seconds| *seconds <= COMPANION_SECONDS) else { return Ok(false) };
    let is_its_own =
        |capture: &Capture| capture.time.0.abs_diff(time.0) <= distance && !rules.erases(url, capture.time);
    Ok(distance == 0 || !view.captures(url)?.iter().any(is_its_own))
}

impl<'a> Plan<'a> {
    pub fn new(view: &View, rules: &'a InForce) -> Result<Self> {
        let doomed = doomed(view, rules)?;
        let captures = || doomed.values().flatten().filter(|capture| capture.size > 0);
        let digests: HashSet<_> = captures().filter_map(|capture| capture.digest).collect();
        let originals: HashSet<_> =
            captures().filter(|capture| capture.kind != Kind::Revisit).filter_map(|capture| capture.digest).collect();

        let mut revisits = Vec::new();
        for key in view
            .snapshot
            .keys_where(|segment, document| segment.digest(document).is_some_and(|digest| digests.contains(&digest)))?
        {
            let repeats = |capture: &Capture| {
                capture.kind == Kind::Revisit && capture.digest.is_some_and(|digest| digests.contains(&digest))
            };
            revisits.extend(
                view.captures_with_keys([key])?
                    .into_iter()
                    .filter(|capture| repeats(capture) && !doomed.contains_key(&capture.location)),
            );
        }
        revisits.sort_by(|a, b| a.order().cmp(&b.order()));

        let (mut changes, mut promoted) = (BTreeMap::new(), HashMap::new());
        for revisit in revisits {
            // One that cannot be read is lost already, and is left for `verify` to tell of.
            let Ok(header) = view.header(&revisit) else { continue };
            let loses_its_original = revisit.digest.is_some_and(|digest| originals.contains(&digest));
            let depends = match named_by(&header) {
                Some((url, time)) if rules.erases(&url, time) => true,
                Some((url, time)) => loses_its_original && !holds_an_original(view, &url, time, &revisit)?,
                None => loses_its_original,
            };
            if !depends {
                continue;
            }
            let payload = (revisit.digest, header.fields.get(field::STRONG_DIGEST).map(String::from));
            let is_readable =
                || view.open(&revisit).is_ok_and(|mut message| io::copy(&mut message.payload, &mut io::sink()).is_ok());
            let change = match promoted.get(&payload) {
                Some(pointer) => Change::Repoint(revisit.clone(), Option::clone(pointer)),
                None if is_readable() => {
                    promoted.insert(payload, Some(Pointer::to(&header, &digest_label(&revisit))));
                    Change::Promote(revisit.clone())
                }
                None => Change::Repoint(revisit.clone(), None),
            };
            changes.insert(revisit.location, change);
        }
        let captures = doomed.values().flatten().count();
        changes.extend(doomed.into_keys().map(|location| (location, Change::Remove)));
        Ok(Self { rules, captures, changes })
    }

    pub fn warcs(&self) -> BTreeSet<&str> {
        self.changes.keys().map(|location| &*location.warc).collect()
    }
}

/// Whether the capture that a revisit names is there, with the payload.
fn holds_an_original(view: &View, url: &Url, time: Timestamp, revisit: &Capture) -> Result<bool> {
    Ok(view
        .history(url)?
        .iter()
        .any(|named| named.time == time && named.kind != Kind::Revisit && named.digest == revisit.digest))
}
