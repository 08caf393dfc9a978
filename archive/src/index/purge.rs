//! Takes whole WARCs out of the index, with the texts that no other capture has. It can be cut off and run again.

use std::collections::HashSet;
use std::ops::Bound;

use tantivy::indexer::NoMergePolicy;
use tantivy::query::RangeQuery;
use tantivy::schema::Field;
use tantivy::{IndexWriter, Term};

use super::keys::surt_of_key;
use super::pieces::rows;
use super::shard::Manifest;
use super::writer::{commit_with, publish, tantivy_writer};
use super::{FIELDS, Index, Shard, SpanTable, spans_to_store};
use crate::error::Result;
use crate::store::capture::Capture;

/// No writer may be open.
pub fn purge(index: &Index, warcs: &[&str]) -> Result<()> {
    let snapshot = index.snapshot();
    let (mut spans, mut dead, mut obsolete) = (Vec::new(), HashSet::new(), HashSet::new());
    let is_kept = |capture: &Capture| !warcs.contains(&&*capture.location.warc);
    let keys = snapshot.keys_in(warcs)?;
    for key in &keys {
        let (mut kept, mut gone): (Vec<_>, Vec<_>) = snapshot.postings(key)?.rows().into_iter().partition(is_kept);
        // A file that was joined from a piece that goes may have its rows in a WARC that stays.
        gone.extend(rows::extract_obsolete(&mut kept));
        obsolete.extend(gone.iter().filter_map(|row| Some(rows::id(&row.location, row.join_row()?))));
        let alive: HashSet<u64> = kept.iter().filter_map(|capture| capture.version).collect();
        dead.extend(gone.iter().filter_map(|capture| capture.version).filter(|id| !alive.contains(id)));
    }
    for surt in keys.iter().map(|key| surt_of_key(key)).collect::<HashSet<_>>() {
        spans.extend(spans_to_store(&snapshot.captures_of_spellings(surt, is_kept)?));
    }
    let spans = snapshot.spans.updated(&index.folder, &spans)?;

    // The texts go first, since only their captures show which they are.
    drop_versions(index, &dead, &spans)?;
    drop_documents(index, FIELDS.joined, &obsolete, &spans)?;
    expunge_all(index, warcs, &spans)
}

/// Marks them as deleted. Searches do not heed that, so [`expunge_all`] must follow.
pub(super) fn drop_versions(index: &Index, dead: &HashSet<u64>, spans: &SpanTable) -> Result<()> {
    drop_documents(index, FIELDS.id, dead, spans)
}

/// The oldest shard comes first, so a row that overrides another never goes before it.
fn drop_documents(index: &Index, field: Field, ids: &HashSet<u64>, spans: &SpanTable) -> Result<()> {
    for shard in &index.snapshot().shards {
        let mut terms = Vec::new();
        for term in ids.iter().map(|&id| Term::from_field_u64(field, id)) {
            for segment in &shard.segments {
                terms.extend(segment.with_term(&term)?.first().map(|_| term.clone()));
            }
        }
        if !terms.is_empty() {
            let mut writer = tidy_writer(index, shard)?;
            let versions =
                shard.manifest.versions.saturating_sub(if field == FIELDS.id { terms.len() as u64 } else { 0 });
            terms.into_iter().for_each(|term| _ = writer.delete_term(term));
            commit_with(&mut writer, &Manifest { versions, ..shard.manifest.clone() })?;
            writer.wait_merging_threads()?;
            publish(index, shard.number, spans.clone())?;
        }
    }
    Ok(())
}

pub(super) fn expunge_all(index: &Index, warcs: &[&str], spans: &SpanTable) -> Result<()> {
    for shard in &index.snapshot().shards {
        let has_deletions = shard.segments.iter().any(|segment| segment.reader.has_deletes());
        if has_deletions || shard.manifest.warcs.iter().any(|part| warcs.contains(&&*part.warc)) {
            expunge(index, shard, warcs)?;
            publish(index, shard.number, spans.clone())?;
        } else {
            tidy_writer(index, shard)?;
        }
    }
    Ok(())
}

/// First removes what a run that was cut off left behind: segments that it had merged, which hold the old texts, and
/// a list of deletions, which would stand in the way of the next.
fn tidy_writer(index: &Index, shard: &Shard) -> Result<IndexWriter> {
    let writer = tantivy_writer(index, shard.number)?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    Ok(writer.garbage_collect_files().wait().map(|_| writer)?)
}

/// Deletes the files' documents, and rewrites each segment that holds anything deleted.
fn expunge(index: &Index, shard: &Shard, warcs: &[&str]) -> Result<()> {
    let (mut writer, mut manifest) = (tidy_writer(index, shard)?, shard.manifest.clone());
    for (part, position) in manifest.warcs.iter_mut().zip(0..).filter(|(part, _)| warcs.contains(&&*part.warc)) {
        let bound = Bound::Included(Term::from_field_u64(FIELDS.warc, position));
        writer.delete_query(Box::new(RangeQuery::new(bound.clone(), bound)))?;
        // Its place stays, since documents name their files by place.
        *part = Default::default();
    }
    commit_with(&mut writer, &manifest)?;
    for segment in writer
        .index()
        .searchable_segment_metas()?
        .into_iter()
        .filter(|segment| segment.has_deletes())
        .map(|segment| segment.id())
        .collect::<Vec<_>>()
    {
        writer.merge(&[segment]).wait()?;
    }
    writer.garbage_collect_files().wait()?;
    Ok(writer.wait_merging_threads()?)
}
