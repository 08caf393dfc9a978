//! The cookies of one crawl, kept as a browser keeps them.

use cookie::Cookie;
use cookie_store::CookieStore;
use parking_lot::Mutex;
use url::Url;
use yearbook_formats::http::Head;

const MAX_COOKIE_BYTES: usize = 4096;
/// What is sent in one request. Servers refuse more.
const MAX_HEADER_BYTES: usize = 6000;
/// The jar is emptied after this many new cookies, since a site can make up names without end.
const MAX_COOKIES: usize = 20_000;

#[derive(Default)]
pub struct Jar(Mutex<(CookieStore, usize)>);

impl Jar {
    pub fn header_for(&self, url: &Url) -> Option<String> {
        let mut pairs: Vec<String> =
            self.0.lock().0.get_request_values(url).map(|(name, value)| Cookie::new(name, value).to_string()).collect();
        pairs.sort();
        let mut length = 0;
        pairs.retain(|pair| {
            length += pair.len() + 2;
            length <= MAX_HEADER_BYTES
        });
        Some(pairs.join("; ")).filter(|header| !header.is_empty())
    }

    pub fn take_from(&self, url: &Url, head: &Head) {
        let sensible =
            |line: &std::borrow::Cow<'_, str>| line.len() <= MAX_COOKIE_BYTES && !line.contains(char::is_control);
        for cookie in
            head.fields.all("Set-Cookie").filter(sensible).filter_map(|line| Cookie::parse(line.into_owned()).ok())
        {
            let for_a_suffix = cookie
                .domain()
                .is_some_and(|domain| psl::domain_str(domain).is_none() && Some(domain) != url.host_str());
            if for_a_suffix || is_preference(url, cookie.value()) {
                continue;
            }
            let (store, count) = &mut *self.0.lock();
            *count += usize::from(matches!(store.insert_raw(&cookie, url), Ok(cookie_store::StoreAction::Inserted)));
            if *count > MAX_COOKIES {
                (*store, *count) = Default::default();
            }
        }
    }
}

/// A cookie that repeats a word of its URL, as `?lang=fr` sets `fr`, stores a choice. Keeping it would have the rest of
/// the site captured in French, or in its mobile view.
fn is_preference(url: &Url, value: &str) -> bool {
    let is_word =
        (2..=16).contains(&value.len()) && value.chars().all(|c| c.is_ascii_alphabetic() || matches!(c, '-' | '_'));
    let consents = ["yes", "true", "ok", "all", "accept", "accepted", "agree", "agreed"]
        .contains(&value.to_ascii_lowercase().as_str());
    is_word
        && !consents
        && url[url::Position::BeforePath..].split(['/', '=', '&', '?']).any(|part| part.eq_ignore_ascii_case(value))
}
