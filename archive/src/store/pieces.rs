//! What a capture knows of a file that was fetched in pieces, as PDF viewers and video players fetch them.

use std::ops::Range;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use yearbook_formats::digest::{Sha1, fingerprint};
use yearbook_formats::http::Head;

use super::capture::Capture;

/// Pieces of one edition of a file agree in these.
const EDITION_FIELDS: [&str; 3] = ["ETag", "Last-Modified", "Content-Encoding"];

/// How a capture is related to a file in pieces.
#[derive(Clone, Debug, Default)]
pub(crate) enum Assembly {
    #[default]
    None,
    /// It is a 206 response.
    Piece(Arc<Piece>),
    /// This row of the index describes a whole file. No history has it once that is put in order.
    Row(Arc<Join>),
    /// It is the whole file, and stands in the place of its first piece, which is given too.
    Joined(Arc<Join>, Arc<Capture>),
}

/// What the head of a 206 response says.
#[derive(Debug)]
pub(crate) struct Piece {
    pub range: Range<u64>,
    /// Of the whole file.
    pub length: u64,
    /// A fingerprint of the [`EDITION_FIELDS`].
    pub edition: u64,
}

/// How a file is read from its pieces.
#[derive(Debug)]
pub(crate) struct Join {
    /// Of the rows at one location, the one with the highest counts.
    pub revision: u64,
    /// A fingerprint of the digests of all its pieces, including those that only repeat others.
    pub pieces: u64,
    /// In the order of the file. A row that has none withdraws the earlier ones.
    pub parts: Vec<Part>,
}

/// A piece that adds bytes to its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Part {
    pub range: Range<u64>,
    pub digest: Sha1,
    /// Set if its payload is in the WARC of the first piece. Any other is found by its digest, since an erasure may
    /// rewrite its WARC alone.
    pub offset: Option<u64>,
}

impl Assembly {
    pub fn of(head: &Head) -> Self {
        let Some((range, length)) = head.content_range() else { return Self::None };
        let edition = fingerprint(&EDITION_FIELDS.map(|name| head.fields.bytes(name).unwrap_or_default()));
        Self::Piece(Piece { range, length, edition }.into())
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn is_not_joined(&self) -> bool {
        !matches!(self, Self::Joined(..))
    }
}

impl Serialize for Assembly {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bool(!self.is_not_joined())
    }
}

impl Capture {
    /// The capture that its own record holds. For a joined file, that is the first piece.
    pub(crate) fn as_recorded(&self) -> &Self {
        if let Assembly::Joined(_, first) = &self.assembly { first } else { self }
    }

    /// Itself and, if it is a joined file, the piece in whose place it stands.
    pub(crate) fn with_its_first_piece(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.is_joined().then(|| self.as_recorded()))
    }

    /// Whether its payload is joined from several 206 responses.
    pub fn is_joined(&self) -> bool {
        !self.assembly.is_not_joined()
    }

    /// Of the pieces that a joined file is read from.
    pub(crate) fn digests_of_parts(&self) -> impl Iterator<Item = Sha1> {
        let parts = if let Assembly::Joined(join, _) = &self.assembly { &join.parts[..] } else { &[] };
        parts.iter().map(|part| part.digest)
    }

    pub(crate) fn piece(&self) -> Option<&Piece> {
        if let Assembly::Piece(piece) = &self.assembly { Some(piece) } else { None }
    }

    /// For a row of the index that describes a whole file.
    pub(crate) fn join_row(&self) -> Option<&Arc<Join>> {
        if let Assembly::Row(join) = &self.assembly { Some(join) } else { None }
    }
}
