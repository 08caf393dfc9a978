//! Many URLs at once, in the order of their keys.

use std::sync::Arc;

use serde::Serialize;
use url::Url;

use super::View;
use crate::{Capture, Period, Result, Timestamp, surt};

const MAX_NEAR_URLS: usize = 20;
/// How many keys are read at a time.
const BATCH: usize = 256;

/// Which URLs go with a given one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Exact,
    Prefix,
    Host,
    Domain,
}

impl Reach {
    /// What their keys start with, in order.
    pub(crate) fn prefixes(self, url: &Url) -> Vec<String> {
        let key = surt(url);
        let host = key.split(')').next().unwrap_or_default();
        // A key has no last slash, and `/news/` must not take in `/newsletter`.
        let is_folder = url.query().is_none() && url.path().ends_with('/') && !key.ends_with('/');
        let (start, endings): (&str, &[&str]) = match self {
            Self::Exact => (&key, &[" "]),
            Self::Prefix if is_folder => (&key, &[" ", "/", "?"]),
            Self::Prefix => (&key, &[""]),
            Self::Host => (host, &[")"]),
            Self::Domain => (host, &[")", ",", ":"]),
        };
        endings.iter().map(|ending| format!("{start}{ending}")).collect()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct UrlSummary {
    pub url: Arc<str>,
    pub captures: usize,
    pub first: Timestamp,
    pub last: Timestamp,
}

impl View {
    /// Every capture within reach of a URL, with its key: by key, and then by time.
    pub fn scan(&self, url: &Url, reach: Reach) -> impl Iterator<Item = Result<(String, Capture)>> {
        self.scan_keys(reach.prefixes(url))
    }

    pub(crate) fn scan_keys(&self, prefixes: Vec<String>) -> impl Iterator<Item = Result<(String, Capture)>> {
        self.walk_all(prefixes, Period::ALWAYS.from).flat_map(|row| match row {
            Ok((key, captures)) => captures.into_iter().map(|capture| Ok((key.clone(), capture))).collect(),
            Err(fault) => vec![Err(fault)],
        })
    }

    /// The first `limit` URLs that the reader may see, of those whose keys start with one of some prefixes.
    fn summaries(&self, prefixes: impl IntoIterator<Item = String>, limit: usize) -> Result<Vec<UrlSummary>> {
        let mut urls = Vec::new();
        for prefix in prefixes {
            let mut keys = self.snapshot.keys(&prefix, limit - urls.len())?;
            while let Some(from) = keys.last().map(|last| format!("{last}\0")) {
                for key in keys {
                    if let captures @ [first, ..] = self.captures_with_keys([key])?.as_slice() {
                        let last = captures[captures.len() - 1].time;
                        urls.push(UrlSummary {
                            url: first.url.clone(),
                            captures: captures.len(),
                            first: first.time,
                            last,
                        });
                    }
                    if urls.len() == limit {
                        return Ok(urls);
                    }
                }
                keys = self.snapshot.keys_from(&prefix, &from, BATCH)?;
            }
        }
        Ok(urls)
    }

    /// The first `limit` URLs that start like `prefix`.
    pub fn urls_under(&self, prefix: &Url, limit: usize) -> Result<Vec<UrlSummary>> {
        self.summaries(Reach::Prefix.prefixes(prefix), limit)
    }

    /// How many URLs lie below a folder, up to `limit`. Its own are not counted.
    pub(crate) fn urls_below(&self, folder: &Url, limit: usize) -> Result<usize> {
        let own = surt(folder);
        let mut urls = self.summaries([format!("{}/", own.trim_end_matches('/'))], limit + MAX_NEAR_URLS)?;
        urls.retain(|found| found.url.parse().is_ok_and(|url| surt(&url) != own));
        Ok(urls.len().min(limit))
    }

    /// What to offer for a URL that is not archived: the URLs that start most like it.
    pub fn near(&self, url: &Url) -> Result<Vec<UrlSummary>> {
        let name = url.path().rsplit('/').next().unwrap_or_default();
        let shorter = (1..=name.len().min(40)).rev().map(|length| format!("./{}", &name[..length]));
        for prefix in shorter.chain([".", "..", "/"].map(String::from)).filter_map(|step| url.join(&step).ok()) {
            let urls = self.urls_under(&prefix, MAX_NEAR_URLS)?;
            if !urls.is_empty() {
                return Ok(urls);
            }
        }
        Ok(Vec::new())
    }

    /// The URLs that are `bare` with any query or path parameters, or none.
    pub fn siblings(&self, bare: &Url, limit: usize) -> Result<Vec<Url>> {
        let (key, mut urls) = (surt(bare), Vec::new());
        for ending in [' ', '?', ';'] {
            urls.extend(
                self.summaries([format!("{key}{ending}")], limit)?
                    .iter()
                    .filter_map(|found| found.url.parse::<Url>().ok()),
            );
        }
        Ok(urls)
    }
}
