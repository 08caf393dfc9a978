//! The Bulk API. Every action names its document by what that is, so to take it twice is to take it once.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Cluster, PATIENCE, not_opensearch, refusal};
use crate::error::{Error, Result};

/// A single larger text goes in a request of its own.
const MAX_REQUEST_BYTES: usize = 5_000_000;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// Each pause is twice the last, so a cluster that takes nothing is given up after half a minute.
const MAX_PAUSES: u32 = 7;

/// Its one or two lines.
pub struct Action(String);

/// Of a version, or of one of its spans.
pub fn document_id(version: u64, span: Option<usize>) -> String {
    span.map_or(format!("{version:016x}"), |number| format!("{version:016x}-{number}"))
}

impl Action {
    pub fn index(version: u64, span: Option<usize>, source: &Value) -> Self {
        Self(format!("{}\n{source}\n", json!({"index": Self::target(version, span)})))
    }

    pub fn delete(version: u64, span: Option<usize>) -> Self {
        Self(format!("{}\n", json!({"delete": Self::target(version, span)})))
    }

    fn target(version: u64, span: Option<usize>) -> Value {
        json!({"_id": document_id(version, span), "routing": document_id(version, None)})
    }
}

pub struct Bulk<'a> {
    cluster: &'a Cluster,
    waiting: Vec<Action>,
    bytes: usize,
    /// Less, once something on the way has refused a request as too large.
    most_bytes: usize,
}

impl<'a> Bulk<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, waiting: Vec::new(), bytes: 0, most_bytes: MAX_REQUEST_BYTES }
    }

    pub fn add(&mut self, action: Action) -> Result<()> {
        if self.bytes + action.0.len() > self.most_bytes {
            self.flush()?;
        }
        self.bytes += action.0.len();
        self.waiting.push(action);
        Ok(())
    }

    /// Returns once the cluster has confirmed each action.
    pub fn flush(&mut self) -> Result<()> {
        let mut pauses = 0;
        while !self.waiting.is_empty() {
            let before = self.waiting.len();
            let Some(hindrance) = self.try_some()? else { continue };
            pauses = if self.waiting.len() < before { 0 } else { pauses };
            if pauses == MAX_PAUSES {
                return Err(hindrance);
            }
            std::thread::sleep(FIRST_PAUSE * (1 << pauses));
            pauses += 1;
        }
        self.bytes = 0;
        Ok(())
    }

    /// Sends one request, and keeps what was not confirmed. Returns the reason for that if it may pass.
    fn try_some(&mut self) -> Result<Option<Error>> {
        let (mut body, mut count) = (String::new(), 0);
        for Action(lines) in &self.waiting {
            if count > 0 && body.len() + lines.len() > self.most_bytes {
                break;
            }
            (body, count) = (body + lines, count + 1);
        }
        // Without `require_alias`, an index that was deleted would be made again, with no mappings.
        let path =
            format!("/{}/_bulk?require_alias=true&filter_path=error,items.*.status,items.*.error", self.cluster.alias);
        let answer = match self.cluster.request("POST", &path, body.as_bytes(), PATIENCE) {
            Err(error) => return Ok(Some(error)),
            Ok(answer) if may_pass(answer.status) => return Ok(answer.success().err()),
            Ok(answer) if answer.status == 413 && count > 1 => {
                self.most_bytes = body.len() / 2;
                return Ok(None);
            }
            Ok(answer) => answer.success()?,
        };
        let items = answer["items"].as_array().filter(|items| items.len() == count).ok_or_else(not_opensearch)?;
        let (mut hindrance, mut is_kept) = (None, Vec::new());
        for item in items.iter().map(|item| item.get("index").unwrap_or(&item["delete"])) {
            let status = item["status"].as_u64().ok_or_else(not_opensearch)? as u16;
            // To delete what is not there gives 404, and no error.
            match item.get("error").map(|error| refusal(status, error)) {
                Some(error) if !may_pass(status) => return Err(error),
                error => {
                    is_kept.push(error.is_some());
                    hindrance = hindrance.or(error);
                }
            }
        }
        let mut is_kept = is_kept.into_iter();
        self.waiting.retain(|_| is_kept.next().unwrap_or(true));
        Ok(hindrance)
    }
}

fn may_pass(status: u16) -> bool {
    matches!(status, 408 | 429 | 500..)
}
