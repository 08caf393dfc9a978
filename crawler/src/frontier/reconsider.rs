//! Revising the frontier of a crawl that continues under other rules, or is reopened after its end.

use rusqlite::{OptionalExtension, Row, params};
use url::Url;

use super::{Frontier, QUEUED, Queued, queued_in, readable};
use crate::error::Result;
use crate::model::candidate::{Candidate, LinkSign, Priority};
use crate::model::outcome::{Cause, Failure};

impl Frontier {
    /// Queues the skipped URLs that `accepts` now lets in, and returns why each had been skipped. Those that a curator
    /// has overruled come first in their queues.
    pub fn reconsider(&self, mut accepts: impl FnMut(Candidate, &Failure) -> Result<bool>) -> Result<Vec<Cause>> {
        let sql = format!("SELECT {QUEUED}, cause, subject FROM urls WHERE status <= ?");
        let (mut query, mut accepted) = (self.database.prepare(&sql)?, Vec::new());
        let mut rows = query.query([Cause::Trap.code()])?;
        while let Some(row) = rows.next()? {
            let Some((Queued { id, candidate, .. }, refusal)) = skip_in(row)? else { continue };
            if accepts(candidate, &refusal)? {
                accepted.push((id, refusal.cause));
            }
        }
        for &(id, cause) in &accepted {
            self.requeue("id = ?", [id])?;
            // The frontiers of earlier releases did not keep how a page marked its link.
            if cause == Cause::UnsafeLink {
                self.run("UPDATE urls SET sign = ? WHERE id = ?", params![LinkSign::Acts as u8, id])?;
            }
            if !matches!(cause, Cause::OutOfScope | Cause::Excluded) {
                let first = Priority::NORMAL.0 - 1;
                self.run("UPDATE urls SET priority = min(priority, ?) WHERE id = ?", [first, id])?;
            }
        }
        Ok(accepted.into_iter().map(|(_, cause)| cause).collect())
    }

    /// How a URL was found, if it was.
    pub fn candidate_of(&self, url: &Url) -> Result<Option<Candidate>> {
        let sql = format!("SELECT {} FROM urls WHERE url = ?", readable(QUEUED, &self.database));
        Ok(self.database.query_row(&sql, [url.as_str()], queued_in).optional()?.map(|queued| queued.candidate))
    }

    /// How a URL was found and why it was skipped, if it was.
    pub fn skip_of(&self, url: &Url) -> Result<Option<(Candidate, Failure)>> {
        let sql = format!(
            "SELECT {}, cause, subject FROM urls WHERE url = ? AND status <= ?",
            readable(QUEUED, &self.database)
        );
        let skip = self.database.query_row(&sql, params![url.as_str(), Cause::Trap.code()], skip_in).optional()?;
        Ok(skip.flatten().map(|(queued, refusal)| (queued.candidate, refusal)))
    }

    /// Why URLs of this family were skipped as a trap, if any were.
    pub fn reason_for_trap(&self, family: &str) -> Result<Option<String>> {
        let sql = "SELECT reason FROM urls WHERE state = 'parked' AND subject = ? AND cause = ? LIMIT 1";
        Ok(self.strings(sql, [family, &Cause::Trap.stored_name()])?.pop())
    }

    /// The ids of the queued and waiting URLs that pass a test.
    pub fn pending_where(&self, test: impl Fn(&Candidate) -> bool) -> Result<Vec<i64>> {
        let sql = format!("SELECT {QUEUED} FROM urls WHERE state IN ('queued', 'waiting')");
        let (mut query, mut ids) = (self.database.prepare(&sql)?, Vec::new());
        for queued in query.query_map([], queued_in)? {
            let Queued { id, candidate, .. } = queued?;
            ids.extend(test(&candidate).then_some(id));
        }
        Ok(ids)
    }

    pub fn with_id(&self, id: i64) -> Result<Queued> {
        let sql = format!("SELECT {QUEUED} FROM urls WHERE id = ?");
        Ok(self.database.prepare_cached(&sql)?.query_row([id], queued_in)?)
    }

    /// Empties the queues, and keeps their URLs for [`take_back`](Self::take_back). Meanwhile no URL of an earlier
    /// crawl is carried forward.
    pub fn set_aside(&self) -> Result<()> {
        self.run("UPDATE urls SET state = 'aside' WHERE state IN ('queued', 'waiting')", []).map(drop)
    }

    /// Durably queues the URLs that were set aside.
    pub fn take_back(&self) -> Result<()> {
        if self.database.is_autocommit() {
            self.database.execute_batch("BEGIN")?;
        }
        let mut totals = self.totals()?;
        totals.queued += self.requeue("state = 'aside'", [])?.len() as u64;
        self.checkpoint(&totals)
    }

    /// The URLs that were skipped for one cause under one subject, in order, each with its reason and its page.
    pub fn skipped(&self, cause: Cause, subject: &str) -> Result<Vec<(Url, String, Option<Url>)>> {
        let sql = "SELECT url, reason, via FROM urls WHERE cause = ? AND subject = ? ORDER BY url";
        let read = |row: &Row<'_>| Ok((super::url_in(row, 0)?, row.get(1)?, super::url_in(row, 2).ok()));
        let mut query = self.database.prepare(sql)?;
        Ok(query.query_map(params![cause.stored_name(), subject], read)?.collect::<Result<_, _>>()?)
    }

    /// How each URL was found that was skipped for one cause, in order.
    pub fn for_each_skipped(&self, cause: Cause, mut visit: impl FnMut(Candidate)) -> Result<()> {
        let mut query = self
            .database
            .prepare(&format!("SELECT {} FROM urls WHERE cause = ? ORDER BY id", readable(QUEUED, &self.database)))?;
        query.query_map([cause.stored_name()], queued_in)?.try_for_each(|queued| {
            visit(queued?.candidate);
            Ok(())
        })
    }

    /// Whether any URL that the crawl has come upon passes a test.
    pub fn has_any(&self, test: impl Fn(&Url) -> bool) -> Result<bool> {
        let mut query = self.database.prepare("SELECT url FROM urls")?;
        for url in query.query_map([], |row| super::url_in(row, 0))? {
            if test(&url?) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// `None` for a cause that another version wrote. The refusal has no detail.
fn skip_in(row: &Row<'_>) -> rusqlite::Result<Option<(Queued, Failure)>> {
    let Ok(cause) = serde_json::from_str(&row.get::<_, String>("cause")?) else { return Ok(None) };
    Ok(Some((queued_in(row)?, Failure { subject: row.get("subject")?, ..Failure::new(cause, "") })))
}
