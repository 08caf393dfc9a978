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

    pub fn id(&self, document: DocId) -> u64 {
        self.id.first(document).unwrap_or_default()
    }

    /// The same for all versions of an exact URL.
    pub fn page(&self, document: DocId) -> u64 {
        self.page.first(document).unwrap_or_default()
    }

    /// The same for all versions of all spellings of a URL.
    pub fn family(&self, document: DocId) -> u64 {
        page_family(self.page(document))
    }

    /// Its [`link_key`](super::link_key).
    pub fn key(&self, document: DocId) -> u64 {
        self.key.first(document).unwrap_or_default()
    }

    pub fn text_hash(&self, document: DocId) -> u64 {
        self.text_hash.first(document).unwrap_or_default()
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

    pub fn kind(&self, document: DocId) -> FileType {
        self.kind.first(document).map(FileType::numbered).unwrap_or_default()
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

    pub fn host(&self, document: DocId) -> &str {
        self.host.of(document).map_or("", |name| name)
    }

    /// Empty if it is not known.
    pub fn language(&self, document: DocId) -> &str {
        self.language.of(document).map_or("", |name| name)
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
