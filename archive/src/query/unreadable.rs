//! The files whose words could not all be read.

use serde::Serialize;
use yearbook_formats::media::FileType;
use yearbook_formats::time::Timestamp;

use crate::access::view::View;
use crate::error::Result;
use crate::index::Tag;

/// A file whose text is missing from search, in whole or in part.
#[derive(Clone, Debug, Serialize)]
pub struct Unreadable {
    /// As it was captured.
    pub url: String,
    /// Of its last capture with this content.
    pub timestamp: Timestamp,
    /// What it claimed to be.
    #[serde(rename = "type")]
    pub kind: FileType,
    /// Why it could not be read.
    pub reason: String,
}

/// By URL, and then by time.
pub fn unreadable(view: &View) -> Result<Vec<Unreadable>> {
    let mut files = Vec::new();
    for segment in view.texts().segments() {
        for document in segment.with_term(&Tag::Unreadable.term())? {
            let versions = &segment.versions;
            let Some(span) = segment.spans(document).next_back() else { continue };
            let reason = segment.stored(document)?.problem.unwrap_or_default();
            files.push(Unreadable {
                url: segment.url(document)?,
                timestamp: span.last,
                kind: versions.kind(document),
                reason,
            });
        }
    }
    files.sort_by(|a, b| (&a.url, a.timestamp).cmp(&(&b.url, b.timestamp)));
    Ok(files)
}

/// The same count, without reading any of them.
pub fn count_unreadable(view: &View) -> Result<u64> {
    view.texts().segments().into_iter().try_fold(0, |count, segment| {
        let documents = segment.with_term(&Tag::Unreadable.term())?.into_iter();
        Ok(count + documents.filter(|&document| segment.spans(document).next().is_some()).count() as u64)
    })
}
