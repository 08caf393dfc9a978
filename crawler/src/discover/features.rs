//! What a response has that [`novelty`](super::novelty) could find new. It follows from the response and its URL
//! alone, so it holds in every crawl.

use std::borrow::Cow;

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::figures::{Figure, codes_in};
use super::prose::{Measure, Prose, word_hash, words};
use super::{ContentKind, Discovery};
use crate::model::candidate::{Hop, host_of};
use crate::scope::traps::family::path_shape;
use crate::scope::traps::hash;
use crate::scope::traps::tokens::{is_dated, numbers, tokens};

/// A session id shows in the first links already, so a signature reads no more than these.
const SIGNATURE_LINKS: usize = 200;
/// A value that this many links carry belongs to the session, and not to one target.
const MIN_LINKS_SHARING_A_TOKEN: usize = 3;
/// Ends a phrase.
const STOP: Feature = 0;

/// The hash of a word, a figure or an item. On a host with 1 million of them, 1 new one in 4,000 seems to be known.
pub(super) type Feature = u32;

#[derive(Serialize, Deserialize)]
pub struct Features {
    pub(super) content: ContentFeatures,
    pub(super) figures: FigureFeatures,
}

#[derive(Serialize, Deserialize)]
pub(super) enum ContentFeatures {
    File,
    /// With the hash of the names of the files that it loads.
    Code(u64),
    Text(TextFeatures),
}

#[derive(Serialize, Deserialize)]
pub(super) struct TextFeatures {
    /// The hash of a page's words, with those of its numbers that could name it: large ones, and those of its URL.
    pub naming: Option<u64>,
    /// Each phrase once, and [`STOP`] after it.
    words: Vec<Feature>,
    /// The words of links that only change the page's own query.
    pub labels: Vec<Feature>,
    /// What it links to that could be the items of a listing, in groups of one shape.
    pub items: Vec<Vec<Feature>>,
    pub has_a_month_of_days: bool,
}

/// Neither their order nor a number or code from the page's own URL is among these.
#[derive(Serialize, Deserialize)]
pub(super) struct FigureFeatures {
    pub measure: Measure,
    /// Each with its label, and whether it could be the first or last result on this page of a series.
    pub large: Vec<(Feature, bool)>,
    /// The hash of all the visible ones, unless each is a number of the URL.
    pub together: Option<u64>,
    pub may_be_a_calendar: bool,
    pub has_a_small_one: bool,
    pub hidden: Vec<Feature>,
    /// The hash of its words and figures, in any order.
    pub mix: u64,
}

impl Features {
    pub fn of(url: &Url, found: &Discovery) -> Self {
        let content = match found.content_kind {
            ContentKind::File => ContentFeatures::File,
            ContentKind::Code => {
                ContentFeatures::Code(hash(Vec::from_iter(found.links.iter().map(|link| tail(&link.url)))))
            }
            ContentKind::Page | ContentKind::Data => ContentFeatures::Text(TextFeatures::of(url, found)),
        };
        Self { content, figures: FigureFeatures::of(url, &found.prose) }
    }
}

impl TextFeatures {
    fn of(url: &Url, found: &Discovery) -> Self {
        let (prose, mut seen) = (&found.prose, HashSet::with_capacity(found.prose.words.len() / 4));
        let mut words = Vec::with_capacity(prose.words.len());
        for phrase in prose.phrases().filter(|phrase| seen.insert(hash(phrase))) {
            words.extend(phrase.iter().map(|&word| shortened(word)).chain([STOP]));
        }
        Self {
            naming: (found.content_kind == ContentKind::Page).then(|| naming(url, found)),
            words,
            labels: prose.labels.iter().map(|&word| shortened(word)).collect(),
            items: items(url, found),
            has_a_month_of_days: prose.figures.has_a_month_of_days(),
        }
    }

    pub fn phrases(&self) -> impl Iterator<Item = &[Feature]> {
        self.words.split(|&word| word == STOP).filter(|phrase| !phrase.is_empty())
    }
}

impl FigureFeatures {
    fn of(url: &Url, prose: &Prose) -> Self {
        let (figures, echoes, codes) = (&prose.figures, numbers_of(url), codes_in(&address(url)));
        // A small number may be in the URL by chance.
        let is_its_own = |figure: &&Figure| !if figure.is_large { &echoes } else { &codes }.contains(&figure.value);
        let (own, hidden) = (|| figures.all.iter().filter(is_its_own), || figures.hidden.iter().filter(is_its_own));
        let add = |sum: u64, value: u64| sum.wrapping_add(hash(value));
        let is_a_bound = |figure: &Figure| echoes.iter().any(|&page| figure.may_count_to(page));
        let large = own().filter(|own| own.is_large).map(|own| (feature((own.label, own.value)), is_a_bound(own)));
        let are_all_echoes = own().all(|figure| echoes.contains(&figure.value));
        let mix = own().chain(hidden()).map(|figure| figure.value).filter(|value| !echoes.contains(value));
        Self {
            measure: prose.measure(&echoes),
            large: large.collect(),
            together: (!are_all_echoes).then(|| own().map(|figure| figure.value).fold(0, add)),
            may_be_a_calendar: figures.may_be_a_calendar(is_dated(&url[Position::BeforePath..])),
            has_a_small_one: own().any(|figure| !figure.is_large && !echoes.contains(&figure.value)),
            hidden: hidden().map(|figure| feature(figure.value)).collect(),
            mix: mix.chain(prose.words.iter().copied()).fold(0, add),
        }
    }
}

fn feature(value: impl std::hash::Hash) -> Feature {
    shortened(hash(value))
}

fn shortened(hash: u64) -> Feature {
    ((hash >> 32 ^ hash) as Feature).max(STOP + 1)
}

/// The words of a URL, which a page may only echo.
pub(super) fn echoes_of(url: &Url) -> Vec<Feature> {
    words(&address(url)).map(|word| shortened(word_hash(word))).collect()
}

/// The things that a page links to, unless they are of its own kind or are the dates of a calendar.
fn items(url: &Url, found: &Discovery) -> Vec<Vec<Feature>> {
    let own_shape = path_shape(url);
    let own_tail = tail(url);
    let own_numbers: Vec<&str> = numbers(&own_tail).collect();
    let unqueried = url.join(url.path()).map(|bare| path_shape(&bare)).unwrap_or_default();
    let kind_of_page = hash(Vec::from_iter(unqueried.split('/').take(3)));
    let (mut by_shape, mut seen) = (HashMap::<String, Vec<Feature>>::new(), HashSet::default());
    for link in
        found.links.iter().filter(|link| link.hop == Hop::Link && !link.nofollow && link.url.path() != url.path())
    {
        let shape = path_shape(&link.url);
        if shape == own_shape {
            continue;
        }
        let tail = tail(&link.url);
        let derived = !own_numbers.is_empty()
            && link.url.query().is_some()
            && own_numbers.iter().all(|own| numbers(&tail).any(|number| number == *own));
        let grows = url.query().is_none() && link.url.path().starts_with(url.path()) && numbers(&tail).next().is_none();
        let item = feature((kind_of_page, &tail));
        if !grows && !derived && !is_dated(&tail) && tokens(&link.url).is_empty() && seen.insert(item) {
            by_shape.entry(shape).or_default().push(item);
        }
    }
    by_shape.into_values().collect()
}

/// The same for one page under two session ids, though a quotation in its margin changes.
pub fn signature(found: &Discovery) -> u64 {
    let links = found.links.iter().filter(|link| link.hop == Hop::Link).take(SIGNATURE_LINKS);
    let mut uses = HashMap::<String, usize>::new();
    links.flat_map(|link| tokens(&link.url)).for_each(|token| *uses.entry(token.value).or_default() += 1);
    // A value that many links carry says nothing about the picture that carries it too.
    let plain = |url: &Url| {
        tokens(url)
            .into_iter()
            .find(|token| uses.get(&token.value) >= Some(&MIN_LINKS_SHARING_A_TOKEN))
            .map_or_else(|| url.to_string(), |token| token.remainder)
    };
    let embeds: Vec<String> =
        found.links.iter().filter(|link| link.hop == Hop::Embed).map(|link| plain(&link.url)).collect();
    hash((&found.signs.headings, found.prose.phrases().max_by_key(|phrase| phrase.len()), embeds))
}

/// The same for the pages of a host that have the very same words, numbers and pictures.
pub fn likeness(url: &Url, found: &Discovery) -> u64 {
    hash((host_of(url), signature(found), &found.prose.words, &found.prose.numbers))
}

fn naming(url: &Url, found: &Discovery) -> u64 {
    let own = numbers_of(url);
    let echoes = found.prose.numbers.iter().filter(|number| own.contains(number));
    let large = found.prose.figures.all.iter().filter(|figure| figure.is_large).map(|figure| &figure.value);
    hash((&found.prose.words, echoes.chain(large).collect::<Vec<_>>()))
}

fn address(url: &Url) -> Cow<'_, str> {
    percent_decode_str(&url[Position::BeforePath..]).decode_utf8_lossy()
}

/// The numbers in the path and query.
pub fn numbers_of(url: &Url) -> Vec<u64> {
    numbers(&url[Position::BeforePath..]).filter_map(|number| number.parse().ok()).collect()
}

/// What names an item, wherever a growing path has put it: the last segment, and the query unless that segment is
/// numbered, when the query only says how the reader came.
fn tail(url: &Url) -> String {
    let last = url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let is_numbered = numbers(last).next().is_some() && !last.contains('.');
    format!("{last}?{}", url.query().filter(|_| !is_numbered).unwrap_or_default())
}
