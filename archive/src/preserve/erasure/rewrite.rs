//! Rewrites a file without what is erased. Every other record keeps its bytes.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use yearbook_formats::error::ReadError;
use yearbook_formats::warc::{Header, Members, field};

use super::plan::{ErasurePlan, RecordChange, erases_a_companion};
use crate::error::{At, Result};
use crate::index::materialise;
use crate::index::relocation::Cut;
use crate::index::unfiltered::Unfiltered;
use crate::store::capture::Location;
use crate::store::durable;
use crate::store::subject::{capture_of, subject_of};

/// What a draft has.
pub struct Written {
    /// Besides its `warcinfo`.
    pub is_anything_left: bool,
    /// `None` if some records cannot be read.
    pub cuts: Option<Vec<Cut>>,
}

pub fn write(view: &Unfiltered, plan: &ErasurePlan<'_>, warc: &str, draft: &Path) -> Result<Written> {
    let (file, path) = view.folder.read_warc(warc)?;
    let length = file.metadata().at(&path)?.len();
    let (mut members, mut old) = (Members::new(file, path.clone(), 0..length)?, File::open(&path).at(&path)?);
    let (mut out, mut from) =
        (BufWriter::new(File::create(draft).at(draft)?), Location { warc: warc.into(), offset: 0 });
    let mut copy = |bytes: Range<u64>, out: &mut BufWriter<File>| {
        old.seek(SeekFrom::Start(bytes.start))?;
        io::copy(&mut Read::take(&old, bytes.end - bytes.start), out)?;
        out.stream_position()
    };
    let (mut removed_ids, mut cuts, mut is_anything_left, mut is_intact) = (HashSet::new(), Vec::new(), false, true);
    let (copied_to, mut removed_url) = (|cuts: &[Cut]| cuts.last().map_or(0, |cut| cut.old.end), None);
    while let (offset, Some(member)) = (members.position(), members.next(|record| Ok(record.header.clone()))) {
        let header = match member {
            Ok((_, header)) => Some(header),
            // Damage is kept, for someone may yet make sense of it, unless the index knows what was there.
            Err(ReadError::Record { .. }) => None,
            Err(error) => return Err(error.into()),
        };
        (from.offset, is_intact) = (offset, is_intact && header.is_some());
        let (end, capture) = (members.position(), header.as_ref().and_then(capture_of));
        let to = Location { offset: end, ..from.clone() };
        let mut changes = plan.changes.range(&from..&to).map(|(_, change)| change);
        // A damaged transcript cannot be handed on, and still names what is erased.
        let is_handed_on = changes.clone().any(|change| matches!(change, RecordChange::HandOn(_)));
        let is_removed = changes.clone().any(|change| matches!(change, RecordChange::Remove))
            || match (&capture, &header) {
                (Some((url, time)), _) => plan.rules.erases(url, *time),
                (None, Some(header)) => !is_handed_on && goes_with_a_capture(view, header, plan, &removed_ids)?,
                (None, None) => is_handed_on,
            };
        let (change, is_capture) = (changes.next().filter(|_| header.is_some()), capture.is_some());
        // A record that follows a capture of its URL has no row. It needs one once that capture is gone.
        removed_url = if is_capture {
            header.as_ref().filter(|_| is_removed).and_then(|own| own.web_url(field::TARGET_URI))
        } else {
            removed_url
        };
        let is_left_alone =
            removed_url.is_some() && header.as_ref().and_then(subject_of).map(|(url, _)| url) == removed_url;
        is_anything_left |= !is_removed && header.as_ref().is_none_or(|header| header.record_type() != "warcinfo");
        if !is_removed && change.is_none() && !is_left_alone {
            continue;
        }
        let start = copy(copied_to(&cuts)..offset, &mut out).at(draft)?;
        match change {
            _ if is_removed => {
                removed_ids.extend(header.and_then(|header| header.fields.get(field::RECORD_ID).map(String::from)));
                Ok(())
            }
            Some(RecordChange::Promote(revisit)) => materialise::as_response(&view.records, revisit, &mut out),
            Some(RecordChange::Repoint(revisit, original)) => {
                materialise::pointing_at(&view.records, revisit, original.as_ref(), &mut out)
            }
            Some(RecordChange::HandOn(heir)) => materialise::transcript_for(&view.records, heir, &from, &mut out),
            _ => copy(offset..end, &mut out).map(drop),
        }
        .at(draft)?;
        cuts.push(Cut { old: offset..end, new: start..out.stream_position().at(draft)?, is_capture });
    }
    copy(copied_to(&cuts)..length, &mut out).and_then(|_| out.get_ref().sync_all()).at(draft)?;
    durable::sync_parent(draft).map(|()| Written { is_anything_left, cuts: is_intact.then_some(cuts) })
}

/// Whether a record is about an erased capture, as its request, its metadata and a screenshot of it are.
fn goes_with_a_capture(
    view: &Unfiltered,
    header: &Header,
    plan: &ErasurePlan<'_>,
    removed_ids: &HashSet<String>,
) -> Result<bool> {
    let mut ids = header.fields.all("WARC-Concurrent-To").chain(header.fields.all(field::REFERS_TO));
    let is_about_one =
        subject_of(header).map_or(Ok(false), |(url, time)| erases_a_companion(view, plan.rules, &url, time))?;
    Ok(is_about_one || ids.any(|id| removed_ids.contains(&*id)))
}
