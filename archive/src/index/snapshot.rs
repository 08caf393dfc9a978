//! All shards and the spans as of one commit, and the lookups by URL and by digest that they answer.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use tantivy::{DocId, TantivyError, Term};
use url::Url;
use yearbook_formats::surt::post_prefix;
use yearbook_formats::time::Timestamp;

use super::pieces::rows;
use super::shard::Indexed;
use super::{FIELDS, Original, Segment, Shard, SpanTable, TextField, capture_key, url_of_key};
use crate::error::Result;
use crate::store::capture::{Capture, Location};

pub struct Snapshot {
    pub shards: Vec<Arc<Shard>>,
    pub spans: SpanTable,
}

impl Snapshot {
    pub fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.shards.iter().flat_map(|shard| &shard.segments)
    }

    pub fn newest_first(&self) -> Vec<&Segment> {
        self.shards.iter().rev().flat_map(|shard| shard.segments.iter().rev()).collect()
    }

    /// The same for two snapshots that hold as much.
    pub fn stamp(&self) -> u64 {
        let bytes: u64 =
            self.shards.iter().flat_map(|shard| &shard.manifest.warcs).map(|part| part.to - part.from).sum();
        bytes ^ self.versions().reverse_bits()
    }

    /// The captures of exactly this URL, oldest first, whether or not they are taken down.
    pub fn history(&self, url: &Url) -> Result<Vec<Capture>> {
        self.history_of_key(&capture_key(url))
    }

    pub fn history_of_key(&self, key: &str) -> Result<Vec<Capture>> {
        Ok(self.postings(key)?.all())
    }

    /// The keys of all spellings that share a SURT.
    pub fn spellings(&self, surt: &str) -> Result<BTreeSet<String>> {
        self.keys(&format!("{surt} "), usize::MAX)
    }

    /// The captures of all of them whose rows pass a test, oldest first.
    pub fn captures_of_spellings(&self, surt: &str, is_kept: impl Fn(&Capture) -> bool) -> Result<Vec<Capture>> {
        let mut captures = Vec::new();
        for key in self.spellings(surt)? {
            let mut rows = self.postings(&key)?.rows();
            rows.retain(&is_kept);
            put_in_order(&mut rows);
            captures.append(&mut rows);
        }
        put_in_order(&mut captures);
        Ok(captures)
    }

    /// The keys that have a capture which passes a test. It reads the whole index.
    pub fn keys_where(&self, test: impl Fn(&Segment, DocId) -> bool) -> Result<BTreeSet<String>> {
        keys_among(self.segments(), test)
    }

    /// The keys that have a capture in one of some files.
    pub fn keys_in(&self, warcs: &[&str]) -> Result<BTreeSet<String>> {
        let warcs: BTreeSet<&str> = warcs.iter().copied().collect();
        let segments = self.segments_with(|warc| warcs.contains(warc));
        keys_among(segments, |segment, document| segment.warc_of(document).is_some_and(|warc| warcs.contains(&**warc)))
    }

    /// Those that may have rows of some files.
    pub fn segments_with(&self, is_one: impl Fn(&str) -> bool) -> impl Iterator<Item = &Segment> {
        self.segments().filter(move |segment| segment.warcs.iter().any(|part| is_one(&part.warc)))
    }

    /// What each shard has of a file.
    pub fn parts_of(&self, warc: &str) -> impl Iterator<Item = &Indexed> {
        self.shards.iter().flat_map(|shard| &shard.manifest.warcs).filter(move |part| *part.warc == *warc)
    }

    /// The answers to the POSTs to a URL. A record that another program wrote does not say which of them it is.
    pub fn posts_to(&self, url: &Url) -> Result<Vec<Capture>> {
        let keys = self.keys(&post_prefix(url), usize::MAX)?;
        keys.iter().try_fold(Vec::new(), |mut posts, key| {
            posts.extend(self.history_of_key(key)?);
            Ok(posts)
        })
    }

    /// The records that stand apart from the captures that they are about, for the keys that start with `prefix`.
    pub fn companions(&self, prefix: &str) -> Result<Vec<(Url, Timestamp, Location)>> {
        let mut found = Vec::new();
        for segment in self.segments() {
            segment.each_under(FIELDS.companion, prefix, |key, documents| {
                let url = Url::parse(&url_of_key(&String::from_utf8_lossy(key))).ok();
                found.extend(
                    documents.into_iter().filter_map(|document| {
                        Some((url.clone()?, segment.time(document), segment.location(document)))
                    }),
                );
            })?;
        }
        Ok(found)
    }

    /// The first `limit` keys that start with `prefix`, in order.
    pub fn keys(&self, prefix: &str, limit: usize) -> Result<BTreeSet<String>> {
        self.keys_from(prefix, prefix, limit)
    }

    pub fn keys_from(&self, prefix: &str, from: &str, limit: usize) -> Result<BTreeSet<String>> {
        let mut keys = BTreeSet::new();
        for segment in self.segments() {
            let mut terms = segment.keys.terms().range().ge(from).into_stream().map_err(TantivyError::from)?;
            let mut taken = 0;
            while taken < limit && terms.advance() && terms.key().starts_with(prefix.as_bytes()) {
                keys.insert(String::from_utf8_lossy(terms.key()).into_owned());
                taken += 1;
            }
        }
        Ok(keys.into_iter().take(limit).collect())
    }

    /// The records that hold the payload with this [`original_key`](super::original_key), intact ones first, and then by the newest file.
    pub fn originals(&self, key: u64) -> Result<Vec<Original>> {
        let term = Term::from_field_u64(FIELDS.original, key);
        let mut originals = Vec::new();
        for segment in self.segments() {
            originals.extend(segment.with_term(&term)?.into_iter().filter_map(|document| segment.original(document)));
        }
        originals.sort_by(|a, b| a.corrupt.cmp(&b.corrupt).then(b.location.cmp(&a.location)));
        originals.dedup_by(|a, b| a.location == b.location);
        Ok(originals)
    }

    /// The revisits that were indexed before their originals, oldest first, since one may name another. Some may have
    /// been adopted since, but not all those of a file.
    pub fn orphans(&self) -> Result<Vec<Location>> {
        let (mut waiting, mut orphans) = (HashMap::<Arc<str>, i64>::default(), Vec::new());
        let marked = |is_orphan: bool| Term::from_field_bool(FIELDS.orphan, is_orphan);
        for segment in self.segments() {
            for (is_orphan, step) in [(true, 1), (false, -1)] {
                for document in segment.with_term(&marked(is_orphan))? {
                    *waiting.entry(segment.location(document).warc).or_default() += step;
                }
            }
        }
        for segment in self.segments() {
            let all = segment
                .with_term(&marked(true))?
                .into_iter()
                .map(|document| (segment.time(document), segment.location(document)));
            orphans.extend(all.filter(|(_, location)| waiting[&location.warc] > 0));
        }
        orphans.sort();
        Ok(orphans.into_iter().map(|(_, location)| location).collect())
    }

    /// The document of the version with an id.
    pub fn version(&self, id: u64) -> Result<Option<(&Segment, DocId)>> {
        self.first_with(&Term::from_field_u64(FIELDS.id, id))
    }

    /// The documents of the versions that have a text, with or without their templates, at any URL.
    pub fn versions_with_text(&self, hash: u64) -> Result<Vec<(&Segment, DocId)>> {
        let [content, whole] = text_terms(hash);
        Ok([self.all_with(&content)?, self.all_with(&whole)?].concat())
    }

    /// One of the documents that have a term.
    pub fn first_with(&self, term: &Term) -> Result<Option<(&Segment, DocId)>> {
        for segment in self.segments() {
            if let Some(&document) = segment.with_term(term)?.first() {
                return Ok(Some((segment, document)));
            }
        }
        Ok(None)
    }

    pub fn all_with(&self, term: &Term) -> Result<Vec<(&Segment, DocId)>> {
        let mut found = Vec::new();
        for segment in self.segments() {
            found.extend(segment.with_term(term)?.into_iter().map(|document| (segment, document)));
        }
        Ok(found)
    }

    /// Statistics count versions only: captures have no words, and would make every word look rare.
    pub fn versions(&self) -> u64 {
        self.shards.iter().map(|shard| shard.manifest.versions).sum()
    }

    pub fn versions_with(&self, term: &Term) -> Result<u64> {
        let count = |segment: &Segment| Ok(segment.index(term.field())?.doc_freq(term).map_err(TantivyError::from)?);
        self.segments().map(|segment| count(segment).map(u64::from)).sum()
    }

    /// In words.
    pub fn mean_length(&self, field: TextField) -> Result<f32> {
        let words = self.segments().map(|segment| Ok(segment.index(FIELDS.words(field))?.total_num_tokens()));
        Ok((words.sum::<Result<u64>>()? as f32 / self.versions().max(1) as f32).max(1.0))
    }

    pub fn collections(&self) -> BTreeSet<Arc<str>> {
        self.segments().flat_map(|segment| &segment.collection.names).cloned().collect()
    }
}

/// The terms of the versions that have a text: as their content, and together with their templates.
pub fn text_terms(hash: u64) -> [Term; 2] {
    [FIELDS.text_hash, FIELDS.whole_hash].map(|field| Term::from_field_u64(field, hash))
}

pub fn keys_among<'a>(
    segments: impl Iterator<Item = &'a Segment>,
    test: impl Fn(&Segment, DocId) -> bool,
) -> Result<BTreeSet<String>> {
    let mut keys = BTreeSet::new();
    // Columns are read faster than terms.
    for segment in segments.filter(|segment| segment.reader.doc_ids_alive().any(|document| test(segment, document))) {
        segment.each_under(FIELDS.key, "", |key, documents| {
            keys.extend(
                documents.iter().any(|&document| test(segment, document)).then(|| String::from_utf8_lossy(key).into()),
            );
        })?;
    }
    Ok(keys)
}

/// Sorts captures, oldest first. A sealed shard never changes, so a revisit that was resolved late stands in two
/// shards; the resolved one is kept. A 304 that was resolved again is kept as it agrees with the capture before it.
/// Of a page that was indexed again, the row with an obstacle, more shared blocks or a later transcript is kept.
/// A rendering is applied to its capture, and the last counts. A joined file takes the place of its first piece.
pub fn put_in_order(captures: &mut Vec<Capture>) {
    let joins: Vec<Capture> = captures.extract_if(.., |row| row.join_row().is_some()).collect();
    let rank = |row: &Capture| {
        (row.digest.is_none(), row.corrupt, row.obstacle.is_none(), Reverse((row.shared_blocks(), row.transcript)))
    };
    captures.sort_by(|a, b| a.order().cmp(&b.order()).then_with(|| rank(a).cmp(&rank(b))));
    let mut renderings: Vec<Capture> = captures.extract_if(.., |row| row.is_a_rendering()).collect();
    renderings.dedup_by(|later, earlier| later.location == earlier.location);
    let mut served = None;
    for alike in captures.chunk_by_mut(|a, b| a.location == b.location) {
        let agreeing = alike.iter().position(|capture| served.is_some() && capture.digest == served);
        alike.swap(0, agreeing.unwrap_or(0));
        if alike[0].has_served() {
            served = alike[0].digest;
        }
    }
    captures.dedup_by(|later, earlier| later.location == earlier.location);
    rows::apply(&joins, captures);
    for rendering in renderings {
        let start = captures.partition_point(|capture| capture.time < rendering.time);
        let of_its_second = captures[start..].iter_mut().take_while(|capture| capture.time == rendering.time);
        of_its_second
            .filter(|capture| capture.has_served() || capture.is_rendered())
            .for_each(|capture| capture.apply(&rendering));
    }
}
