//! Whether a response brings anything that its host has not shown before in this crawl.

use std::borrow::Cow;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::{HashMap, HashMapExt, HashSet};
use percent_encoding::percent_decode_str;
use url::{Position, Url};
use yearbook_formats::digest::Sha1;

use super::figures::{Figure, codes_in};
use super::prose::{Measure, Prose, word_hash, words};
use crate::discover::{ContentKind, Discovery};
use crate::model::candidate::{Hop, host_of};
use crate::scope::traps::family::{path_shape, repeats_a_segment};
use crate::scope::traps::hash;
use crate::scope::traps::tokens::{is_dated, numbers, tokens};

/// 16 MB. What is forgotten for want of room seems new again, which errs towards crawling.
const SLOTS: usize = 1 << 22;
/// A shorter phrase is new only if one of its words is, since a few labels combine in many ways.
const MIN_PHRASE_WORDS: usize = 4;
/// A page is a listing with this many new items of one kind. "Previous" and "next" make only 2.
const MIN_LISTED_ITEMS: usize = 3;
/// A page is new by its figures alone with this many. 1 or 2 are more often a count of results, or a range of them.
pub const MIN_NEW_FIGURES: u32 = 3;
/// A session id shows in the first links already, so a signature reads no more than these.
const SIGNATURE_LINKS: usize = 200;
/// A value that this many links carry belongs to the session, and not to one target.
const MIN_LINKS_SHARING_A_TOKEN: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// It has new words, or is a new file.
    Fresh,
    /// It has no new words, and new figures.
    Figures,
    /// It says nothing new, and lists items that its kind of page has not listed before.
    Listing,
    /// New code. What it loads is needed, and it does no credit to the page that loads it.
    Code,
    /// Only a number or two may be new.
    Stale,
    /// Not even those are, but for dates.
    Repeat,
}

impl Freshness {
    pub fn is_stale(self) -> bool {
        matches!(self, Self::Stale | Self::Repeat)
    }
}

/// What a response brings. Whether its figures count depends on the evidence on its family.
#[derive(Clone, Copy, Debug)]
pub struct News {
    /// By all but its figures, so never [`Freshness::Figures`].
    pub freshness: Freshness,
    pub measure: Measure,
    /// Its small figures count as 1 together.
    pub new_figures: u32,
    /// Any new figures follow from its number, as in "Results 401 to 420".
    pub has_only_a_range: bool,
    pub new_hidden_figures: u32,
    /// No other page has had the same words and figures together, in any order. A new month of a calendar may be so.
    pub is_a_new_mix: bool,
}

impl News {
    /// For a file that is taken for new without being read.
    pub const FRESH: Self = Self {
        freshness: Freshness::Fresh,
        measure: Measure { figures: 0, hidden_figures: 0, passages: 0 },
        new_figures: 0,
        has_only_a_range: false,
        new_hidden_figures: 0,
        is_a_new_mix: true,
    };

    /// Whether its figures make it new, unless there is evidence that they are made up.
    pub fn has_many_new_figures(self) -> bool {
        self.new_figures >= MIN_NEW_FIGURES
    }
}

pub struct Novelty {
    seen: Vec<AtomicU32>,
}

impl Default for Novelty {
    fn default() -> Self {
        Self { seen: std::iter::repeat_with(AtomicU32::default).take(SLOTS).collect() }
    }
}

impl Novelty {
    /// Judges a successful response, and remembers what it had.
    pub fn judge(&self, url: &Url, found: &Discovery, payload: Sha1) -> News {
        let site = hash(&url[..Position::BeforePath]);
        let new_bytes = self.is_new((site, payload.0));
        let is_named = found.content_kind == ContentKind::Page && self.is_new((site, naming(url, found)));
        let freshness = match found.content_kind {
            ContentKind::File if new_bytes => Freshness::Fresh,
            ContentKind::Code if new_bytes && !self.imports_in_a_loop(site, url, found) => Freshness::Code,
            ContentKind::File | ContentKind::Code => Freshness::Stale,
            ContentKind::Page | ContentKind::Data => {
                match (self.has_new_words(site, url, found), self.lists_new_items(site, url, found)) {
                    (true, _) => Freshness::Fresh,
                    (false, true) => Freshness::Listing,
                    (false, false) if is_named => Freshness::Stale,
                    (false, false) => Freshness::Repeat,
                }
            }
        };
        self.weigh_figures(site, url, &found.prose, freshness)
    }

    /// Neither their order nor a number or code from the page's own URL makes figures new.
    fn weigh_figures(&self, site: u64, url: &Url, prose: &Prose, freshness: Freshness) -> News {
        let (figures, echoes, codes) = (&prose.figures, numbers_of(url), codes_in(&address(url)));
        // A small number may be in the URL by chance.
        let is_its_own = |figure: &&Figure| !if figure.is_large { &echoes } else { &codes }.contains(&figure.value);
        let (own, hidden) = (|| figures.all.iter().filter(is_its_own), || figures.hidden.iter().filter(is_its_own));
        let add = |sum: u64, value: u64| sum.wrapping_add(hash(value));
        let sum = own().map(|figure| figure.value).fold(0, add);
        let large: Vec<&Figure> =
            own().filter(|own| own.is_large && self.is_new((site, own.label, own.value))).collect();
        let are_new_together = own().any(|figure| !echoes.contains(&figure.value))
            && self.is_new((site, "figures", sum))
            && !figures.may_be_a_calendar(is_dated(&url[Position::BeforePath..]));
        let is_a_bound = |figure: &&Figure| echoes.iter().any(|&page| figure.may_count_to(page));
        let is_small = |figure: &Figure| !figure.is_large && !echoes.contains(&figure.value);
        let mix = own().chain(hidden()).map(|figure| figure.value).filter(|value| !echoes.contains(value));
        News {
            freshness,
            measure: prose.measure(&echoes),
            new_figures: (large.len() as u32).max(u32::from(are_new_together)),
            has_only_a_range: large.len() <= 2
                && large.iter().all(is_a_bound)
                && !(large.is_empty() && are_new_together && own().any(is_small)),
            new_hidden_figures: hidden().filter(|figure| self.is_new((site, "hidden", figure.value))).count() as u32,
            is_a_new_mix: self.is_new((site, "mix", mix.chain(prose.words.iter().copied()).fold(0, add))),
        }
    }

    /// Whether it names the same files as other code has, from a path that has begun to repeat itself.
    fn imports_in_a_loop(&self, site: u64, url: &Url, found: &Discovery) -> bool {
        let names: Vec<String> = found.links.iter().map(|link| tail(&link.url)).collect();
        !self.is_new((site, "imports", names)) && repeats_a_segment(url)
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

    /// Whether some page of the host has had the very same words, numbers and pictures before.
    pub fn repeats(&self, url: &Url, found: &Discovery) -> bool {
        !self.is_new((host_of(url), Self::signature(found), &found.prose.words, &found.prose.numbers))
    }

    /// A page that only echoes its own URL, or the filters that were chosen, says nothing new.
    fn has_new_words(&self, site: u64, url: &Url, found: &Discovery) -> bool {
        let echoes: HashSet<u64> = words(&address(url)).map(word_hash).collect();
        let label = |word: u64| (site ^ word).rotate_left(17);
        let (mut new, mut own) = (false, Vec::<u64>::new());
        for phrase in found.prose.phrases() {
            if !self.is_new((site, phrase)) {
                continue;
            }
            own.clear();
            own.extend(phrase.iter().filter(|&word| !echoes.contains(word) && !self.holds(label(*word))));
            let new_words = own.iter().filter(|word| self.is_new((site, word))).count();
            new |= match own.len() {
                ..MIN_PHRASE_WORDS => new_words > 0,
                length => length == phrase.len() || self.is_new((site, &own[..])),
            };
        }
        for &word in &found.prose.labels {
            self.insert(label(word));
        }
        new
    }

    /// Whether the page links to several new things of one kind, which is neither its own nor the dates of a calendar.
    /// So a catalogue is crawled though its entries differ only in their numbers, and so is a list of known posts.
    fn lists_new_items(&self, site: u64, url: &Url, found: &Discovery) -> bool {
        let own_shape = path_shape(url);
        let own_tail = tail(url);
        let own_numbers: Vec<&str> = numbers(&own_tail).collect();
        let unqueried = url.join(url.path()).map(|bare| path_shape(&bare)).unwrap_or_default();
        let kind_of_page: Vec<&str> = unqueried.split('/').take(3).collect();
        let mut new_by_shape = HashMap::<String, usize>::new();
        for link in
            found.links.iter().filter(|link| link.hop == Hop::Link && !link.nofollow && link.url.path() != url.path())
        {
            let (shape, tail) = (path_shape(&link.url), tail(&link.url));
            let derived = !own_numbers.is_empty()
                && link.url.query().is_some()
                && own_numbers.iter().all(|own| numbers(&tail).any(|number| number == *own));
            let grows =
                url.query().is_none() && link.url.path().starts_with(url.path()) && numbers(&tail).next().is_none();
            if !grows
                && shape != own_shape
                && !derived
                && !is_dated(&tail)
                && tokens(&link.url).is_empty()
                && self.is_new((site, &kind_of_page, tail))
            {
                *new_by_shape.entry(shape).or_default() += 1;
            }
        }
        !found.prose.figures.has_a_month_of_days() && new_by_shape.values().any(|&count| count >= MIN_LISTED_ITEMS)
    }

    fn is_new(&self, feature: impl std::hash::Hash) -> bool {
        self.insert(hash(feature))
    }

    fn insert(&self, key: u64) -> bool {
        // Not a swap, which would wait for memory at each word. One origin's pages are never judged at once.
        let is_new = !self.holds(key);
        self.seen[key as usize % SLOTS].store(mark(key), Relaxed);
        is_new
    }

    fn holds(&self, key: u64) -> bool {
        self.seen[key as usize % SLOTS].load(Relaxed) == mark(key)
    }
}

/// A page's words, with those of its numbers that could name it: large ones, and those of its URL.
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

fn mark(key: u64) -> u32 {
    (key >> 32) as u32 | 1
}

/// What names an item, wherever a growing path has put it: the last segment, and the query unless that segment is
/// numbered, when the query only says how the reader came.
fn tail(url: &Url) -> String {
    let last = url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let is_numbered = numbers(last).next().is_some() && !last.contains('.');
    format!("{last}?{}", url.query().filter(|_| !is_numbered).unwrap_or_default())
}
