//! Finds the original of each revisit, whichever program wrote it and in whatever order the files arrive.

use url::Url;
use yearbook_formats::digest::Digester;
use yearbook_formats::warc::{Members, field};

use super::entry::{IndexEntry, examine};
use super::{add_text, pass_over_damage};
use crate::error::Result;
use crate::index::schema::original_key;
use crate::index::shard::Original;
use crate::index::writer::ShardWriter;
use crate::store::capture::{Capture, Location, RecordType};
use crate::store::folder::DataFolder;
use crate::store::names::is_imported;
use crate::store::payload::Stored;
use crate::store::transcripts::Revision;

/// A 304 that names no original repeats the capture before it, which may have arrived after it.
pub(super) fn resolve_again(
    folder: &DataFolder,
    writer: &mut ShardWriter,
    url: &Url,
    history: Vec<Capture>,
) -> Result<()> {
    let mut served = None;
    for known in history.into_iter().filter(Capture::has_served) {
        let differs = known.kind == RecordType::Revisit && served.is_some() && known.digest != served;
        let Some(revisit) = differs.then(|| entry_at(folder, &known.location)).flatten().filter(names_no_original)
        else {
            served = known.digest;
            continue;
        };
        let mut capture = Capture { is_public: known.is_public, ..revisit.capture(known.location, known.length) };
        resolve(folder, writer, &revisit, &mut capture)?;
        if capture.digest == served {
            writer.add_capture(url, capture, &[])?;
        }
    }
    Ok(())
}

pub(super) fn entry_at(folder: &DataFolder, location: &Location) -> Option<IndexEntry> {
    let (file, path) = folder.read_warc(&location.warc).ok()?;
    Members::new(file, path, location.offset..location.offset + 1)
        .ok()?
        .next(|record| IndexEntry::read(record, is_imported(&location.warc)))?
        .ok()?
        .1
}

/// Completes a revisit's capture from its original. Without one it stays an orphan, with no digest.
pub(super) fn resolve(
    folder: &DataFolder,
    writer: &mut ShardWriter,
    revisit: &IndexEntry,
    capture: &mut Capture,
) -> Result<()> {
    // Other programs also write revisits of the empty payload, which needs no original.
    if stated_digest(revisit).is_some_and(|stated| is_of_nothing(&stated)) {
        capture.digest = Some(Digester::default().finish().sha1);
        return Ok(());
    }
    let Some(original) = find_original(writer, revisit, capture)? else { return Ok(()) };
    (capture.digest, capture.size, capture.corrupt) = (Some(original.digest), original.size, original.corrupt);

    // Neither has a text.
    if capture.obstacle.is_some() || capture.piece().is_some() {
        return Ok(());
    }

    // The usual case: the URL has had these bytes before, so their text need not be read again.
    let alike = |earlier: &Capture| {
        revisit.head.is_none()
            || (earlier.status, &earlier.media_type, &earlier.charset)
                == (capture.status, &capture.media_type, &capture.charset)
    };
    let repeated = |history: Vec<Capture>| {
        history.into_iter().rfind(|earlier| {
            (earlier.digest, earlier.corrupt) == (capture.digest, capture.corrupt)
                && !earlier.truncated
                && earlier.obstacle.is_none()
                && (earlier.transcript == Revision::UNREAD || earlier.transcript.holds_for(capture))
                && alike(earlier)
        })
    };
    let latest = writer.latest(&revisit.url)?;
    let earlier = match repeated(latest.captures) {
        None if !latest.is_whole => repeated(writer.history(&revisit.url)?),
        earlier => earlier,
    };
    if let Some(earlier) = earlier {
        let version = earlier.own_version();
        (capture.is_a_shell, capture.template) = (earlier.is_a_shell, earlier.own_template());
        (capture.status, capture.media_type, capture.transcript) =
            (earlier.status, earlier.media_type, earlier.transcript);
        (capture.charset, capture.version, capture.reads_as_html) = (earlier.charset, version, earlier.reads_as_html);
        return Ok(());
    }

    let stored = Stored::open(folder, &original.location).map(Some).or_else(pass_over_damage)?;
    let Some(Stored { head: Some(original_head), payload, .. }) = stored else { return Ok(()) };
    let head = revisit.head.as_ref().unwrap_or(&original_head);
    (capture.status, capture.media_type) = (head.status, head.media_type().into());
    if capture.corrupt {
        return Ok(());
    }
    let (text, obstacle) = examine(&revisit.url, head, payload);
    capture.obstacle = obstacle;
    add_text(writer, &revisit.url, text?, &original.digest, capture)
}

fn is_of_nothing(digest: &str) -> bool {
    Digester::default().finish().agree_with(digest) == Some(true)
}

fn names_no_original(revisit: &IndexEntry) -> bool {
    revisit.header.is_not_modified() && stated_digest(revisit).is_none() && revisit.header.refers_to().is_none()
}

/// Of the original's payload. For a 304, Heritrix states that of the 304's own empty body.
fn stated_digest(revisit: &IndexEntry) -> Option<String> {
    let stated = revisit.header.fields.get(field::PAYLOAD_DIGEST)?;
    (!revisit.header.is_not_modified() || !is_of_nothing(&stated)).then(|| stated.into())
}

/// By the revisit's digest or, if it states none, by the URL and date that it refers to. A 304 that says neither is
/// of what its URL last served.
fn find_original(writer: &ShardWriter, revisit: &IndexEntry, own: &Capture) -> Result<Option<Original>> {
    let known = match (stated_digest(revisit), revisit.header.refers_to()) {
        (Some(stated), _) => return Ok(writer.originals(original_key(&stated))?.into_iter().next()),
        (None, Some((url, time))) => {
            let history = writer.history(&url)?;
            history.iter().map(Capture::as_recorded).find(|own| own.time == time && own.digest.is_some()).cloned()
        }
        (None, None) if revisit.header.is_not_modified() => writer
            .history(&revisit.url)?
            .into_iter()
            .rfind(|capture| capture.order() < own.order() && capture.as_recorded().has_served()),
        (None, None) => None,
    };
    let Some(Capture { digest: Some(digest), location, size, status, corrupt, .. }) = known else { return Ok(None) };
    // An empty payload is not listed among the originals.
    if size == 0 {
        return Ok(Some(Original { location, digest, size, status, corrupt }));
    }
    Ok(writer.originals(original_key(&digest.to_string()))?.into_iter().next())
}
