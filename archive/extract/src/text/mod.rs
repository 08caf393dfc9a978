//! What a capture says to a reader: its words, what it says about itself, and where it links.

pub mod blocks;
pub mod display;
mod soft_error;
pub(crate) mod tidy;
mod variants;

use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_formats::digest::{Sha1, fingerprint};
use yearbook_formats::media::FileType;
use yearbook_formats::time::Period;

use crate::language::Languages;
use blocks::Block;
use tidy::tidy_line;

/// Text beyond this is not searchable.
pub(crate) const MAX_TEXT_BYTES: usize = 16 << 20;

/// The strings have a line for each block, and single spaces between words.
#[derive(Debug, Default)]
pub struct Text {
    /// What its content turned out to be.
    pub kind: FileType,
    /// Its title, author and so on.
    pub metadata: Metadata,
    /// Of a file that is not a page.
    pub file_name: String,
    /// The main content.
    pub body: String,
    /// Lines that are also in the body.
    pub headings: String,
    /// Menus, footers, bare links, and the alt text of pictures.
    pub asides: String,
    /// The e-mail addresses that its content links to and does not spell out, a line for each.
    pub addresses: String,
    /// Each target once.
    pub links: Vec<Link>,
    /// For each other origin that a page's markup takes scripts, styles, frames or media from, one such URL.
    pub sources: Vec<Url>,
    /// The parts of a page that could be its site's template, in order.
    pub blocks: Vec<Block>,
    /// Of a PDF: each of its pages, in order.
    pub pages: Vec<PageStart>,
    /// They decide how it is stemmed.
    pub languages: Languages,
    /// It is only the frame in which scripts draw a page.
    pub is_a_shell: bool,
    /// It is only a card, which other sites embed to show a page.
    pub is_a_card: bool,
    /// The URL that it says stands for it, which may be its own.
    pub canonical: Option<Url>,
    /// Of a page that shows more than its plain markup: the text of that markup. Earlier releases read no more, so the
    /// rules of their erasures have its [hash](Self::hash).
    pub unshown: Option<Box<Text>>,
    /// Why some or all of its words are missing.
    pub problem: Option<String>,
    /// The [hash](Self::hash) that earlier releases gave it, if that was another. The rule of a takedown may hold it.
    pub former_hash: Option<u64>,
    /// Of a page's words in the order in which they stand, so that it does not depend on what is an aside.
    /// Of a PDF's words together with its scanned pages.
    pub(crate) order_hash: Option<u64>,
    /// Of each line of a page, in that order.
    pub(crate) layout: Vec<Placing>,
    /// The pictures that a page shows and the documents that it links to, outside its menus and controls.
    pub(crate) exhibits: Vec<(Standing, Url)>,
}

/// One page of a PDF.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageStart {
    /// The byte of the body at which its words start. A page without words shares that of the next.
    pub offset: usize,
    /// Its words were read from a scan.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ocr: bool,
    /// It looks like a scan, whether or not OCR has read it.
    #[serde(skip)]
    pub is_scan: bool,
}

#[derive(Debug)]
pub(crate) struct Placing {
    pub(crate) is_aside: bool,
    pub(crate) is_heading: bool,
    /// It starts a table's cell, and another line stands before it in its row.
    pub(crate) follows_a_cell: bool,
    /// How many cells of its row lie empty just before it. They decide under which heading it stands.
    pub(crate) empty_cells: usize,
    /// If that is not just its words.
    pub(crate) shown: Option<Box<str>>,
    /// Its position among the blocks.
    pub(crate) block: Option<usize>,
    pub(crate) standing: Standing,
}

/// What a line is to its page's main content.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standing {
    /// It is within `main`.
    Main,
    /// It is main content if the page has no `main`.
    Unmarked,
    /// It is an `h1`, which is content wherever `main` starts.
    Heading,
    /// It is an `h1` in a header, and may be the site's name. It is content if the page has no other.
    Masthead,
    /// It is a menu, a control or the like.
    Apart,
}

impl Placing {
    /// For a line of a document.
    pub(crate) fn in_the_body(shown: Option<Box<str>>) -> Self {
        let standing = Standing::Apart;
        Self { is_aside: false, is_heading: false, follows_a_cell: false, empty_cells: 0, shown, block: None, standing }
    }
}

/// A block of text. A table's row is one, with a tab between its cells.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// With single spaces between words.
    pub text: String,
    /// It is marked up as a heading.
    pub is_heading: bool,
}

/// What a page or file says about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    /// Empty if it has none.
    pub title: String,
    /// As it is stated, which may be several names.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub author: String,
    /// A page's `meta` description, or a document's subject.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// As they are stated, in one string.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub keywords: String,
    /// A day, as `2027-03-15`. So is `modified`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub created: String,
    /// The day of the last change that it states.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub modified: String,
    /// A picture's width and height.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pixels: Option<(u32, u32)>,
}

/// A URL that a page links to or shows, with all the words that it does so with.
#[derive(Debug)]
pub struct Link {
    /// Absolute.
    pub target: Url,
    /// The text of the links, and the alt text of the pictures.
    pub words: String,
    /// A reader can go there, as opposed to its only being shown.
    pub is_followed: bool,
    /// Set if the page shows it as a picture.
    pub picture: Option<Prominence>,
    /// The block of each place where a reader can follow it.
    pub blocks: Vec<Option<usize>>,
}

/// How much a picture has to do with its page, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prominence {
    /// It is in a menu or a footer.
    Aside,
    /// The page names it as its picture, as many templates do with the site's logo.
    Cover,
    /// It is in the main content.
    Content,
}

impl Text {
    /// The body and the asides together, in the order in which they stand.
    pub fn lines(&self) -> Vec<Line> {
        self.lines_where(|_| true)
    }

    /// Only those whose block, or lack of one, is wanted.
    pub fn lines_where(&self, is_wanted: impl Fn(Option<usize>) -> bool) -> Vec<Line> {
        let mut lines = Vec::<Line>::new();
        for (placing, words) in self.placed_lines().filter(|(placing, _)| is_wanted(placing.block)) {
            let Placing { is_heading, follows_a_cell, empty_cells, shown, .. } = placing;
            let text = format!("{}\t", display::EMPTY_CELL).repeat(*empty_cells) + shown.as_deref().unwrap_or(words);
            match lines.last_mut().filter(|_| *follows_a_cell) {
                Some(row) => row.text.extend(["\t", &text]),
                None => lines.push(Line { text, is_heading: *is_heading }),
            }
        }
        let placed = self.layout.iter().filter(|placing| !placing.is_aside).count();
        let rest = self.body.lines().skip(placed).filter(|_| is_wanted(None));
        lines.extend(rest.map(|text| Line { text: text.into(), is_heading: false }));
        lines
    }

    fn placed_lines(&self) -> impl Iterator<Item = (&Placing, &str)> {
        let (mut body, mut asides) = (tidy::lines(&self.body), tidy::lines(&self.asides));
        let with_words = move |placing| {
            let &Placing { is_aside, .. } = placing;
            Some((placing, if is_aside { asides.next() } else { body.next() }?))
        };
        self.layout.iter().filter_map(with_words)
    }

    /// Frees all but its words and links, for a text that is to be kept. Its lines and hashes are then lost.
    pub fn shrink(&mut self) {
        (self.layout, self.exhibits, self.blocks) = Default::default();
        [&mut self.body, &mut self.asides, &mut self.headings].into_iter().for_each(String::shrink_to_fit);
        self.links.shrink_to_fit();
    }

    /// Whether it only says that there is no such page, or that the server has failed.
    pub fn is_soft_error(&self) -> bool {
        matches!(self.kind, FileType::Html | FileType::Text) && soft_error::is_one(self)
    }

    /// The same for the same words and scanned pages. A file that has none is identified by its bytes.
    ///
    /// The rule of an erasure keeps it, so a text that gets another hash is no longer bound by that rule.
    pub fn hash(&self, payload: &Sha1) -> u64 {
        self.hash_with(self.order_hash, payload)
    }

    fn hash_with(&self, order_hash: Option<u64>, payload: &Sha1) -> u64 {
        let order_hash = order_hash.map(u64::to_le_bytes);
        let words = match &order_hash {
            Some(hash) => hash,
            None if self.body.is_empty() => &payload.0[..],
            None => self.body.as_bytes(),
        };
        let Metadata { title, author, description, keywords, .. } = &self.metadata;
        fingerprint(&[words, title.as_bytes(), author.as_bytes(), description.as_bytes(), keywords.as_bytes()])
    }
}

impl Metadata {
    pub(crate) fn tidy(&mut self) {
        for (value, most) in
            [(&mut self.title, 300), (&mut self.author, 300), (&mut self.description, 1000), (&mut self.keywords, 1000)]
        {
            *value = tidy_line(value, most);
        }
        for date in [&mut self.created, &mut self.modified] {
            let day = date.trim().get(..10).and_then(|day| Period::named(day).ok());
            // Programs write the start of their calendar where they know no date.
            *date = day.filter(|day| day.from.0 > 0).map(|day| day.from.day()).unwrap_or_default();
        }
    }
}
