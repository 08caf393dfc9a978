//! The kinds of document in a shard.
//!
//! A capture is one term, its key, and a row of numeric columns, so that an unchanged page costs a few dozen bytes.
//! A [version](super::version::Version) holds a text, once for each exact URL. A [template](super::templates) lists the
//! blocks that some pages share. A [mark](super::marks) singles out a capture.

use std::sync::LazyLock;

use tantivy::TantivyDocument;
use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions};
use url::Url;
use yearbook_formats::digest::{Sha1, Sha256, fingerprint};
use yearbook_formats::time::Timestamp;

use super::capture_key;
use super::pieces::rows;
use super::tallies::Nature;
use crate::store::capture::{Capture, RecordType};

pub const WORDS: &str = "words";

/// Most rows take less, and thousands can wait for tantivy.
pub const ROW_BYTES: usize = 320;

pub static FIELDS: LazyLock<Fields> = LazyLock::new(Fields::new);

pub struct Fields {
    pub schema: Schema,
    /// A [`capture_key`].
    pub key: Field,
    /// On captures that can be a revisit's original: [`original_key`] of each digest that the payload is known by.
    pub original: Field,
    /// On revisits for which no intact original had arrived when they were indexed. It is false on the document
    /// that stands for such a one once it has.
    pub orphan: Field,
    /// As `key`, on the records that are about a capture and stand apart from it.
    pub companion: Field,
    /// On renderings: two [`needs`](super::needs) terms for each URL that the page loaded.
    pub needs: Field,
    /// On notes and imported redirects: the terms of [`notes`](super::notes).
    pub notes: Field,
    /// On the rows of joined files: the row's [id](rows::id), and [`original_key`] of the file and of each piece.
    pub joined: Field,
    /// On pieces and the rows of joined files: what [`rows::encode`] gives.
    pub assembly: Field,
    pub time: Field,
    /// The position of the file in the shard's own list.
    pub warc: Field,
    pub offset: Field,
    pub length: Field,
    pub size: Field,
    pub status: Field,
    pub flags: Field,
    pub digest: [Field; 3],
    pub media_type: Field,
    pub charset: Field,
    pub collection: Field,
    /// The host of a capture.
    pub site: Field,
    /// By [kind](super::marks::MarkKind), the SURT of a mark.
    pub marks: [Field; 2],
    pub redirect: Field,
    /// On temporary redirects: the fingerprint of the target.
    pub detour: Field,
    pub version: Field,
    /// On captures whose version has words from OCR: the revision of their [transcript](super::scans).
    pub transcript: Field,
    pub hops: Field,
    /// The two parts of a [`Template`](crate::store::capture::Template).
    pub template: [Field; 2],

    pub template_id: Field,
    pub shared_blocks: Field,

    pub id: Field,
    pub page: Field,
    pub link_key: Field,
    pub text_hash: Field,
    /// Of the text with its template, as it was first captured. Any further values are those of its plain markup.
    pub whole_hash: Field,
    pub core_hash: Field,
    /// Of what a page and its variants have in common. A card has none.
    pub main_hash: Field,
    /// The link key of the canonical URL, if that is not the version's own.
    pub canonical: Field,
    pub own_blocks: Field,
    pub carried_blocks: Field,
    pub kind: Field,
    pub stemmers: Field,
    pub shorter_side: Field,
    pub pictures: Field,
    pub url: Field,
    pub host: Field,
    pub language: Field,
    pub tags: Field,
    pub link_text: Field,
    /// A [`StoredVersion`](super::StoredVersion), as JSON.
    pub card: Field,
    words: [Field; TextField::ALL.len()],
    stems: [Field; TextField::ALL.len()],
}

/// Where in a version words can stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextField {
    Title,
    Url,
    Headings,
    /// Its author, description and keywords, and the opening of its body.
    About,
    Body,
    Asides,
    /// The shared blocks that the page carries for its site, and its breadcrumbs.
    Template,
}

impl TextField {
    pub const ALL: [Self; 7] =
        [Self::Title, Self::Url, Self::Headings, Self::About, Self::Body, Self::Asides, Self::Template];
}

pub mod flag {
    pub const REVISIT: u64 = 1;
    pub const RESOURCE: u64 = 2;
    pub const TRUNCATED: u64 = 4;
    pub const UNVERIFIED: u64 = 8;
    pub const LOOPS: u64 = 16;
    pub const HTML: u64 = 32;
    pub const PUBLIC: u64 = 64;
    pub const RENDERING: u64 = 128;
    pub const CORRUPT: u64 = 256;
    pub const SHELL: u64 = 512;
    /// The bits from this one up to the next flag hold an [`Obstacle`](crate::store::capture::Obstacle), counted from 1.
    pub const OBSTACLE: u64 = 1024;
    pub const LEGACY_TLS: u64 = 1 << 16;
    /// The bits from this one up hold a [`Nature`](crate::index::tallies::Nature).
    pub const NATURE: u64 = 1 << 17;
}

impl Fields {
    fn new() -> Self {
        let term = TextOptions::default()
            .set_indexing_options(TextFieldIndexing::default().set_tokenizer("raw").set_fieldnorms(false));
        let positions = TextFieldIndexing::default()
            .set_tokenizer(WORDS)
            .set_index_option(IndexRecordOption::WithFreqsAndPositions);
        let words = TextOptions::default().set_indexing_options(positions);
        let spaced = |detail| {
            let indexing = TextFieldIndexing::default().set_tokenizer("whitespace").set_fieldnorms(false);
            TextOptions::default().set_indexing_options(indexing.set_index_option(detail))
        };
        let lookup = tantivy::schema::NumericOptions::default().set_indexed();
        let mut schema = Schema::builder();
        Self {
            key: schema.add_text_field("key", term.clone()),
            original: schema.add_u64_field("original", lookup.clone()),
            joined: schema.add_u64_field("joined", lookup.clone()),
            assembly: schema.add_u64_field("assembly", FAST),
            orphan: schema.add_bool_field("orphan", lookup.clone()),
            companion: schema.add_text_field("companion", term.clone()),
            needs: schema.add_text_field("needs", term.clone()),
            notes: schema.add_text_field("notes", term.clone()),
            time: schema.add_i64_field("time", FAST),
            warc: schema.add_u64_field("warc", FAST),
            offset: schema.add_u64_field("offset", FAST),
            length: schema.add_u64_field("length", FAST),
            size: schema.add_u64_field("size", FAST),
            status: schema.add_u64_field("status", FAST),
            flags: schema.add_u64_field("flags", FAST),
            digest: ["digest0", "digest1", "digest2"].map(|name| schema.add_u64_field(name, FAST)),
            media_type: schema.add_text_field("media_type", FAST),
            charset: schema.add_text_field("charset", FAST),
            redirect: schema.add_u64_field("redirect", FAST),
            detour: schema.add_u64_field("detour", lookup.clone()),
            collection: schema.add_text_field("collection", FAST),
            site: schema.add_text_field("site", FAST),
            marks: ["changed", "repeated"].map(|name| schema.add_text_field(name, FAST)),
            version: schema.add_u64_field("version", FAST),
            transcript: schema.add_u64_field("transcript", FAST),
            hops: schema.add_u64_field("hops", FAST),
            template: ["template", "template_hash"].map(|name| schema.add_u64_field(name, FAST)),
            template_id: schema.add_u64_field("template_id", lookup.clone()),
            shared_blocks: schema.add_u64_field("shared_blocks", lookup.clone().set_fast()),
            whole_hash: schema.add_u64_field("whole_hash", lookup.clone().set_fast()),
            core_hash: schema.add_u64_field("core_hash", lookup.clone().set_fast()),
            main_hash: schema.add_u64_field("main_hash", FAST),
            canonical: schema.add_u64_field("canonical", FAST),
            own_blocks: schema.add_u64_field("own_blocks", lookup.clone()),
            carried_blocks: schema.add_u64_field("carried_blocks", lookup),
            id: schema.add_u64_field("id", INDEXED | FAST),
            page: schema.add_u64_field("page", FAST),
            text_hash: schema.add_u64_field("text_hash", INDEXED | FAST),
            link_key: schema.add_u64_field("link_key", FAST),
            kind: schema.add_u64_field("kind", FAST),
            stemmers: schema.add_u64_field("stemmers", FAST),
            shorter_side: schema.add_u64_field("shorter_side", FAST),
            pictures: schema.add_u64_field("pictures", FAST),
            url: schema.add_text_field("url", FAST),
            host: schema.add_text_field("host", FAST),
            language: schema.add_text_field("language", FAST),
            tags: schema.add_text_field("tags", term),
            link_text: schema.add_text_field("link_text", spaced(IndexRecordOption::Basic)),
            card: schema.add_text_field("card", STORED),
            words: TextField::ALL.map(|field| {
                let is_kept = !matches!(field, TextField::Title | TextField::Url | TextField::About);
                schema.add_text_field(
                    &format!("{field:?}"),
                    if is_kept { words.clone().set_stored() } else { words.clone() },
                )
            }),
            stems: TextField::ALL
                .map(|field| schema.add_text_field(&format!("{field:?}_stems"), spaced(IndexRecordOption::WithFreqs))),
            schema: schema.build(),
        }
    }

    pub fn words(&self, field: TextField) -> Field {
        self.words[field as usize]
    }

    pub fn stems(&self, field: TextField) -> Field {
        self.stems[field as usize]
    }

    pub fn companion(&self, url: &Url, time: Timestamp, warc: usize, offset: u64) -> TantivyDocument {
        tantivy::doc!(self.companion => capture_key(url), self.time => time.0, self.warc => warc as u64, self.offset => offset)
    }

    pub fn capture(&self, url: &Url, capture: &Capture, warc: usize, original_keys: &[u64]) -> TantivyDocument {
        let mut document = TantivyDocument::with_capacity(ROW_BYTES);
        document.add_text(self.key, capture_key(url));
        document.add_i64(self.time, capture.time.0);
        let flags = [
            (capture.kind == RecordType::Revisit, flag::REVISIT),
            (capture.kind == RecordType::Resource, flag::RESOURCE),
            (capture.truncated, flag::TRUNCATED),
            (capture.unverified, flag::UNVERIFIED),
            (capture.legacy_tls, flag::LEGACY_TLS),
            (capture.redirects_to_itself(), flag::LOOPS),
            (capture.reads_as_html, flag::HTML),
            (capture.is_public, flag::PUBLIC),
            (capture.is_a_rendering(), flag::RENDERING),
            (capture.corrupt, flag::CORRUPT),
            (capture.is_a_shell, flag::SHELL),
            (true, capture.obstacle.map_or(0, |obstacle| (obstacle as u64 + 1) * flag::OBSTACLE)),
            (true, Nature::bits_of(capture) * flag::NATURE),
        ];
        let numbers = [
            (self.warc, warc as u64),
            (self.offset, capture.location.offset),
            (self.length, capture.length),
            (self.size, capture.size),
            (self.hops, capture.hops.into()),
            (self.status, capture.status.into()),
            (self.flags, flags.iter().filter(|(set, _)| *set).map(|(_, flag)| flag).sum()),
        ];
        let digest = capture.digest.into_iter().flat_map(|digest| self.digest.into_iter().zip(digest_columns(digest)));
        let version = capture.version.map(|version| (self.version, version));
        let redirect = capture.redirect.map(|redirect| (self.redirect, redirect.target));
        let originals = original_keys.iter().map(|&key| (self.original, key));
        for (field, number) in numbers.into_iter().chain(digest).chain(version).chain(redirect).chain(originals) {
            document.add_u64(field, number);
        }
        rows::encode(&capture.assembly).into_iter().for_each(|number| document.add_u64(self.assembly, number));
        if let Some(redirect) = capture.redirect.filter(|_| capture.is_a_detour()) {
            document.add_u64(self.detour, redirect.target);
        }
        if let Some(template) = capture.template {
            document.add_u64(self.template[0], template.id);
            document.add_u64(self.template[1], template.whole_hash);
        }
        if capture.awaits_an_original() {
            document.add_bool(self.orphan, true);
        }
        document.add_text(self.media_type, &*capture.media_type);
        document.add_text(self.charset, &*capture.charset);
        document.add_text(self.collection, &*capture.collection);
        document.add_text(self.site, url.host_str().unwrap_or_default());
        document
    }
}

/// The term for a payload digest, whichever way its label is spelt.
pub fn original_key(label: &str) -> u64 {
    let plain = Sha1::from_label(label).map(|digest| digest.to_string());
    let plain = plain.or_else(|| Sha256::from_label(label).map(|digest| digest.to_string()));
    fingerprint(&[plain.as_deref().unwrap_or(label).as_bytes()])
}

pub fn digest_columns(digest: Sha1) -> [u64; 3] {
    [0..8, 8..16, 16..20].map(|part| digest.0[part].iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

pub fn digest_from_columns([first, second, third]: [u64; 3]) -> Sha1 {
    let mut bytes = [0; 20];
    bytes[..8].copy_from_slice(&first.to_be_bytes());
    bytes[8..16].copy_from_slice(&second.to_be_bytes());
    bytes[16..].copy_from_slice(&third.to_be_bytes()[4..]);
    Sha1(bytes)
}

/// BM25's `k1`: how soon more of the same word stops counting.
pub const SATURATION: f32 = 1.4;

/// What a word counts for in each field, and how much the length of that field takes away (BM25's `b`).
///
/// A page's subject stands in its title, a heading, its opening and its body, and scores in each. A heavier title would
/// put a page with one word of a question there above a page that has them all.
pub fn weighting(field: TextField) -> (f32, f32) {
    match field {
        TextField::Title => (0.4, 0.75),
        TextField::Url => (0.25, 0.5),
        TextField::Headings => (0.05, 0.5),
        TextField::About => (0.5, 0.5),
        TextField::Body => (1.0, 0.3),
        TextField::Asides => (0.05, 0.75),
        // So few versions have it that its mean length says nothing.
        TextField::Template => (0.05, 0.0),
    }
}
