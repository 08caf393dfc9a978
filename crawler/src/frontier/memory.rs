//! What one crawl of a collection hands on to the next: the URLs that answered and how to ask for them, and what
//! it did not get to. What it learnt about traps is not handed on, so that it can never cost a later crawl a page.

use std::path::PathBuf;

use rusqlite::types::Value;
use rusqlite::{Connection, ErrorCode, params, params_from_iter};
use url::Url;

use super::Frontier;
use super::tallies::Tally;
use crate::error::Result;
use crate::model::candidate::Confidence;
use crate::model::validators::Note;

/// A URL is forgotten when this many crawls in a row have got a 404 or 410. One can be a mistake of the server.
const CRAWLS_UNTIL_FORGOTTEN: u32 = 2;
const BATCH: u32 = 10_000;

pub struct Previous {
    pub frontier: PathBuf,
    /// It ran out of time or budget, so what it did not get to comes first.
    pub partial: bool,
}

/// What a later crawl does with a known URL that no page links to.
#[derive(Clone, Copy)]
pub enum Recall {
    Always,
    /// It brought nothing new, and nor did the page that led to it.
    UnlessInATrap,
    /// It is of use only to the page that names it: it expires, or is a copy or a picture made for that request.
    Never,
}

/// A damaged earlier frontier costs what it knew, and never this crawl.
pub(super) fn inherit(database: &Connection, previous: &Previous) -> Result<()> {
    let mut copies = vec![
        ("known", "SELECT * FROM known".to_string()),
        (
            "tallies",
            format!(
                "SELECT * FROM tallies WHERE kind IN ('{}', '{}', '{}')",
                Tally::Distrusted.name(),
                Tally::Described.name(),
                Tally::Rendered.name()
            ),
        ),
    ];
    copies.extend(previous.partial.then(|| {
        let into = "urls (url, origin, via, hops, depth, need, abroad, standing, priority, state, sign, anonymity)";
        let columns =
            "url, origin, via, hops, depth, need, abroad, standing, min(priority, 0) - 1, 'queued', sign, anonymity";
        let columns =
            Connection::open(&previous.frontier).map_or(columns.into(), |earlier| super::readable(columns, &earlier));
        (into, format!("SELECT {columns} FROM urls WHERE state IN ('queued', 'waiting', 'unreached') ORDER BY id"))
    }));
    let copy = |(into, select): &(&str, String)| -> rusqlite::Result<()> {
        let earlier = Connection::open(&previous.frontier)?;
        let mut query = earlier.prepare(select)?;
        let columns = query.column_count();
        let mut insert =
            database.prepare(&format!("INSERT OR IGNORE INTO {into} VALUES ({})", vec!["?"; columns].join(", ")))?;
        for row in
            query.query_map([], |row| (0..columns).map(|column| row.get(column)).collect::<Result<Vec<Value>, _>>())?
        {
            insert.execute(params_from_iter(row?))?;
        }
        Ok(())
    };
    match copies.iter().try_for_each(copy) {
        Err(error)
            if matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
            ) =>
        {
            tracing::warn!(
                "{} is damaged, so pages that are no longer linked may be missed: {error}",
                previous.frontier.display()
            );
            Ok(())
        }
        copied => Ok(copied?),
    }
}

impl Frontier {
    pub fn remember(&self, url: &Url, crawl: u64, recall: Recall, note: Option<&Note>) -> Result<()> {
        let note = note.and_then(|note| serde_json::to_string(note).ok());
        self.run("REPLACE INTO known VALUES (?, ?, 0, ?, ?)", params![url.as_str(), crawl as i64, recall as u8, note])
            .map(drop)
    }

    pub fn note_gone(&self, url: &Url) -> Result<()> {
        self.run("UPDATE known SET gone = gone + 1, note = NULL WHERE url = ?", [url.as_str()])?;
        self.run("DELETE FROM known WHERE url = ? AND gone >= ?", params![url.as_str(), CRAWLS_UNTIL_FORGOTTEN])
            .map(drop)
    }

    pub fn forget(&self, url: &Url) -> Result<()> {
        self.run("DELETE FROM known WHERE url = ?", [url.as_str()]).map(drop)
    }

    pub fn note(&self, url: &Url) -> Result<Option<Note>> {
        let stored = self.strings("SELECT note FROM known WHERE url = ? AND note IS NOT NULL", [url.as_str()])?;
        Ok(stored.first().and_then(|json| serde_json::from_str(json).ok()))
    }

    /// What `convert` makes of each URL that is remembered.
    pub fn known_urls<T, C: FromIterator<T>>(&self, convert: impl Fn(&str) -> T) -> Result<C> {
        let mut query = self.database.prepare("SELECT url FROM known")?;
        Ok(query.query_map([], |row| Ok(convert(row.get_ref(0)?.as_str()?)))?.collect::<Result<_, _>>()?)
    }

    /// The number of the last crawl that a URL answered in, or zero.
    pub fn last_crawl_with_response(&self, url: &Url) -> Result<u64> {
        Ok(self.number("SELECT crawl FROM known WHERE url = ?", [url.as_str()])? as u64)
    }

    /// The next of the known URLs that this crawl has not fetched or queued, in order and starting after `after`.
    /// Each has the confidence to fetch it with, unless it is [`Recall::Never`].
    pub fn unvisited(&self, after: &str) -> Result<Vec<(Url, Option<Confidence>)>> {
        let sql = "SELECT url, doubtful FROM known WHERE url > ? AND NOT EXISTS (SELECT 1 FROM urls WHERE state = 'aside')
            AND NOT EXISTS (SELECT 1 FROM urls WHERE urls.url = known.url AND state NOT IN ('rejected', 'parked')) ORDER BY url LIMIT ?";
        let known = |row: &rusqlite::Row<'_>| {
            let by_recall = [Some(Confidence::Firm), Some(Confidence::Remote), None];
            Ok((super::url_in(row, 0)?, super::variant_in(row, 1, by_recall)?))
        };
        Ok(self.database.prepare_cached(sql)?.query_map(params![after, BATCH], known)?.collect::<Result<_, _>>()?)
    }

    /// Forgets the stale pages of traps, so that each month does not start where the last one gave up.
    pub fn forget_parked(&self) -> Result<()> {
        self.run("DELETE FROM known WHERE url IN (SELECT url FROM urls WHERE state = 'parked')", []).map(drop)
    }
}
