//! A version as a document: its words by field, what it can be filtered by, and its columns.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::HashSet;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use tantivy::TantivyDocument;
use url::{Position, Url};
use yearbook_extract::stems::Vocabulary;
use yearbook_extract::text::{Link, Metadata, Prominence, Text};
use yearbook_extract::tokens::{fold, words};
use yearbook_formats::digest::{Sha1, fingerprint};
use yearbook_formats::surt::surt;

use super::keys::page_id;
use super::schema::{FIELDS, TextField};
use super::terms::{Tag, link_key, link_term_suffix, node_name};

/// Of a page's pictures, so many can be found by its words.
const MAX_PICTURES: usize = 1000;
const TOKEN_CHARS: usize = 10;
const MAX_ALT_CHARS: usize = 200;

/// One of the distinct texts that a URL has had.
///
/// The high half of its id stands for the text. The low half also stands for where the page's links lead, tokens
/// aside, so that `links:` is true of each capture: a text whose links have moved is indexed again, and is still
/// counted as one.
pub struct Version {
    pub id: u64,
    text_hash: u64,
    pub text: Text,
}

impl Version {
    pub fn new(url: &Url, text: Text, payload: &Sha1) -> Self {
        let text_hash = text.hash(payload);
        let own = fingerprint(&[url.as_str().as_bytes(), &text_hash.to_le_bytes()]);
        let lasting = text.links.iter().filter(|link| link.is_followed || link.picture == Some(Prominence::Content));
        let targets: BTreeSet<String> = lasting.map(|link| without_tokens(&link.target)).collect();
        let links = fingerprint(&targets.iter().map(String::as_bytes).collect::<Vec<_>>());
        Self { id: own ^ (links >> 32), text_hash, text }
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
        for (field, words) in
            words_by_field(url, &text.metadata, &text.file_name, [&text.headings, &text.body, &text.asides])
        {
            document.add_text(fields.words(field), &words);
            if field != TextField::Url {
                document.add_text(fields.stems(field), vocabulary.terms(text.languages.stemmers, &words));
            }
        }
    }

    fn add_terms(&self, url: &Url, document: &mut TantivyDocument) {
        let (fields, text) = (&*FIELDS, &self.text);
        let key = surt(url) + " ";
        let mut tags = vec![Tag::Version, Tag::Key(&key), Tag::Type(text.kind)];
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
            let suffix = link_term_suffix(key);
            for range in words(&link.words) {
                fold(&link.words[range], &mut word);
                link_text.extend([&word, &suffix, " "]);
            }
        }
        // These fields keep no counts, so a term that is repeated changes nothing.
        tags.into_iter().for_each(|tag| document.add_text(fields.tags, tag.text()));
        document.add_text(fields.link_text, link_text);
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
        numbers.into_iter().chain(side).chain(keys).for_each(|(field, number)| document.add_u64(field, number));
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
            ..StoredVersion::default()
        };
        document.add_text(fields.card, serde_json::to_string(&card).expect("strings and numbers always serialise"));
    }
}

/// Those that are not empty. The last three are a version's headings, body and asides.
pub fn words_by_field<'a>(
    url: &'a Url,
    metadata: &'a Metadata,
    file_name: &'a str,
    [headings, body, asides]: [&'a str; 3],
) -> impl Iterator<Item = (TextField, Cow<'a, str>)> {
    let Metadata { title, author, description, keywords, .. } = metadata;
    // A name stands in for a title that is missing.
    let name_field = if title.is_empty() { TextField::Title } else { TextField::About };
    let all: [(TextField, Cow<'a, str>); 9] = [
        (TextField::Title, title.into()),
        (name_field, file_name.into()),
        (TextField::Url, percent_decode_str(&url[Position::BeforeHost..]).decode_utf8_lossy()),
        (TextField::Headings, headings.into()),
        (TextField::About, author.into()),
        (TextField::About, description.into()),
        (TextField::About, keywords.into()),
        (TextField::Body, body.into()),
        (TextField::Asides, asides.into()),
    ];
    all.into_iter().filter(|(_, words)| !words.is_empty())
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
    #[serde(skip)]
    pub headings: String,
    #[serde(skip)]
    pub body: String,
    #[serde(skip)]
    pub asides: String,
}

#[derive(Serialize, Deserialize)]
pub struct Picture {
    pub url: String,
    pub alt: String,
    pub is_aside: bool,
}
