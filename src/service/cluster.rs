//! The way to an OpenSearch cluster, and the sending that follows a command.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use tokio::runtime::Handle;
use url::Url;
use yearbook_archive::DataFolder;
use yearbook_archive::cluster::{Cluster, Lag, Transport};

use crate::cli::console::{Console, Progress};
use crate::config::{Search, Settings};
use crate::service::appliance::Appliance;
use yearbook_crawler::report::wording::count;

struct Nodes {
    search: Search,
    client: reqwest::Client,
    runtime: Handle,
    /// The place of the one to ask first.
    current: AtomicUsize,
}

pub fn connect(settings: &Settings, folder: &DataFolder, runtime: &Handle) -> anyhow::Result<Option<Cluster>> {
    let Some(search) = settings.search.clone() else { return Ok(None) };
    let (index, shards) = (search.index.clone(), search.shards);
    let nodes =
        Nodes { search, client: settings.direct_client()?, runtime: runtime.clone(), current: AtomicUsize::new(0) };
    Ok(Some(Cluster::new(Box::new(nodes), index, shards, folder)?))
}

impl Nodes {
    async fn ask(
        &self,
        node: &Url,
        method: &str,
        path: &str,
        body: &[u8],
        patience: Duration,
    ) -> anyhow::Result<(u16, Vec<u8>)> {
        let mut request =
            self.client.request(method.parse()?, format!("{}{path}", node.as_str().trim_end_matches('/')));
        if let Some((username, password)) = &self.search.credentials {
            request = request.basic_auth(username, Some(password));
        }
        if !body.is_empty() {
            request = request.header(CONTENT_TYPE, "application/json").body(body.to_vec());
        }
        let answer = request.timeout(patience).send().await?;
        Ok((answer.status().as_u16(), answer.bytes().await?.into()))
    }
}

impl Transport for Nodes {
    fn place(&self) -> String {
        self.search.nodes.iter().map(Url::as_str).collect::<Vec<_>>().join(" ")
    }

    /// Every request can be repeated, so one that a node fails goes to the next.
    fn request(&self, method: &str, path: &str, body: &[u8], patience: Duration) -> Result<(u16, Vec<u8>), String> {
        let (nodes, first, mut outcome) =
            (&self.search.nodes, self.current.load(Ordering::Relaxed), Err(String::new()));
        for place in (first..first + nodes.len()).map(|place| place % nodes.len()) {
            let answer = self.runtime.block_on(self.ask(&nodes[place], method, path, body, patience));
            outcome = answer.map_err(|fault| format!("{} does not answer: {}", nodes[place], fault.root_cause()));
            if outcome.as_ref().is_ok_and(|(status, _)| !(502..=504).contains(status)) {
                self.current.store(place, Ordering::Relaxed);
                break;
            }
        }
        outcome
    }
}

/// After a command that has changed the index. Tells whether the cluster, if there is one, has it all.
pub fn catch_up(appliance: &Appliance, console: &mut dyn Console) -> bool {
    // A first filling takes hours, and a server does that by itself.
    let is_awaited = appliance.address.is_none()
        || appliance.archive.cluster_lag().is_ok_and(|lag| lag.is_some_and(|lag| lag.level_at.is_some()));
    let sent = appliance.archive.send_to_cluster(&mut |left| {
        let (summary, activity) = (format!("{} to send", count(left as u64, "version")), "the search cluster".into());
        is_awaited
            && console.progress(&Progress { done: 0, total: 0, summary, activity }).is_ok()
            && !appliance.stop.is_cancelled()
    });
    console.end_progress();
    sent.inspect_err(|fault| console.note(&format!("{fault}; a running server or the next crawl will try again")))
        .is_ok()
}

/// Before an erasure is reported as done. Tells whether no cluster holds what was erased.
pub fn pass_on_erasures(appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<bool> {
    if appliance.archive.cluster_lag()?.is_none() {
        abandoned(appliance)?.iter().for_each(|line| console.note(line));
        return Ok(true);
    }
    console.note("erasing in the search cluster, which takes a minute or two");
    let is_done = catch_up(appliance, console) && appliance.archive.cluster_lag()?.is_none_or(|lag| !lag.holds_erased);
    abandoned(appliance)?.iter().for_each(|line| console.note(line));
    if !is_done {
        console
            .note("error: the erasure is not finished in the search cluster; no search shows the captures meanwhile");
    }
    Ok(is_done)
}

pub fn abandoned(appliance: &Appliance) -> anyhow::Result<Vec<String>> {
    let line = |(index, note): (String, std::path::PathBuf)| {
        format!(
            "no erasure reaches the index {index}, which is no longer in use; delete it there, and then remove {}",
            note.display()
        )
    };
    Ok(appliance.archive.abandoned_cluster_indexes()?.into_iter().map(line).collect())
}

pub fn describe(lag: &Lag) -> String {
    let behind = match (lag.versions as u64, lag.level_at) {
        (0, Some(_)) if !lag.answers => "nothing is left to send".into(),
        (0, Some(_)) => "up to date".into(),
        (left, Some(time)) => format!("{} behind, since {}", count(left, "version"), time.readable()),
        (left, None) => format!("not filled yet, with {} to send", count(left, "version")),
    };
    format!("Search cluster: {behind}.{}", if lag.answers { "" } else { " This machine answers searches meanwhile." })
}
