//! Follows a URL through a variable or a property, as in `const api = "/events"; fetch(api)`.

use foldhash::{HashMap, HashSet};
use url::Url;
use yearbook_extract::markup::Base;

use super::calls::Calls;
use super::{Use, use_of};
use crate::discover::guess;
use crate::discover::lexer::Token;

#[derive(Default)]
pub struct Names<'a> {
    /// `None` for a name that is given several URLs.
    urls: HashMap<String, Option<Url>>,
    seen: HashSet<(&'a str, bool)>,
    /// The names that are passed to functions, in the order of the script, and whether those are known to load them.
    used: Vec<(&'a str, bool)>,
}

impl<'a> Names<'a> {
    pub fn note(&mut self, before: &[Token<'a>], token: &Token<'a>, after: &[Token<'a>], calls: &Calls, page: &Base) {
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
            ([.., Mark('(' | ',' | ':')], Word(first), _) => {
                // The last name of `settings.api.url`.
                let (mut name, mut rest) = (*first, after);
                while let [Mark('.'), Word(next), more @ ..] = rest {
                    (name, rest) = (next, more);
                }
                if !calls.passes(before, rest) {
                    return;
                }
                let used = match use_of(before, rest) {
                    Use::Load => (name, true),
                    Use::Unknown => (name, false),
                    _ => return,
                };
                if self.seen.insert(used) {
                    self.used.push(used);
                }
            }
            _ => {}
        }
    }

    /// Each URL that is passed to a function by name, and whether that function is known to load it.
    pub fn used_urls(&self) -> impl Iterator<Item = (&Url, bool)> {
        self.used.iter().filter_map(|&(name, is_loaded)| Some((self.urls.get(name)?.as_ref()?, is_loaded)))
    }
}
