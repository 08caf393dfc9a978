//! The Bulk API. Every action names its document by what that is, so to take it twice is to take it once.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Cluster, PATIENCE, not_opensearch, refusal};
use crate::error::{Error, Result};

/// A single larger text goes in a request of its own.
const MAX_REQUEST_BYTES: usize = 5_000_000;
/// A cluster that refuses more texts than this is misconfigured, and should not answer searches.
const MAX_REFUSED: usize = 100;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// Each pause is twice the last, so a cluster that takes nothing is given up after half a minute.
const MAX_PAUSES: u32 = 7;

/// One thing for the cluster to do.
pub struct Action {
    /// One or two.
    lines: String,
    /// For a text: its version, and the lines to send if the cluster refuses it.
    substitute: Option<(u64, String)>,
}

/// Of a version, or of one of its spans.
pub fn document_id(version: u64, span: Option<usize>) -> String {
    span.map_or(format!("{version:016x}"), |number| format!("{version:016x}-{number}"))
}

impl Action {
    pub fn index(version: u64, span: Option<usize>, source: &Value) -> Self {
        Self { lines: format!("{}\n{source}\n", json!({"index": Self::target(version, span)})), substitute: None }
    }

    /// If its text is refused, the version is indexed as `wordless`. So its spans have a parent, and the count is right.
    pub fn index_text(version: u64, source: &Value, wordless: &Value) -> Self {
        Self {
            substitute: Some((version, Self::index(version, None, wordless).lines)),
            ..Self::index(version, None, source)
        }
    }

    pub fn delete(version: u64, span: Option<usize>) -> Self {
        Self { lines: format!("{}\n", json!({"delete": Self::target(version, span)})), substitute: None }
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
    /// The versions whose texts were skipped, with the reasons.
    pub refused: BTreeMap<u64, String>,
}

impl<'a> Bulk<'a> {
    /// `refused` has the texts that were skipped earlier.
    pub fn new(cluster: &'a Cluster, refused: BTreeMap<u64, String>) -> Self {
        Self { cluster, waiting: Vec::new(), bytes: 0, most_bytes: MAX_REQUEST_BYTES, refused }
    }

    pub fn add(&mut self, action: Action) -> Result<()> {
        if self.bytes + action.lines.len() > self.most_bytes {
            self.flush()?;
        }
        self.bytes += action.lines.len();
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
        for Action { lines, .. } in &self.waiting {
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
            // Smaller requests single out the text that is the cause.
            Ok(answer) if is_about_content(answer.status) && count > 1 => {
                self.most_bytes = body.len() / 2;
                return Ok(None);
            }
            Ok(answer) if is_about_content(answer.status) => {
                self.most_bytes = MAX_REQUEST_BYTES;
                return self.skip_text(0, answer.status, &answer.body["error"]).map(|()| None);
            }
            Ok(answer) => answer.success()?,
        };
        let items = answer["items"].as_array().filter(|items| items.len() == count).ok_or_else(not_opensearch)?;
        let (mut hindrance, mut is_kept) = (None, Vec::new());
        for (position, item) in items.iter().map(|item| item.get("index").unwrap_or(&item["delete"])).enumerate() {
            let status = item["status"].as_u64().ok_or_else(not_opensearch)? as u16;
            // To delete what is not there gives 404, and no error.
            match item.get("error").map(|error| refusal(status, error)) {
                Some(_) if is_about_content(status) => {
                    self.skip_text(position, status, &item["error"])?;
                    is_kept.push(true);
                }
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

    /// Puts a refused action's substitute in its place. With none, the refusal is not about a text, and is an error.
    fn skip_text(&mut self, position: usize, status: u16, error: &Value) -> Result<()> {
        let action = &mut self.waiting[position];
        let Some((version, lines)) = action.substitute.take().filter(|_| self.refused.len() < MAX_REFUSED) else {
            return Err(refusal(status, error));
        };
        action.lines = lines;
        // Not the cluster's own sentence, which may quote a text that is taken down later.
        let kind = if status == 413 { Some("too large") } else { error["type"].as_str() };
        self.refused.insert(version, format!("status {status}, {}", kind.unwrap_or("no reason was given")));
        Ok(())
    }
}

fn is_about_content(status: u16) -> bool {
    matches!(status, 400 | 413)
}

fn may_pass(status: u16) -> bool {
    matches!(status, 408 | 429 | 500..)
}
