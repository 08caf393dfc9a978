//! How a URL that was found enters the frontier. One that is found again keeps the best of the ways that led to it.

use rusqlite::{OptionalExtension, Row, params};
use url::Url;
use yearbook_formats::digest::fingerprint;

use super::tallies::Tally;
use super::{Frontier, url_in, variant_in};
use crate::error::Result;
use crate::model::candidate::{Anonymity, Candidate, Confidence, LinkSign, Need};
use crate::model::outcome::{Cause, Failure};

pub enum Enqueued {
    Queued,
    /// It is refused, and had not been before.
    Refused,
    /// It has been fetched, and redirected to a URL that should now be enqueued in this better way too. With
    /// the anonymity that it was fetched with.
    Redirects(Url, Anonymity),
    Known,
}

impl Frontier {
    pub fn enqueue(&self, candidate: &Candidate, refusal: Option<&Failure>) -> Result<Enqueued> {
        let known = |row: &Row<'_>| {
            Ok((
                row.get(0)?,
                row.get::<_, String>(1)?,
                variant_in(row, 2, Need::ALL)?,
                variant_in(row, 3, Confidence::ALL)?,
                url_in(row, 4).ok(),
                variant_in(row, 5, LinkSign::ALL)?,
                variant_in(row, 6, Anonymity::ALL)?,
            ))
        };
        let mut query = self
            .database
            .prepare_cached("SELECT id, state, need, standing, redirect, sign, anonymity FROM urls WHERE url = ?")?;
        let Some((id, state, need, confidence, redirect, sign, anonymity)) =
            query.query_row([candidate.url.as_str()], known).optional()?
        else {
            let id = self.insert(candidate)?;
            return refusal
                .map_or(Ok(Enqueued::Queued), |refusal| self.mark_failed(id, refusal).map(|()| Enqueued::Refused));
        };
        if let Some(refusal) = refusal {
            let (is_unsafe, was_a_guess) = (refusal.cause == Cause::UnsafeLink, confidence == Confidence::Guess);
            // The report weighs all the evidence for a skip, in whichever order it came.
            if is_unsafe && state == "rejected" && candidate.confidence < confidence {
                self.run("UPDATE urls SET standing = ? WHERE id = ?", params![candidate.confidence as u8, id])?;
            }
            let binds = match candidate.sign {
                LinkSign::ForMachines => was_a_guess && state != "rejected" && sign != LinkSign::Passed,
                LinkSign::Invites => is_unsafe && sign < LinkSign::Invites && (was_a_guess || state == "rejected"),
                own => is_unsafe && own.is_binding() && own >= sign,
            };
            if !binds || state == "done" {
                return Ok(Enqueued::Known);
            }
            self.run("UPDATE urls SET sign = ? WHERE id = ?", params![candidate.sign as u8, id])?;
            self.mark_failed(id, refusal)?;
            return Ok(if state == "rejected" { Enqueued::Known } else { Enqueued::Refused });
        }
        if state == "rejected" && !overrules(candidate, sign) {
            return Ok(Enqueued::Known);
        }
        // An unsafe link that a curator has allowed is still fetched as one, and what a script loads stays wanted.
        if candidate.sign > sign && (candidate.sign.is_binding() || candidate.sign == LinkSign::Passed) {
            self.run("UPDATE urls SET sign = ? WHERE id = ?", params![candidate.sign as u8, id])?;
        }
        let becomes_ordinary = anonymity == Anonymity::Inherited && !candidate.is_anonymous();
        let is_better = candidate.need > need || candidate.confidence < confidence || becomes_ordinary;
        if !is_better && state != "rejected" {
            return Ok(Enqueued::Known);
        }
        let (need, confidence, sign, anonymity) = if state == "rejected" {
            (candidate.need, candidate.confidence, candidate.sign, candidate.anonymity)
        } else {
            (need.max(candidate.need), confidence.min(candidate.confidence), sign.max(candidate.sign), anonymity)
        };
        self.run(
            "UPDATE urls SET via = ?, hops = ?, depth = min(depth, ?), need = ?, abroad = ?, standing = ?, parent = ?, sign = ?, anonymity = ? WHERE id = ?",
            params![candidate.via.as_ref().map(Url::as_str), candidate.hops, candidate.depth, need as u8, candidate.foreign, confidence as u8, candidate.parent, sign as u8, anonymity as u8, id],
        )?;
        if becomes_ordinary && self.end_anonymity(id, candidate.priority)? {
            return Ok(Enqueued::Queued);
        }
        Ok(match self.requeue("id = ? AND state IN ('rejected', 'parked')", [id])?.is_empty() {
            true => redirect.map_or(Enqueued::Known, |target| Enqueued::Redirects(target, anonymity)),
            false => Enqueued::Queued,
        })
    }

    /// Notes something about a URL. The key is a hash, so that an erasure leaves no address in the tallies.
    pub fn flag(&self, kind: Tally, url: &Url) -> Result<()> {
        self.count(kind, &key_of(url), 1)
    }

    pub fn is_flagged(&self, kind: Tally, url: &Url) -> Result<bool> {
        Ok(self.tally(kind, &key_of(url))? > 0)
    }

    fn insert(&self, candidate: &Candidate) -> Result<i64> {
        let Candidate { url, via, hops, depth, need, foreign, confidence, priority, parent, sign, anonymity } =
            candidate;
        self.run(
            "INSERT INTO urls (url, origin, via, hops, depth, need, abroad, standing, priority, parent, sign, anonymity, state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'queued')",
            params![url.as_str(), candidate.origin(), via.as_ref().map(Url::as_str), hops, depth, *need as u8, foreign, *confidence as u8, priority.0, parent, *sign as u8, *anonymity as u8],
        )?;
        self.pending.update(|pending| pending + 1);
        Ok(self.database.last_insert_rowid())
    }
}

/// Whether a candidate that the scope accepts outweighs what a page said of the URL when it was rejected.
fn overrules(candidate: &Candidate, earlier: LinkSign) -> bool {
    match earlier {
        // The scope accepts such a link only where a curator has allowed it.
        LinkSign::Acts | LinkSign::Commands => candidate.hops.is_empty() || candidate.sign.is_binding(),
        LinkSign::ForMachines if candidate.sign == LinkSign::Passed => true,
        // A guess does not, nor the bare fact that an earlier crawl fetched it.
        LinkSign::ForMachines | LinkSign::Invites => {
            let is_linked = candidate.confidence != Confidence::Guess && candidate.via.is_some();
            is_linked || candidate.is_seed() || candidate.is_vouched_for()
        }
        LinkSign::Neutral | LinkSign::Passed | LinkSign::Describes => true,
    }
}

fn key_of(url: &Url) -> String {
    format!("{:x}", fingerprint(&[url.as_str().as_bytes()]))
}
