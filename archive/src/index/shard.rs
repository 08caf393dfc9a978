//! One shard as of one commit, for reading.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tantivy::columnar::Column;
use tantivy::postings::{BlockSegmentPostings, SegmentPostings, TermInfo};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocId, DocSet, InvertedIndexReader, ReloadPolicy, Searcher, SegmentReader, TantivyError, Term};
use yearbook_formats::digest::Sha1;
use yearbook_formats::time::{Period, Timestamp};

use super::marks::Marks;
use super::names::Names;
use super::pieces::rows;
use super::relocation::Shifts;
use super::schema::{FIELDS, WORDS, digest_from_columns, flag};
use super::terms::Tag;
use super::tokenizer::WordTokenizer;
use super::versions::{Contents, Versions};
use crate::error::{At, Result};
use crate::store::capture::{Capture, Location, Obstacle, RecordType, Redirect, Rendering, Template};
use crate::store::transcripts::Revision;

/// The payload of each commit. Being part of the commit, it is the truth that the ledger is reconciled from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub sealed: bool,
    pub versions: u64,
    pub warcs: Vec<Indexed>,
}

/// The part of a WARC that is indexed in a shard.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Indexed {
    pub warc: Arc<str>,
    pub from: u64,
    pub to: u64,
    pub captures: u64,
    /// The file did not match its checksum, and some of its records could not be read.
    pub was_damaged: bool,
    /// They lead from the offsets that its rows have to those in the file.
    #[serde(default, skip_serializing_if = "Shifts::is_empty")]
    pub shifts: Shifts,
}

/// The size of one shard.
#[derive(Clone, Debug, Serialize)]
pub struct ShardSummary {
    /// From 1, oldest first.
    pub number: usize,
    /// It is full, and no longer grows.
    pub sealed: bool,
    /// On the disk.
    pub bytes: u64,
    /// How many it indexes.
    pub captures: u64,
    /// How many distinct texts it holds.
    pub versions: u64,
}

/// A segment's versions whose URLs some takedown is about, in order, each with whether it covers all time.
pub type HiddenVersions = Arc<Vec<(DocId, bool)>>;

pub struct Shard {
    pub number: usize,
    pub manifest: Manifest,
    pub bytes: u64,
    pub searcher: Searcher,
    pub segments: Vec<Segment>,
}

impl Shard {
    pub fn open(path: &Path, number: usize) -> Result<Self> {
        let index = open_index(path)?;
        let payload = index.load_metas()?.payload;
        let manifest: Manifest =
            payload.map_or(Ok(Manifest::default()), |json| serde_json::from_str(&json)).at(path)?;
        let searcher = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
        let warcs: Arc<[Indexed]> = manifest.warcs.as_slice().into();
        let segments = searcher.segment_readers().iter().map(|reader| Segment::open(reader, warcs.clone()));
        let bytes = searcher.space_usage().at(path)?.total().get_bytes();
        Ok(Self { number, manifest, bytes, segments: segments.collect::<Result<_>>()?, searcher })
    }

    pub fn summary(&self) -> ShardSummary {
        let Manifest { sealed, versions, ref warcs } = self.manifest;
        ShardSummary {
            number: self.number,
            sealed,
            bytes: self.bytes,
            captures: warcs.iter().map(|part| part.captures).sum(),
            versions,
        }
    }
}

pub fn open_index(path: &Path) -> Result<tantivy::Index> {
    let index = tantivy::Index::open_in_dir(path)?;
    index.tokenizers().register(WORDS, WordTokenizer);
    Ok(index)
}

/// A record with a whole payload, which revisits can point at.
#[derive(Clone, Debug)]
pub struct Original {
    pub location: Location,
    pub digest: Sha1,
    pub size: u64,
    pub status: u16,
    pub corrupt: bool,
}

/// A segment with its columns open, so that reading a capture costs no search and no decompression.
pub struct Segment {
    pub reader: SegmentReader,
    pub keys: Arc<InvertedIndexReader>,
    pub versions: Versions,
    pub contents: Contents,
    /// For the takedowns with this fingerprint.
    pub hidden_versions: Mutex<Option<(u64, HiddenVersions)>>,
    pub warcs: Arc<[Indexed]>,
    pub marks: Marks,
    /// By field. The reader's own are behind a lock.
    indexes: Vec<OnceLock<Arc<InvertedIndexReader>>>,
    cards_and_variants: OnceLock<HashSet<u64>>,
    pub(super) time: Column<i64>,
    warc: Column<u64>,
    offset: Column<u64>,
    length: Column<u64>,
    pub(super) size: Column<u64>,
    pub(super) status: Column<u64>,
    pub(super) flags: Column<u64>,
    digest: [Column<u64>; 3],
    assembly: Column<u64>,
    pub(super) version: Column<u64>,
    template: [Column<u64>; 2],
    pub shared_blocks: Column<u64>,
    media_type: Names,
    charset: Names,
    pub collection: Names,
    pub(super) site: Names,
    transcript: Column<u64>,
    hops: Column<u64>,
    redirect: Column<u64>,
}

impl Segment {
    fn open(reader: &SegmentReader, warcs: Arc<[Indexed]>) -> Result<Self> {
        let fields = &*FIELDS;
        let column = |field: Field| reader.fast_fields().u64(fields.schema.get_field_name(field));
        Ok(Self {
            reader: reader.clone(),
            keys: reader.inverted_index(fields.key)?,
            versions: Versions::open(reader)?,
            contents: Contents::open(reader)?,
            hidden_versions: Mutex::default(),
            warcs,
            marks: Marks::open(reader)?,
            indexes: fields.schema.fields().map(|_| OnceLock::new()).collect(),
            cards_and_variants: OnceLock::new(),
            site: Names::open(reader, fields.site)?,
            time: reader.fast_fields().i64(fields.schema.get_field_name(fields.time))?,
            warc: column(fields.warc)?,
            offset: column(fields.offset)?,
            length: column(fields.length)?,
            size: column(fields.size)?,
            status: column(fields.status)?,
            flags: column(fields.flags)?,
            assembly: column(fields.assembly)?,
            digest: [column(fields.digest[0])?, column(fields.digest[1])?, column(fields.digest[2])?],
            version: column(fields.version)?,
            template: [column(fields.template[0])?, column(fields.template[1])?],
            shared_blocks: column(fields.shared_blocks)?,
            media_type: Names::open(reader, fields.media_type)?,
            charset: Names::open(reader, fields.charset)?,
            transcript: column(fields.transcript)?,
            hops: column(fields.hops)?,
            redirect: column(fields.redirect)?,
            collection: Names::open(reader, fields.collection)?,
        })
    }

    /// The dictionary and the postings of a field.
    pub fn index(&self, field: Field) -> Result<&InvertedIndexReader> {
        let slot = &self.indexes[field.field_id() as usize];
        match slot.get() {
            Some(index) => Ok(index),
            None => Ok(self.reader.inverted_index(field).map(|index| slot.get_or_init(|| index))?),
        }
    }

    /// The ids of the versions that may be no pages of their own.
    pub fn cards_and_variants(&self) -> Result<&HashSet<u64>> {
        if let Some(ids) = self.cards_and_variants.get() {
            return Ok(ids);
        }
        let documents = [self.with_term(&Tag::Card.term())?, self.with_term(&Tag::Variant.term())?].concat();
        Ok(self.cards_and_variants.get_or_init(|| documents.iter().map(|&own| self.versions.id(own)).collect()))
    }

    /// No document of it has a time outside this.
    pub fn period(&self) -> Period {
        Period { from: Timestamp(self.time.min_value()), to: Timestamp(self.time.max_value()) }
    }

    /// The documents that have a term.
    pub fn with_term(&self, term: &Term) -> Result<Vec<DocId>> {
        let index = self.index(term.field())?;
        let info = index.get_term_info(term).map_err(TantivyError::from)?;
        info.map_or(Ok(Vec::new()), |info| self.with_postings(index, &info))
    }

    pub fn with_postings(&self, index: &InvertedIndexReader, term: &TermInfo) -> Result<Vec<DocId>> {
        let mut postings =
            index.read_block_postings_from_terminfo(term, IndexRecordOption::Basic).map_err(TantivyError::from)?;
        Ok(self.alive(&mut postings).collect())
    }

    /// The rest of some postings, without the documents that are deleted.
    pub fn alive(&self, postings: &mut BlockSegmentPostings) -> impl Iterator<Item = DocId> {
        let (mut next, count) = (0, postings.doc_freq() as usize);
        let documents = std::iter::from_fn(move || {
            if next == postings.block_len() {
                postings.advance();
                next = 0;
            }
            next += 1;
            postings.docs().get(next - 1).copied()
        });
        documents.take(count).filter(|&document| !self.reader.is_deleted(document))
    }

    /// Visits each term of a field that starts with `prefix`, with its documents.
    pub fn each_under(&self, field: Field, prefix: &str, mut take: impl FnMut(&[u8], Vec<DocId>)) -> Result<()> {
        let index = self.reader.inverted_index(field)?;
        let mut terms = index.terms().range().ge(prefix).into_stream().map_err(TantivyError::from)?;
        while let Some((term, info)) = terms.next().filter(|(term, _)| term.starts_with(prefix.as_bytes())) {
            take(term, self.with_postings(&index, info)?);
        }
        Ok(())
    }

    /// Whether a field has a term that starts with `prefix`.
    pub fn has_under(&self, field: Field, prefix: &str) -> Result<bool> {
        let index = self.reader.inverted_index(field)?;
        let mut terms = index.terms().range().ge(prefix).into_stream().map_err(TantivyError::from)?;
        Ok(terms.advance() && terms.key().starts_with(prefix.as_bytes()))
    }

    /// The documents of a URL's captures, to be sought among.
    pub fn with_key(&self, key: &str) -> Result<Option<SegmentPostings>> {
        let term = Term::from_field_text(FIELDS.key, key);
        Ok(self.keys.read_postings(&term, IndexRecordOption::Basic).map_err(TantivyError::from)?)
    }

    /// The file that a document was read from. A version has none.
    pub fn warc_of(&self, document: DocId) -> Option<&Arc<str>> {
        self.part_of(document).map(|part| &part.warc)
    }

    fn part_of(&self, document: DocId) -> Option<&Indexed> {
        self.warcs.get(self.warc.first(document)? as usize)
    }

    /// Whether a file has a piece of a larger one.
    pub fn has_pieces_in(&self, warc: &str) -> bool {
        let is_one = |document| self.warc_of(document).is_some_and(|own| **own == *warc);
        self.assembly.values.num_vals() > 0
            && self.reader.doc_ids_alive().any(|document| self.assembly.first(document).is_some() && is_one(document))
    }

    /// Whether a document is a capture, or a rendering.
    pub fn is_a_row(&self, document: DocId) -> bool {
        self.flags.first(document).is_some()
    }

    /// Visits each term of a field with each of some documents that has it. Those are in order.
    pub fn each_term_of(&self, field: Field, documents: &[DocId], mut take: impl FnMut(&[u8], DocId)) -> Result<()> {
        let index = self.reader.inverted_index(field)?;
        let mut terms = index.terms().stream().map_err(TantivyError::from)?;
        while let Some((term, info)) = terms.next() {
            let mut postings =
                index.read_postings_from_terminfo(info, IndexRecordOption::Basic).map_err(TantivyError::from)?;
            let mut rest = documents;
            loop {
                rest = &rest[rest.partition_point(|&document| document < postings.doc())..];
                let Some(&document) = rest.first() else { break };
                if postings.seek(document) == document {
                    take(term, document);
                    rest = &rest[1..];
                }
            }
        }
        Ok(())
    }

    /// The versions whose keys start with `prefix`.
    pub fn versions_under(&self, prefix: &str) -> Result<Vec<DocId>> {
        let mut versions = Vec::new();
        self.each_under(FIELDS.tags, &Tag::Key(prefix).text(), |_, documents| versions.extend(documents))?;
        Ok(versions)
    }

    pub fn time(&self, document: DocId) -> Timestamp {
        Timestamp(self.time.first(document).unwrap_or_default())
    }

    /// Of a capture.
    pub fn version(&self, document: DocId) -> Option<u64> {
        self.version.first(document)
    }

    pub fn capture(&self, document: DocId, url: Arc<str>) -> Capture {
        let number = |column: &Column<u64>| column.first(document).unwrap_or_default();
        // Every row has a value in most columns, and so has the same place in each of those.
        let row = self.flags.index.value_row_ids(document).next();
        let own = |column: &Column<u64>| row.map_or(0, |row| column.values.get_val(row));
        let name = |names: &Names| row.and_then(|row| names.in_row(row)).cloned().unwrap_or_default();
        let flags = own(&self.flags);
        Capture {
            url,
            time: self.time(document),
            status: own(&self.status) as u16,
            media_type: name(&self.media_type),
            kind: match flags & (flag::REVISIT | flag::RESOURCE) {
                flag::REVISIT => RecordType::Revisit,
                flag::RESOURCE => RecordType::Resource,
                _ => RecordType::Response,
            },
            digest: self.digest(document),
            size: own(&self.size),
            assembly: rows::decode(self.assembly.values_for_doc(document)),
            truncated: flags & flag::TRUNCATED != 0,
            corrupt: flags & flag::CORRUPT != 0,
            obstacle: (flags % flag::LEGACY_TLS / flag::OBSTACLE)
                .checked_sub(1)
                .and_then(|own| Obstacle::ALL.get(own as usize).copied()),
            is_a_shell: flags & flag::SHELL != 0,
            unverified: flags & flag::UNVERIFIED != 0,
            legacy_tls: flags & flag::LEGACY_TLS != 0,
            is_public: flags & flag::PUBLIC != 0,
            collection: name(&self.collection),
            location: self.location(document),
            length: own(&self.length),
            version: self.version.first(document),
            template: self.template[0].first(document).map(|id| Template { id, whole_hash: number(&self.template[1]) }),
            transcript: Revision(number(&self.transcript)),
            hops: own(&self.hops) as u8,
            reads_as_html: flags & flag::HTML != 0,
            charset: name(&self.charset),
            rendering: if flags & flag::RENDERING == 0 { Rendering::None } else { Rendering::Itself },
            redirect: self.redirect.first(document).map(|target| Redirect { target, loops: flags & flag::LOOPS != 0 }),
        }
    }

    pub fn original(&self, document: DocId) -> Option<Original> {
        let (size, status) = (self.size.first(document)?, self.status.first(document)? as u16);
        let corrupt = self.flags.first(document)? & flag::CORRUPT != 0;
        Some(Original { location: self.location(document), digest: self.digest(document)?, size, status, corrupt })
    }

    pub fn location(&self, document: DocId) -> Location {
        let (warc, offset) = self.place(document).map_or_else(Default::default, |(warc, at)| (warc.clone(), at));
        Location { warc, offset }
    }

    /// The parts of its [location](Self::location). A version has none.
    pub fn place(&self, document: DocId) -> Option<(&Arc<str>, u64)> {
        let part = self.part_of(document)?;
        Some((&part.warc, part.shifts.apply(self.offset.first(document)?)))
    }

    pub fn digest(&self, document: DocId) -> Option<Sha1> {
        let row = self.digest[0].index.value_row_ids(document).next()?;
        Some(digest_from_columns(self.digest.each_ref().map(|column| column.values.get_val(row))))
    }
}
