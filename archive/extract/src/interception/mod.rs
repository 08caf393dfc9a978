//! Recognises a response that was sent in place of the page: a bot challenge, a redirect to sign in, a proxy's error.
//!
//! Only markers that the product itself emits count, such as its header or the path of its script. When in doubt, a
//! response is content.

mod challenge;
pub mod sign_in;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use encoding_rs::UTF_8;
use regex::bytes::Regex;
use url::Url;
use yearbook_formats::http::Head;
use yearbook_formats::media::Format;

use crate::markup::{Element, TextKind, Token, tokenize};

/// How much of a payload [`detect`] looks at. Every marker stands well within this.
pub const START_BYTES: usize = 32 << 10;

/// A page that stands in for another says little. One with more visible text is content, whatever scripts it loads.
/// The longest, Anubis's explanation of itself, has about 1,500 characters.
const MAX_TEXT_CHARACTERS: usize = 3_000;

/// The hidden field of a form that posts the visitor to an identity provider (SAML's HTTP POST binding).
const SAML_FIELD: &str = "SAMLRequest";

/// A page that refreshes sooner is only a redirect.
const MAX_REFRESH_SECONDS: u8 = 5;

/// Why a response says nothing about the page that was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interception {
    /// A challenge or a block page of the named bot protection.
    Challenge(&'static str),
    /// The visitor is sent to a sign-in page or an identity provider.
    SignIn,
    /// A proxy or a captive portal answered with an error of its own.
    ProxyError,
}

/// Whether the response to `url` is an interception. `start` is the beginning of the decoded payload, and may be empty.
pub fn detect(url: &Url, head: &Head, start: &[u8]) -> Option<Interception> {
    if let Some(vendor) = challenge::by_head(head) {
        return Some(Interception::Challenge(vendor));
    }
    if is_proxy_error(head) {
        return Some(Interception::ProxyError);
    }
    match head.redirect_target(url) {
        Some(target) => challenge::by_redirect(url, &target)
            .map(Interception::Challenge)
            .or_else(|| sign_in::is_redirect_to_sign_in(url, head.status, &target).then_some(Interception::SignIn)),
        None => by_markup(url, head, &start[..start.len().min(START_BYTES)]),
    }
}

/// How the owner of a site lets a crawler through the bot protection that [`Interception::Challenge`] names.
pub fn how_to_allow(vendor: &str) -> Option<&'static str> {
    challenge::VENDORS.iter().find(|known| known.name == vendor).map(|known| known.how_to_allow)
}

fn is_proxy_error(head: &Head) -> bool {
    // RFC 9209. With `received-status`, the proxy passes on what the next server answered.
    let reports_its_own_error = |member: &String| {
        let has = |name: &str| member.split(';').skip(1).any(|parameter| parameter.trim_start().starts_with(name));
        has("error=") && !has("received-status=")
    };
    matches!(head.status, 407 | 511)
        || (head.status >= 400
            && (head.fields.bytes("X-Squid-Error").is_some()
                || head.fields.list("Proxy-Status").iter().any(reports_its_own_error)))
}

/// A longer delay is a session's timeout, on a page that has been shown.
fn refreshes_to_sign_in(url: &Url, element: &Element<'_>) -> bool {
    let target = || {
        let is_refresh = element.get("http-equiv")?.eq_ignore_ascii_case("refresh");
        let content = element.get("content").filter(|_| is_refresh)?;
        let (delay, rest) = content.split_once([';', ','])?;
        delay.trim().parse::<u8>().ok().filter(|seconds| *seconds <= MAX_REFRESH_SECONDS)?;
        url.join(rest.split_once('=')?.1.trim().trim_matches(['"', '\''])).ok()
    };
    // It is judged as a permanent redirect is, since a page may have moved to a bare sign-in page.
    target()
        .is_some_and(|target| sign_in::is_redirect_to_sign_in(url, 301, &target) && !sign_in::is_passive_check(&target))
}

/// Most pages have no marker anywhere in their bytes, and are not parsed.
fn by_markup(url: &Url, head: &Head, start: &[u8]) -> Option<Interception> {
    static ANY_MARKER: LazyLock<Regex> = LazyLock::new(|| {
        let markers: Vec<String> = challenge::markup_texts().chain([SAML_FIELD]).map(regex::escape).collect();
        Regex::new(&format!(r#"{}|(?i-u:http-equiv\s*=\s*["']?refresh)"#, markers.join("|")))
            .expect("the markers are escaped")
    });
    let is_html = Format::named(&head.media_type()).unwrap_or_else(|| Format::sniffed(start)) == Format::Html;
    if !is_html || !ANY_MARKER.is_match(start) {
        return None;
    }
    let (mut found, mut characters, mut text) = (None, 0, String::new());
    tokenize(start, UTF_8, |token| {
        match token {
            Token::Start(element) if found.is_none() => {
                let posts_to_a_provider = element.name() == "input"
                    && element.get("name").is_some_and(|name| name == SAML_FIELD)
                    && element.get("type").is_some_and(|kind| kind.eq_ignore_ascii_case("hidden"))
                    && !sign_in::is_sign_in_address(url);
                found = challenge::by_element(url, &element)
                    .map(Interception::Challenge)
                    .or((posts_to_a_provider || refreshes_to_sign_in(url, &element)).then_some(Interception::SignIn));
            }
            Token::Text { source, kind: TextKind::Script, .. } if found.is_none() => {
                found = challenge::by_script(&String::from_utf8_lossy(source)).map(Interception::Challenge);
            }
            Token::Text { source, kind: TextKind::Normal | TextKind::Escapable, .. } => {
                for word in String::from_utf8_lossy(source).split_whitespace() {
                    characters += word.chars().count();
                    text.extend([word, " "]);
                }
            }
            _ => {}
        }
        Ok(())
    })
    .ok()?;
    found
        .or_else(|| challenge::by_text(&text, &String::from_utf8_lossy(start)).map(Interception::Challenge))
        .filter(|_| characters <= MAX_TEXT_CHARACTERS)
}
