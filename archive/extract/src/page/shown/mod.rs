//! Rewrites a page's markup to what a reader is shown, so that the reader of text needs no tree and runs no script.

mod addresses;
mod noscript;
mod shadow;

use std::borrow::Cow;
use std::io;
use std::sync::LazyLock;

use regex::bytes::RegexSet;

use crate::markup::{Base, Token};

/// A page whose markup is not all that it shows.
pub struct Shown {
    pub markup: Vec<u8>,
    pub has_shadow_roots: bool,
}

/// `None` if the page shows just what its markup says, as most do.
pub fn rewrite(page: &[u8], base: &Base) -> Option<Shown> {
    static SIGNS: LazyLock<RegexSet> = LazyLock::new(|| {
        let signs = ["(?i-u)<noscript", "data-cfemail|/cdn-cgi/l/email-protection", "(?i-u)shadowroot"];
        RegexSet::new(signs).expect("the patterns are valid")
    });
    let steps: [Step; 3] = [noscript::unwrap, addresses::decode, shadow::flatten];
    let (mut markup, mut has_shadow_roots) = (Cow::Borrowed(page), false);
    for step in SIGNS.matches(page).iter() {
        // Markup that cannot be parsed is reported when its text is read.
        if let Ok(Some(rewritten)) = steps[step](&markup, base) {
            (markup, has_shadow_roots) = (Cow::Owned(rewritten), step == steps.len() - 1);
        }
    }
    match markup {
        Cow::Owned(markup) => Some(Shown { markup, has_shadow_roots }),
        Cow::Borrowed(_) => None,
    }
}

/// It gives `None` if it has nothing to change.
type Step = fn(&[u8], &Base) -> io::Result<Option<Vec<u8>>>;

/// Adds a token as the page has it.
fn copy(token: Token<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    match token {
        Token::Start(element) => return element.write(out),
        Token::End { source, .. } | Token::Text { source, .. } | Token::Other(source) => out.extend_from_slice(source),
    }
    Ok(())
}

#[cfg(test)]
mod tests;
