//! What a response is, as far as a missing cookie could explain it.

use std::collections::HashSet;
use std::io::Read;
use std::sync::LazyLock;

use regex::Regex;
use url::Position;
use yearbook_archive::store::exchange::Exchange;
use yearbook_extract::interception::Interception;
use yearbook_formats::http;

use crate::scope::traps::hash;
use crate::visit::Fetched;

/// A larger response is no mere notice.
const MAX_NOTICE_BYTES: u64 = 256 << 10;
const MAX_WORDS_IN_A_LINE: usize = 8;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Scripts, styles, links, and all of another tag but its name. A session's list of visited pages is only links.
static MARKUP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)<script\b.*?(?:</script|$)|<style\b.*?(?:</style|$)|<a\s.*?</a>|<(\w*)[^>]*"));
/// Most languages have borrowed "cookie".
static ASKS_FOR_A_COOKIE: LazyLock<Regex> = LazyLock::new(|| pattern(r"cookie|session\W[^.]{0,30}(expir|timed)"));
static REFRESH: LazyLock<Regex> = LazyLock::new(|| pattern(r"http-equiv\W+refresh"));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A page or a small file, which may be a notice in place of one.
    Content,
    /// A page that speaks of cookies, or refreshes.
    Notice,
    /// For now.
    Redirect,
    /// Permanently.
    Moved,
    Refusal,
    Missing,
    /// A large or an unchanged file.
    Final,
    /// No cookie would help, or none may be tried: the server is busy, or asks for proof of a browser.
    Other,
}

#[derive(Clone, Copy)]
pub struct Answer {
    pub kind: Kind,
    /// The same for one notice at 2 URLs, though it repeats the URL or has a serial number.
    pub fingerprint: u64,
    /// How many different words a page has.
    words: usize,
    /// It redirects to its own URL, or has a session id in its URLs that it has just set.
    pub wants_its_own: bool,
}

impl Answer {
    /// `ids` are the session ids that the response may have set.
    pub fn of(fetched: &mut Fetched, ids: &[String]) -> Self {
        let (Exchange { url, head, body, .. }, mut start) = (&mut fetched.exchange, Vec::new());
        let (is_html, target) = (head.media_type().contains("html"), head.redirect_target(url));
        if is_html {
            // A payload that cannot be decoded is judged by what came before the error.
            _ = body.reader().and_then(|own| http::decode(head, own)?.take(MAX_NOTICE_BYTES).read_to_end(&mut start));
        }
        let html = String::from_utf8_lossy(&start);
        let has_an_id = |text: &str| ids.iter().any(|id| is_in_a_url(id, text));
        let wants_its_own = has_an_id(&html) || target.as_ref().is_some_and(|to| to == url || has_an_id(to.as_str()));
        let mut words = 0;
        let (kind, content) = match (head.status, target) {
            _ if fetched.interception.is_some_and(|own| own != Interception::SignIn) => (Kind::Other, 0),
            (408 | 429 | 501.., _) => (Kind::Other, 0),
            (301 | 308, Some(target)) => (Kind::Moved, hash(&target[..Position::AfterPath])),
            (_, Some(target)) => (Kind::Redirect, hash(&target[..Position::AfterPath])),
            (404 | 410, _) => (Kind::Missing, 0),
            (400.., _) => (Kind::Refusal, 0),
            (304, _) => (Kind::Final, 0),
            _ if body.digests.length.max(start.len() as u64) >= MAX_NOTICE_BYTES => (Kind::Final, 0),
            _ if is_html => {
                let (kind, own) = of_a_page(&html.to_lowercase(), &url.as_str().to_lowercase());
                words = own.len();
                (kind, own.into_iter().fold(0, u64::wrapping_add))
            }
            _ => (Kind::Content, hash(body.digests.sha1.0)),
        };
        Self { kind, fingerprint: hash((&url[..Position::BeforePath], head.status, content)), words, wants_its_own }
    }

    /// Whether it is something to read.
    pub fn is_content(self) -> bool {
        matches!(self.kind, Kind::Content | Kind::Notice | Kind::Final)
    }

    /// Whether the other may be this page with one more line, such as a greeting or the last page that was viewed.
    pub fn lacks_only_a_line_of(self, other: Self) -> bool {
        (1..=MAX_WORDS_IN_A_LINE).contains(&other.words.saturating_sub(self.words))
    }

    /// Whether the answer with more cookies shows that this one lacked them. `is_shared` says that another URL has had
    /// this answer too. A mere difference is not enough, since a translation is no better than its original.
    pub fn is_worse_than(self, other: Self, is_shared: bool) -> bool {
        match (self.kind, other.kind) {
            _ if self.fingerprint == other.fingerprint => false,
            (Kind::Final | Kind::Other, _) | (_, Kind::Other | Kind::Refusal) => false,
            (Kind::Refusal | Kind::Missing, _)
            | (Kind::Notice, Kind::Content | Kind::Redirect | Kind::Moved | Kind::Final) => true,
            (Kind::Redirect | Kind::Moved, _) => other.is_content() || is_shared,
            _ => is_shared,
        }
    }
}

/// With the hashes of its words.
fn of_a_page(html: &str, url: &str) -> (Kind, HashSet<u64>) {
    let words = |text| str::split(text, |c: char| !c.is_alphanumeric());
    let (text, echoes): (_, HashSet<&str>) = (MARKUP.replace_all(html, " $1 "), words(url).collect());
    let own = words(&text).filter(|word| !echoes.contains(word) && !word.contains(|c: char| c.is_ascii_digit()));
    let kind = if ASKS_FOR_A_COOKIE.is_match(&text) || REFRESH.is_match(html) { Kind::Notice } else { Kind::Content };
    (kind, own.map(hash).collect())
}

/// As in `?sid=ID`, `;jsessionid=ID`, `/ID/` and `/(S(ID))/`. A form's token follows a quotation mark instead.
fn is_in_a_url(id: &str, text: &str) -> bool {
    text.match_indices(id).any(|(at, _)| text[..at].ends_with(['=', '/', '(']))
}
