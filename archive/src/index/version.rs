//! A version as a document: its words by field, what it can be filtered by, and its columns.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::HashSet;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use tantivy::TantivyDocument;
use url::{Position, Url};
use yearbook_extract::text::{Link, Metadata, PageStart, Prominence, Text};
use yearbook_extract::tokens::{fold, words};
use yearbook_extract::vocabulary::Vocabulary;
use yearbook_formats::digest::{Sha1, fingerprint};
use yearbook_formats::media::FileType;
use yearbook_formats::surt::surt;

use super::keys::page_id;
use super::schema::{FIELDS, TextField};
use super::templates::{BlockRole, is_a_home_page};
use super::terms::{Tag, link_key, link_term_suffix, node_name};
use crate::store::capture::Template;

/// Of a page's pictures, so many can be found by its words.
const MAX_PICTURES: usize = 1000;
/// So many pictures are content by themselves. Fewer may be a logo or a printer's icon.
const GALLERY_PICTURES: usize = 3;
const OPENING_WORDS: usize = 50;
const TOKEN_CHARS: usize = 10;
const MAX_ALT_CHARS: usize = 200;

/// One of the distinct texts that a URL has had, without the blocks that it shares with its site.
///
/// The high half of its id stands for the text. The low half also stands for where the page's links lead, tokens
/// aside, for its canonical URL and for the shared blocks that it carries, so that searches are true of each capture: a text whose links
/// have moved is indexed again, and is still counted as one.
pub struct Version {
    pub id: u64,
    text_hash: u64,
    whole_hash: u64,
    core_hash: Option<u64>,
    /// Those by which a rule may know its plain markup.
    unshown_hashes: Vec<u64>,
    /// `None` for a card.
    main_hash: Option<u64>,
    canonical: Option<u64>,
    pub text: Text,
    /// The id and the role of each of the text's blocks.
    pub blocks: Vec<(u64, BlockRole)>,
    /// The words of those that it carries, and of its breadcrumbs, and the addresses behind its links.
    carried: String,
}

impl Version {
    pub fn new(url: &Url, mut text: Text, payload: &Sha1, blocks: Vec<(u64, BlockRole)>) -> Self {
        let (whole_hash, core_hash) = (text.former_hash.unwrap_or_else(|| text.hash(payload)), text.core_hash());
        let unshown_hashes = unshown_hashes(&text, payload, &blocks);
        text.unshown = None;
        let carried = text.words_of(|block| matches!(blocks[block].1, BlockRole::Carried | BlockRole::Breadcrumbs));
        let repeated = text.words_of(|block| blocks[block].1 == BlockRole::Repeated);
        text.remove_blocks(|block| blocks[block].1 != BlockRole::Own);
        text.links.truncate(if text.is_a_card { 0 } else { usize::MAX });
        text.links.retain(|link| role_of(link, &blocks) != BlockRole::Shared || !is_navigation(url, link));

        let text_hash = text.hash(payload);
        let main_hash = (!text.is_a_card).then(|| main_hash(url, &text, text_hash));
        let canonical = text.canonical.as_ref().filter(|own| *own != url && !text.is_a_card).map(link_key);
        text.asides = [text.asides, repeated].join("\n").trim().into();
        let carried = [&*carried, &text.addresses].join("\n").trim().into();
        let own = fingerprint(&[url.as_str().as_bytes(), &text_hash.to_le_bytes()]);
        let lasting = text.links.iter().filter(|link| link.is_followed || link.picture == Some(Prominence::Content));
        let targets: BTreeSet<String> = lasting.map(|link| without_tokens(&link.target)).collect();
        let ids = blocks.iter().filter(|(_, role)| *role != BlockRole::Shared).map(|&(id, role)| id ^ role as u64);
        let outline: Vec<u8> =
            ids.chain([core_hash, main_hash, canonical].into_iter().flatten()).flat_map(u64::to_le_bytes).collect();
        let rest = fingerprint(
            &targets.iter().map(String::as_bytes).chain([&outline[..], text.addresses.as_bytes()]).collect::<Vec<_>>(),
        );
        Self {
            id: own ^ (rest >> 32),
            text_hash,
            whole_hash,
            core_hash,
            unshown_hashes,
            main_hash,
            canonical,
            text,
            blocks,
            carried,
        }
    }

    /// About how much memory it takes. It is never 0.
    pub fn bytes(&self) -> u64 {
        const LINK_BYTES: usize = 300;
        let words = self.text.body.len() + self.text.asides.len() + self.carried.len();
        (size_of::<Self>() + words + self.text.links.len() * LINK_BYTES) as u64
    }

    /// The ids of the blocks that other pages have too, in order.
    pub fn shared_blocks(&self) -> Vec<u64> {
        let shared = self.blocks.iter().filter(|(_, role)| !matches!(role, BlockRole::Own | BlockRole::Breadcrumbs));
        shared.map(|(id, _)| *id).collect()
    }

    /// That of the capture that it was made from.
    pub fn template(&self) -> Option<Template> {
        let blocks = Some(self.shared_blocks()).filter(|blocks| !blocks.is_empty())?;
        let mut id = fingerprint(&[&Vec::from_iter(blocks.iter().flat_map(|id| id.to_le_bytes()))]).to_be_bytes();
        id[0] = blocks.len().try_into().unwrap_or(u8::MAX);
        Some(Template { id: u64::from_be_bytes(id), whole_hash: self.whole_hash })
    }

    pub fn document(&self, url: &Url, vocabulary: &mut Vocabulary) -> TantivyDocument {
        let mut document = TantivyDocument::new();
        self.add_words(url, vocabulary, &mut document);
        self.add_terms(url, &mut document);
        self.add_columns(url, &mut document);
        document
    }

    fn add_words(&self, url: &Url, vocabulary: &mut Vocabulary, document: &mut TantivyDocument) {
        let (fields, text) = (&*FIELDS, &self.text);
        for (field, words) in words_by_field(
            url,
            &text.metadata,
            &text.file_name,
            [&text.headings, &text.body, &text.asides, &self.carried],
        ) {
            document.add_text(fields.words(field), &words);
            if field != TextField::Url {
                document.add_text(fields.stems(field), vocabulary.terms(text.languages.stemmers, &words));
            }
        }
    }

    fn add_terms(&self, url: &Url, document: &mut TantivyDocument) {
        let (fields, text) = (&*FIELDS, &self.text);
        let key = surt(url) + " ";
        let mut tags =
            vec![Tag::Version, Tag::Key(&key), if text.is_a_card { Tag::Card } else { Tag::Type(text.kind) }];
        tags.extend(self.canonical.map(|_| Tag::Variant));
        tags.extend(domains(url).map(Tag::Host).chain(text.languages.main.map(Tag::Language)));
        tags.extend(text.problem.is_some().then_some(Tag::Unreadable));
        let (mut link_text, mut word, mut hosts) = (String::new(), String::new(), HashSet::default());
        for link in &text.links {
            let key = link_key(&link.target);
            if link.is_followed {
                tags.push(Tag::LinksTo(key));
                if hosts.insert(link.target.host_str()) {
                    tags.extend(domains(&link.target).map(Tag::LinksToHost));
                    let [source, target] = [url, &link.target].map(|end| node_name(end.host_str().unwrap_or_default()));
                    tags.extend(
                        (source != target && !source.is_empty() && !target.is_empty())
                            .then_some(Tag::Edge(source, target)),
                    );
                }
            }
            let is_site_wide = role_of(link, &self.blocks) == BlockRole::Carried && is_navigation(url, link);
            let suffix = link_term_suffix(key | u64::from(is_site_wide));
            for range in words(&link.words) {
                fold(&link.words[range], &mut word);
                link_text.extend([&word, &suffix, " "]);
            }
        }
        // These fields keep no counts, so a term that is repeated changes nothing.
        tags.into_iter().for_each(|tag| document.add_text(fields.tags, tag.text()));
        document.add_text(fields.link_text, link_text);
        for &(id, role) in &self.blocks {
            match role {
                BlockRole::Own => document.add_u64(fields.own_blocks, id),
                BlockRole::Repeated | BlockRole::Carried => document.add_u64(fields.carried_blocks, id),
                BlockRole::Breadcrumbs | BlockRole::Shared => {}
            }
        }
    }

    fn add_columns(&self, url: &Url, document: &mut TantivyDocument) {
        let (fields, text) = (&*FIELDS, &self.text);
        let mut pictures: Vec<&Link> = text.links.iter().filter(|link| link.picture.is_some()).collect();
        pictures.sort_by_key(|link| std::cmp::Reverse(link.picture));
        pictures.truncate(MAX_PICTURES);
        let numbers = [
            (fields.id, self.id),
            (fields.page, page_id(url)),
            (fields.link_key, link_key(url)),
            (fields.text_hash, self.text_hash),
            (fields.kind, text.kind as u64),
            (fields.stemmers, text.languages.stemmers.0),
        ];
        let side = text.metadata.pixels.map(|(width, height)| (fields.shorter_side, width.min(height).into()));
        let keys = pictures.iter().map(|link| {
            (fields.pictures, link_key(&link.target) | u64::from(link.picture != Some(Prominence::Content)))
        });
        let whole = (self.whole_hash != self.text_hash || !self.unshown_hashes.is_empty()).then_some(self.whole_hash);
        let optional = [
            (fields.whole_hash, whole),
            (fields.core_hash, self.core_hash),
            (fields.main_hash, self.main_hash),
            (fields.canonical, self.canonical),
        ];
        let optional = optional.into_iter().filter_map(|(field, number)| Some((field, number?))).chain(side);
        let optional = optional.chain(self.unshown_hashes.iter().map(|&hash| (fields.whole_hash, hash)));
        numbers.into_iter().chain(optional).chain(keys).for_each(|(field, number)| document.add_u64(field, number));
        document.add_text(fields.url, url);
        document.add_text(fields.host, url.host_str().unwrap_or_default());
        document.add_text(fields.language, text.languages.main.unwrap_or_default());

        let picture = |link: &Link| Picture {
            url: link.target.to_string(),
            alt: link.words.chars().take(MAX_ALT_CHARS).collect(),
            is_aside: link.picture == Some(Prominence::Aside),
        };
        let card = StoredVersion {
            metadata: text.metadata.clone(),
            file_name: text.file_name.clone(),
            problem: text.problem.clone(),
            pictures: pictures.into_iter().map(picture).collect(),
            pages: text.pages.clone(),
            ..StoredVersion::default()
        };
        document.add_text(fields.card, serde_json::to_string(&card).expect("strings and numbers always serialise"));
    }
}

/// Those that are not empty. The last four are a version's headings, body, asides and template.
pub fn words_by_field<'a>(
    url: &'a Url,
    metadata: &'a Metadata,
    file_name: &'a str,
    [headings, body, asides, template]: [&'a str; 4],
) -> impl Iterator<Item = (TextField, Cow<'a, str>)> {
    let Metadata { title, author, description, keywords, .. } = metadata;
    // A name stands in for a title that is missing.
    let name_field = if title.is_empty() { TextField::Title } else { TextField::About };
    let all: [(TextField, Cow<'a, str>); 11] = [
        (TextField::Title, title.into()),
        (name_field, file_name.into()),
        (TextField::Url, percent_decode_str(&url[Position::BeforeHost..]).decode_utf8_lossy()),
        (TextField::Headings, headings.into()),
        (TextField::About, author.into()),
        (TextField::About, description.into()),
        (TextField::About, keywords.into()),
        (TextField::About, opening(body).into()),
        (TextField::Body, body.into()),
        (TextField::Asides, asides.into()),
        (TextField::Template, template.into()),
    ];
    all.into_iter().filter(|(_, words)| !words.is_empty())
}

/// A text's first words say what it is about, as a description does.
fn opening(body: &str) -> &str {
    &body[..words(body).take(OPENING_WORDS).last().map_or(0, |word| word.end)]
}

/// What a page has in common with its variants. Where its words cannot show that, it takes the very same text.
fn main_hash(url: &Url, text: &Text, text_hash: u64) -> u64 {
    // Some sites name their home page on every page, so there a heading is enough to distinguish one.
    let words = text.main_hash(is_a_home_page(text.canonical.as_ref().unwrap_or(url)));
    let pictures = text.links.iter().filter(|link| link.picture == Some(Prominence::Content));
    let mut pictures: BTreeSet<String> = pictures.map(|link| without_tokens(&link.target)).collect();
    if words.is_some() && pictures.len() < GALLERY_PICTURES {
        pictures.clear();
    }
    let words = words.unwrap_or(text_hash).to_le_bytes();
    fingerprint(&pictures.iter().map(String::as_bytes).chain([&words[..]]).collect::<Vec<_>>())
}

/// The hashes of the text of a page's [plain markup](Text::unshown), with its template and without.
fn unshown_hashes(text: &Text, payload: &Sha1, blocks: &[(u64, BlockRole)]) -> Vec<u64> {
    let Some(plain) = &text.unshown else { return Vec::new() };
    let is_shared = |block: usize| blocks[block].1 != BlockRole::Own;
    let twins: Vec<Option<usize>> =
        plain.blocks.iter().map(|own| text.blocks.iter().position(|block| block == own)).collect();
    // A block that reads otherwise now has the role of the one in its place, as far as that can be known.
    let mut changed = (0..blocks.len()).filter(|block| !twins.contains(&Some(*block)));
    let guessed: Vec<bool> = twins.iter().map(|twin| twin.or_else(|| changed.next()).is_some_and(is_shared)).collect();
    let mut hashes = vec![plain.hash(payload), plain.hash_without(payload, |block| guessed[block])];
    hashes.extend([false, true].map(|rest| plain.hash_without(payload, |block| twins[block].map_or(rest, is_shared))));
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

/// A link is the page's own if it is so in any place.
fn role_of(link: &Link, blocks: &[(u64, BlockRole)]) -> BlockRole {
    let roles = link.blocks.iter().map(|block| block.map_or(BlockRole::Own, |block| blocks[block].1));
    roles.min().unwrap_or(BlockRole::Own)
}

/// Whether it leads to another page of the same site. Links to documents and to other hosts stay with every page: those
/// seldom change, and people ask who links to them.
fn is_navigation(url: &Url, link: &Link) -> bool {
    let [own, other] = [url, &link.target].map(|end| node_name(end.host_str().unwrap_or_default()));
    own == other && link.picture.is_none() && !FileType::claimed("", link.target.path()).is_document()
}

/// Session ids and the stamps that defeat caches change with every crawl, and lead to nothing new.
fn without_tokens(url: &Url) -> String {
    let is_token = |parameter: &&str| {
        let value = parameter.rsplit('=').next().unwrap_or_default();
        value.len() >= TOKEN_CHARS && value.bytes().filter(u8::is_ascii_digit).count() >= 2
    };
    let parameters = url.query().unwrap_or_default().split('&').filter(|parameter| !is_token(parameter));
    url[..Position::AfterPath].split(';').take(1).chain(parameters).collect::<Vec<_>>().join("&")
}

/// The host and each domain above it.
fn domains(url: &Url) -> impl Iterator<Item = &str> {
    std::iter::successors(url.host_str().map(|host| host.trim_end_matches('.')), |host| Some(host.split_once('.')?.1))
}

/// What is kept of a version in order to show it.
#[derive(Default, Serialize, Deserialize)]
pub struct StoredVersion {
    pub metadata: Metadata,
    pub file_name: String,
    pub problem: Option<String>,
    /// Those that say most about the page first.
    pub pictures: Vec<Picture>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pages: Vec<PageStart>,
    #[serde(skip)]
    pub headings: String,
    #[serde(skip)]
    pub body: String,
    #[serde(skip)]
    pub asides: String,
    /// The shared blocks that it carries.
    #[serde(skip)]
    pub template: String,
}

#[derive(Serialize, Deserialize)]
pub struct Picture {
    pub url: String,
    pub alt: String,
    pub is_aside: bool,
}
