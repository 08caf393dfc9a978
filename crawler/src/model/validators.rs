//! What a crawl notes about a URL, so that the next transfers less: by a conditional request, with compression, or not
//! at all.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_archive::store::exchange::{Exchange, Truncation};
use yearbook_formats::digest::{Sha1, Sha256};
use yearbook_formats::http::{Fields, Head};

use super::outcome::{Cause, Failure};

/// Each file is fetched unconditionally once in this many crawls, a year of monthly ones, to catch a server whose
/// validators are wrong.
const ROTATION: u64 = 12;
/// A smaller file costs so little that it is fetched whole if there is any doubt.
const LARGE_BYTES: u64 = 100_000;
/// They hold other URLs, which an erasure would not find in a note.
const FIELDS_WITH_URLS: [&str; 4] = ["Location", "Refresh", "Link", "Content-Location"];

/// How a server named the payload that it last sent for a URL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Validators {
    etag: Option<String>,
    last_modified: Option<String>,
    sha1: String,
    sha256: String,
    /// Those of its response that say how to read it, which a 304 does not repeat.
    fields: Vec<(String, String)>,
    length: u64,
}

impl Validators {
    /// `None` unless the exchange brought a whole file that its server can be asked about. `kept` are the fields that
    /// [`head`](Self::head) is to have.
    pub fn of(exchange: &Exchange, kept: &Fields) -> Option<Self> {
        let (fields, digests) = (&exchange.head.fields, exchange.body.digests);
        let value = |name| fields.get(name).map(String::from).filter(|value| value.is_ascii());
        let (etag, last_modified) = (value("ETag"), value("Last-Modified"));
        // A file that changed in the second of its fetch can change again with the same date, and an ETag made from that.
        let dates = last_modified.as_deref().and_then(date).zip(value("Date").as_deref().and_then(date));
        if dates.is_some_and(|(modified, now)| modified >= now)
            || FIELDS_WITH_URLS.iter().any(|name| fields.bytes(name).is_some())
        {
            return None;
        }
        let kept = kept.iter().map(|(name, value)| Some((name.into(), str::from_utf8(value).ok()?.into())));
        let fields = kept.collect::<Option<_>>()?;
        let suitable = exchange.head.status == 200 && exchange.truncation.is_none() && digests.length > 0;
        (suitable && (etag.is_some() || last_modified.is_some())).then(|| Self {
            etag,
            last_modified,
            sha1: digests.sha1.to_string(),
            sha256: digests.sha256.to_string(),
            fields,
            length: digests.length,
        })
    }

    pub fn is_large(&self) -> bool {
        self.length >= LARGE_BYTES
    }

    /// Whether a 304 shows by its own validators that it is about another payload.
    pub fn are_denied_by(&self, not_modified: &Head) -> bool {
        let differs = |name, own: &Option<String>| {
            own.as_deref().zip(not_modified.fields.get(name)).is_some_and(|(own, now)| bare(own) != bare(&now))
        };
        differs("ETag", &self.etag) || differs("Last-Modified", &self.last_modified)
    }

    /// That of the response which a 304 stands for.
    pub fn head(&self) -> Head {
        let mut head = Head::implied(None);
        self.fields.iter().for_each(|(name, value)| head.fields.push(name, value));
        head
    }

    pub fn payload(&self) -> Option<(Sha1, Sha256)> {
        Sha1::from_label(&self.sha1).zip(Sha256::from_label(&self.sha256))
    }

    pub fn add_conditions(&self, request: &mut Fields) {
        for (name, value) in [("If-None-Match", &self.etag), ("If-Modified-Since", &self.last_modified)] {
            if let Some(value) = value {
                request.push(name, value);
            }
        }
    }

    /// Whether a conditional request would have missed a change.
    pub fn contradict(&self, later: &Self) -> bool {
        let [before, after] = [self, later].map(|own| own.last_modified.as_deref().and_then(date));
        self.sha256 != later.sha256 && self.etag == later.etag && (self.etag.is_some() || after <= before)
    }
}

/// What an earlier crawl kept of a file that passed a limit, so that the same beginning is not kept every month.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Oversize {
    /// The fields that would change with the file.
    identity: [Option<String>; 3],
    kept: u64,
}

impl Oversize {
    /// The failure of a URL that is not fetched again for this reason.
    pub fn refusal() -> Failure {
        Failure::new(
            Cause::Oversize,
            "it is still over max_size or fetch_timeout, and its beginning is already archived",
        )
    }

    pub fn of(exchange: &Exchange) -> Option<Self> {
        let over = matches!(exchange.truncation, Some(Truncation::Length | Truncation::Time));
        over.then(|| Self { identity: identity(&exchange.head), kept: exchange.body.digests.length })
    }

    /// Whether the head alone shows that no more of it would be kept now.
    pub fn is_foregone(&self, head: &Head, max_size: u64) -> bool {
        let stated = self.identity[2].as_ref().and_then(|length| length.parse::<u64>().ok());
        head.status == 200
            && identity(head) == self.identity
            && max_size <= self.kept
            && stated.is_some_and(|length| length > max_size)
    }

    /// Whether a later fetch that was cut too has nothing to add. A live stream differs each time and never ends.
    pub fn covers(&self, later: &Self) -> bool {
        let is_stream = self.identity[2].is_none() && later.identity[2].is_none();
        (is_stream || self.identity == later.identity) && later.kept / 2 < self.kept.max(1)
    }
}

fn identity(head: &Head) -> [Option<String>; 3] {
    ["ETag", "Last-Modified", "Content-Length"].map(|name| head.fields.get(name).map(String::from))
}

/// What one crawl notes about a URL for the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Note {
    Validators(Validators),
    Oversize(Oversize),
    /// Its payload has no content encoding of its own. So any that a request asks for can be taken off again.
    Unencoded,
}

/// A validator without the marks that servers add to it when they compress.
fn bare(validator: &str) -> &str {
    validator.trim_start_matches("W/").trim_matches('"').trim_end_matches("-gzip")
}

fn date(value: &str) -> Option<SystemTime> {
    httpdate::parse_http_date(value).ok()
}

/// Whether it is this URL's turn to be fetched whole.
pub fn is_audited(url: &Url, crawl_number: u64) -> bool {
    let mut checksum = flate2::Crc::new();
    checksum.update(url.as_str().as_bytes());
    (u64::from(checksum.sum()) + crawl_number).is_multiple_of(ROTATION)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_url_is_audited_once_in_twelve_crawls_and_each_crawl_takes_its_share() {
        let urls: Vec<Url> = (0..1200).map(|n| format!("https://campus.test/{n}.pdf").parse().unwrap()).collect();
        assert!(urls.iter().all(|url| (5..17).filter(|&crawl| is_audited(url, crawl)).count() == 1));
        assert!((1..=12).all(|crawl| (60..140).contains(&urls.iter().filter(|url| is_audited(url, crawl)).count())));
    }
}
