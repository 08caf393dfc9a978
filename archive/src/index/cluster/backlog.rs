//! Where the cluster differs from a snapshot, going by the ledger.

use tantivy::DocId;

use crate::error::Result;
use crate::index::{Segment, Snapshot, SpanTable, Tag};

#[derive(Default)]
pub struct Backlog<'a> {
    /// The versions that are new or have other spans.
    pub changed: Vec<(&'a Segment, Vec<DocId>)>,
    /// The ids, in order, of those that only the cluster has.
    pub gone: Vec<u64>,
}

impl<'a> Backlog<'a> {
    /// A version with no span is never shown, and so is not sent.
    pub fn of(snapshot: &'a Snapshot, sent: &SpanTable) -> Result<Self> {
        let (mut changed, mut ids) = (Vec::new(), Vec::new());
        for segment in snapshot.segments() {
            let mut documents = segment.with_term(&Tag::Version.term())?;
            documents.retain(|&document| {
                let id = segment.versions.id(document);
                let mut spans = snapshot.spans.of(id).peekable();
                spans.peek().inspect(|_| ids.push(id)).is_some() && !spans.eq(sent.of(id))
            });
            changed.push((segment, documents));
        }
        ids.sort_unstable();
        let mut gone: Vec<u64> = sent.versions().filter(|id| ids.binary_search(id).is_err()).collect();
        gone.dedup();
        Ok(Self { changed, gone })
    }

    pub fn len(&self) -> usize {
        self.gone.len() + self.changed.iter().map(|(_, documents)| documents.len()).sum::<usize>()
    }
}
