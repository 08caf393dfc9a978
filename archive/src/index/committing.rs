//! Opens a shard for writing, commits to it, shows it to readers and seals it. Indexing, purges and joins all do so here.

use std::sync::Arc;

use tantivy::indexer::{IndexWriterOptions, NoMergePolicy};
use tantivy::store::{Compressor, ZstdCompressor};
use tantivy::{IndexSettings, IndexWriter};

use super::shard::{Manifest, open_index};
use super::{Index, Shard, Snapshot, shard_path};
use crate::error::Result;

const MEMORY_BUDGET: usize = 40 << 20;

/// Merges a shard into one segment, and marks it as full. No writer may be open on it.
pub(super) fn seal(index: &Index, number: usize, manifest: Manifest) -> Result<()> {
    let mut writer = tantivy_writer(index, number)?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    let segments = writer.index().searchable_segment_ids()?;
    if segments.len() > 1 {
        writer.merge(&segments).wait()?;
    }
    commit_with(&mut writer, &Manifest { sealed: true, ..manifest })?;
    writer.wait_merging_threads()?;
    publish(index, number, index.snapshot().spans.clone()).map(drop)
}

pub(super) fn tantivy_writer(index: &Index, number: usize) -> Result<IndexWriter> {
    let options = IndexWriterOptions::builder()
        .num_worker_threads(1)
        .num_merge_threads(1)
        .memory_budget_per_thread(MEMORY_BUDGET);
    Ok(open_index(&shard_path(&index.folder, number))?.writer_with_options(options.build())?)
}

pub(super) fn commit_with(writer: &mut IndexWriter, manifest: &Manifest) -> tantivy::Result<()> {
    let mut commit = writer.prepare_commit()?;
    commit.set_payload(&serde_json::to_string(manifest)?);
    commit.commit().map(drop)
}

/// Shows readers the last commit of a shard, and returns the shard's size.
pub(super) fn publish(index: &Index, number: usize, spans: super::SpanTable) -> Result<u64> {
    let shard = Shard::open(&shard_path(&index.folder, number), number)?;
    let bytes = shard.bytes;
    let mut shards = index.snapshot().shards.clone();
    shards.splice(number - 1..number.min(shards.len()), [Arc::new(shard)]);
    index.publish(Snapshot { shards, spans })?;
    Ok(bytes)
}

/// The stored texts are the largest part of a shard.
pub(super) fn settings() -> IndexSettings {
    let docstore_compression = Compressor::Zstd(ZstdCompressor { compression_level: Some(1) });
    IndexSettings { docstore_compression, docstore_blocksize: 64 << 10, ..IndexSettings::default() }
}
