//! `crawl.log`: a line for each URL that was fetched, failed or was forbidden, in Heritrix's twelve columns.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use url::Url;
use yearbook_archive::error::{At, Result};
use yearbook_archive::store::exchange::Truncation;
use yearbook_extract::interception::Interception;

use crate::model::candidate::Candidate;
use crate::model::outcome::{Captured, Failure};
use crate::visit::Visitor;

pub struct CrawlLog {
    path: PathBuf,
    file: BufWriter<File>,
    visitor: Arc<Visitor>,
}

impl CrawlLog {
    pub fn open(path: PathBuf, visitor: Arc<Visitor>) -> Result<Self> {
        let file = File::options().append(true).create(true).open(&path).at(&path)?;
        Ok(Self { path, file: BufWriter::new(file), visitor })
    }

    pub fn captured(&mut self, candidate: &Candidate, captured: &Captured, attempts: u32) -> Result<()> {
        let notes = [
            captured.recorded.revisit.then_some(if captured.status == 304 {
                "duplicate:server-not-modified"
            } else {
                "duplicate:digest"
            }),
            captured.truncation.map(|truncation| match truncation {
                Truncation::Length => "lenTrunc",
                Truncation::Time => "timeTrunc",
                Truncation::Disconnect => "disconnectTrunc",
            }),
            captured.unverified.then_some("unverified"),
            captured.legacy_tls.is_some().then_some("legacyTls"),
            captured.interception.map(|interception| match interception {
                Interception::Challenge(_) => "challenge",
                Interception::SignIn => "signInRequired",
                Interception::ProxyError => "proxyError",
            }),
        ];
        let media_type = if captured.media_type.is_empty() { "no-type" } else { &captured.media_type };
        let fetch = format!("{}+{}", captured.began.format("%Y%m%d%H%M%S%3f"), captured.took.as_millis());
        let columns = [&captured.size.to_string(), media_type, &fetch, &captured.digest.to_string()];
        self.line(
            candidate,
            captured.status.into(),
            columns,
            notes.into_iter().flatten().map(String::from).collect(),
            attempts,
        )
    }

    pub fn failed(&mut self, candidate: &Candidate, failure: &Failure, attempts: u32) -> Result<()> {
        let note = failure.detail.replace(|c: char| c.is_whitespace() || c.is_control() || c == ',', "_");
        self.line(candidate, failure.cause.code(), ["-", "unknown", "-", "-"], vec![note], attempts)
    }

    /// Whole lines only are written, so that a kill leaves none torn.
    fn line(
        &mut self,
        candidate: &Candidate,
        status: i32,
        columns: [&str; 4],
        mut notes: Vec<String>,
        attempts: u32,
    ) -> Result<()> {
        let is_erased = |url: &&Url| self.visitor.recorder.refuses(url, self.visitor.clock.timestamp());
        if is_erased(&&candidate.url) {
            return Ok(());
        }
        let [size, media_type, fetch, digest] = columns;
        notes.extend((attempts > 0).then(|| format!("{}t", attempts + 1)));
        let or_dash = |text: &str| if text.is_empty() { "-".into() } else { text.to_string() };
        let line = format!(
            "{} {status:>5} {size:>10} {} {} {} {media_type} #000 {fetch} {digest} - {}\n",
            self.visitor.clock.now().format("%Y-%m-%dT%H:%M:%S%.3fZ"),
            candidate.url,
            or_dash(&candidate.hops),
            candidate.via.as_ref().filter(|via| !is_erased(via)).map_or("-", |via| via.as_str()),
            or_dash(&notes.join(",")),
        );
        self.file.write_all(line.as_bytes()).at(&self.path)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.file.flush().at(&self.path)
    }
}
