//! Rewrites a page's markup to what a reader is shown, so that the reader of text needs no tree and runs no script.

mod addresses;
mod noscript;
mod shadow;

use std::borrow::Cow;
use std::io;

use crate::markup::{Base, Token};

/// A page whose markup is not all that it shows.
pub struct Shown {
    pub markup: Vec<u8>,
    pub has_shadow_roots: bool,
}

/// What the reading of a page's plain markup shows to need rewriting. Most pages need none, and so are parsed once.
#[derive(Default)]
pub struct Signs {
    noscripts: noscript::Finder,
    has_noscript_content: bool,
    has_shadow_roots: bool,
}

impl Signs {
    /// Takes the page's next token.
    pub fn note(&mut self, token: &Token<'_>, base: &Base) {
        self.has_noscript_content = self.has_noscript_content || self.noscripts.content_at(token, base).is_some();
        self.has_shadow_roots |= matches!(token, Token::Start(element) if shadow::declares_a_root(element));
    }
}

/// `None` if the page shows just what its markup says.
pub fn rewrite(page: &[u8], base: &Base, signs: &Signs) -> Option<Shown> {
    let steps: [(bool, Step); 3] = [
        (signs.has_noscript_content, noscript::unwrap),
        (addresses::are_in(page), addresses::decode),
        (signs.has_shadow_roots, shadow::flatten),
    ];
    let (mut markup, mut has_shadow_roots) = (Cow::Borrowed(page), false);
    for (position, (_, step)) in steps.iter().enumerate().filter(|(_, (is_needed, _))| *is_needed) {
        // Markup that cannot be parsed is reported when its text is read.
        if let Ok(Some(rewritten)) = step(&markup, base) {
            (markup, has_shadow_roots) = (Cow::Owned(rewritten), position == steps.len() - 1);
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
