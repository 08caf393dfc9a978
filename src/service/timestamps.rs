//! When timestamps are requested, and how the request reaches the authority.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_archive::store::durable;
use yearbook_archive::store::folder::DataFolder;
use yearbook_crawler::report::history::all_crawls;
use yearbook_formats::quantity::count;
use yearbook_formats::time::Timestamp;

use super::appliance::Appliance;

const DAY: i64 = 24 * 3600;
/// Only so many are asked whether they have ended since the last request.
const MAX_RECENT_CRAWLS: usize = 200;
const RETRY_SECONDS: i64 = 600;
const TIMEOUT: Duration = Duration::from_secs(30);
/// A reply with a long chain of certificates has about 10 kB.
const MAX_REPLY_BYTES: usize = 1 << 20;

/// `custody/timestamps/failing`, which exists while requests fail.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub since: Timestamp,
    tried: Timestamp,
    pub error: String,
}

impl Failure {
    fn path(folder: &DataFolder) -> PathBuf {
        folder.custody().join("timestamps/failing")
    }

    pub fn of(folder: &DataFolder) -> Option<Self> {
        durable::read_json(&Self::path(folder)).ok().flatten()
    }
}

/// Requests one if a crawl has ended and left new files, if a failed request is to be repeated, or once a day if
/// anything is new. Returns a line that says what was covered.
pub fn request_if_due(appliance: &Appliance) -> anyhow::Result<Option<String>> {
    let Some(url) = &appliance.settings().timestamp_url else { return Ok(None) };
    let (unstamped, now) = (appliance.archive.timestamps.unstamped()?, Timestamp::now());
    let has_passed = |seconds, since: Timestamp| !(0..seconds).contains(&(now.0 - since.0));
    let failure = Failure::of(appliance.folder());
    let has_crawled = |since: Timestamp| -> anyhow::Result<bool> {
        let mut latest = all_crawls(appliance.folder())?.flatten().take(MAX_RECENT_CRAWLS);
        Ok(!unstamped.warcs.is_empty() && latest.any(|crawl| !crawl.capture && crawl.ended > Some(since)))
    };
    let is_due = match (failure, unstamped.last) {
        (Some(Failure { tried, .. }), _) => has_passed(RETRY_SECONDS, tried) || has_crawled(tried)?,
        // Times are by the second, and a crawl may end in that of the last request.
        (None, Some(last)) => has_passed(DAY, last) || has_crawled(Timestamp(last.0 - 1))?,
        (None, None) => true,
    };
    if is_due { request(appliance, url) } else { Ok(None) }
}

/// The same now. `None` if all is covered already.
pub fn request(appliance: &Appliance, url: &Url) -> anyhow::Result<Option<String>> {
    let ask = |query| appliance.runtime.block_on(send(&appliance.settings().client()?, url, query));
    let (stamped, folder) =
        (appliance.archive.timestamps.request(url.host_str().unwrap_or_default(), ask), appliance.folder());
    match &stamped {
        Ok(_) => durable::remove_if_present(&Failure::path(folder))?,
        Err(error) => {
            let tried = Timestamp::now();
            let since = Failure::of(folder).map_or(tried, |earlier| earlier.since);
            durable::write_json(&Failure::path(folder), &Failure { since, tried, error: format!("{error:#}") })?;
        }
    }
    let stamped = stamped.map_err(|error| error.context("no timestamp was given"))?;
    Ok(stamped.map(|(time, files)| {
        format!("timestamped {} and the audit trail on {}", count(files as u64, "WARC"), time.moment())
    }))
}

async fn send(client: &reqwest::Client, url: &Url, query: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    let request = client.post(url.clone()).header("Content-Type", "application/timestamp-query").timeout(TIMEOUT);
    // The address may have a password in it.
    let (mut response, mut reply) =
        (request.body(query).send().await.map_err(reqwest::Error::without_url)?, Vec::new());
    ensure!(response.status().is_success(), "it answers {}", response.status());
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        reply.extend(chunk);
        ensure!(reply.len() <= MAX_REPLY_BYTES, "its reply is larger than 1 MB");
    }
    Ok(reply)
}
