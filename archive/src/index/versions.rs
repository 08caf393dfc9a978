//! The versions of one segment, for reading.

use tantivy::columnar::{Column, StrColumn};
use tantivy::schema::{Field, Value};
use tantivy::store::StoreReader;
use tantivy::{DocId, SegmentReader, TantivyDocument, TantivyError, Term};
use yearbook_extract::stems::Stemmers;
use yearbook_formats::media::FileType;

use super::keys::page_family;
use super::names::Names;
use super::schema::{FIELDS, TextField};
use super::terms::KEY_MASK;
use super::version::StoredVersion;
use crate::error::Result;

/// The bit of the `kind` column that marks a card.
pub const CARD: u64 = 1 << 4;

/// A version's place in the columns that all versions have. Finding that is most of the cost of reading one.
#[derive(Clone, Copy)]
pub struct VersionRow(u32);

/// Names a version of a segment.
pub trait Place: Copy {
    fn row(self, versions: &Versions) -> Option<u32>;
}

impl Place for DocId {
    fn row(self, versions: &Versions) -> Option<u32> {
        versions.id.index.value_row_ids(self).next()
    }
}

impl Place for VersionRow {
    #[inline]
    fn row(self, _: &Versions) -> Option<u32> {
        Some(self.0)
    }
}

/// Some versions of a segment, in order, whose columns are read together.
#[derive(Default)]
pub struct Batch {
    documents: Vec<DocId>,
    rows: Vec<u32>,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn get(&self, position: usize) -> (DocId, VersionRow) {
        (self.documents[position], VersionRow(self.rows[position]))
    }
}

/// A column that can be read for a [`Batch`].
#[derive(Clone, Copy)]
pub enum Batched {
    Id,
    Page,
    TextHash,
    /// See [`Versions::nature_of`].
    Nature,
}

/// What versions are ranked and counted by. None of it is a page's address or words.
pub struct Versions {
    id: Column<u64>,
    page: Column<u64>,
    key: Column<u64>,
    text_hash: Column<u64>,
    whole_hash: Column<u64>,
    core_hash: Column<u64>,
    main_hash: Column<u64>,
    canonical: Column<u64>,
    kind: Column<u64>,
    stemmers: Column<u64>,
    shorter_side: Column<u64>,
    pictures: Column<u64>,
    host: Names,
    language: Names,
}

impl Versions {
    pub fn open(reader: &SegmentReader) -> tantivy::Result<Self> {
        let (fields, name) = (&*FIELDS, |field| FIELDS.schema.get_field_name(field));
        let column = |field: Field| reader.fast_fields().u64(name(field));
        Ok(Self {
            id: column(fields.id)?,
            page: column(fields.page)?,
            key: column(fields.link_key)?,
            text_hash: column(fields.text_hash)?,
            whole_hash: column(fields.whole_hash)?,
            core_hash: column(fields.core_hash)?,
            main_hash: column(fields.main_hash)?,
            canonical: column(fields.canonical)?,
            kind: column(fields.kind)?,
            stemmers: column(fields.stemmers)?,
            shorter_side: column(fields.shorter_side)?,
            pictures: column(fields.pictures)?,
            host: Names::open(reader, fields.host)?,
            language: Names::open(reader, fields.language)?,
        })
    }

    #[inline]
    fn value(&self, column: &Column<u64>, version: impl Place) -> u64 {
        version.row(self).map_or(0, |row| column.values.get_val(row))
    }

    /// Of those documents that are versions.
    pub fn batch(&self, documents: &[DocId]) -> Batch {
        let mut batch = Batch::default();
        self.id.index.docids_to_rowids(documents, &mut batch.documents, &mut batch.rows);
        batch
    }

    /// The values of a part of a batch, from a position on.
    pub fn read(&self, column: Batched, batch: &Batch, from: usize, values: &mut [u64]) {
        let column = match column {
            Batched::Id => &self.id,
            Batched::Page => &self.page,
            Batched::TextHash => &self.text_hash,
            Batched::Nature => &self.kind,
        };
        column.values.get_vals(&batch.rows[from..from + values.len()], values);
    }

    /// The type, and whether it is a card, that a value of [`Batched::Nature`] stands for.
    #[inline]
    pub fn nature_of(value: u64) -> (FileType, bool) {
        (FileType::numbered(value % CARD), value & CARD != 0)
    }

    pub fn id(&self, version: impl Place) -> u64 {
        self.value(&self.id, version)
    }

    /// The same for all versions of an exact URL.
    pub fn page(&self, version: impl Place) -> u64 {
        self.value(&self.page, version)
    }

    /// The same for all versions of all spellings of a URL.
    pub fn family(&self, version: impl Place) -> u64 {
        page_family(self.page(version))
    }

    /// Its [`link_key`](super::link_key).
    pub fn key(&self, version: impl Place) -> u64 {
        self.value(&self.key, version)
    }

    pub fn text_hash(&self, version: impl Place) -> u64 {
        self.value(&self.text_hash, version)
    }

    /// Of its text with the template that it was first captured in.
    pub fn whole_hash(&self, document: DocId) -> u64 {
        self.whole_hash.first(document).unwrap_or_else(|| self.text_hash(document))
    }

    /// A term that every version made from the same bytes has, on whatever site.
    pub fn kin(&self, document: DocId) -> Term {
        match self.core_hash.first(document) {
            Some(hash) => Term::from_field_u64(FIELDS.core_hash, hash),
            None => Term::from_field_u64(FIELDS.text_hash, self.text_hash(document)),
        }
    }

    /// The same for a page and its variants. `None` for a card, which is no page.
    pub fn main_hash(&self, document: DocId) -> Option<u64> {
        self.main_hash.first(document)
    }

    /// The [`link_key`](super::link_key) of the other URL that it names as canonical.
    pub fn canonical(&self, document: DocId) -> Option<u64> {
        self.canonical.first(document)
    }

    /// Whether any names another URL as canonical.
    pub fn has_variants(&self) -> bool {
        self.canonical.values.num_vals() > 0
    }

    pub fn kind(&self, version: impl Place) -> FileType {
        Self::nature_of(self.value(&self.kind, version)).0
    }

    pub fn stemmers(&self, document: DocId) -> Stemmers {
        Stemmers(self.stemmers.first(document).unwrap_or_default())
    }

    /// Of a picture, in pixels.
    pub fn shorter_side(&self, document: DocId) -> Option<u64> {
        self.shorter_side.first(document)
    }

    /// The [`link_key`](super::link_key) of each that a page shows, and whether it stands apart from the page's text.
    pub fn pictures(&self, document: DocId) -> impl Iterator<Item = (u64, bool)> {
        self.pictures.values_for_doc(document).map(|key| (key & KEY_MASK, key & 1 == 1))
    }

    pub fn host(&self, version: impl Place) -> &str {
        version.row(self).and_then(|row| self.host.in_row(row)).map_or("", |name| name)
    }

    /// Empty if it is not known.
    pub fn language(&self, version: impl Place) -> &str {
        version.row(self).and_then(|row| self.language.in_row(row)).map_or("", |name| name)
    }
}

/// The addresses and the words of versions.
pub struct Contents {
    url: Option<StrColumn>,
    store: StoreReader,
}

impl Contents {
    pub fn open(reader: &SegmentReader) -> tantivy::Result<Self> {
        let url = reader.fast_fields().str(FIELDS.schema.get_field_name(FIELDS.url))?;
        // No cache: a block can hold a whole book.
        Ok(Self { url, store: reader.get_store_reader(0)? })
    }

    pub fn url(&self, document: DocId) -> Result<String> {
        let mut url = String::new();
        if let Some((column, position)) =
            self.url.as_ref().and_then(|column| Some((column, column.ords().first(document)?)))
        {
            column.ord_to_str(position, &mut url).map_err(TantivyError::from)?;
        }
        Ok(url)
    }

    pub fn stored(&self, document: DocId) -> Result<StoredVersion> {
        let document: TantivyDocument = self.store.get(document)?;
        let text = |field| document.get_first(field).and_then(|value| value.as_str()).unwrap_or_default();
        let card = serde_json::from_str(text(FIELDS.card)).map_err(TantivyError::from)?;
        Ok(StoredVersion {
            headings: text(FIELDS.words(TextField::Headings)).into(),
            body: text(FIELDS.words(TextField::Body)).into(),
            asides: text(FIELDS.words(TextField::Asides)).into(),
            template: text(FIELDS.words(TextField::Template)).into(),
            ..card
        })
    }
}
