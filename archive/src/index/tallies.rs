//! What statistics count of a capture. It is all in columns, so counting reads no key and builds no history.

use std::ops::Range;

use tantivy::DocId;
use tantivy::columnar::Column;
use yearbook_formats::media::FileType;
use yearbook_formats::time::{Period, Timestamp};

use super::Segment;
use super::schema::flag;
use crate::store::capture::{Capture, CaptureClass, Obstacle};

/// So many documents are read at a time.
const BLOCK: u32 = 2048;

/// What a capture brought.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nature {
    /// An error, a redirect or the like.
    Nothing,
    /// Something that pages load.
    Resource(FileType),
    /// A page or a document.
    ForReading(FileType),
}

impl Nature {
    fn of(capture: &Capture) -> Self {
        let has_content = capture.is_success() && capture.digest.is_some() && capture.class() == CaptureClass::Content;
        match has_content {
            false => Self::Nothing,
            true if capture.is_read() => Self::ForReading(capture.file_type()),
            true => Self::Resource(capture.file_type()),
        }
    }

    /// 0 for a row that is in no history of a page or a file by itself.
    pub(super) fn bits_of(row: &Capture) -> u64 {
        let is_apart = row.is_post() || row.obstacle == Some(Obstacle::OtherMethod);
        match Self::of(row) {
            _ if is_apart || row.is_a_rendering() || row.join_row().is_some() => 0,
            Self::Nothing => 1,
            Self::Resource(kind) => 2 + 4 * kind as u64,
            Self::ForReading(kind) => 3 + 4 * kind as u64,
        }
    }

    fn from_bits(bits: u64) -> Option<Self> {
        let kind = FileType::numbered(bits / 4);
        [None, Some(Self::Nothing), Some(Self::Resource(kind)), Some(Self::ForReading(kind))][bits as usize % 4]
    }
}

/// One capture, without its address.
#[derive(Clone, Copy)]
pub struct Tally {
    pub time: Timestamp,
    pub status: u16,
    /// Of the payload.
    pub size: u64,
    pub nature: Nature,
    pub version: Option<u64>,
}

impl Tally {
    pub fn of(capture: &Capture) -> Self {
        let &Capture { time, status, size, version, .. } = capture;
        Self { time, status, size, nature: Nature::of(capture), version }
    }
}

/// Which of a host's rows are counted.
#[derive(Clone, Copy, PartialEq)]
pub enum Share {
    None,
    Public,
    All,
}

impl Segment {
    /// Visits the rows of a period, whether or not another row overrides them or they are taken down. `sees` can decide
    /// for all of a collection's rows, on the hosts that have some share.
    pub fn each_tally(
        &self,
        period: Period,
        share: impl Fn(&str) -> Share,
        sees: impl Fn(&str) -> Option<bool>,
        mut take: impl FnMut(DocId, Tally),
    ) {
        let seen = Vec::from_iter(self.collection.names.iter().map(|name| sees(name)));
        let shares = Vec::from_iter(self.site.names.iter().map(|host| share(host)));
        if shares.iter().all(|own| *own == Share::None) || !self.period().overlaps(period) {
            return;
        }
        for start in (0..self.reader.max_doc()).step_by(BLOCK as usize) {
            let (documents, rows) = self.rows_among(start..self.reader.max_doc().min(start + BLOCK));
            let read = |column: &Column<u64>| {
                let mut values = vec![0; rows.len()];
                column.values.get_vals(&rows, &mut values);
                values
            };
            let [sites, flags, statuses, sizes] =
                [&self.site.positions, &self.flags, &self.status, &self.size].map(read);
            let collections = seen.iter().any(Option::is_some).then(|| read(&self.collection.positions));
            let (mut times, mut versions) = (vec![None; rows.len()], vec![None; rows.len()]);
            self.time.first_vals(&documents, &mut times);
            self.version.first_vals(&documents, &mut versions);
            for (at, &document) in documents.iter().enumerate() {
                let (share, time) = (shares[sites[at] as usize], Timestamp(times[at].unwrap_or_default()));
                let is_seen = collections.as_ref().and_then(|all| seen[all[at] as usize]);
                if share != Share::None
                    && is_seen.unwrap_or(share == Share::All || flags[at] & flag::PUBLIC != 0)
                    && period.contains(time)
                    && !self.reader.is_deleted(document)
                    && let Some(nature) = Nature::from_bits(flags[at] / flag::NATURE)
                {
                    take(
                        document,
                        Tally { time, status: statuses[at] as u16, size: sizes[at], nature, version: versions[at] },
                    );
                }
            }
        }
    }

    /// The documents that are rows, and their places in the columns that every row has.
    fn rows_among(&self, documents: Range<DocId>) -> (Vec<DocId>, Vec<u32>) {
        let (mut found, mut rows) = Default::default();
        self.flags.index.docids_to_rowids(&Vec::from_iter(documents), &mut found, &mut rows);
        (found, rows)
    }
}
