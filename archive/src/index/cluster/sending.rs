//! Brings the cluster level with the shards.

use std::time::{Duration, Instant};

use tantivy::DocId;
use yearbook_extract::vocabulary::Vocabulary;
use yearbook_formats::time::Timestamp;

use super::backlog::Backlog;
use super::bulk::{Action, Bulk};
use super::ledger::{ClusterLedger, in_doubt};
use super::{Cluster, documents};
use crate::error::Result;
use crate::index::indexer::Indexer;
use crate::index::{Segment, Snapshot, Span};

/// So many versions are sent between two entries in the ledger.
const BATCH: usize = 5000;
/// After so long a pass starts again from a new snapshot, so that an erasure never waits for a filling of hours.
const PASS: Duration = Duration::from_secs(60);

/// Receives how many versions are left, and can stop the sending.
pub type SyncProgress<'a> = &'a mut dyn FnMut(usize) -> bool;

/// Returns whether there is no more to do for now.
pub fn pass(
    indexer: &Indexer,
    ledger: &ClusterLedger,
    cluster: &Cluster,
    should_continue: SyncProgress<'_>,
) -> Result<bool> {
    let began = Instant::now();
    let index = cluster.prepare(ledger)?;
    let (time, snapshot) = (Timestamp::now(), indexer.index().for_readers());
    let backlog =
        if ledger.is_level_with(&snapshot) { Backlog::default() } else { Backlog::of(&snapshot, &ledger.spans()?)? };
    let mut sender = Sender {
        snapshot: &snapshot,
        ledger,
        bulk: Bulk::new(cluster, ledger.state().refused),
        vocabulary: Vocabulary::default(),
    };
    sender.delete(&backlog.gone)?;
    let swept = cluster.sweep(&index, ledger);
    let (mut left, mut has_sent) = (backlog.len() - backlog.gone.len(), false);
    for (segment, documents) in &backlog.changed {
        for batch in documents.chunks(BATCH) {
            if !should_continue(left) {
                return Ok(true);
            }
            if has_sent && began.elapsed() > PASS {
                return Ok(false);
            }
            sender.send(segment, batch)?;
            (left, has_sent) = (left - batch.len(), true);
        }
    }
    cluster.check(&index, ledger)?;
    ledger.note_level_with(&snapshot, time)?;
    swept.map(|()| true)
}

struct Sender<'a> {
    snapshot: &'a Snapshot,
    ledger: &'a ClusterLedger,
    bulk: Bulk<'a>,
    vocabulary: Vocabulary,
}

impl Sender<'_> {
    fn flush(&mut self) -> Result<()> {
        self.bulk.flush()?;
        self.ledger.change(|state| state.refused.clone_from(&self.bulk.refused))
    }

    fn delete(&mut self, versions: &[u64]) -> Result<()> {
        if versions.is_empty() {
            return Ok(());
        }
        self.ledger.change(|state| state.is_unswept = true)?;
        let sent = self.ledger.spans()?;
        let doubts = versions.iter().flat_map(|&id| sent.of(id).map(move |_| in_doubt(id)));
        self.ledger.record(&doubts.collect::<Vec<_>>())?;
        for &id in versions {
            let spans = (0..sent.of(id).count()).map(Some);
            spans.chain([None]).try_for_each(|span| self.bulk.add(Action::delete(id, span)))?;
        }
        self.bulk.refused.retain(|id, _| versions.binary_search(id).is_err());
        self.flush()?;
        self.ledger.forget(versions)
    }

    fn send(&mut self, segment: &Segment, batch: &[DocId]) -> Result<()> {
        let (versions, sent, now) = (&segment.versions, self.ledger.spans()?, &self.snapshot.spans);
        let ids = || batch.iter().map(|&document| versions.id(document));
        let doubts = ids().flat_map(|id| vec![in_doubt(id); sent.of(id).count().max(now.of(id).count())]);
        self.ledger.record(&doubts.collect::<Vec<_>>())?;

        let lacks_text = |id: u64| sent.of(id).next().is_none_or(|span| span == in_doubt(id));
        let new: Vec<DocId> = batch.iter().copied().filter(|&document| lacks_text(versions.id(document))).collect();
        let mut tags = documents::tags(segment, &new)?;
        for (&document, id) in batch.iter().zip(ids()) {
            if let Some(tags) = tags.remove(&document) {
                self.bulk.refused.remove(&id);
                self.bulk.add(documents::version(segment, document, tags, &mut self.vocabulary)?)?;
            }
            let had: Vec<Span> = sent.of(id).collect();
            for (number, span) in now.of(id).enumerate().filter(|(number, span)| had.get(*number) != Some(span)) {
                self.bulk.add(documents::span(segment, document, number, span)?)?;
            }
            (now.of(id).count()..had.len()).try_for_each(|number| self.bulk.add(Action::delete(id, Some(number))))?;
        }
        self.flush()?;
        self.ledger.record(&ids().flat_map(|id| now.of(id)).collect::<Vec<_>>())
    }
}
