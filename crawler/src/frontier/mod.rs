//! The frontier: every URL of a crawl, on disk, with a breadth-first queue for each origin.
//!
//! All changes stand in one transaction until the next checkpoint. A URL stays queued while it is being visited, and
//! is marked done in the same transaction that adds its links, so a crash can repeat a visit and never lose one.

mod anonymity;
pub mod checks;
pub mod enqueue;
pub mod memory;
pub mod reconsider;
pub mod renderings;
pub mod status;
pub mod tallies;

use std::cell::Cell;
use std::path::Path;

use rusqlite::{Connection, OpenFlags, OptionalExtension, Row, params};
use url::Url;

use crate::error::Result;
use crate::model::candidate::{Anonymity, Candidate, Confidence, LinkSign, Need, Priority};
use crate::model::outcome::{Captured, Cause, Failure};
use crate::model::progress::Totals;
use memory::Previous;

pub const FILE_NAME: &str = "frontier.sqlite";
/// The columns that [`queued_in`] reads.
const QUEUED: &str = "id, url, via, hops, depth, need, abroad, standing, priority, parent, attempts, sign, anonymity";
/// The columns that the frontiers of earlier releases lack, each with its default.
const ADDED_COLUMNS: [(&str, &str); 2] = [("sign", "1"), ("anonymity", "0")];

pub struct Frontier {
    database: Connection,
    /// How many URLs are queued or waiting.
    pending: Cell<u64>,
}

pub struct Queued {
    pub id: i64,
    pub candidate: Candidate,
    pub attempts: u32,
}

impl Frontier {
    /// Opens a crawl's frontier. A new one starts with what the previous crawl knew.
    pub fn open(path: &Path, previous: Option<Previous>) -> Result<Self> {
        let database = Connection::open(path)?;
        database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16000; PRAGMA temp_store = MEMORY")?;
        database.execute_batch("BEGIN")?;
        if database.query_row("SELECT count(*) FROM sqlite_schema", [], |row| row.get::<_, i64>(0))? == 0 {
            database.execute_batch(include_str!("schema.sql"))?;
            previous.map(|previous| memory::inherit(&database, &previous)).transpose()?;
            database.execute_batch("COMMIT; BEGIN")?;
        }
        for (name, default) in missing_columns(&database) {
            database.execute_batch(&format!(
                "ALTER TABLE urls ADD {name} INTEGER NOT NULL DEFAULT {default}; COMMIT; BEGIN"
            ))?;
        }
        database.execute_batch(checks::TABLE)?;
        let frontier = Self::of(database);
        frontier
            .pending
            .set(frontier.number("SELECT count(*) FROM urls WHERE state IN ('queued', 'waiting')", [])? as u64);
        Ok(frontier)
    }

    /// As of its last checkpoint. `None` if there has been none.
    pub fn open_to_read(path: &Path) -> Result<Option<Self>> {
        let database =
            path.exists().then(|| Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)).transpose()?;
        Ok(database.filter(|database| database.table_exists(None, "urls").unwrap_or(false)).map(Self::of))
    }

    fn of(database: Connection) -> Self {
        database.set_prepared_statement_cache_capacity(64);
        Self { database, pending: Cell::new(0) }
    }

    /// Deletes some URLs from the file permanently.
    pub fn erase(&self, is_gone: impl Fn(&Url) -> bool) -> Result<()> {
        let mut gone = self.strings(
            "SELECT url FROM urls UNION SELECT url FROM known UNION SELECT redirect FROM urls WHERE redirect NOT NULL",
            [],
        )?;
        gone.retain(|url| url.parse().is_ok_and(|url| is_gone(&url)));
        if gone.is_empty() {
            return Ok(());
        }
        self.database.busy_timeout(std::time::Duration::ZERO)?;
        self.database.execute_batch(
            "PRAGMA temp_store = MEMORY; BEGIN IMMEDIATE; CREATE TEMP TABLE gone (url TEXT PRIMARY KEY)",
        )?;
        gone.iter().try_for_each(|url| self.run("INSERT INTO gone VALUES (?)", [url]).map(drop))?;
        self.database.execute_batch(checks::TABLE)?;
        Ok(self.database.execute_batch(
            "DELETE FROM renderings WHERE page IN (SELECT id FROM urls WHERE url IN gone);
             DELETE FROM checks WHERE page IN (SELECT id FROM urls WHERE url IN gone);
             DELETE FROM urls WHERE url IN gone; DELETE FROM known WHERE url IN gone; UPDATE urls SET via = NULL WHERE via IN gone;
             UPDATE urls SET redirect = NULL WHERE redirect IN gone; COMMIT; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)",
        )?)
    }

    /// Makes every change so far durable.
    pub fn checkpoint(&self, totals: &Totals) -> Result<()> {
        self.run("UPDATE totals SET json = ?", [serde_json::to_string(totals).expect("numbers always serialise")])?;
        Ok(self.database.execute_batch("COMMIT; BEGIN")?)
    }

    pub fn totals(&self) -> Result<Totals> {
        Ok(serde_json::from_str(&self.strings("SELECT json FROM totals", [])?.concat()).unwrap_or_default())
    }

    pub fn pending(&self) -> u64 {
        self.pending.get()
    }

    /// The URL at the head of an origin's queue.
    pub fn head(&self, origin: &str) -> Result<Option<Queued>> {
        self.first_queued(origin, "priority, depth, id")
    }

    /// Any URL of an origin's queue. Those at its head may all lie in one broken corner of a host that is up.
    pub fn any_of(&self, origin: &str) -> Result<Option<Queued>> {
        self.first_queued(origin, "priority, random()")
    }

    fn first_queued(&self, origin: &str, order: &str) -> Result<Option<Queued>> {
        let sql = format!("SELECT {QUEUED} FROM urls WHERE state = 'queued' AND origin = ? ORDER BY {order} LIMIT 1");
        Ok(self.database.prepare_cached(&sql)?.query_row([origin], queued_in).optional()?)
    }

    pub fn mark_captured(&self, id: i64, captured: &Captured, stale: bool) -> Result<()> {
        self.remove_from_queue(id)?;
        let (cause, reason) = captured.failure().map(|failure| (failure.cause.stored_name(), failure.detail)).unzip();
        let sql = "UPDATE urls SET state = 'done', status = ?, redirect = ?, stale = ?, cause = ?, subject = origin,
            reason = ? WHERE id = ?";
        let redirect = captured.redirect.as_ref().map(Url::as_str);
        self.run(sql, params![captured.status, redirect, stale, cause, reason, id]).map(drop)
    }

    pub fn mark_failed(&self, id: i64, failure: &Failure) -> Result<()> {
        self.remove_from_queue(id)?;
        let state = match failure.cause {
            Cause::OutOfScope | Cause::Excluded | Cause::UnsafeLink => "rejected",
            Cause::Trap | Cause::SessionId | Cause::WrongGuesses => "parked",
            Cause::Budget => "unreached",
            _ => "done",
        };
        let cause = failure.cause.stored_name();
        let sql =
            "UPDATE urls SET state = ?, status = ?, cause = ?, subject = coalesce(?, origin), reason = ? WHERE id = ?";
        self.run(sql, params![state, failure.cause.code(), cause, failure.subject, failure.detail, id]).map(drop)
    }

    /// Takes a URL out of its queue with no outcome to its name.
    pub fn discard(&self, id: i64) -> Result<()> {
        self.remove_from_queue(id)?;
        self.run("DELETE FROM urls WHERE id = ?", [id]).map(drop)
    }

    fn remove_from_queue(&self, id: i64) -> Result<()> {
        let was_pending =
            self.number("SELECT count(*) FROM urls WHERE id = ? AND state IN ('queued', 'waiting')", [id])?;
        self.pending.update(|pending| pending - was_pending as u64);
        Ok(())
    }

    /// Queues the URLs that a condition selects, which must be neither queued nor waiting. Returns their origins.
    fn requeue(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<String>> {
        let sql = format!(
            "UPDATE urls SET state = 'queued', status = NULL, cause = NULL, subject = NULL, reason = NULL WHERE {condition} RETURNING origin"
        );
        let origins = self.strings(&sql, parameters)?;
        self.pending.update(|pending| pending + origins.len() as u64);
        Ok(origins)
    }

    /// Queues a URL that has redirected once more, unless that was done before. Returns whether it did.
    pub fn try_again(&self, url: &Url) -> Result<bool> {
        let queued = !self
            .requeue("url = ? AND state = 'done' AND redirect IS NOT NULL AND due IS NOT 0", [url.as_str()])?
            .is_empty();
        self.run("UPDATE urls SET due = 0 WHERE url = ? AND state = 'queued'", [url.as_str()])?;
        Ok(queued)
    }

    /// Queues a URL that has had a response once more, unless it is a seed. Returns its origin if it did.
    pub fn fetch_again(&self, url: &Url) -> Result<Vec<String>> {
        self.requeue("url = ? AND state = 'done' AND status > 0 AND hops != ''", [url.as_str()])
    }

    /// Queues the URLs of a host that have answered 304 once more. Returns their origins.
    pub fn fetch_unmodified_again(&self, host: &str) -> Result<Vec<String>> {
        let condition =
            "state = 'done' AND status = 304 AND (origin LIKE '%//' || ?1 OR origin LIKE '%//' || ?1 || ':%')";
        self.requeue(condition, [host])
    }

    pub fn demote(&self, id: i64) -> Result<()> {
        self.run("UPDATE urls SET priority = ? WHERE id = ?", [Priority::LAST.0, id]).map(drop)
    }

    /// Takes a URL out of its queue until `due`, in milliseconds since 1970.
    pub fn postpone(&self, id: i64, due: i64, reason: Option<&str>) -> Result<()> {
        let sql = "UPDATE urls SET state = 'waiting', attempts = attempts + 1, due = ?, reason = ? WHERE id = ? AND state = 'queued'";
        self.run(sql, params![due, reason, id]).map(drop)
    }

    /// Puts the retries that are due back in their queues, and returns the origins of those.
    pub fn release(&self, now: i64) -> Result<Vec<String>> {
        self.strings("UPDATE urls SET state = 'queued' WHERE state = 'waiting' AND due <= ? RETURNING origin", [now])
    }

    /// The URL whose retry is due first, and when.
    pub fn next_retry(&self) -> Result<Option<(String, i64)>> {
        let mut query =
            self.database.prepare_cached("SELECT url, due FROM urls WHERE state = 'waiting' ORDER BY due LIMIT 1")?;
        Ok(query.query_row([], |row| Ok((row.get(0)?, row.get(1)?))).optional()?)
    }

    pub fn origins_with_work(&self) -> Result<Vec<String>> {
        self.strings("SELECT DISTINCT origin FROM urls WHERE state = 'queued'", [])
    }

    fn run(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<usize> {
        Ok(self.database.prepare_cached(sql)?.execute(parameters)?)
    }

    /// Zero if there is no row.
    fn number(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<i64> {
        Ok(self.database.prepare_cached(sql)?.query_row(parameters, |row| row.get(0)).optional()?.unwrap_or(0))
    }

    fn strings(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<Vec<String>> {
        Ok(self.database.prepare_cached(sql)?.query_map(parameters, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}

fn missing_columns(database: &Connection) -> impl Iterator<Item = (&'static str, &'static str)> {
    ADDED_COLUMNS.into_iter().filter(|(name, _)| !database.column_exists(None, "urls", *name).unwrap_or(false))
}

/// A list of columns, for a frontier that is only read and may be that of an earlier release.
fn readable(columns: &str, database: &Connection) -> String {
    missing_columns(database).fold(columns.into(), |columns, (name, default)| columns.replace(name, default))
}

fn queued_in(row: &Row<'_>) -> rusqlite::Result<Queued> {
    let candidate = Candidate {
        url: url_in(row, 1)?,
        via: url_in(row, 2).ok(),
        hops: row.get(3)?,
        depth: row.get(4)?,
        need: variant_in(row, 5, Need::ALL)?,
        foreign: row.get(6)?,
        confidence: variant_in(row, 7, Confidence::ALL)?,
        priority: Priority(row.get(8)?),
        parent: row.get(9)?,
        sign: variant_in(row, 11, LinkSign::ALL)?,
        anonymity: variant_in(row, 12, Anonymity::ALL)?,
    };
    Ok(Queued { id: row.get(0)?, candidate, attempts: row.get(10)? })
}

fn variant_in<T: Copy, const N: usize>(row: &Row<'_>, column: usize, all: [T; N]) -> rusqlite::Result<T> {
    let number: u8 = row.get(column)?;
    all.get(usize::from(number)).copied().ok_or(rusqlite::Error::IntegralValueOutOfRange(column, number.into()))
}

fn url_in(row: &Row<'_>, column: usize) -> rusqlite::Result<Url> {
    let unreadable = |error: url::ParseError| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
    };
    row.get::<_, String>(column)?.parse().map_err(unreadable)
}
