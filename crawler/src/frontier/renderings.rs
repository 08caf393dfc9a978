//! The pages that are to be opened in a browser, and what came of them.

use rusqlite::{OptionalExtension, Row, params};
use url::Url;
use yearbook_archive::store::recorder::RecordLocations;

use super::{Frontier, QUEUED, Queued, queued_in};
use crate::error::Result;

const IS_LINKED: &str = "(rtrim(hops, 'R') = '' OR rtrim(hops, 'R') LIKE '%L')";

pub struct RenderJob {
    pub page: Queued,
    /// Its shape, and the scripts that it has.
    pub family: String,
    /// Its place among the pages that are like it, from 1.
    pub number: u64,
    pub needs_a_browser: bool,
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
    /// Done, and some of its content is known to be missing.
    Incomplete,
}

/// The pages of one origin that the browser did not read completely, for one reason.
pub struct FaultyRenderings {
    pub origin: String,
    pub pages: Vec<String>,
    /// How many of its pages were opened.
    pub opened: u64,
    pub fault: String,
    /// As opposed to failures on pages that may not need the browser.
    pub are_incomplete: bool,
}

/// What the browser did with a page.
pub struct BrowserStatus {
    pub was_opened: bool,
    /// It has scripts, and its host had a browser.
    pub was_eligible: bool,
    pub was_checked: bool,
    pub fault: Option<String>,
}

impl Stage {
    fn stored_name(self) -> &'static str {
        match self {
            Self::Skipped => "passed",
            Self::Later => "later",
            Self::Done => "done",
            Self::Incomplete => "short",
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

    /// Puts a URL at the head of its queue, since a page that is open waits for it. Returns whether it is in one.
    pub fn hurry(&self, url: &Url) -> Result<bool> {
        let sql = "UPDATE urls SET priority = ? WHERE url = ? AND state IN ('queued', 'waiting')";
        self.run(sql, params![crate::model::candidate::Priority::URGENT.0, url.as_str()]).map(|changed| changed > 0)
    }

    /// Whether a URL is known as a page: a link, a seed or a sitemap has led to it.
    pub fn is_linked(&self, url: &Url) -> Result<bool> {
        Ok(self.number(&format!("SELECT 1 FROM urls WHERE url = ? AND {IS_LINKED}"), [url.as_str()])? > 0)
    }

    pub fn queue_rendering(&self, id: i64, family: &str, number: i64) -> Result<()> {
        self.run("REPLACE INTO renderings (page, family, number) VALUES (?, ?, ?)", params![id, family, number])
            .map(drop)
    }

    pub fn next_rendering(&self, open: &[i64]) -> Result<Option<RenderJob>> {
        let sql = format!(
            "SELECT {QUEUED}, family, number, passes, shell FROM renderings JOIN urls ON id = page
             WHERE stage = 'queued' AND page NOT IN (SELECT value FROM json_each(?)) ORDER BY page LIMIT 1"
        );
        let read = |row: &Row<'_>| {
            Ok(RenderJob {
                page: queued_in(row)?,
                family: row.get("family")?,
                number: row.get::<_, i64>("number")? as u64,
                passes: row.get("passes")?,
                needs_a_browser: row.get("shell")?,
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

    /// By origin and fault.
    pub fn faulty_renderings(&self) -> Result<Vec<FaultyRenderings>> {
        let mut query = self.database.prepare(
            "SELECT * FROM (SELECT origin, json_group_array(url ORDER BY url) FILTER (WHERE fault NOT NULL),
                sum(count(*)) OVER (PARTITION BY origin), fault, max(stage = 'short')
             FROM renderings JOIN urls ON id = page WHERE passes > 0 GROUP BY origin, fault) WHERE fault NOT NULL",
        )?;
        let read = |row: &Row<'_>| {
            let pages = serde_json::from_str(&row.get::<_, String>(1)?).unwrap_or_default();
            let (origin, opened) = (row.get(0)?, row.get::<_, i64>(2)? as u64);
            Ok(FaultyRenderings { origin, pages, opened, fault: row.get(3)?, are_incomplete: row.get(4)? })
        };
        Ok(query.query_map([], read)?.collect::<Result<_, _>>()?)
    }

    /// How many pages the browser was given to read.
    pub fn opened_pages(&self) -> Result<u64> {
        Ok(self.number("SELECT count(*) FROM renderings WHERE passes > 0", [])? as u64)
    }

    pub fn browser_status(&self, url: &Url) -> Result<BrowserStatus> {
        let id = self.number("SELECT id FROM urls WHERE url = ?", [url.as_str()])?;
        let read = |row: &Row<'_>| Ok((row.get::<_, u32>(0)?, row.get(1)?));
        let known =
            self.database.query_row("SELECT passes, fault FROM renderings WHERE page = ?", [id], read).optional()?;
        let (was_eligible, (passes, fault)) = (known.is_some(), known.unwrap_or_default());
        Ok(BrowserStatus {
            was_opened: passes > 0,
            was_eligible,
            was_checked: self.checked_pages(Some(id))? > 0,
            fault,
        })
    }
}
