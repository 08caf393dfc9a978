//! The one way out. Whatever shows archived content or its traces does so through a [`View`].

mod choice;
mod differences;
mod evidence;
mod listing;
mod prose;
mod resources;
mod sight;
mod timeline;
mod tree;
mod unreadable;
mod walk;

use std::io;
use std::sync::Arc;

use url::Url;

use crate::cluster::Cluster;
use crate::custody::InForce;
use crate::http::Head;
use crate::index::{Original, Snapshot, StoredVersion, original_key};
use crate::payload::Stored;
use crate::search::{self, Results, Search};
use crate::warc::Header;
use crate::{Archive, Capture, DataFolder, Error, Kind, Location, Message, Result};
pub use choice::{Preference, Statement};
pub use differences::{Alteration, Difference};
pub use evidence::{Check, Evidence, RecordEvidence};
pub use listing::{Reach, UrlSummary};
pub use prose::Prose;
pub(crate) use sight::Veiled;
pub use timeline::{Event, Run, Standing, Timeline};
pub use tree::{Files, Folder, Listing, MAX_COUNTED, Part, Site, Subfolder};
pub use unreadable::Unreadable;
pub(crate) use walk::pages_of;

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
    /// With the name of its index, if it can answer for this snapshot.
    pub(crate) cluster: Option<(Arc<Cluster>, String)>,
    rules: Option<Arc<InForce>>,
    is_public: bool,
}

impl Archive {
    pub fn view(&self, reader: Reader) -> View {
        let (rules, is_public) = (Some(self.rules()), reader == Reader::Public);
        let snapshot = self.index().for_readers();
        View { folder: self.folder.clone(), cluster: self.answering(&snapshot), snapshot, rules, is_public }
    }
}

impl View {
    /// For the archive's own upkeep, and never for showing.
    pub(crate) fn of_everything(archive: &Archive) -> Self {
        Self {
            folder: archive.folder.clone(),
            snapshot: archive.index().for_readers(),
            cluster: None,
            rules: None,
            is_public: false,
        }
    }

    pub fn is_public(&self) -> bool {
        self.is_public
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
            (Kind::Revisit, Some(_)) => {
                let (_, original) = self.original(capture, &own.header)?.ok_or_else(missing)?;
                (own.head.or_else(|| self.last_own_head(capture)).or(original.head), original.payload)
            }
        };
        Ok(Message { head: head.ok_or_else(missing)?, payload })
    }

    /// The record that holds a revisit's payload.
    fn original(&self, revisit: &Capture, header: &Header) -> Result<Option<(Location, Stored)>> {
        let Some(digest) = revisit.digest else { return Ok(None) };
        let agrees =
            |original: &Stored| header.strong_digest().zip(original.header.strong_digest()).is_none_or(|(a, b)| a == b);
        let mut originals = self.snapshot.originals(original_key(&digest.to_string()))?.into_iter();
        Ok(originals.find_map(|Original { location, .. }| {
            Stored::open(&self.folder, &location).ok().filter(agrees).map(|stored| (location, stored))
        }))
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
