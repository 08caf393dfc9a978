//! Takes erased URLs out of the crawls' logs, reports and frontiers, and hidden ones out of what is shown of those.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::Path;

use url::Url;
use yearbook_archive::{At, DataFolder, InForce, Period, Result, Timestamp, durable};

use crate::frontier::{self, Frontier};
use crate::report::summary::{CrawlSummary, summaries};

const TAKEN_DOWN: &str = "(taken down)";

/// Places among the columns of `crawl.log`.
const URL: usize = 3;
const VIA: usize = 5;
const FETCH: usize = 8;
const DIGEST: usize = 9;
const NOTES: usize = 11;

pub fn clean_logs(folder: &DataFolder, rules: &InForce) -> Result<()> {
    for crawl in durable::entries(&folder.crawls())? {
        let (log, frontier) = (crawl.join("crawl.log"), crawl.join(frontier::FILE_NAME));
        if log.exists() {
            blank_out(&log, rules).at(&log)?;
        }
        let forget = |frontier: Frontier| frontier.erase(|url| rules.erases(url, Timestamp::now()));
        // A running crawl keeps its own to itself. It has URLs and no content, and goes two crawls later.
        if let Err(fault) = Frontier::open_to_read(&frontier).and_then(|frontier| frontier.map_or(Ok(()), forget)) {
            tracing::info!("{} still lists the erased URLs: {fault}", frontier.display());
        }
    }
    for mut crawl in summaries(folder, |_| true)? {
        if crawl.leave_out(|url, time| rules.erases(url, time)) {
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

impl CrawlSummary {
    /// Drops every mention of the URLs that pass a test at the crawl's start or end. Tells whether there was any.
    pub fn leave_out(&mut self, is_gone: impl Fn(&Url, Timestamp) -> bool) -> bool {
        let (before, times) = (self.clone(), [self.started, self.ended.unwrap_or_else(Timestamp::now)]);
        let names_one = |word: &str| {
            let url = word.trim_end_matches([',', ';', ')']).parse();
            word.starts_with("http") && url.is_ok_and(|url| times.iter().any(|&time| is_gone(&url, time)))
        };
        let blank = |text: &mut String| {
            *text = text
                .split(' ')
                .map(|word| if names_one(word) { TAKEN_DOWN } else { word })
                .collect::<Vec<_>>()
                .join(" ");
        };
        // A host is covered only by a rule about all of it, which is what covers this path.
        let is_a_gone_host = |host: &str| !host.contains('/') && names_one(&format!("http://{host}/*"));
        for finding in &mut self.findings {
            if is_a_gone_host(&finding.subject) {
                finding.subject = TAKEN_DOWN.into();
            }
            finding.examples.retain(|example| !names_one(example));
            [&mut finding.subject, &mut finding.reason].into_iter().for_each(blank);
        }
        self.seeds.iter_mut().flat_map(|seed| seed.problem.iter_mut().chain([&mut seed.seed])).for_each(blank);
        self.hosts.retain(|totals| !is_a_gone_host(&totals.host));
        *self != before
    }
}
