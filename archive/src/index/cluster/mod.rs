//! An OpenSearch cluster, which gets a copy of the versions and their spans and answers keyword searches from it.
//!
//! The shards here stay whole. They are what the cluster is filled from, they describe the results, and they answer
//! whenever it cannot. So nothing that the cluster says or fails to say can show what a reader may not see.

mod backlog;
mod bulk;
mod documents;
mod ledger;
mod maintenance;
mod replica;
mod search_health;
mod sending;

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::store::folder::DataFolder;
pub(crate) use documents::{field_of, token};
use ledger::ClusterLedger;
pub use replica::{Lag, RefusedText, Replica, SyncError};
use search_health::SearchHealth;

/// For a request that no reader waits for.
const PATIENCE: Duration = Duration::from_secs(120);
/// After an outage, searches leave the cluster alone for so long.
const REST: Duration = Duration::from_secs(10);

/// Carries requests to some node of the cluster.
pub trait Transport: Send + Sync {
    /// The addresses of the nodes.
    fn addresses(&self) -> String;

    /// Returns the status and the body of the answer, or why there was none. The body that is sent is JSON.
    fn request(&self, method: &str, path: &str, body: &[u8], patience: Duration) -> Result<(u16, Vec<u8>), String>;
}

/// A connection to an OpenSearch cluster.
pub struct Cluster {
    transport: Box<dyn Transport>,
    /// What the archive's index is known by there.
    alias: String,
    /// What the names of the indexes start with that this data folder has made under the alias.
    own: String,
    /// For an index that is yet to be made.
    shards: u32,
    rests_until: Mutex<Option<Instant>>,
    health: SearchHealth,
}

/// What matched the words of a search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// The shards in the data folder.
    #[default]
    Tantivy,
    /// The cluster.
    OpenSearch,
}

struct Response {
    status: u16,
    body: Value,
}

impl Cluster {
    /// It sends no request. `shards` counts only when the index is first made.
    pub fn new(transport: Box<dyn Transport>, alias: String, shards: u32, folder: &DataFolder) -> Result<Self> {
        let own = format!("{alias}-{}-", maintenance::key(folder)?);
        Ok(Self { transport, alias, own, shards, rests_until: Mutex::default(), health: SearchHealth::open(folder) })
    }

    pub(crate) fn is_resting(&self) -> bool {
        self.rests_until.lock().is_some_and(|until| Instant::now() < until)
    }

    fn request(&self, method: &str, path: &str, body: &[u8], patience: Duration) -> Result<Response> {
        let (status, body) = self.transport.request(method, path, body, patience).map_err(Error::Cluster)?;
        // A proxy's errors are pages.
        Ok(Response { status, body: serde_json::from_slice(&body).unwrap_or_default() })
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
        let found = answer
            .and_then(Response::success)
            .and_then(|found| found.get("took").is_some().then_some(found).ok_or_else(not_opensearch));
        self.health.note(found.as_ref().err());
        found
    }
}

impl Response {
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
