//! Knows the values in which a record of an API names itself and its neighbours. They lead through the whole API.

use url::Url;
use yearbook_extract::markup::Base;
use yearbook_formats::media::Purpose;

use crate::discover::guess;
use crate::discover::lexer::Token;
use crate::model::candidate::purpose;

#[derive(Default)]
pub struct Relations {
    /// How many brackets are open within such a value.
    depth: Option<usize>,
}

impl Relations {
    pub fn note(&mut self, token: &Token<'_>, after: &[Token<'_>]) {
        let is_relation = |key: &str| {
            ["_links", "self", "guid", "shortlink", "oembed", "pingback"]
                .iter()
                .any(|own| own.eq_ignore_ascii_case(key))
        };
        self.depth = match (self.depth, token, after) {
            (None, Token::Text(key), [Token::Mark(':'), ..]) if is_relation(key) => Some(0),
            (None, Token::Word(key), [Token::Mark(':'), ..]) if *key != "self" && is_relation(key) => Some(0),
            (Some(depth), Token::Mark('{' | '['), _) => Some(depth + 1),
            (Some(depth), Token::Mark('}' | ']'), _) => depth.checked_sub(1),
            (Some(0), Token::Mark(',' | ';'), _) => None,
            (depth, ..) => depth,
        };
    }

    /// A file, and the next page of a list, are what a script shows.
    pub fn link_for_machines(&self, text: &str, before: &[Token<'_>], page: &Base) -> Option<Url> {
        let url = self.depth.and_then(|_| guess::likely_url(text, page))?;
        let is_next = before.iter().any(|token| matches!(token, Token::Text(key) if key == "next"));
        (!is_next && !purpose(&url).is_some_and(Purpose::is_document)).then_some(url)
    }
}
