//! What a capture says to a reader: its words, what it tells about itself, and where it links.

mod documents;
mod kind;
mod language;
mod links;
mod open;
mod page;
mod reader;
mod regions;
pub(crate) mod shown;
mod sniff;
mod soft_error;
mod tidy;

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::digest::fingerprint;
use crate::http::Head;
use crate::markup::Content;
use crate::{Period, Result, Sha1};
pub use documents::read_for_parent;
pub use kind::Type;
pub(crate) use language::Languages;
pub use language::{language_code, language_name};
pub use reader::READER_COMMAND;
use sniff::Reading;
use tidy::{tidy, tidy_line};

/// Text beyond this is not searchable.
const MAX_TEXT_BYTES: usize = 16 << 20;
/// A picture's size can stand behind this much camera data.
const MAX_PICTURE_HEAD_BYTES: u64 = 1 << 20;

/// The strings have a line for each block, and single spaces between words.
#[derive(Debug, Default)]
pub(crate) struct Text {
    pub kind: Type,
    pub metadata: Metadata,
    /// Of a file that is not a page.
    pub file_name: String,
    pub body: String,
    /// Lines that are also in the body.
    pub headings: String,
    /// Menus, footers, bare links, and the alt text of pictures.
    pub asides: String,
    pub links: Vec<Link>,
    pub languages: Languages,
    /// It is only the frame in which scripts draw a page.
    pub is_a_shell: bool,
    /// Why some or all of its words are missing.
    pub problem: Option<String>,
    /// Of a page's words in the order in which they stand, so that it does not depend on what is an aside.
    order_hash: Option<u64>,
    /// Of each line of a page, in that order.
    layout: Vec<Placing>,
}

#[derive(Debug)]
struct Placing {
    is_aside: bool,
    is_heading: bool,
    /// It starts a table's cell, and another line stands before it in its row.
    follows_a_cell: bool,
    /// How many cells of its row lie empty just before it. They decide under which heading it stands.
    empty_cells: usize,
    /// If that is not just its words.
    shown: Option<Box<str>>,
}

/// A block of text. A table's row is one, with a tab between its cells.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub text: String,
    pub is_heading: bool,
}

/// What a page or file tells about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub title: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub author: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub keywords: String,
    /// A day, as `2027-03-15`. So is `modified`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub created: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub modified: String,
    /// A picture's width and height.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pixels: Option<(u32, u32)>,
}

/// A URL that a page links to or shows, with all the words that it does so with.
#[derive(Debug)]
pub(crate) struct Link {
    pub target: Url,
    pub words: String,
    pub is_followed: bool,
    pub picture: Option<Prominence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Prominence {
    Aside,
    /// The page names it as its picture, as many templates do with the site's logo.
    Cover,
    Content,
}

impl Text {
    /// `None` for what nobody searches for, such as styles and scripts. Of a file that cannot be read to its end, this
    /// is the part before the fault. An error is never the file's fault, so it must be read again later.
    pub fn of(url: &Url, head: &Head, payload: impl Read) -> Result<Option<Self>> {
        // A file that trips a parser would otherwise stop the indexer at the same record after every restart.
        catch_unwind(AssertUnwindSafe(|| Self::read(url, head, payload))).unwrap_or(Ok(None))
    }

    fn read(url: &Url, head: &Head, payload: impl Read) -> Result<Option<Self>> {
        let (media_type, file_name) = (head.media_type(), file_name(url, head));
        let claimed = Type::claimed(&media_type, &file_name);
        let mut reading = Reading::Name(claimed);
        let content = Content::open_as(head, payload, |start| {
            reading = Reading::of(url, head, claimed, start);
            reading.format()
        });
        let named = |kind| Self { kind, ..Self::default() };
        let mut text = match (reading, content) {
            (Reading::Nothing, _) => return Ok(None),
            (_, Err(_)) if claimed == Type::Other => return Ok(None),
            (_, Err(fault)) => Self { problem: Some(format!("it cannot be decoded: {fault}")), ..named(claimed) },
            (Reading::Page, Ok(content)) => page::read(url, content, media_type.ends_with("xml")),
            (Reading::Plain, Ok(content)) => {
                // No charset takes more than four bytes for a character.
                Self { body: tidy(&content.into_text(4 * MAX_TEXT_BYTES as u64)), ..named(Type::Text) }
            }
            (Reading::Document, Ok(content)) => reader::read(claimed, content)?,
            (Reading::Name(Type::Image), Ok(content)) => {
                Self { metadata: Metadata { pixels: pixels(content), ..Metadata::default() }, ..named(Type::Image) }
            }
            (Reading::Name(kind), _) if kind.is_document() => {
                Self { problem: Some("its content is not of a format that can be read".into()), ..named(kind) }
            }
            (Reading::Name(kind), _) => named(kind),
        };
        if text.body.len() + text.asides.len() >= MAX_TEXT_BYTES {
            text.body.truncate(text.body.floor_char_boundary(MAX_TEXT_BYTES));
            text.problem = Some(format!("only its first {} MB of text are searched", MAX_TEXT_BYTES >> 20));
        }
        if text.kind != Type::Html {
            text.file_name = file_name;
        }
        text.metadata.tidy();
        text.problem = text.problem.map(|problem| tidy_line(&problem, 300));
        text.languages.declare(head.fields.get("Content-Language").as_deref().unwrap_or_default());
        text.languages.detect(&text.metadata.title, if text.body.is_empty() { &text.asides } else { &text.body });
        Ok(Some(text))
    }

    /// The body and the asides together, in the order in which they stand.
    pub fn lines(&self) -> Vec<Line> {
        let (mut body, mut asides, mut lines) = (self.body.lines(), self.asides.lines(), Vec::<Line>::new());
        for Placing { is_aside, is_heading, follows_a_cell, empty_cells, shown } in &self.layout {
            let Some(words) = (if *is_aside { asides.next() } else { body.next() }) else { continue };
            let text = format!("{}\t", shown::EMPTY_CELL).repeat(*empty_cells) + shown.as_deref().unwrap_or(words);
            match lines.last_mut().filter(|_| *follows_a_cell) {
                Some(row) => row.text.extend(["\t", &text]),
                None => lines.push(Line { text, is_heading: *is_heading }),
            }
        }
        lines.extend(body.map(|text| Line { text: text.into(), is_heading: false }));
        lines
    }

    /// Whether it only says that there is no such page, or that the server has failed.
    pub fn is_soft_error(&self) -> bool {
        matches!(self.kind, Type::Html | Type::Text) && soft_error::is_one(self)
    }

    /// The same for the same words. A file that has none is told apart by its bytes.
    ///
    /// The rule of an erasure keeps it, so a text that gets another hash is no longer bound by that rule.
    pub fn hash(&self, payload: &Sha1) -> u64 {
        let order_hash = self.order_hash.map(u64::to_le_bytes);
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
    fn tidy(&mut self) {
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

fn pixels(picture: Content<'_>) -> Option<(u32, u32)> {
    let mut start = Vec::new();
    picture.take(MAX_PICTURE_HEAD_BYTES).read_to_end(&mut start).ok()?;
    let size = imagesize::blob_size(&start).ok()?;
    Some((size.width.try_into().ok()?, size.height.try_into().ok()?))
}

/// The name that a browser would save it under.
fn file_name(url: &Url, head: &Head) -> String {
    let disposition = head.fields.get("Content-Disposition").unwrap_or_default();
    let parameter = |name: &str| {
        let mut parameters = disposition.split(';').filter_map(|parameter| parameter.split_once('='));
        parameters
            .find(|(own, _)| own.trim().eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim().trim_matches('"'))
    };
    let given = parameter("filename*").and_then(|value| value.splitn(3, '\'').nth(2)).or_else(|| parameter("filename"));
    let name = given.filter(|name| !name.is_empty()).or_else(|| url.path().rsplit('/').next()).unwrap_or_default();
    tidy_line(&percent_decode_str(name).decode_utf8_lossy(), 300)
}

#[cfg(test)]
fn text_of(content_type: &str, body: &str) -> Text {
    let url = "http://campus.test/d/My%20notes.x".parse().unwrap();
    Text::of(&url, &Head::implied(Some(content_type)), body.as_bytes()).unwrap().unwrap()
}
