//! The pages whose replay is checked at the end of the crawl, and what came of them.

use rusqlite::{OptionalExtension, Row, params};
use yearbook_formats::time::Timestamp;

use super::{Frontier, QUEUED, Queued, queued_in};
use crate::error::Result;

/// The frontiers of earlier releases lack it.
pub(super) const TABLE: &str = "CREATE TABLE IF NOT EXISTS checks (
    family TEXT PRIMARY KEY,
    page INTEGER NOT NULL, -- the first of the family
    size INTEGER NOT NULL,
    -- waiting, queued, passed (over), sound, broken, or failed (in the browser)
    stage TEXT NOT NULL DEFAULT 'waiting',
    fault TEXT,
    time TEXT              -- of the capture, in JSON
); CREATE INDEX IF NOT EXISTS unchecked ON checks (page) WHERE stage = 'queued'";

/// Of an origin with more families than this, the largest are checked. That bounds the cost of a host at about a minute.
const MAX_CHECKS_OF_AN_ORIGIN: i64 = 40;

/// What came of a check.
pub enum Verdict<'a> {
    /// It was not made.
    Skipped,
    Sound,
    /// With the time of the capture.
    Broken(&'a str, Timestamp),
    /// The browser failed.
    Failed(&'a str),
}

/// A page whose check has a fault.
pub struct FaultyCheck {
    pub origin: String,
    pub url: String,
    pub fault: String,
    /// Of its capture. `None` if the browser failed.
    pub time: Option<Timestamp>,
}

impl Frontier {
    /// Counts a page towards its family. One that `is_vital` is checked however small that is.
    pub fn note_for_a_check(&self, id: i64, family: &str, is_vital: bool) -> Result<()> {
        let sql = "INSERT INTO checks (family, page, size) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET size = size + 1";
        self.run(sql, params![family, id, if is_vital { i32::MAX } else { 1 }]).map(drop)
    }

    /// Queues the checks that are due, and returns whether there are any. A family in which the browser has found
    /// something comes before one of static pages.
    pub fn release_checks(&self) -> Result<bool> {
        let sql = "UPDATE checks SET stage = iif(ranked.place <= ?, 'queued', 'passed') FROM (
                SELECT family AS own, row_number() OVER (PARTITION BY origin ORDER BY stage = 'waiting', size < 2147483647,
                    family NOT IN (SELECT key FROM tallies WHERE kind = 'Finds'), size DESC, page) AS place
                FROM checks JOIN urls ON id = page WHERE stage != 'passed'
            ) AS ranked WHERE family = ranked.own AND stage = 'waiting'";
        Ok(self.run(sql, [MAX_CHECKS_OF_AN_ORIGIN])? > 0)
    }

    pub fn next_check(&self, open: &[i64]) -> Result<Option<Queued>> {
        let sql = format!(
            "SELECT {QUEUED} FROM checks JOIN urls ON id = page
             WHERE stage = 'queued' AND page NOT IN (SELECT value FROM json_each(?)) ORDER BY page LIMIT 1"
        );
        let open = serde_json::json!(open).to_string();
        Ok(self.database.prepare_cached(&sql)?.query_row([open], queued_in).optional()?)
    }

    pub fn end_check(&self, id: i64, verdict: Verdict<'_>) -> Result<()> {
        let (stage, fault, time) = match verdict {
            Verdict::Skipped => ("passed", None, None),
            Verdict::Sound => ("sound", None, None),
            Verdict::Broken(fault, time) => ("broken", Some(fault), serde_json::to_string(&time).ok()),
            Verdict::Failed(fault) => ("failed", Some(fault), None),
        };
        let sql = "UPDATE checks SET stage = ?, fault = ?, time = ? WHERE page = ? AND stage = 'queued'";
        self.run(sql, params![stage, fault, time, id]).map(drop)
    }

    pub fn cancel_checks(&self) -> Result<()> {
        self.run("UPDATE checks SET stage = 'passed' WHERE stage IN ('waiting', 'queued')", []).map(drop)
    }

    /// How many pages were compared with their replay, or only the one with an id.
    pub fn checked_pages(&self, id: Option<i64>) -> Result<u64> {
        let sql =
            "SELECT count(DISTINCT page) FROM checks WHERE stage IN ('sound', 'broken') AND page = coalesce(?, page)";
        Ok(if self.has_checks() { self.number(sql, [id])? as u64 } else { 0 })
    }

    /// By origin, with the broken ones first.
    pub fn faulty_checks(&self) -> Result<Vec<FaultyCheck>> {
        if !self.has_checks() {
            return Ok(Vec::new());
        }
        let mut query = self.database.prepare(
            "SELECT DISTINCT origin, url, fault, time FROM checks JOIN urls ON id = page WHERE fault NOT NULL
             ORDER BY origin, stage, page",
        )?;
        let read = |row: &Row<'_>| {
            let time = row.get::<_, Option<String>>(3)?.and_then(|json| serde_json::from_str(&json).ok());
            Ok(FaultyCheck { origin: row.get(0)?, url: row.get(1)?, fault: row.get(2)?, time })
        };
        Ok(query.query_map([], read)?.collect::<Result<_, _>>()?)
    }

    fn has_checks(&self) -> bool {
        self.database.table_exists(None, "checks").unwrap_or(false)
    }
}
