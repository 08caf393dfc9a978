//! Reading a `crawl.log` from its end.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use url::Url;
use yearbook_archive::access::view::View;
use yearbook_archive::error::{At, Result};
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::time::{Period, Timestamp};

use super::summary::CrawlSummary;

const CHUNK_BYTES: u64 = 256 << 10;

/// One line of `crawl.log`.
pub struct LogEntry {
    /// When the line was written.
    pub time: Timestamp,
    /// The HTTP status, or Heritrix's negative code if there was no response.
    pub status: i32,
    /// Payload bytes. `None` if there was no response.
    pub size: Option<u64>,
    /// Without its fragment.
    pub url: Url,
    /// `None` for a seed, or if that page is taken down.
    pub found_on: Option<Url>,
    /// It was deduplicated: recorded as a revisit.
    pub is_unchanged: bool,
    /// A bot protection answered in place of the site, whatever the status says.
    pub is_challenge: bool,
    /// It only looked like a URL, in a script or the like.
    pub is_speculative: bool,
    /// Why it was not captured, or what is odd about the capture.
    pub note: String,
}

impl LogEntry {
    /// `None` for a line that is torn or erased.
    fn parse(line: &str) -> Option<Self> {
        let [time, status, size, url, hops, via, _, _, _, _, _, notes] =
            line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (repeats, notes): (Vec<&str>, _) = notes.split(',').partition(|note| note.starts_with("duplicate:"));
        let in_words = |note: &str| match (note, note.strip_suffix('t').and_then(|tries| tries.parse::<u32>().ok())) {
            (_, Some(tries)) => format!("{tries} tries"),
            ("lenTrunc" | "timeTrunc" | "disconnectTrunc", _) => "cut short".into(),
            ("challenge", _) => "a bot challenge".into(),
            ("signInRequired", _) => "it requires sign-in".into(),
            ("proxyError", _) => "a proxy's error".into(),
            _ => spaced(note),
        };
        Some(Self {
            time: Period::named(time).ok()?.from,
            status: status.parse().ok()?,
            size: size.parse().ok(),
            url: url.parse().ok()?,
            found_on: via.parse().ok(),
            is_speculative: hops.ends_with('X'),
            is_challenge: notes.contains(&"challenge"),
            is_unchanged: !repeats.is_empty(),
            note: notes.into_iter().filter(|note| *note != "-").map(in_words).collect::<Vec<_>>().join("; "),
        })
    }

    /// Whether a rule skipped it.
    pub fn was_skipped(&self) -> bool {
        self.status <= -4000
    }

    /// Whether it got no response, an error status or a bot challenge.
    pub fn has_failed(&self) -> bool {
        self.is_challenge || (!self.was_skipped() && !(1..400).contains(&self.status))
    }
}

/// The log has `_` for a space and a comma. A setting's name keeps its own.
fn spaced(note: &str) -> String {
    let spaced = note.replace("__", ", ").replace('_', " ");
    ["allow_networks", "max_urls", "max_bytes", "max_time", "max_size"]
        .iter()
        .fold(spaced, |note, name| note.replace(&name.replace('_', " "), name))
}

impl CrawlSummary {
    /// Passes `take` the lines that end at or before the offset `before`, last first, until it returns `false` or
    /// `reach` bytes have been read. Returns the offset to continue from, if lines remain. URLs that are taken down are
    /// omitted.
    pub fn read_log(
        &self,
        (folder, view): (&DataFolder, &View),
        before: u64,
        reach: u64,
        mut take: impl FnMut(LogEntry) -> bool,
    ) -> Result<Option<u64>> {
        let path = self.log_path(folder);
        let file = match File::open(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened.at(&path)?,
        };
        let mut end = before.min(file.metadata().at(&path)?.len());
        let limit = end.saturating_sub(reach);
        while end > limit {
            let start = end.saturating_sub(CHUNK_BYTES);
            let mut chunk = vec![0; (end - start) as usize];
            file.read_exact_at(&mut chunk, start).at(&path)?;
            // The chunk's first line may begin before it, and is then read with the next.
            let torn = chunk.iter().position(|&byte| byte == b'\n').filter(|&at| start > 0 && at + 1 < chunk.len());
            for line in chunk[torn.map_or(0, |at| at + 1)..].split_inclusive(|&byte| byte == b'\n').rev() {
                end -= line.len() as u64;
                let Some(mut logged) = LogEntry::parse(&String::from_utf8_lossy(line)) else { continue };
                logged.found_on.take_if(|page| view.hides(page, logged.time));
                if !view.hides(&logged.url, logged.time) && !take(logged) {
                    return Ok(Some(end).filter(|&end| end > 0));
                }
            }
        }
        Ok(Some(end).filter(|&end| end > 0))
    }
}
