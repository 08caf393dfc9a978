//! Follows a URL through a variable or a property, as in `const api = "/events"; fetch(api)`.

use foldhash::{HashMap, HashSet};
use url::Url;
use yearbook_extract::markup::Base;

use super::{Use, use_of};
use crate::discover::guess;
use crate::discover::lexer::Token;

#[derive(Default)]
pub struct Names<'a> {
    /// `None` for a name that is given several URLs.
    urls: HashMap<String, Option<Url>>,
    seen_loaded: HashSet<&'a str>,
    /// In the order of the script.
    loaded: Vec<&'a str>,
}

impl<'a> Names<'a> {
    pub fn note(&mut self, before: &[Token<'a>], token: &Token<'a>, after: &[Token<'a>], page: &Base) {
        use Token::{Mark, Text, Word};
        match (before, token, after) {
            ([.., key, Mark('=' | ':')], Text(text), _) if matches!(use_of(before, after), Use::Unknown) => {
                let name = match key {
                    Word(name) => *name,
                    Text(name) => name,
                    Mark(_) => return,
                };
                // A short name is used for many things, so a mistake must not lead to another site.
                if let Some(url) = guess::likely_url(text, page).filter(|url| url.origin() == page.url.origin()) {
                    self.urls.entry(name.into()).and_modify(|earlier| *earlier = None).or_insert(Some(url));
                }
            }
            ([.., Mark('(' | ',')], Word(first), _) => {
                // The last name of `settings.api.url`.
                let (mut name, mut rest) = (*first, after);
                while let [Mark('.'), Word(next), more @ ..] = rest {
                    (name, rest) = (next, more);
                }
                let is_loaded = matches!(rest, [Mark(')' | ','), ..]) && matches!(use_of(before, rest), Use::Load);
                if is_loaded && self.seen_loaded.insert(name) {
                    self.loaded.push(name);
                }
            }
            _ => {}
        }
    }

    pub fn loaded_urls(&self) -> impl Iterator<Item = &Url> {
        self.loaded.iter().filter_map(|name| self.urls.get(*name)?.as_ref())
    }
}
