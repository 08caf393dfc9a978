//! The files whose words could not all be read.

use serde::Serialize;

use super::View;
use crate::index::Tag;
use crate::{Result, Timestamp, Type};

#[derive(Clone, Debug, Serialize)]
pub struct Unreadable {
    pub url: String,
    /// Of its last capture with this content.
    pub timestamp: Timestamp,
    #[serde(rename = "type")]
    pub kind: Type,
    pub reason: String,
}

impl View {
    /// By URL, and then by time.
    pub fn unreadable(&self) -> Result<Vec<Unreadable>> {
        let mut files = Vec::new();
        for segment in self.snapshot.segments() {
            for document in segment.with_term(&Tag::Unreadable.term())? {
                let versions = &segment.versions;
                let Some(span) = self.spans(segment, document).next_back() else { continue };
                let reason = versions.stored(document)?.problem.unwrap_or_default();
                files.push(Unreadable {
                    url: versions.url(document)?,
                    timestamp: span.last,
                    kind: versions.kind(document),
                    reason,
                });
            }
        }
        files.sort_by(|a, b| (&a.url, a.timestamp).cmp(&(&b.url, b.timestamp)));
        Ok(files)
    }

    pub fn count_unreadable(&self) -> Result<u64> {
        self.snapshot.segments().try_fold(0, |count, segment| {
            let documents = segment.with_term(&Tag::Unreadable.term())?.into_iter();
            Ok(count + documents.filter(|&document| self.spans(segment, document).next().is_some()).count() as u64)
        })
    }
}
