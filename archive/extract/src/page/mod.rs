//! The text of an HTML page, read as the parser streams past.

mod elements;
mod lines;
mod links;
mod open_elements;
mod outline;
mod regions;
mod shown;
mod variants;

use std::borrow::Cow;
use std::io::{self, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;
use url::Url;

use crate::markup::{self, Base, Content, MAX_SOURCE_BYTES, Token};
use crate::text::Text;
use lines::Page;
use links::Links;
use open_elements::OpenElements;
use shown::{Shown, Signs};

/// A page of more than [`MAX_SOURCE_BYTES`] is read as its markup stands, since the rest takes it in one piece.
pub fn read(url: &Url, mut content: Content<'_>, is_xml: bool) -> Text {
    let (base, mut bytes) = (Base { url: url.clone(), charset: content.charset }, Vec::new());
    let most = if is_xml { markup::MAX_MARKUP_BYTES } else { MAX_SOURCE_BYTES };
    let error = content.by_ref().take(most).read_to_end(&mut bytes).err();
    let bytes = if is_xml { with_end_tags(&bytes) } else { Cow::Borrowed(&bytes[..]) };
    if bytes.len() as u64 >= MAX_SOURCE_BYTES {
        return read_markup((&bytes[..]).chain(content), &base, |_| {});
    }
    let mut signs = Signs::default();
    let mut plain = read_markup(&bytes[..], &base, |token| signs.note(token, &base));
    let text = match shown::rewrite(&bytes, &base, &signs) {
        None => plain,
        Some(Shown { markup, has_shadow_roots }) => {
            let text = read_markup(&markup[..], &base, |_| {});
            // One shell may stand at every URL of its site, with the same `noscript`.
            let is_a_shell = if has_shadow_roots { text.is_a_shell } else { plain.is_a_shell };
            plain.metadata.tidy();
            Text { is_a_shell, unshown: Some(plain.into()), ..text }
        }
    };
    Text { problem: error.map(ends_early).or(text.problem), ..text }
}

fn ends_early(error: io::Error) -> String {
    format!("its text ends early: {error}")
}

/// `note` sees each token too.
fn read_markup(source: impl Read, base: &Base, mut note: impl FnMut(&Token<'_>)) -> Text {
    let charset = base.charset;
    let (mut page, mut open) = (Page::new(Links::new(base.clone())), OpenElements::default());
    let take = |token: Token<'_>| {
        note(&token);
        match token {
            Token::Start(element) => match page.open(&element) {
                opened if element.can_have_content() => open.push(element.name(), opened)?,
                opened => page.close(opened),
            },
            Token::End { name, .. } => open.close(name).for_each(|opened| page.close(opened)),
            Token::Text { source, kind, is_last } => page.read(source, kind, is_last, charset),
            Token::Other(_) => {}
        }
        Ok(())
    };
    let error = markup::tokenize(source, charset, take).err();
    let mut text = page.finish();
    text.problem = error.map(ends_early);
    text
}

/// In XHTML `<script/>` is whole, where an HTML parser would take the rest of the page for its text.
fn with_end_tags(page: &[u8]) -> Cow<'_, [u8]> {
    static EMPTY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)<(script|style|title|textarea|iframe)\b[^<>]*/>").expect("the pattern is valid")
    });
    EMPTY.replace_all(page, b"$0</$1>")
}

#[cfg(test)]
mod tests;
