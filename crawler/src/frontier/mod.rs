//! The frontier: every URL of a crawl, on disk, with a breadth-first queue for each origin.
//!
//! All changes stand in one transaction until the next checkpoint. A URL stays queued while it is being visited, and
//! is marked done in the same transaction that adds its links, so a crash can repeat a visit and never lose one.

mod memory;

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use rusqlite::{Connection, OptionalExtension, Row, params};
use url::Url;

use crate::Result;
use crate::candidate::Candidate;
use crate::history::Totals;
use crate::outcome::Cause;
use crate::scope::Rule;

pub const FILE_NAME: &str = "frontier.sqlite";
/// Most links lead to URLs that were just seen, and those are answered from memory.
const MAX_RECENT: usize = 1 << 20;

pub struct Frontier {
    database: Connection,
    recent: HashSet<u64>,
    hasher: RandomState,
}

/// A queued URL.
pub struct Queued {
    pub id: i64,
    pub candidate: Candidate,
    pub attempts: u32,
}

/// What came of a URL, or why nothing did.
pub struct Fate {
    pub status: Option<i32>,
    pub reason: Option<String>,
    pub redirect: Option<Url>,
}

impl Frontier {
    /// Opens a crawl's frontier. A new one starts with what the frontier at `previous` knew.
    pub fn open(path: &Path, previous: Option<&Path>) -> Result<Self> {
        let database = Connection::open(path)?;
        database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32000;")?;
        database.set_prepared_statement_cache_capacity(64);
        if database.query_row("SELECT count(*) FROM sqlite_schema", [], |row| row.get::<_, i64>(0))? == 0 {
            database.execute_batch("BEGIN")?;
            database.execute_batch(include_str!("schema.sql"))?;
            if let Some(previous) = previous {
                memory::inherit(&database, previous)?;
            }
            database.execute_batch("COMMIT")?;
        }
        database.execute_batch("BEGIN")?;
        Ok(Self { database, recent: HashSet::new(), hasher: RandomState::new() })
    }

    /// Makes every change so far durable.
    pub fn checkpoint(&self, totals: &Totals) -> Result<()> {
        self.run("UPDATE totals SET json = ?", [serde_json::to_string(totals).expect("numbers always serialise")])?;
        Ok(self.database.execute_batch("COMMIT; BEGIN")?)
    }

    pub fn totals(&self) -> Result<Totals> {
        let json: String = self.database.query_row("SELECT json FROM totals", [], |row| row.get(0))?;
        Ok(serde_json::from_str(&json).unwrap_or_default())
    }

    /// Notes a URL with the rule that decided about it, and tells whether that queued it.
    /// One that was rejected as a link is still queued if a page turns out to embed it.
    pub fn offer(&mut self, candidate: &Candidate, rule: Rule<'_>) -> Result<bool> {
        if self.recent.len() == MAX_RECENT {
            self.recent.clear();
        }
        if rule == Rule::TooLong || !self.recent.insert(self.hasher.hash_one((candidate.url.as_str(), rule.accepts())))
        {
            return Ok(false);
        }
        let Candidate { url, via, hops, depth, document } = candidate;
        let (state, status, reason) = match rule.accepts() {
            true => ("queued", None, None),
            false => ("rejected", Some(Cause::OutOfScope as i32), Some(rule.to_string())),
        };
        let changed = self.run(
            "INSERT INTO urls (url, origin, via, hops, depth, document, state, status, reason) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
             ON CONFLICT DO UPDATE SET via = ?3, hops = ?4, depth = ?5, document = ?6, state = ?7, status = ?8, reason = ?9
             WHERE state = 'rejected' AND ?7 = 'queued'",
            params![url.as_str(), candidate.origin(), via.as_ref().map(Url::as_str), hops, depth, document, state, status, reason],
        )?;
        Ok(changed > 0 && rule.accepts())
    }

    /// The URL at the head of an origin's queue.
    pub fn head(&self, origin: &str) -> Result<Option<Queued>> {
        let sql = "SELECT id, url, via, hops, depth, document, attempts FROM urls WHERE state = 'queued' AND origin = ? ORDER BY depth, id LIMIT 1";
        let queued = |row: &Row<'_>| {
            let via = row.get::<_, Option<String>>(2)?.and_then(|via| via.parse().ok());
            let candidate =
                Candidate { url: url_in(row, 1)?, via, hops: row.get(3)?, depth: row.get(4)?, document: row.get(5)? };
            Ok(Queued { id: row.get(0)?, candidate, attempts: row.get(6)? })
        };
        Ok(self.database.prepare_cached(sql)?.query_row([origin], queued).optional()?)
    }

    pub fn finish(&self, id: i64, status: i32, reason: Option<&str>, redirect: Option<&Url>) -> Result<()> {
        let sql = "UPDATE urls SET state = 'done', status = ?, reason = ?, redirect = ? WHERE id = ?";
        self.run(sql, params![status, reason, redirect.map(Url::as_str), id]).map(drop)
    }

    /// Takes a URL out of its queue until `due`, in milliseconds since 1970.
    pub fn postpone(&self, id: i64, due: i64) -> Result<()> {
        self.run("UPDATE urls SET state = 'waiting', attempts = attempts + 1, due = ? WHERE id = ?", [due, id])
            .map(drop)
    }

    /// Puts the retries that are due back in their queues, and gives the origins of those.
    pub fn release(&self, now: i64) -> Result<Vec<String>> {
        self.strings("UPDATE urls SET state = 'queued' WHERE state = 'waiting' AND due <= ? RETURNING origin", [now])
    }

    pub fn has_retries(&self) -> Result<bool> {
        Ok(!self.strings("SELECT url FROM urls WHERE state = 'waiting' LIMIT 1", [])?.is_empty())
    }

    pub fn origins_with_work(&self) -> Result<Vec<String>> {
        self.strings("SELECT DISTINCT origin FROM urls WHERE state = 'queued'", [])
    }

    pub fn fate(&self, url: &Url) -> Result<Option<Fate>> {
        let fate = |row: &Row<'_>| Ok(Fate { status: row.get(0)?, reason: row.get(1)?, redirect: url_in(row, 2).ok() });
        let mut query = self.database.prepare_cached("SELECT status, reason, redirect FROM urls WHERE url = ?")?;
        Ok(query.query_row([url.as_str()], fate).optional()?)
    }

    fn run(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<usize> {
        Ok(self.database.prepare_cached(sql)?.execute(parameters)?)
    }

    fn strings(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<Vec<String>> {
        Ok(self.database.prepare_cached(sql)?.query_map(parameters, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}

fn url_in(row: &Row<'_>, column: usize) -> rusqlite::Result<Url> {
    let unreadable = |fault: url::ParseError| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, fault.into())
    };
    row.get::<_, String>(column)?.parse().map_err(unreadable)
}
