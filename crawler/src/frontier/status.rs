//! Reading what came of URLs: of one, or of all that were skipped or failed.

use rusqlite::{OptionalExtension, Row};
use url::Url;

use super::{Frontier, url_in};
use crate::error::Result;
use crate::model::candidate::{LinkSign, host_of, names_a_document};
use crate::model::outcome::Cause;
use crate::scope::ScopeRule;

/// How many URLs a finding names.
pub const EXAMPLES: usize = 3;
const TRAP_EXAMPLES: usize = 5;

pub struct UrlStatus {
    /// `None` while it is still to be fetched.
    pub status: Option<i32>,
    /// Why it was not captured. With an HTTP status, why the response was inconclusive.
    pub cause: Option<Cause>,
    pub reason: Option<String>,
    pub redirect: Option<Url>,
    pub via: Option<Url>,
}

/// The URLs that were skipped or failed for one cause.
pub struct FailureGroup {
    pub cause: Cause,
    pub subject: String,
    pub count: u64,
    /// That of the first.
    pub reason: String,
    pub examples: Vec<String>,
}

/// A URL that a page names and the crawl did not get.
pub struct MissingUrl {
    pub url: String,
    pub why: String,
    pub via: String,
}

/// A PDF or office file that was not captured, since it lies outside the scope.
pub struct OutsideDocument {
    /// Where it is.
    pub url: Url,
    /// The first page that was found to link to it.
    pub via: Url,
}

/// The URLs of one origin that have the same status.
pub struct OriginCount {
    pub origin: String,
    pub count: u64,
    /// Of how many.
    pub whole: u64,
    pub example: String,
}

const IS_EMBED: &str = "rtrim(hops, 'R') LIKE '%E'";

/// Reached as a reader would reach it. Servers also answer 403 for guesses and sitemaps that do not exist.
const IS_PAGE: &str = "(rtrim(hops, 'R') IN ('', 'I') OR rtrim(hops, 'R') LIKE '%L')";

/// What the curator has excluded is not missing, nor is an icon that no page names, an unsafe link or analytics.
fn is_lacking() -> String {
    format!(
        "(status >= 400 OR status < 0 OR cause = '{}') AND status != {} AND url NOT LIKE '%/favicon.ico'
         AND cause IS NOT '{}' AND reason IS NOT '{}'",
        Cause::Challenge.stored_name(),
        Cause::Excluded.code(),
        Cause::UnsafeLink.stored_name(),
        ScopeRule::Analytics
    )
}

impl Frontier {
    /// The pages that the site itself answered with a status, among all that got a response.
    pub fn pages_with_status(&self, status: u16) -> Result<Vec<OriginCount>> {
        self.counts_by_origin(&format!("status = {status} AND cause IS NULL"), &format!("{IS_PAGE} AND status > 0"))
    }

    /// The pages that require sign-in, among all that got a response.
    pub fn pages_behind_sign_in(&self) -> Result<Vec<OriginCount>> {
        let part = format!("cause = '{}'", Cause::SignInRequired.stored_name());
        self.counts_by_origin(&part, &format!("{IS_PAGE} AND (status > 0 OR {part})"))
    }

    /// The URLs of a host that answered 200 with content of their own, and that a reader could reach.
    pub fn captured_pages(&self, host: &str) -> Result<Vec<Url>> {
        let sql =
            format!("SELECT url FROM urls WHERE status = 200 AND cause IS NULL AND {IS_PAGE} AND instr(origin, ?)");
        let urls = self.strings(&sql, [host])?.into_iter().filter_map(|url| url.parse().ok());
        Ok(urls.filter(|url| host_of(url) == host).collect())
    }

    pub fn missing_embeds_by_origin(&self) -> Result<Vec<OriginCount>> {
        self.counts_by_origin(&is_lacking(), IS_EMBED)
    }

    /// The pages that need a browser, and have none.
    pub fn shells(&self) -> Result<Vec<OriginCount>> {
        self.counts_by_origin("id NOT IN (SELECT page FROM renderings)", "shell")
    }

    fn counts_by_origin(&self, part: &str, whole: &str) -> Result<Vec<OriginCount>> {
        let mut query = self.database.prepare(&format!(
            "SELECT origin, count(*) FILTER (WHERE {part}) AS part, count(*), min(url) FILTER (WHERE {part}) FROM urls
             WHERE {whole} GROUP BY origin HAVING part > 0"
        ))?;
        let share = |row: &Row<'_>| {
            let [count, whole] = [row.get::<_, i64>(1)?, row.get(2)?].map(|number| number as u64);
            Ok(OriginCount { origin: row.get(0)?, count, whole, example: row.get(3)? })
        };
        Ok(query.query_map([], share)?.collect::<Result<_, _>>()?)
    }

    /// Those nearest a seed, and how many there are.
    pub fn broken_links(&self, most: usize) -> Result<(Vec<MissingUrl>, u64)> {
        self.missing_urls("status IN (404, 410) AND rtrim(hops, 'R') LIKE '%L'", most)
    }

    /// The same.
    pub fn missing_embeds(&self, most: usize) -> Result<(Vec<MissingUrl>, u64)> {
        self.missing_urls(&format!("{} AND {IS_EMBED}", is_lacking()), most)
    }

    /// Every link that was followed and gave no content, for any reason but the curator's own rules. One that redirects
    /// comes with the URL that was linked.
    pub fn failed_links(&self) -> Result<Vec<MissingUrl>> {
        let mut query = self.database.prepare(&format!(
            "WITH RECURSIVE failed (url, why, via, hops) AS (
                SELECT url, coalesce(reason, 'it answers ' || status), via, hops FROM urls
                WHERE rtrim(hops, 'R') LIKE '%L' AND status != {} AND ({} OR cause IS NOT NULL AND status > 0)
                UNION SELECT urls.url, why, urls.via, urls.hops FROM failed JOIN urls ON urls.url = failed.via
                WHERE failed.hops LIKE '%R')
             SELECT url, min(why), via FROM failed WHERE hops LIKE '%L' AND via IS NOT NULL GROUP BY url",
            Cause::OutOfScope.code(),
            is_lacking()
        ))?;
        let link = |row: &Row<'_>| Ok(MissingUrl { url: row.get(0)?, why: row.get(1)?, via: row.get(2)? });
        Ok(query.query_map([], link)?.collect::<Result<_, _>>()?)
    }

    /// The documents that pages in scope link to and that the scope leaves out, by address.
    pub fn outside_documents(&self) -> Result<Vec<OutsideDocument>> {
        let mut query = self.database.prepare(
            "SELECT url, via FROM urls WHERE status = ? AND abroad = 0 AND hops LIKE '%L' AND sign != ? ORDER BY url",
        )?;
        let (mut rows, mut documents) =
            (query.query([Cause::OutOfScope.code(), LinkSign::ForMachines as i32])?, vec![]);
        while let Some(row) = rows.next()? {
            let url = url_in(row, 0)?;
            if names_a_document(&url) {
                documents.push(OutsideDocument { url, via: url_in(row, 1)? });
            }
        }
        Ok(documents)
    }

    fn missing_urls(&self, condition: &str, most: usize) -> Result<(Vec<MissingUrl>, u64)> {
        let mut query = self.database.prepare(&format!(
            "SELECT url, iif(status >= 400, 'it answers ' || status, reason), via, count(*) OVER () FROM urls
             WHERE via IS NOT NULL AND {condition} ORDER BY depth, id LIMIT {most}"
        ))?;
        let row = |row: &Row<'_>| {
            Ok((MissingUrl { url: row.get(0)?, why: row.get(1)?, via: row.get(2)? }, row.get::<_, i64>(3)?))
        };
        let (missing_urls, counts): (_, Vec<i64>) = query.query_map([], row)?.collect::<Result<_, _>>()?;
        Ok((missing_urls, counts.first().map_or(0, |&count| count as u64)))
    }

    pub fn url_status(&self, url: &Url) -> Result<Option<UrlStatus>> {
        let known = |row: &Row<'_>| {
            Ok(UrlStatus {
                status: row.get(0)?,
                cause: row.get::<_, Option<String>>(4)?.and_then(|name| serde_json::from_str(&name).ok()),
                reason: row.get(1)?,
                redirect: url_in(row, 2).ok(),
                via: url_in(row, 3).ok(),
            })
        };
        let mut query =
            self.database.prepare_cached("SELECT status, reason, redirect, via, cause FROM urls WHERE url = ?")?;
        Ok(query.query_row([url.as_str()], known).optional()?)
    }

    pub fn has_parked(&self, subject: &str) -> Result<bool> {
        Ok(self.number("SELECT 1 FROM urls WHERE state = 'parked' AND subject = ? LIMIT 1", [subject])? > 0)
    }

    /// A few of a trap's skipped URLs, spread from the first to the last by the numbers in them. A series can be
    /// empty at one end and real at the other.
    pub fn examples_of_trap(&self, family: &str) -> Result<Vec<String>> {
        let sql = "SELECT url FROM urls WHERE state = 'parked' AND subject = ? AND cause = ? ORDER BY url";
        let mut urls = self.strings(sql, [family, &Cause::Trap.stored_name()])?;
        urls.sort_by_cached_key(|url| {
            url.split(|own: char| !own.is_ascii_digit()).filter_map(|run| run.parse().ok()).collect::<Vec<u64>>()
        });
        let shown = urls.len().min(TRAP_EXAMPLES);
        Ok((0..shown).map(|place| urls[place * (urls.len() - 1) / (shown - 1).max(1)].clone()).collect())
    }

    /// All that was skipped or failed, except links to other sites.
    pub fn groups(&self) -> Result<Vec<FailureGroup>> {
        let mut query = self
            .database
            .prepare("SELECT cause, subject, reason, url FROM urls WHERE cause IS NOT NULL AND status != ?")?;
        let (mut rows, mut groups) = (query.query([Cause::OutOfScope.code()])?, std::collections::BTreeMap::new());
        while let Some(row) = rows.next()? {
            let (name, subject, reason): (String, String, String) = (row.get(0)?, row.get(1)?, row.get(2)?);
            let Ok(cause) = serde_json::from_str(&name) else { continue };
            let group = groups.entry((name, subject.clone())).or_insert(FailureGroup {
                cause,
                subject,
                count: 0,
                reason,
                examples: Vec::new(),
            });
            group.count += 1;
            if group.examples.len() < EXAMPLES {
                group.examples.push(row.get(3)?);
            }
        }
        Ok(groups.into_values().collect())
    }
}
