//! The one way out. Whatever shows archived content or its traces does so through a [`View`].

mod choice;
mod listing;
mod sight;
mod unreadable;

use std::io;
use std::sync::Arc;

use url::Url;

use crate::custody::InForce;
use crate::http::Head;
use crate::index::{Snapshot, StoredVersion, original_key};
use crate::payload::Stored;
use crate::search::{self, Results, Search};
use crate::warc::Header;
use crate::{Archive, Capture, DataFolder, Error, Kind, Message, Result};
pub use choice::{Preference, Statement};
pub use listing::{Reach, UrlSummary};
pub(crate) use sight::Veiled;
pub use unreadable::Unreadable;

/// Who is reading. Nobody sees what is taken down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// Someone who has signed in, is on the machine itself, or is let into the data folder.
    Staff,
    /// Anyone else who is admitted. They see what the world could have fetched, and the hosts that are released.
    Public,
}

/// The archive as one reader may see it, as of one commit.
#[derive(Clone)]
pub struct View {
    pub(crate) folder: DataFolder,
    pub(crate) snapshot: Arc<Snapshot>,
    rules: Option<Arc<InForce>>,
    is_public: bool,
}

impl Archive {
    pub fn view(&self, reader: Reader) -> View {
        let (rules, is_public) = (Some(self.rules()), reader == Reader::Public);
        View { folder: self.folder.clone(), snapshot: self.index().for_readers(), rules, is_public }
    }
}

impl View {
    /// For the archive's own upkeep, and never for showing.
    pub(crate) fn of_everything(archive: &Archive) -> Self {
        Self { folder: archive.folder.clone(), snapshot: archive.index().for_readers(), rules: None, is_public: false }
    }

    pub fn is_empty(&self) -> bool {
        self.snapshot.segments().next().is_none()
    }

    pub(crate) fn header(&self, capture: &Capture) -> Result<Header> {
        Stored::open(&self.folder, &capture.location).map(|stored| stored.header)
    }

    pub(crate) fn stored_version(&self, capture: &Capture) -> Result<Option<StoredVersion>> {
        let found = capture.version.map(|id| self.snapshot.version(id)).transpose()?.flatten();
        found.map(|(segment, document)| segment.versions.stored(document)).transpose()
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
        search::run(self, search)
    }
}
