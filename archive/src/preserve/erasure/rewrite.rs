//! Rewrites a file without what is erased. Every other record keeps its bytes.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use yearbook_formats::error::ReadError;
use yearbook_formats::warc::{Header, Members, field};

use super::plan::{ErasurePlan, RecordChange, erases_a_companion};
use crate::error::{At, Result};
use crate::index::materialise;
use crate::index::unfiltered::Unfiltered;
use crate::store::capture::Location;
use crate::store::durable;
use crate::store::subject::{capture_of, subject_of};

/// Returns whether anything but its `warcinfo` is left.
pub fn write(view: &Unfiltered, plan: &ErasurePlan<'_>, warc: &str, draft: &Path) -> Result<bool> {
    let (file, path) = view.folder.read_warc(warc)?;
    let length = file.metadata().at(&path)?.len();
    let (mut members, mut old) = (Members::new(file, path.clone(), 0..length)?, File::open(&path).at(&path)?);
    let mut out = BufWriter::new(File::create(draft).at(draft)?);
    let (mut removed_ids, mut is_anything_left) = (HashSet::new(), false);
    while let (offset, Some(member)) = (members.position(), members.next(|record| Ok(record.header.clone()))) {
        let end = members.position();
        let header = match member {
            Ok((_, header)) => Some(header),
            // Damage is kept, for someone may yet make sense of it, unless the index knows what was there.
            Err(ReadError::Record { .. }) => None,
            Err(error) => return Err(error.into()),
        };
        let [from, to] = [offset, end].map(|offset| Location { warc: warc.into(), offset });
        let mut changes = plan.changes.range(&from..&to).map(|(_, change)| change);
        // A damaged transcript cannot be handed on, and still names what is erased.
        let is_handed_on = changes.clone().any(|change| matches!(change, RecordChange::HandOn(_)));
        if changes.clone().any(|change| matches!(change, RecordChange::Remove))
            || header.as_ref().map_or(Ok(is_handed_on), |header| {
                goes(view, header, plan, &removed_ids).map(|goes| goes && !is_handed_on)
            })?
        {
            removed_ids.extend(header.and_then(|header| header.fields.get(field::RECORD_ID).map(String::from)));
            continue;
        }
        is_anything_left |= header.as_ref().is_none_or(|header| header.record_type() != "warcinfo");
        match changes.next().filter(|_| header.is_some()) {
            Some(RecordChange::Promote(revisit)) => materialise::as_response(&view.records, revisit, &mut out),
            Some(RecordChange::Repoint(revisit, original)) => {
                materialise::pointing_at(&view.records, revisit, original.as_ref(), &mut out)
            }
            Some(RecordChange::HandOn(heir)) => materialise::transcript_for(&view.records, heir, &from, &mut out),
            _ => old
                .seek(SeekFrom::Start(offset))
                .and_then(|_| io::copy(&mut Read::take(&old, end - offset), &mut out))
                .map(drop),
        }
        .at(draft)?;
    }
    out.flush().and_then(|()| out.get_ref().sync_all()).at(draft)?;
    durable::sync_parent(draft).map(|()| is_anything_left)
}

/// Whether a record is about an erased capture, as its request, its metadata and a screenshot of it are.
fn goes(view: &Unfiltered, header: &Header, plan: &ErasurePlan<'_>, removed_ids: &HashSet<String>) -> Result<bool> {
    if let Some((url, time)) = capture_of(header) {
        return Ok(plan.rules.erases(&url, time));
    }
    let mut ids = header.fields.all("WARC-Concurrent-To").chain(header.fields.all(field::REFERS_TO));
    let is_about_one =
        subject_of(header).map_or(Ok(false), |(url, time)| erases_a_companion(view, plan.rules, &url, time))?;
    Ok(is_about_one || ids.any(|id| removed_ids.contains(&*id)))
}
