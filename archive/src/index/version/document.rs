//! A version as a document: its words by field, what it can be filtered by, and its columns.

use std::borrow::Cow;

use foldhash::HashSet;
use percent_encoding::percent_decode_str;
use tantivy::TantivyDocument;
use url::{Position, Url};
use yearbook_extract::text::{Link, Metadata, Prominence};
use yearbook_extract::tokens::{fold, words};
use yearbook_extract::vocabulary::Vocabulary;
use yearbook_formats::media::FileType;
use yearbook_formats::surt::surt;

use super::stored::{Picture, StoredVersion};
use super::{Version, is_navigation, role_of};
use crate::index::keys::page_id;
use crate::index::schema::{FIELDS, TextField};
use crate::index::templates::BlockRole;
use crate::index::terms::{Mention, Tag, link_key, link_term_suffix, node_name};
use crate::index::versions::CARD;

/// Of a page's pictures, so many can be found by its words.
const MAX_PICTURES: usize = 1000;
const OPENING_WORDS: usize = 50;
const MAX_ALT_CHARS: usize = 200;

impl Version {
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
        tags.extend(
            self.main_hash.filter(|_| text.kind != FileType::Image).map(|main| Tag::Identity(main ^ link_key(url))),
        );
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
        let named = text.links.iter().map(|link| (&link.target, link.is_followed));
        let mentions =
            named.chain(text.sources.iter().map(|source| (source, false))).filter_map(|(target, is_a_link)| {
                let (host, is_secure) = (target.authority().rsplit('@').next()?, target.scheme() == "https");
                (host != url.authority() && !host.is_empty()).then_some((host, Mention { is_a_link, is_secure }))
            });
        tags.extend(mentions.collect::<HashSet<_>>().into_iter().map(|(host, mention)| Tag::Mention(host, mention)));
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
            (fields.kind, text.kind as u64 | if text.is_a_card { CARD } else { 0 }),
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

/// The host and each domain above it.
fn domains(url: &Url) -> impl Iterator<Item = &str> {
    std::iter::successors(url.host_str().map(|host| host.trim_end_matches('.')), |host| Some(host.split_once('.')?.1))
}
