//! Removes erased URLs from the crawls' logs, summaries and frontiers, and deletes the crawls' caches.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::Path;

use yearbook_archive::access::rules::InForce;
use yearbook_archive::error::{At, Result};
use yearbook_archive::store::durable;
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::time::{Period, Timestamp};

use crate::discover::cache;
use crate::frontier::{self, Frontier};
use crate::report::history::summaries;

/// Positions among the columns of `crawl.log`.
const URL: usize = 3;
const VIA: usize = 5;
const FETCH: usize = 8;
const DIGEST: usize = 9;
const NOTES: usize = 11;

/// Removes every URL that `rules` erase. It is safe during a crawl, whose own frontier is skipped.
pub fn clean_logs(folder: &DataFolder, rules: &InForce) -> Result<()> {
    // An erasure also covers copies at other URLs, and a database keeps traces of the rows that it has replaced.
    cache::delete_all(folder)?;
    for crawl in durable::entries(&folder.crawls())? {
        let (log, frontier) = (crawl.join("crawl.log"), crawl.join(frontier::FILE_NAME));
        if log.exists() {
            blank_out(&log, rules).at(&log)?;
        }
        let forget = |frontier: Frontier| frontier.erase(|url| rules.erases(url, Timestamp::now()));
        // A running crawl keeps its own to itself. It has URLs and no content, and goes two crawls later.
        if let Err(error) = Frontier::open_to_read(&frontier).and_then(|frontier| frontier.map_or(Ok(()), forget)) {
            tracing::info!("{} still lists the erased URLs: {error}", frontier.display());
        }
    }
    for mut crawl in summaries(folder, |_| true)? {
        if crawl.redact(|url, time| rules.erases(url, time)) {
            crawl.save(folder)?;
        }
    }
    Ok(())
}

/// In place and to the same length, since a crawl may be adding to it.
fn blank_out(log: &Path, rules: &InForce) -> io::Result<()> {
    let (file, mut offset) = (File::options().read(true).write(true).open(log)?, 0);
    for line in BufReader::new(&file).split(b'\n') {
        let line = line?;
        let mut columns: Vec<&str> = str::from_utf8(&line).unwrap_or_default().split_whitespace().collect();
        let dates = [columns.get(FETCH).and_then(|fetch| fetch.get(..14)), columns.first().copied()];
        let time = dates.into_iter().flatten().find_map(|date| Period::named(date).ok()).map(|date| date.from);
        let is_erased =
            |place: usize| columns[place].parse().ok().zip(time).is_some_and(|(url, time)| rules.erases(&url, time));
        let blanked: Vec<usize> = [(URL, &[URL, DIGEST, NOTES][..]), (VIA, &[VIA])]
            .into_iter()
            .filter(|(place, _)| columns.len() > NOTES && is_erased(*place))
            .flat_map(|(_, places)| places.iter().copied())
            .collect();
        if !blanked.is_empty() {
            blanked.into_iter().for_each(|place| columns[place] = "-");
            file.write_all_at(format!("{:1$}", columns.join(" "), line.len()).as_bytes(), offset)?;
        }
        offset += line.len() as u64 + 1;
    }
    file.sync_data()
}
