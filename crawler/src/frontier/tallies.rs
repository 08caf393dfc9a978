//! Counts that a crawl keeps as evidence, and the decisions that they revise.

use rusqlite::{OptionalExtension, params};

use super::{Frontier, QUEUED, Queued, queued_in};
use crate::error::Result;
use crate::model::candidate::{Candidate, Confidence};

/// A kind of counter. Each kind has one count for each key.
#[derive(Clone, Copy, Debug)]
pub enum Tally {
    /// By family: doubtful fetches in a row that came to nothing.
    StaleRun,
    /// By family: URLs that were to be skipped, of which a few are fetched as spot checks.
    Skipped,
    /// By kind of page: how much it has been given in a row on weak evidence alone.
    WeakRun,
    /// By family: how it answers a made-up URL, as a code.
    MadeUp,
    /// By family: pages whose new figures were not counted, since a made-up URL has such figures too.
    Discounted,
    /// By family: URLs that were skipped without proof that it is a trap.
    Unproven,
    /// By a calendar's URL without its digits: more than 0 once it was due to be tried in earlier years. By family: the
    /// number of such calendars.
    LookedBack,
    /// By host, and by the id of the file that they were found in: wrong guesses less right ones.
    WrongGuesses,
    /// By a URL without its token: the signature of the first page fetched, and whether another has agreed.
    TokenPage,
    TokenPageAgreed,
    /// By the token's name.
    TokenAgreed,
    TokenRepeats,
    TokenDiffered,
    TokenSkipped,
    /// By path and parameters: 1 if a sign-in page stands there.
    SignInPage,
    /// By first folder: errors in a row.
    FolderErrors,
    /// By host, for its budget.
    Urls,
    Bytes,
    Milliseconds,
    /// By host: URLs that failed.
    Failures,
    /// By origin: captures under a certificate that failed.
    Unverified,
    /// By origin: captures over legacy TLS.
    LegacyTls,
    /// By origin: more than 0 if its site has set cookies.
    Cookies,
    /// By origin: those of them whose version and cipher suite were not the cause.
    ModernCipher,
    /// By host: those of its `Urls` whose response was inconclusive.
    Inconclusive,
    /// By host: 1 if its validators have lied.
    Distrusted,
    /// By host and the hash of their code: the pages that have scripts.
    Scripted,
    /// By family, as the browser's sampling has them: the pages in which it found something.
    Finds,
    /// By that family, and by code with its arguments: the pages. By code: the different arguments.
    Alike,
    /// By host: more than 0 if the browser has found words in its pages, in this crawl or an earlier one.
    Rendered,
    /// By the hash of a URL: more than 0 if a script's request for it was not sent.
    Withheld,
    /// By that family and by shape: pages opened since the last find.
    Barren,
    /// By that family: pages in a row that the browser failed on.
    FailedSamples,
    /// By the hash of a URL without its noise: how often pages in the browser have asked for a new such one.
    Asked,
    /// By the hash of a URL with a verb in its path: more than 0 if a label or a sitemap has shown it to be content.
    Described,
    /// By the subject of an overrule: the URLs that it has let in.
    Overruled,
}

impl Tally {
    /// As the frontier's file has it, so it must never change.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::StaleRun => "StaleRun",
            Self::Skipped => "Skipped",
            Self::WeakRun => "WeakRun",
            Self::MadeUp => "MadeUp",
            Self::Discounted => "Discounted",
            Self::Unproven => "Unproven",
            Self::LookedBack => "LookedBack",
            Self::WrongGuesses => "WrongGuesses",
            Self::TokenPage => "TokenPage",
            Self::TokenPageAgreed => "TokenPageAgreed",
            Self::TokenAgreed => "TokenAgreed",
            Self::TokenRepeats => "TokenRepeats",
            Self::TokenDiffered => "TokenDiffered",
            Self::TokenSkipped => "TokenSkipped",
            Self::SignInPage => "Wall",
            Self::FolderErrors => "Faults",
            Self::Urls => "Urls",
            Self::Bytes => "Bytes",
            Self::Milliseconds => "Milliseconds",
            Self::Failures => "Failures",
            Self::Unverified => "Unverified",
            Self::LegacyTls => "LegacyTls",
            Self::Cookies => "Cookies",
            Self::ModernCipher => "ModernCipher",
            Self::Inconclusive => "Inconclusive",
            Self::Distrusted => "Distrusted",
            Self::Scripted => "Scripted",
            Self::Finds => "Finds",
            Self::Alike => "Alike",
            Self::Rendered => "Rendered",
            Self::Withheld => "Withheld",
            Self::Barren => "Barren",
            Self::FailedSamples => "FailedSamples",
            Self::Asked => "Asked",
            Self::Described => "Described",
            Self::Overruled => "Overruled",
        }
    }
}

impl Frontier {
    pub fn tally(&self, kind: Tally, key: &str) -> Result<i64> {
        self.number("SELECT count FROM tallies WHERE kind = ? AND key = ?", [kind.name(), key])
    }

    pub fn count(&self, kind: Tally, key: &str, amount: i64) -> Result<()> {
        let sql = "INSERT INTO tallies VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET count = count + ?3";
        self.run(sql, params![kind.name(), key, amount]).map(drop)
    }

    /// The same, and returns the new count.
    pub fn add(&self, kind: Tally, key: &str, amount: i64) -> Result<i64> {
        self.count(kind, key, amount).and_then(|()| self.tally(kind, key))
    }

    pub fn reset(&self, kind: Tally, key: &str) -> Result<()> {
        self.run("DELETE FROM tallies WHERE kind = ? AND key = ?", [kind.name(), key]).map(drop)
    }

    pub fn tallies(&self, kind: Tally) -> Result<Vec<(String, i64)>> {
        let mut query = self.database.prepare_cached("SELECT key, count FROM tallies WHERE kind = ?")?;
        Ok(query.query_map([kind.name()], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?)
    }

    pub fn pending_by_origin(&self) -> Result<Vec<(String, i64)>> {
        // Apart, so that each half reads an index.
        let mut query = self.database.prepare_cached(
            "SELECT origin, count(*) FROM urls WHERE state = 'queued' GROUP BY origin
             UNION ALL SELECT origin, count(*) FROM urls WHERE state = 'waiting' GROUP BY origin",
        )?;
        Ok(query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?)
    }

    /// The page with this id, if it was judged stale and has not been credited since.
    pub fn stale_page(&self, id: i64) -> Result<Option<Queued>> {
        let sql = format!("SELECT {QUEUED} FROM urls WHERE id = ? AND stale");
        Ok(self.database.prepare_cached(&sql)?.query_row([id], queued_in).optional()?)
    }

    /// Makes those of a stale page's links firm that `deserves` picks. Returns the origins of any that had been parked.
    pub fn credit(&self, page: &Queued, deserves: impl Fn(&Candidate) -> bool) -> Result<Vec<String>> {
        self.run("UPDATE urls SET stale = 0 WHERE id = ?", [page.id])?;
        self.run("UPDATE known SET doubtful = 0 WHERE url = ? AND doubtful = 1", [page.candidate.url.as_str()])?;
        let sql = format!(
            "SELECT {QUEUED} FROM urls WHERE parent = ? AND standing IN (1, 2) AND state IN ('queued', 'parked')"
        );
        let links =
            self.database.prepare_cached(&sql)?.query_map([page.id], queued_in)?.collect::<Result<Vec<_>, _>>()?;
        let mut origins = Vec::new();
        for link in links.iter().filter(|link| deserves(&link.candidate)) {
            self.run("UPDATE urls SET standing = 0 WHERE id = ?", [link.id])?;
            origins.extend(self.requeue("id = ? AND state = 'parked'", [link.id])?);
        }
        Ok(origins)
    }

    /// Makes those of an origin's queued links doubtful that `is_suspect` picks.
    pub fn doubt_links(&self, origin: &str, is_suspect: impl Fn(&Candidate) -> Result<bool>) -> Result<()> {
        let sql = format!(
            "SELECT {QUEUED} FROM urls WHERE state = 'queued' AND origin = ? AND standing = 0 AND hops LIKE '%L'"
        );
        let mut suspects = Vec::new();
        for link in self.database.prepare(&sql)?.query_map([origin], queued_in)? {
            let Queued { id, candidate, .. } = link?;
            suspects.extend(is_suspect(&candidate)?.then_some(id));
        }
        let doubt =
            |id: i64| self.run("UPDATE urls SET standing = ? WHERE id = ?", params![Confidence::Remote as u8, id]);
        suspects.into_iter().try_for_each(|id| doubt(id).map(drop))
    }

    /// Queues again the last this many URLs that were parked under a subject. Returns their origins.
    pub fn unpark(&self, subject: &str, count: u32) -> Result<Vec<String>> {
        self.requeue(
            "id IN (SELECT id FROM urls WHERE state = 'parked' AND subject = ? ORDER BY id DESC LIMIT ?)",
            params![subject, count],
        )
    }
}
