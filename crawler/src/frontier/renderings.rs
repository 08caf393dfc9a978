//! The pages that are to be opened in a browser, and what came of them.

use rusqlite::{OptionalExtension, Row, params};
use url::Url;
use yearbook_archive::store::recorder::RecordLocations;

use super::status::OriginCount;
use super::{Frontier, QUEUED, Queued, queued_in};
use crate::error::Result;

pub struct RenderJob {
    pub page: Queued,
    /// Its shape, and the scripts that it has.
    pub family: String,
    /// Its place among the pages of that family, from 1.
    pub number: u64,
    pub passes: u32,
}

/// Where a page stands once it is out of the rendering queue.
#[derive(Clone, Copy)]
pub enum Stage {
    /// Not sampled. It is queued again if its family turns out to need the browser.
    Skipped,
    /// Queued again at the end of the crawl.
    Later,
    Done,
}

impl Stage {
    fn stored_name(self) -> &'static str {
        match self {
            Self::Skipped => "passed",
            Self::Later => "later",
            Self::Done => "done",
        }
    }
}

impl Frontier {
    pub fn set_record_place(&self, id: i64, place: &RecordLocations) -> Result<()> {
        self.run("UPDATE urls SET place = ? WHERE id = ?", params![serde_json::to_string(place).ok(), id]).map(drop)
    }

    pub fn place(&self, url: &Url) -> Result<Option<RecordLocations>> {
        let stored = self.strings("SELECT place FROM urls WHERE url = ? AND place NOT NULL", [url.as_str()])?;
        Ok(stored.first().and_then(|json| serde_json::from_str(json).ok()))
    }

    pub fn mark_shell(&self, id: i64) -> Result<()> {
        self.run("UPDATE urls SET shell = 1 WHERE id = ?", [id]).map(drop)
    }

    /// Puts a URL at the head of its queue, since a page that is open waits for it.
    pub fn hurry(&self, url: &Url) -> Result<()> {
        let sql = "UPDATE urls SET priority = ? WHERE url = ? AND state IN ('queued', 'waiting')";
        self.run(sql, params![crate::model::candidate::Priority::URGENT.0, url.as_str()]).map(drop)
    }

    pub fn queue_rendering(&self, id: i64, family: &str, number: i64) -> Result<()> {
        self.run("REPLACE INTO renderings (page, family, number) VALUES (?, ?, ?)", params![id, family, number])
            .map(drop)
    }

    pub fn next_rendering(&self, open: &[i64]) -> Result<Option<RenderJob>> {
        let sql = format!(
            "SELECT {QUEUED}, family, number, passes FROM renderings JOIN urls ON id = page
             WHERE stage = 'queued' AND page NOT IN (SELECT value FROM json_each(?)) ORDER BY page LIMIT 1"
        );
        let read = |row: &Row<'_>| {
            Ok(RenderJob {
                page: queued_in(row)?,
                family: row.get("family")?,
                number: row.get::<_, i64>("number")? as u64,
                passes: row.get("passes")?,
            })
        };
        Ok(self.database.prepare_cached(&sql)?.query_row([serde_json::json!(open).to_string()], read).optional()?)
    }

    pub fn set_stage(&self, id: i64, stage: Stage, passes: u32, error: Option<&str>) -> Result<()> {
        self.run(
            "UPDATE renderings SET stage = ?, passes = ?, fault = ? WHERE page = ?",
            params![stage.stored_name(), passes, error, id],
        )
        .map(drop)
    }

    /// Queues again this many of the pages of a family that were skipped.
    pub fn reconsider_renderings(&self, family: &str, most: i64) -> Result<()> {
        let sql = "UPDATE renderings SET stage = 'queued' WHERE page IN (SELECT page FROM renderings WHERE stage = 'passed' AND family = ? LIMIT ?)";
        self.run(sql, params![family, most]).map(drop)
    }

    /// Queues those that were deferred to the end, and returns whether there were any.
    pub fn release_renderings(&self) -> Result<bool> {
        Ok(self.run("UPDATE renderings SET stage = 'queued' WHERE stage = 'later'", [])? > 0)
    }

    /// By origin and error, of all the pages of that origin that were opened.
    pub fn failed_renderings(&self) -> Result<Vec<(OriginCount, String)>> {
        let mut query = self.database.prepare(
            "SELECT * FROM (SELECT origin, count(*), sum(count(*)) OVER (PARTITION BY origin), min(url), fault
             FROM renderings JOIN urls ON id = page WHERE passes > 0 GROUP BY origin, fault) WHERE fault NOT NULL",
        )?;
        let read = |row: &Row<'_>| {
            let [count, whole] = [row.get::<_, i64>(1)?, row.get(2)?].map(|number| number as u64);
            Ok((OriginCount { origin: row.get(0)?, count, whole, example: row.get(3)? }, row.get(4)?))
        };
        Ok(query.query_map([], read)?.collect::<Result<_, _>>()?)
    }
}
