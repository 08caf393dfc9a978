//! The words that a capture shows to a reader.

use std::cell::RefCell;
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use lol_html::html_content::TextType;
use lol_html::{EndTagHandler, Settings, doc_text, element};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::digest::fingerprint;
use crate::http::Head;
use crate::markup::{self, Content, Format};

/// Text beyond this is not searchable.
const MAX_TEXT_BYTES: usize = 16 << 20;
const MAX_TITLE_CHARS: usize = 300;

/// Elements that can stand inside a word. All others start a new line.
const INLINE: [&str; 27] = [
    "a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font", "i", "ins",
    "kbd", "mark", "s", "samp", "small", "span", "strong", "tt", "u", "var", "wbr",
];

#[derive(Debug, Default, PartialEq)]
pub struct Text {
    pub title: String,
    /// A line for each block, with single spaces between words.
    pub body: String,
}

impl Text {
    /// `None` for what nobody searches for: styles, scripts, pictures and `robots.txt`.
    /// Of a page that cannot be read to its end, this is the part before the fault.
    pub fn of(url: &Url, head: &Head, payload: impl Read) -> Option<Self> {
        // A file that trips a parser would otherwise stop the indexer at the same record after every restart.
        catch_unwind(AssertUnwindSafe(|| Self::read(url, head, payload))).ok()?
    }

    fn read(url: &Url, head: &Head, payload: impl Read) -> Option<Self> {
        let media_type = head.media_type();
        if is_document(&media_type) {
            return Some(Self { title: file_name(url), body: String::new() });
        }
        if url.path() == "/robots.txt"
            || !matches!(Format::named(&media_type), None | Some(Format::Html | Format::PlainText))
        {
            return None;
        }
        let content = Content::open(head, payload).ok()?;
        match content.format {
            Format::Html => Some(Self::of_html(content)),
            Format::PlainText => {
                Some(Self { title: file_name(url), body: tidy(&content.into_text(MAX_TEXT_BYTES as u64)) })
            }
            _ => None,
        }
    }

    /// The same for the same words. What has no words in its body is told apart by its bytes.
    pub fn hash(&self, payload: &crate::Sha1) -> u64 {
        let body = if self.body.is_empty() { &payload.0 } else { self.body.as_bytes() };
        fingerprint(&[self.title.as_bytes(), body])
    }

    fn of_html(content: Content<'_>) -> Self {
        let page = Rc::new(RefCell::new(Gathered::default()));
        let settings = Settings::new()
            .append_element_content_handler(element!("*", |element| {
                let tag = element.tag_name();
                if INLINE.contains(&tag.as_str()) {
                    return Ok(());
                }
                let unseen =
                    usize::from(element.can_have_content() && matches!(tag.as_str(), "template" | "script" | "style"));
                page.borrow_mut().open(tag == "title", unseen);
                let page = page.clone();
                if let Some(handlers) = element.end_tag_handlers() {
                    let close: EndTagHandler<'static> = Box::new(move |_| {
                        page.borrow_mut().close(unseen);
                        Ok(())
                    });
                    handlers.push(close);
                }
                Ok(())
            }))
            .append_document_content_handler(doc_text!(|chunk| {
                page.borrow_mut().read(chunk.as_str(), chunk.text_type(), chunk.last_in_text_node());
                Ok(())
            }));
        if let Err(fault) = markup::parse(settings, content.charset, content, &mut io::sink()) {
            tracing::debug!("text ends early: {fault}");
        }
        let Gathered { title, body, .. } = page.take();
        Self { title: tidy(&title.unwrap_or_default()).chars().take(MAX_TITLE_CHARS).collect(), body: tidy(&body) }
    }
}

#[derive(Default)]
struct Gathered {
    title: Option<String>,
    body: String,
    /// The text node so far. A character reference may be split between its chunks.
    node: String,
    in_title: bool,
    unseen: usize,
}

impl Gathered {
    fn open(&mut self, title: bool, unseen: usize) {
        self.in_title = title;
        self.unseen += unseen;
        self.body.push('\n');
    }

    fn close(&mut self, unseen: usize) {
        self.in_title = false;
        self.unseen -= unseen;
        self.body.push('\n');
    }

    fn read(&mut self, chunk: &str, kind: TextType, last: bool) {
        let shown = self.unseen == 0 && !matches!(kind, TextType::ScriptData | TextType::RawText);
        if shown && self.body.len() + self.node.len() < MAX_TEXT_BYTES {
            self.node.push_str(chunk);
        }
        if last && !self.node.is_empty() {
            let words = htmlize::unescape(self.node.as_str()).replace('\n', " ");
            match (self.in_title, kind) {
                (true, TextType::RCData) => drop(self.title.get_or_insert(words)),
                (true, _) => {}
                (false, _) => self.body.push_str(&words),
            }
            self.node.clear();
        }
    }
}

/// Drops empty lines, runs of spaces, and the characters that could steer a terminal.
fn tidy(text: &str) -> String {
    let mut tidied = String::with_capacity(text.len());
    for line in text.lines() {
        let words = line
            .split(|c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}')
            .filter(|word| !word.is_empty());
        for (number, word) in words.enumerate() {
            if !tidied.is_empty() {
                tidied.push(if number == 0 { '\n' } else { ' ' });
            }
            tidied.push_str(word);
        }
    }
    tidied
}

/// PDF and office files, which are found by their URL and name.
fn is_document(media_type: &str) -> bool {
    let kinds =
        ["pdf", "rtf", "msword", "vnd.ms-excel", "vnd.ms-powerpoint", "vnd.openxmlformats-", "vnd.oasis.opendocument."];
    media_type.strip_prefix("application/").is_some_and(|subtype| kinds.iter().any(|kind| subtype.starts_with(kind)))
}

fn file_name(url: &Url) -> String {
    tidy(&percent_decode_str(url.path().rsplit('/').next().unwrap_or_default()).decode_utf8_lossy().replace('\n', " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(content_type: &str, body: &str) -> Option<(String, String)> {
        let url = "http://campus.test/My%20notes.x".parse().unwrap();
        Text::of(&url, &Head::implied(Some(content_type)), body.as_bytes()).map(|text| (text.title, text.body))
    }

    #[test]
    fn a_page_gives_what_a_reader_sees() {
        let page = "<title>Fees &amp;\n dues</title><style>p{}</style><script>var x</script><svg><title>icon</title></svg>\
            <p><b>H</b>erbarium\n fa&ccedil;ade\x1b</p>after<table><tr><td>a<td>b</table><template><p>later</p></template>end";
        assert_eq!(
            text("text/html", page).unwrap(),
            ("Fees & dues".into(), "Herbarium façade\nafter\na\nb\nend".into())
        );
    }

    #[test]
    fn files_are_titled_by_their_name() {
        assert_eq!(text("text/plain", "a  b\r\n\r\nc").unwrap(), ("My notes.x".into(), "a b\nc".into()));
        assert_eq!(text("application/pdf", "%PDF").unwrap(), ("My notes.x".into(), String::new()));
        assert_eq!(text("text/css", "p{}"), None);
    }
}
