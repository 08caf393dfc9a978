//! A set of cookies, stored and sent by the rules of RFC 6265.

use std::cmp::Reverse;
use std::sync::Arc;

use url::Url;

use super::choice::Choice;

const MAX_COOKIE_BYTES: usize = 4096;
/// What is sent in one request. Servers refuse more.
const MAX_HEADER_BYTES: usize = 6000;
/// Beyond this the oldest are dropped, since a site can make up names without end.
const MAX_COOKIES: usize = 180;

#[derive(Clone)]
pub struct Cookie {
    stored: Arc<cookie_store::Cookie<'static>>,
    /// The URL whose response set it.
    pub source: Arc<Url>,
    /// The first URL that set it, or one that it replaced.
    pub entrance: Arc<Url>,
    /// It came over unverified or legacy TLS.
    pub is_exposed: bool,
    /// What its source appears to choose.
    choice: Choice,
    /// Its place in the order of creation.
    created: u64,
}

impl Cookie {
    /// `None` for a `Set-Cookie` line that a browser would ignore.
    pub fn parse(line: &str, source: &Arc<Url>, created: u64, is_exposed: bool) -> Option<Self> {
        if line.len() > MAX_COOKIE_BYTES || line.contains(char::is_control) {
            return None;
        }
        let raw = cookie::Cookie::parse(line.to_owned()).ok()?;
        if raw.domain().is_some_and(|domain| psl::domain_str(domain).is_none() && Some(domain) != source.host_str()) {
            return None;
        }
        let stored = cookie_store::Cookie::try_from_raw_cookie(&raw, source).ok()?.into();
        Some(Self {
            stored,
            source: source.clone(),
            entrance: source.clone(),
            is_exposed,
            choice: Choice::of(source),
            created,
        })
    }

    pub fn value(&self) -> &str {
        self.stored.value()
    }

    /// Whether its value looks like an identifier, as opposed to a word or a flag.
    pub fn is_a_token(&self) -> bool {
        self.value().len() >= if self.value().contains(|c: char| c.is_ascii_digit()) { 8 } else { 20 }
    }

    /// Whether it was set by what looks like a choice, which `url` does not make too.
    pub fn is_a_choice_beside(&self, url: &Url) -> bool {
        self.choice.is_beside(url)
    }

    pub fn goes_to(&self, url: &Url) -> bool {
        !self.stored.is_expired() && self.stored.matches(url)
    }

    fn replaces(&self, other: &Self) -> bool {
        let (own, other) = (&self.stored, &other.stored);
        own.name() == other.name()
            && own.domain.as_cow() == other.domain.as_cow()
            && own.path.as_ref() == other.path.as_ref()
    }
}

#[derive(Clone, Default)]
pub struct Jar(Vec<Cookie>);

impl Jar {
    pub fn iter(&self) -> impl Iterator<Item = &Cookie> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The cookie that `new` would replace.
    pub fn counterpart(&self, new: &Cookie) -> Option<&Cookie> {
        self.iter().find(|old| new.replaces(old))
    }

    /// Adds the cookies. One that replaces another takes its place in the order, and an expired one deletes it.
    pub fn with<'a>(mut self, cookies: impl IntoIterator<Item = &'a Cookie>) -> Self {
        for new in cookies {
            match self.0.iter_mut().find(|old| new.replaces(old)) {
                Some(old) => {
                    let first = if old.created <= new.created { &*old } else { new };
                    *old = Cookie { created: first.created, entrance: first.entrance.clone(), ..new.clone() }
                }
                None => self.0.push(new.clone()),
            }
        }
        self.0.retain(|cookie| !cookie.stored.is_expired());
        self.0.sort_by_key(|cookie| cookie.created);
        self.0.drain(..self.0.len().saturating_sub(MAX_COOKIES));
        self
    }

    /// The value of `Cookie`: longer paths first, and then older cookies first.
    pub fn header_for(&self, url: &Url) -> Option<String> {
        let mut cookies: Vec<&Cookie> = self.iter().filter(|cookie| cookie.goes_to(url)).collect();
        cookies.sort_by_key(|cookie| (Reverse(cookie.stored.path.len()), cookie.created));
        let mut pairs: Vec<String> =
            cookies.iter().map(|cookie| format!("{}={}", cookie.stored.name(), cookie.value())).collect();
        let mut length = 0;
        pairs.retain(|pair| {
            length += pair.len() + 2;
            length <= MAX_HEADER_BYTES
        });
        Some(pairs.join("; ")).filter(|header| !header.is_empty())
    }

    /// Roughly the memory that it holds on to.
    pub fn bytes(&self) -> usize {
        let text = |cookie: &Cookie| cookie.stored.name().len() + cookie.value().len() + cookie.source.as_str().len();
        self.iter().map(|cookie| size_of::<Cookie>() + size_of_val(&*cookie.stored) + text(cookie)).sum()
    }
}
