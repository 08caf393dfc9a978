//! The one way out. Whatever shows archived content or its traces does so through a [`View`].

mod choice;
mod listing;
mod unreadable;

use std::io;
use std::sync::Arc;

use url::Url;

use crate::http::Head;
use crate::index::{Snapshot, original_key};
use crate::payload::Stored;
use crate::search::{self, Results, Search};
use crate::{Archive, Capture, DataFolder, Error, Kind, Message, Result};
pub use choice::{Preference, Statement};
pub use listing::{Reach, UrlSummary};
pub use unreadable::Unreadable;

/// Who is reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// Someone whom the system lets into the data folder.
    Operator,
    /// Someone on this machine who addressed it as such, and not through a proxy.
    Local,
    Stranger,
}

#[derive(Debug, thiserror::Error)]
#[error("this archive can be read only on the machine that it runs on, at localhost or a loopback address")]
pub struct Denied;

/// The archive as one reader may see it, as of one commit.
#[derive(Clone)]
pub struct View {
    folder: DataFolder,
    snapshot: Arc<Snapshot>,
}

impl Archive {
    pub fn view(&self, reader: Reader) -> Result<View, Denied> {
        match reader {
            Reader::Operator | Reader::Local => {
                Ok(View { folder: self.folder.clone(), snapshot: self.index.snapshot() })
            }
            Reader::Stranger => Err(Denied),
        }
    }
}

impl View {
    pub fn is_empty(&self) -> bool {
        self.snapshot.segments().next().is_none()
    }

    /// The captures of a URL in all its spellings, oldest first.
    pub fn captures(&self, url: &Url) -> Result<Vec<Capture>> {
        self.snapshot.captures(url)
    }

    /// The captures of exactly this URL, oldest first.
    pub fn history(&self, url: &Url) -> Result<Vec<Capture>> {
        self.snapshot.history(url)
    }

    /// The head and payload of a capture. A revisit gives its own head, if it has one, and its original's payload.
    pub fn open(&self, capture: &Capture) -> Result<Message> {
        let missing = || Error::MissingOriginal { url: capture.url.to_string() };
        let own = Stored::open(&self.folder, &capture.location)?;
        let (head, payload) = match (capture.kind, capture.digest) {
            (Kind::Response | Kind::Resource, _) => (own.head, own.payload),
            (Kind::Revisit, None) => return Err(missing()),
            (Kind::Revisit, Some(_)) if capture.size == 0 => (own.head, Box::new(io::empty()) as _),
            (Kind::Revisit, Some(digest)) => {
                let agrees = |original: &Stored| {
                    own.header.strong_digest().zip(original.header.strong_digest()).is_none_or(|(a, b)| a == b)
                };
                let originals = self.snapshot.originals(original_key(&digest.to_string()))?;
                let mut opened =
                    originals.iter().filter_map(|original| Stored::open(&self.folder, &original.location).ok());
                let original = opened.find(agrees).ok_or_else(missing)?;
                (own.head.or_else(|| self.last_own_head(capture)).or(original.head), original.payload)
            }
        };
        Ok(Message { head: head.ok_or_else(missing)?, payload })
    }

    /// The head that the same URL last sent with the same payload. The original's may be another URL's.
    fn last_own_head(&self, revisit: &Capture) -> Option<Head> {
        let history = self.snapshot.history(&Url::parse(&revisit.url).ok()?).ok()?;
        let mut earlier =
            history.iter().rev().filter(|other| other.digest == revisit.digest && other.order() < revisit.order());
        earlier.find_map(|other| Stored::open(&self.folder, &other.location).ok()?.head)
    }

    pub fn search(&self, search: &Search) -> Result<Results> {
        search::run(&self.snapshot, search)
    }
}
