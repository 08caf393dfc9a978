//! The links and pictures of one page, each target once, with the words that the page gives it.

use foldhash::HashMap;
use url::{Position, Url};
use yearbook_formats::media::FileType;

use crate::markup::{self, Base, Element};
use crate::text::tidy::tidy_line;
use crate::text::{Link, Prominence};

const MAX_TARGETS: usize = 50_000;
const MAX_SOURCES: usize = 200;
/// Of the words for one target.
const MAX_WORDS_BYTES: usize = 1000;

pub struct Links {
    base: Base,
    page: Url,
    links: Vec<Link>,
    /// Places in `links`, by the references as written. Most are repeated, and resolving one takes time.
    by_reference: HashMap<String, Option<usize>>,
    by_target: HashMap<Url, usize>,
    /// `Some(None)` within a link that leads nowhere else.
    open: Option<Option<usize>>,
    last_picture: Option<usize>,
    /// See [`Text::sources`](crate::text::Text::sources).
    pub sources: Vec<Url>,
}

impl Links {
    pub fn new(base: Base) -> Self {
        let (by_reference, by_target) = Default::default();
        Self {
            page: base.url.clone(),
            base,
            links: Vec::new(),
            by_reference,
            by_target,
            open: None,
            last_picture: None,
            sources: Vec::new(),
        }
    }

    pub fn set_base(&mut self, element: &Element<'_>) {
        let base = element.get("href").and_then(|reference| self.base.resolve(&reference));
        if let Some(base) = base.filter(|_| self.base.url == self.page) {
            self.base.url = base;
            self.by_reference.clear();
        }
    }

    /// Notes where an element loads from, if that is another origin. Pictures are links.
    pub fn note_source(&mut self, element: &Element<'_>) {
        let is_loaded = |rel: &str| rel.split_whitespace().any(|own| own.eq_ignore_ascii_case("stylesheet"));
        let reference = match element.name() {
            "script" | "iframe" | "frame" | "embed" | "video" | "audio" | "source" | "track" => element.get("src"),
            "object" => element.get("data"),
            "link" if element.get("rel").is_some_and(|rel| is_loaded(&rel)) => element.get("href"),
            _ => None,
        };
        let may_be_elsewhere = |reference: &str| reference.contains("//") || self.base.url != self.page;
        let source = reference.filter(|own| may_be_elsewhere(own)).and_then(|own| self.base.resolve(&own));
        let is_new = |source: &Url| {
            let origin = &source[..Position::BeforePath];
            self.sources.iter().chain([&self.page]).all(|known| &known[..Position::BeforePath] != origin)
        };
        if let Some(source) = source.filter(|source| self.sources.len() < MAX_SOURCES && is_new(source)) {
            self.sources.push(source);
        }
    }

    pub fn page(&self) -> &Url {
        &self.page
    }

    /// Where an element's `href` leads, without its fragment.
    pub fn target_of(&self, element: &Element<'_>) -> Option<Url> {
        self.base.resolve(element.get("href")?.split('#').next()?)
    }

    /// That of the link that the parser is in, unless it leads nowhere else.
    pub fn current(&self) -> Option<&Url> {
        self.open.flatten().map(|position| &self.links[position].target)
    }

    /// Where the last picture is loaded from.
    pub fn last_picture(&self) -> Option<&Url> {
        self.last_picture.map(|position| &self.links[position].target)
    }

    /// Starts a link, if the element is one.
    pub fn open(&mut self, anchor: &Element<'_>, prominence: Prominence, container: usize) -> bool {
        self.close();
        let Some(reference) = anchor.get("href") else { return false };
        let position = self.position_of(&reference);
        if let Some(link) = position.map(|position| &mut self.links[position]) {
            link.is_followed = true;
            link.blocks.push(Some(container));
            // A gallery links each thumbnail to its picture.
            if link
                .target
                .path()
                .rsplit_once('.')
                .is_some_and(|(_, suffix)| suffix.len() < 5 && FileType::named(suffix) == Some(FileType::Image))
            {
                link.picture = link.picture.max(Some(prominence));
            }
        }
        self.open = Some(position);
        true
    }

    pub fn close(&mut self) {
        self.part_words();
        self.open = None;
    }

    /// Takes the next words of the page, and returns whether they are a link's.
    pub fn read(&mut self, words: &str) -> bool {
        self.add_words(self.open.flatten(), words);
        self.open.is_some()
    }

    pub fn part_words(&mut self) {
        self.read(" ");
    }

    pub fn show(&mut self, picture: &Element<'_>, alt: &str, prominence: Prominence) {
        // A picture that is loaded late has a span-in as its `src`.
        let source =
            ["data-src", "data-lazy-src", "data-original", "src"].into_iter().filter_map(|name| picture.get(name));
        let mut sources: Vec<_> = source.collect();
        if let Some(choices) = picture.get("srcset").filter(|_| sources.is_empty()) {
            markup::walk_srcset(&choices, &self.base, &mut |url: &Url, _| {
                sources.push(url.to_string().into());
                None
            });
        }
        self.last_picture = sources.iter().find_map(|source| self.position_of(source));
        self.mark_picture(self.last_picture, prominence);
        self.caption(alt);
        self.read(alt);
    }

    pub fn caption(&mut self, words: &str) {
        self.add_words(self.last_picture, words);
        self.add_words(self.last_picture, " ");
    }

    pub fn coverage(&mut self, reference: &str) {
        let position = self.position_of(reference);
        self.mark_picture(position, Prominence::Cover);
    }

    /// `blocks` has the block of each container.
    pub fn take(&mut self, blocks: &[Option<usize>]) -> Vec<Link> {
        for link in &mut self.links {
            link.words = tidy_line(&link.words, MAX_WORDS_BYTES);
            link.blocks.iter_mut().for_each(|place| *place = place.and_then(|container| blocks[container]));
        }
        std::mem::take(&mut self.links)
    }

    fn mark_picture(&mut self, position: Option<usize>, prominence: Prominence) {
        if let Some(link) = position.map(|position| &mut self.links[position]) {
            link.picture = link.picture.max(Some(prominence));
        }
    }

    fn add_words(&mut self, position: Option<usize>, words: &str) {
        if let Some(link) = position.map(|position| &mut self.links[position]) {
            let room = MAX_WORDS_BYTES.saturating_sub(link.words.len());
            let words = if words.trim_start().is_empty() && link.words.ends_with(' ') { "" } else { words };
            link.words.push_str(&words[..words.floor_char_boundary(room)]);
        }
    }

    fn position_of(&mut self, reference: &str) -> Option<usize> {
        let reference = reference.split('#').next()?;
        if let Some(&known) = self.by_reference.get(reference) {
            return known;
        }
        if self.by_reference.len() >= MAX_TARGETS || reference.len() > yearbook_formats::surt::MAX_URL_BYTES {
            return None;
        }
        let position = self.base.resolve(reference).filter(|target| *target != self.page).map(|target| {
            *self.by_target.entry(target).or_insert_with_key(|target| {
                self.links.push(Link {
                    target: target.clone(),
                    words: String::new(),
                    is_followed: false,
                    picture: None,
                    blocks: Vec::new(),
                });
                self.links.len() - 1
            })
        });
        self.by_reference.insert(reference.into(), position);
        position
    }
}
