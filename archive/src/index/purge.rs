//! Takes records out of the index, with the texts that no other capture has.
//!
//! If it is cut off, the files that it was relocating must be purged whole, under both their names. Otherwise it can be
//! run again.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tantivy::indexer::NoMergePolicy;
use tantivy::query::doc_predicate_query::{DocPredicateQuery, FunctionPredicate};
use tantivy::schema::Field;
use tantivy::{IndexWriter, SegmentReader, Term};
use url::Url;

use super::committing::{commit_with, publish, tantivy_writer};
use super::keys::surt_of_key;
use super::pieces::rows;
use super::relocation::Relocation;
use super::shard::Manifest;
use super::{FIELDS, Index, Shard, SpanTable, keys_among, marks, spans_to_store};
use crate::error::Result;
use crate::store::capture::Capture;

/// The files that leave the index, by name. Most rows of one that is relocated stay.
#[derive(Clone, Default)]
pub struct Leaving(HashMap<Arc<str>, Option<Relocation>>);

impl Leaving {
    /// `relocations` are of some of the `warcs`.
    pub fn new(warcs: &[&str], relocations: Vec<Relocation>) -> Self {
        let relocated = relocations.into_iter().map(|own| (own.old.clone(), Some(own)));
        Self(warcs.iter().map(|&warc| (warc.into(), None)).chain(relocated).collect())
    }

    fn has_file(&self, warc: &str) -> bool {
        self.0.contains_key(warc)
    }

    fn has_record(&self, warc: &str, offset: u64) -> bool {
        self.0.get(warc).is_some_and(|relocation| relocation.as_ref().is_none_or(|own| own.drops(offset)))
    }
}

/// No writer may be open. The index may be [unsettled](Index::unsettled) afterwards.
pub fn purge(index: &Index, leaving: &Leaving) -> Result<()> {
    let snapshot = index.snapshot();
    let (mut spans, mut dead, mut obsolete) = (Vec::new(), HashSet::new(), HashSet::new());
    let is_kept = |capture: &Capture| !leaving.has_record(&capture.location.warc, capture.location.offset);
    let keys = keys_among(snapshot.segments_with(|warc| leaving.has_file(warc)), |segment, document| {
        segment.place(document).is_some_and(|(warc, offset)| leaving.has_record(warc, offset))
    })?;
    for key in &keys {
        let (mut kept, mut gone): (Vec<_>, Vec<_>) = snapshot.postings(key)?.rows().into_iter().partition(is_kept);
        // A file that was joined from a piece that goes may have its rows in a WARC that stays.
        gone.extend(rows::extract_obsolete(&mut kept));
        obsolete.extend(gone.iter().filter_map(|row| Some(rows::id(&row.location, row.join_row()?))));
        let alive: HashSet<u64> = kept.iter().filter_map(|capture| capture.version).collect();
        dead.extend(gone.iter().filter_map(|capture| capture.version).filter(|id| !alive.contains(id)));
    }
    let mut unmarked = Vec::new();
    for surt in keys.iter().map(|key| surt_of_key(key)).collect::<HashSet<_>>() {
        let kept = snapshot.captures_of_spellings(surt, is_kept)?;
        spans.extend(spans_to_store(&kept));
        if let Some(url) = kept.first().and_then(|capture| Url::parse(&capture.url).ok())
            && !marks::newly_changed(snapshot.captures_of_spellings(surt, |_| true)?, kept).is_empty()
        {
            unmarked.push(url);
        }
    }
    if !unmarked.is_empty() {
        index.note_unsettled(unmarked)?;
    }
    let spans = snapshot.spans.updated(&index.folder, &spans)?;

    // The texts go first, since only their captures show which they are.
    drop_versions(index, &dead, &spans)?;
    drop_documents(index, FIELDS.joined, &obsolete, &spans)?;
    expunge_all(index, leaving, &spans)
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

pub(super) fn expunge_all(index: &Index, leaving: &Leaving, spans: &SpanTable) -> Result<()> {
    for shard in &index.snapshot().shards {
        let has_deletions = shard.segments.iter().any(|segment| segment.reader.has_deletes());
        if has_deletions || shard.manifest.warcs.iter().any(|part| leaving.has_file(&part.warc)) {
            expunge(index, shard, leaving)?;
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

/// Deletes the records' documents, and rewrites each segment that holds anything deleted.
fn expunge(index: &Index, shard: &Shard, leaving: &Leaving) -> Result<()> {
    let (mut writer, mut manifest) = (tidy_writer(index, shard)?, shard.manifest.clone());
    writer.delete_query(Box::new(documents_of(shard, leaving)))?;
    for part in &mut manifest.warcs {
        match leaving.0.get(&part.warc) {
            Some(Some(relocation)) => relocation.apply(part),
            // Its place stays, since documents name their files by place.
            Some(None) => *part = Default::default(),
            None => {}
        }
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

fn documents_of(shard: &Shard, leaving: &Leaving) -> DocPredicateQuery {
    let shared = Arc::new((shard.manifest.warcs.clone(), leaving.clone()));
    let of_segment = move |reader: &SegmentReader| {
        let column = |field: Field| reader.fast_fields().u64(FIELDS.schema.get_field_name(field));
        let (positions, offsets, shared) = (column(FIELDS.warc)?, column(FIELDS.offset)?, shared.clone());
        Ok(move |document| {
            let (parts, leaving) = &*shared;
            let part = positions.first(document).and_then(|position| parts.get(position as usize));
            part.zip(offsets.first(document))
                .is_some_and(|(own, at)| leaving.has_record(&own.warc, own.shifts.apply(at)))
        })
    };
    FunctionPredicate::from(of_segment).into()
}
