//! The e-mail addresses that Cloudflare obfuscates, and that its script restores in a browser.

use std::io;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::copy;
use crate::markup::{Base, Element, Token, tokenize};

/// In a link, the obfuscated address follows this.
const LINK: &str = "/cdn-cgi/l/email-protection#";

/// Whether a page may have any.
pub fn are_in(page: &[u8]) -> bool {
    static SIGN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("data-cfemail|{LINK}")).expect("the pattern is valid"));
    SIGN.is_match(page)
}

/// Puts back each address, and each `mailto:` link.
pub fn decode(page: &[u8], base: &Base) -> io::Result<Option<Vec<u8>>> {
    let (mut out, mut has_changed) = (Vec::with_capacity(page.len()), false);
    // The address that the next text stands for, if that is a placeholder.
    let mut awaited: Option<String> = None;
    tokenize(page, base.charset, |token| match token {
        Token::Start(mut element) => {
            let address = address_of(&element);
            if let Some(address) = &address {
                has_changed = true;
                element.set("href", format!("mailto:{}", address.replace(|c: char| !c.is_ascii(), "")));
            }
            awaited = address.or(awaited.take());
            element.write(&mut out)
        }
        Token::Text { source, .. } if awaited.is_some() && is_a_placeholder(source) => {
            let address = awaited.take().unwrap_or_default();
            // Character references are right in any charset.
            let shown = address.chars().take_while(|&c| c != '?');
            out.extend(shown.flat_map(|c| format!("&#{};", u32::from(c)).into_bytes()));
            Ok(())
        }
        token => {
            awaited.take_if(|_| matches!(token, Token::End { .. }));
            copy(token, &mut out)
        }
    })?;
    Ok(has_changed.then_some(out))
}

/// It is hexadecimal. The first byte is a key that changes with each request, and is XORed with the others.
fn address_of(element: &Element<'_>) -> Option<String> {
    let linked = || Some(element.get("href")?.split_once(LINK)?.1.to_string());
    let digits = element.get("data-cfemail").map(String::from).or_else(linked)?;
    let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    let bytes = digits.trim().as_bytes().chunks(2).map(byte).collect::<Option<Vec<u8>>>()?;
    let (key, rest) = bytes.split_first().filter(|(_, rest)| !rest.is_empty())?;
    let address = String::from_utf8(rest.iter().map(|byte| byte ^ key).collect()).ok()?;
    // A site may have hidden it behind character references already.
    Some(htmlize::unescape(address).into_owned())
}

/// Whether it is `[email protected]`, with any kind of space.
fn is_a_placeholder(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    text.starts_with(b"[email") && text.ends_with(b"protected]")
}
