//! Rewrites JavaScript, so that it sees the live `location` and `top` and imports from the archive.
//!
//! A recursive parser can be made to overflow its stack, which would end the whole server. So a short script is parsed
//! on a stack that no text of its length can fill, and a long one in a process of its own. A script that cannot be
//! rewritten is served as it is, where the Content-Security-Policy still confines it. That depends on the script
//! alone, and never on how busy the server is.

mod cache;
pub mod child;
mod edits;

use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::http::error::HttpError;

const MAX_INLINE_BYTES: usize = 128;
const MAX_IN_PROCESS_BYTES: usize = 16 << 10;
/// Far more than one level of nesting takes. It is only reserved, and is used as deep as a script really nests.
const STACK_PER_BYTE: usize = 8 << 10;

/// Where a script runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum ScriptKind {
    Plain,
    /// These two must load the client themselves.
    Worker,
    ModuleWorker,
}

/// A script to rewrite. Without its source, it is the line of JSON that a child process reads.
#[derive(Serialize, Deserialize)]
pub(super) struct Script {
    /// What its imports are relative to.
    pub url: Url,
    pub date: String,
    pub kind: ScriptKind,
    #[serde(skip)]
    pub source: String,
}

impl Script {
    /// `None` if it needs no change, or cannot be rewritten. It fails with 503 if it cannot be parsed at the moment.
    pub fn rewritten(&self) -> Result<Option<Arc<str>>, HttpError> {
        if self.kind == ScriptKind::Plain
            && !["location", "top", "import", "export", "eval", "postMessage"]
                .iter()
                .any(|word| self.source.contains(word))
        {
            return Ok(None);
        }
        let text = match self.source.len() {
            bytes if bytes <= MAX_INLINE_BYTES => Ok(edits::rewrite(self).map(Arc::from)),
            bytes if bytes <= MAX_IN_PROCESS_BYTES => self.on_a_stack_for(bytes).map(|text| text.map(Arc::from)),
            _ => cache::get_or(self, child::rewrite),
        };
        text.map_err(|error| {
            tracing::warn!("{} cannot be rewritten just now: {error}", self.url);
            HttpError::busy()
        })
    }

    fn on_a_stack_for(&self, bytes: usize) -> io::Result<Option<String>> {
        let builder = std::thread::Builder::new().stack_size((bytes + MAX_INLINE_BYTES) * STACK_PER_BYTE);
        std::thread::scope(|threads| Ok(builder.spawn_scoped(threads, || edits::rewrite(self))?.join().ok().flatten()))
    }
}
