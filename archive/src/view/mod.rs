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
use std::sync::{Arc, OnceLock};

use url::Url;

use crate::cluster::Cluster;
use crate::custody::InForce;
use crate::http::Head;
use crate::index::{Original, Snapshot, StoredVersion, original_key};
use crate::payload::Stored;
use crate::search::{self, Results, Search};
use crate::takedown::{Cover, Covers};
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

/// A larger payload is not read twice in order to choose among its copies. Damage still ends it with an error.
const MAX_PROBED_BYTES: u64 = 64 << 20;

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
    covers: Arc<Covers>,
    cover: OnceLock<Arc<Cover>>,
    is_public: bool,
}

impl Archive {
    /// There is none while the rules are lost or the index is incomplete, since it could show what is taken down.
    pub fn view(&self, reader: Reader) -> Result<View> {
        let (rules, is_public) = (Some(self.rules()?), reader == Reader::Public);
        if !self.index_is_complete() {
            return Err(Error::Rebuilding);
        }
        let view = View::of_everything(self);
        Ok(View { cluster: self.answering(&view.snapshot), rules, is_public, ..view })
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
            covers: archive.covers.clone(),
            cover: OnceLock::new(),
            is_public: false,
        }
    }

    /// The same, as of this view's commit.
    pub(crate) fn unfiltered(&self) -> Self {
        Self { cluster: None, rules: None, is_public: false, ..self.clone() }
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

    /// Whether its payload can be read to its end.
    pub(crate) fn can_read(&self, capture: &Capture) -> bool {
        self.open(capture).is_ok_and(|message| is_whole(message.payload))
    }

    /// The record that holds a revisit's payload. Of several, it is one that can be read to its end.
    fn original(&self, revisit: &Capture, header: &Header) -> Result<Option<(Location, Stored)>> {
        let Some(digest) = revisit.digest else { return Ok(None) };
        let agrees =
            |original: &Stored| header.strong_digest().zip(original.header.strong_digest()).is_none_or(|(a, b)| a == b);
        let open = |original: &Original| Stored::open(&self.folder, &original.location).ok().filter(agrees);
        let mut originals = self.snapshot.originals(original_key(&digest.to_string()))?;
        originals.retain(|original| original.digest == digest);
        if originals.len() > 1 && revisit.size <= MAX_PROBED_BYTES {
            let sound = originals.iter().position(|own| open(own).is_some_and(|stored| is_whole(stored.payload)));
            originals.swap(0, sound.unwrap_or(0));
        }
        Ok(originals.iter().find_map(|original| Some((original.location.clone(), open(original)?))))
    }

    /// The head that the same URL last sent with the same payload. The original's may be another URL's.
    fn last_own_head(&self, revisit: &Capture) -> Option<Head> {
        let history = self.snapshot.history(&Url::parse(&revisit.url).ok()?).ok()?;
        let mut earlier =
            history.iter().rev().filter(|other| other.digest == revisit.digest && other.order() < revisit.order());
        earlier.find_map(|other| Stored::open(&self.folder, &other.location).ok()?.head)
    }

    pub fn search(&self, search: &Search) -> Result<Results> {
        self.cover()?;
        search::run(self, search)
    }
}

fn is_whole(mut payload: impl io::Read) -> bool {
    io::copy(&mut payload, &mut io::sink()).is_ok()
}
