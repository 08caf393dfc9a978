//! The connection to an OpenSearch cluster, and sentences on its state.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use tokio::runtime::Handle;
use url::Url;
use yearbook_archive::archive::Archive;
use yearbook_archive::index::cluster::{Cluster, Lag, SyncError, Transport};
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::quantity::count;

use crate::config::Settings;
use crate::config::search::ClusterSettings;

struct Nodes {
    search: ClusterSettings,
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
        timeout: Duration,
    ) -> anyhow::Result<(u16, Vec<u8>)> {
        let mut request =
            self.client.request(method.parse()?, format!("{}{path}", node.as_str().trim_end_matches('/')));
        if let Some((username, password)) = &self.search.credentials {
            request = request.basic_auth(username, Some(password));
        }
        if !body.is_empty() {
            request = request.header(CONTENT_TYPE, "application/json").body(body.to_vec());
        }
        let response = request.timeout(timeout).send().await?;
        Ok((response.status().as_u16(), response.bytes().await?.into()))
    }
}

impl Transport for Nodes {
    fn addresses(&self) -> String {
        self.search.nodes.iter().map(Url::as_str).collect::<Vec<_>>().join(" ")
    }

    /// Every request can be repeated, so one that a node fails goes to the next.
    fn request(&self, method: &str, path: &str, body: &[u8], timeout: Duration) -> Result<(u16, Vec<u8>), String> {
        let (nodes, first, mut outcome) =
            (&self.search.nodes, self.current.load(Ordering::Relaxed), Err(String::new()));
        for place in (first..first + nodes.len()).map(|place| place % nodes.len()) {
            let response = self.runtime.block_on(self.ask(&nodes[place], method, path, body, timeout));
            outcome = response.map_err(|error| format!("{} does not answer: {}", nodes[place], error.root_cause()));
            if outcome.as_ref().is_ok_and(|(status, _)| !(502..=504).contains(status)) {
                self.current.store(place, Ordering::Relaxed);
                break;
            }
        }
        outcome
    }
}

pub fn abandoned(archive: &Archive) -> anyhow::Result<Vec<String>> {
    let line = |(index, note): (String, std::path::PathBuf)| {
        format!(
            "no erasure reaches the index {index}, which is no longer in use; delete it there, and then remove {}",
            note.display()
        )
    };
    Ok(archive.replica.abandoned_indexes()?.into_iter().map(line).collect())
}

/// Sentences on the searches that the cluster fails and the texts that it has refused.
pub fn shortcomings(lag: &Lag) -> impl Iterator<Item = String> {
    let failing = lag.search_error.as_ref().map(|SyncError { reason, since }| {
        format!(
            "the search cluster has failed every search since {}, so this machine has answered them ({reason})",
            since.readable()
        )
    });
    let refused = lag.refused.first().map(|first| format!(
            "the search cluster refused {}, which its searches do not find, such as {} ({}). yearbook status --json lists all. \
             To send them again, fix the cause and delete the index in the cluster",
count(lag.refused.len() as u64, "text"), first.url, first.reason));
    failing.into_iter().chain(refused)
}

pub fn describe(lag: &Lag) -> String {
    let behind = match (lag.versions as u64, lag.level_at) {
        (0, Some(_)) if !lag.answers => "nothing remains to be sent".into(),
        (0, Some(_)) => "up to date".into(),
        (remaining, Some(time)) => format!("{} behind, since {}", count(remaining, "version"), time.readable()),
        (remaining, None) => format!("not filled yet, with {} to send", count(remaining, "version")),
    };
    format!("Search cluster: {behind}.{}", if lag.answers { "" } else { " This machine answers searches meanwhile." })
}
