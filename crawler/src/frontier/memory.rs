//! What one crawl of a collection hands on to the next: the URLs that answered, and how to ask for them.

use std::path::Path;

use rusqlite::types::Value;
use rusqlite::{Connection, params, params_from_iter};
use url::Url;

use super::Frontier;
use crate::Result;
use crate::validators::Validators;

/// A URL is forgotten when so many crawls in a row have found it gone.
const GONE_FOR_GOOD: u32 = 2;
const BATCH: u32 = 10_000;

/// Copies the tables that are handed on. A damaged earlier frontier costs what it knew, and never this crawl.
pub(super) fn inherit(database: &Connection, previous: &Path) -> Result<()> {
    let copy = |table: &str| -> rusqlite::Result<()> {
        let earlier = Connection::open(previous)?;
        let mut query = earlier.prepare(&format!("SELECT * FROM {table}"))?;
        let columns = query.column_count();
        let mut insert =
            database.prepare(&format!("INSERT INTO {table} VALUES ({})", vec!["?"; columns].join(", ")))?;
        for row in
            query.query_map([], |row| (0..columns).map(|column| row.get(column)).collect::<Result<Vec<Value>, _>>())?
        {
            insert.execute(params_from_iter(row?))?;
        }
        Ok(())
    };
    match ["known", "distrusted_hosts"].into_iter().try_for_each(copy) {
        Err(fault)
            if matches!(
                fault.sqlite_error_code(),
                Some(rusqlite::ErrorCode::DatabaseCorrupt | rusqlite::ErrorCode::NotADatabase)
            ) =>
        {
            tracing::warn!(
                "{} is damaged, so pages that are no longer linked may be missed: {fault}",
                previous.display()
            );
            Ok(())
        }
        copied => Ok(copied?),
    }
}

impl Frontier {
    pub fn remember(&self, url: &Url, validators: Option<&Validators>) -> Result<()> {
        let validators = validators.and_then(|validators| serde_json::to_string(validators).ok());
        self.run("REPLACE INTO known (url, gone, validators) VALUES (?, 0, ?)", params![url.as_str(), validators])
            .map(drop)
    }

    pub fn note_gone(&self, url: &Url) -> Result<()> {
        self.run("UPDATE known SET gone = gone + 1, validators = NULL WHERE url = ?", [url.as_str()])?;
        self.run("DELETE FROM known WHERE url = ? AND gone >= ?", params![url.as_str(), GONE_FOR_GOOD]).map(drop)
    }

    pub fn forget(&self, url: &Url) -> Result<()> {
        self.run("DELETE FROM known WHERE url = ?", [url.as_str()]).map(drop)
    }

    pub fn validators(&self, url: &Url) -> Result<Option<Validators>> {
        let stored =
            self.strings("SELECT validators FROM known WHERE url = ? AND validators IS NOT NULL", [url.as_str()])?;
        Ok(stored.first().and_then(|json| serde_json::from_str(json).ok()))
    }

    pub fn distrust(&self, host: &str) -> Result<()> {
        self.run("INSERT OR IGNORE INTO distrusted_hosts VALUES (?)", [host]).map(drop)
    }

    pub fn trusts(&self, host: &str) -> Result<bool> {
        Ok(self.strings("SELECT host FROM distrusted_hosts WHERE host = ?", [host])?.is_empty())
    }

    /// The next of the known URLs that this crawl has not taken up, in order and starting after `after`.
    pub fn unvisited(&self, after: &str) -> Result<Vec<Url>> {
        let sql = "SELECT url FROM known WHERE url > ?
            AND NOT EXISTS (SELECT 1 FROM urls WHERE urls.url = known.url AND state != 'rejected') ORDER BY url LIMIT ?";
        Ok(self.strings(sql, params![after, BATCH])?.iter().filter_map(|url| url.parse().ok()).collect())
    }
}
