//! An OpenSearch cluster, which gets a copy of the versions and their spans and answers keyword searches from it.
//!
//! The shards here stay whole. They are what the cluster is filled from, they describe the results, and they answer
//! whenever it cannot. So nothing that the cluster says or fails to say can show what a reader may not see.

mod backlog;
mod bulk;
mod documents;
mod ledger;
mod sending;
mod upkeep;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::index::Snapshot;
use crate::{Archive, DataFolder, Error, Result, Timestamp, durable};
use backlog::Backlog;
pub(crate) use documents::{field_of, token};
pub(crate) use ledger::Ledger;

/// For a request that no reader waits for.
const PATIENCE: Duration = Duration::from_secs(120);
/// After an outage, searches leave the cluster alone for so long.
const REST: Duration = Duration::from_secs(10);

/// Carries requests to some node of the cluster.
pub trait Transport: Send + Sync {
    /// The addresses of the nodes.
    fn place(&self) -> String;

    /// Gives the status and the body of the answer, or why there was none. The body that is sent is JSON.
    fn request(&self, method: &str, path: &str, body: &[u8], patience: Duration) -> Result<(u16, Vec<u8>), String>;
}

pub struct Cluster {
    transport: Box<dyn Transport>,
    /// What the archive's index is known by there.
    alias: String,
    /// What the names of the indexes start with that this data folder has made under the alias.
    own: String,
    /// For an index that is yet to be made.
    shards: u32,
    rests_until: Mutex<Option<Instant>>,
}

/// What matched the words of a search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    #[default]
    Tantivy,
    OpenSearch,
}

/// How far the cluster is behind.
#[derive(Clone, Debug, Serialize)]
pub struct Lag {
    /// The versions that it lacks, has with older spans, or should no longer have.
    pub versions: usize,
    /// When it last had everything.
    pub level_at: Option<Timestamp>,
    /// Whether searches go to it.
    pub answers: bool,
    /// Whether its disks may still hold an erased text.
    pub holds_erased: bool,
    /// Of the last sending.
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub reason: String,
    pub since: Timestamp,
}

struct Answer {
    status: u16,
    body: Value,
}

impl Cluster {
    pub fn new(transport: Box<dyn Transport>, alias: String, shards: u32, folder: &DataFolder) -> Result<Self> {
        let own = format!("{alias}-{}-", upkeep::key(folder)?);
        Ok(Self { transport, alias, own, shards, rests_until: Mutex::default() })
    }

    pub(crate) fn is_resting(&self) -> bool {
        self.rests_until.lock().is_some_and(|until| Instant::now() < until)
    }

    fn request(&self, method: &str, path: &str, body: &[u8], patience: Duration) -> Result<Answer> {
        let (status, body) = self.transport.request(method, path, body, patience).map_err(Error::Cluster)?;
        // A proxy's errors are pages.
        Ok(Answer { status, body: serde_json::from_slice(&body).unwrap_or_default() })
    }

    fn ask(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        self.request(method, path, body.map(Value::to_string).unwrap_or_default().as_bytes(), PATIENCE)?.success()
    }

    /// An answer from only some of its shards is an error.
    pub(crate) fn search(&self, index: &str, request: &Value, patience: Duration) -> Result<Value> {
        let path = format!(
            "/{index}/_search?search_type=dfs_query_then_fetch&allow_partial_search_results=false&timeout={}ms\
             &filter_path=error,took,aggregations,hits.hits._score,hits.hits.sort,hits.hits.fields",
            patience.as_millis()
        );
        let answer = self.request("POST", &path, request.to_string().as_bytes(), patience);
        // A query can be past the cluster's own limits, which says nothing of the next.
        if !answer.as_ref().is_ok_and(|answer| [200, 400, 500].contains(&answer.status)) {
            *self.rests_until.lock() = Some(Instant::now() + REST);
        }
        let found = answer?.success()?;
        found.get("took").is_some().then_some(found).ok_or_else(not_opensearch)
    }
}

impl Answer {
    fn success(self) -> Result<Value> {
        match self.status {
            200..300 if self.body.is_object() => Ok(self.body),
            200..300 => Err(not_opensearch()),
            status => Err(refusal(status, &self.body["error"])),
        }
    }
}

fn not_opensearch() -> Error {
    Error::Cluster("the answer is not OpenSearch's; check the address under [search]".into())
}

fn refusal(status: u16, error: &Value) -> Error {
    let reasons = [&error["root_cause"][0]["reason"], &error["reason"], error];
    let reason = match status {
        401 => "check username and password under [search]",
        _ => reasons.into_iter().find_map(Value::as_str).unwrap_or("no reason was given"),
    };
    let reason: String = reason.replace(char::is_control, " ").chars().take(300).collect();
    Error::Cluster(format!("it answered with status {status}: {reason}"))
}

impl Archive {
    /// It holds from the next search on.
    pub fn use_cluster(&self, cluster: Option<Cluster>) {
        *self.cluster.write() = cluster.map(Arc::new);
    }

    /// The cluster and the index in it, if that can answer for a snapshot.
    pub(crate) fn answering(&self, snapshot: &Snapshot) -> Option<(Arc<Cluster>, String)> {
        let cluster = self.cluster.read().clone()?;
        let state = self.cluster_ledger.state();
        let can = !cluster.is_resting() && state.can_answer(snapshot);
        state.index.filter(|index| can && index.starts_with(&cluster.own)).map(|index| (cluster, index))
    }

    /// `None` if no cluster is in use. It does not ask the cluster.
    pub fn cluster_lag(&self) -> Result<Option<Lag>> {
        if self.cluster.read().is_none() {
            return Ok(None);
        }
        let (snapshot, state) = (self.index().for_readers(), self.cluster_ledger.state());
        let backlog = match self.cluster_ledger.is_level_with(&snapshot) {
            true => Backlog::default(),
            false => Backlog::of(&snapshot, &self.cluster_ledger.spans()?)?,
        };
        Ok(Some(Lag {
            versions: backlog.len(),
            answers: self.answering(&snapshot).is_some(),
            holds_erased: state.is_unswept || !backlog.gone.is_empty(),
            level_at: state.level.map(|(time, _)| time),
            fault: state.fault,
        }))
    }

    /// The indexes that were filled in clusters no longer in use, which no erasure reaches. Each comes with what to
    /// remove here once it is deleted there.
    pub fn abandoned_cluster_indexes(&self) -> Result<Vec<(String, PathBuf)>> {
        let (ledger, state) = (&self.cluster_ledger, self.cluster_ledger.state());
        let listed = durable::read_if_present(&ledger.list_of_abandoned())?.unwrap_or_default();
        let mut all: Vec<_> =
            String::from_utf8_lossy(&listed).lines().map(|line| (line.into(), ledger.list_of_abandoned())).collect();
        let last = state.index.filter(|_| self.cluster.read().is_none() && ledger.folder.exists());
        all.extend(last.map(|index| (format!("{index} at {}", state.place), ledger.folder.clone())));
        Ok(all)
    }
}
