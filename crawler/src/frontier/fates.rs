//! Reading what came of URLs: of one, or of all that were kept out.

use rusqlite::{OptionalExtension, Row};
use url::Url;

use super::{Frontier, url_in};
use crate::Result;
use crate::outcome::Cause;

const EXAMPLES: usize = 3;

pub struct Fate {
    /// `None` while it is still to be fetched.
    pub status: Option<i32>,
    pub reason: Option<String>,
    pub redirect: Option<Url>,
    pub via: Option<Url>,
}

/// The URLs that one thing kept out.
pub struct Group {
    pub cause: Cause,
    pub subject: String,
    pub count: u64,
    /// That of the first.
    pub reason: String,
    pub examples: Vec<String>,
}

impl Frontier {
    pub fn fate(&self, url: &Url) -> Result<Option<Fate>> {
        let fate = |row: &Row<'_>| {
            Ok(Fate {
                status: row.get(0)?,
                reason: row.get(1)?,
                redirect: url_in(row, 2).ok(),
                via: url_in(row, 3).ok(),
            })
        };
        let mut query = self.database.prepare_cached("SELECT status, reason, redirect, via FROM urls WHERE url = ?")?;
        Ok(query.query_row([url.as_str()], fate).optional()?)
    }

    pub fn has_parked(&self, subject: &str) -> Result<bool> {
        Ok(self.number("SELECT 1 FROM urls WHERE state = 'parked' AND subject = ? LIMIT 1", [subject])? > 0)
    }

    /// All that was kept out, but for links to other sites.
    pub fn groups(&self) -> Result<Vec<Group>> {
        let mut query = self
            .database
            .prepare("SELECT cause, subject, reason, url FROM urls WHERE cause IS NOT NULL AND status != ?")?;
        let (mut rows, mut groups) = (query.query([Cause::OutOfScope.code()])?, std::collections::BTreeMap::new());
        while let Some(row) = rows.next()? {
            let (name, subject, reason): (String, String, String) = (row.get(0)?, row.get(1)?, row.get(2)?);
            let Ok(cause) = serde_json::from_str(&name) else { continue };
            let group = groups.entry((name, subject.clone())).or_insert(Group {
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
