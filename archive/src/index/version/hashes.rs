//! The hashes that tie a version to others: to its variants, and to the rules of earlier erasures.

use std::collections::BTreeSet;

use url::{Position, Url};
use yearbook_extract::text::Text;
use yearbook_formats::digest::{Sha1, fingerprint};

use crate::index::templates::BlockRole;

/// A parameter's value that is shorter is no token.
const TOKEN_CHARS: usize = 10;

/// What a page has in common with its variants. Where its words cannot show that, it takes the very same text.
pub fn main_hash(text: &Text, text_hash: u64) -> u64 {
    let exhibits: BTreeSet<String> = text.main_exhibits().map(without_tokens).collect();
    let words = text.main_hash().unwrap_or(text_hash).to_le_bytes();
    fingerprint(&exhibits.iter().map(String::as_bytes).chain([&words[..]]).collect::<Vec<_>>())
}

/// The hashes of the text of a page's [plain markup](Text::unshown), with its template and without.
pub fn unshown_hashes(text: &Text, payload: &Sha1, blocks: &[(u64, BlockRole)]) -> Vec<u64> {
    let Some(plain) = &text.unshown else { return Vec::new() };
    let is_shared = |block: usize| blocks[block].1 != BlockRole::Own;
    let twins: Vec<Option<usize>> =
        plain.blocks.iter().map(|own| text.blocks.iter().position(|block| block == own)).collect();
    // A block that reads otherwise now has the role of the one in its place, as far as that can be known.
    let mut changed = (0..blocks.len()).filter(|block| !twins.contains(&Some(*block)));
    let guessed: Vec<bool> = twins.iter().map(|twin| twin.or_else(|| changed.next()).is_some_and(is_shared)).collect();
    let mut hashes = vec![plain.hash(payload), plain.hash_without(payload, |block| guessed[block])];
    hashes.extend([false, true].map(|rest| plain.hash_without(payload, |block| twins[block].map_or(rest, is_shared))));
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

/// Session ids and the stamps that defeat caches change with every crawl, and lead to nothing new.
pub fn without_tokens(url: &Url) -> String {
    let is_token = |parameter: &&str| {
        let value = parameter.rsplit('=').next().unwrap_or_default();
        value.len() >= TOKEN_CHARS && value.bytes().filter(u8::is_ascii_digit).count() >= 2
    };
    let parameters = url.query().unwrap_or_default().split('&').filter(|parameter| !is_token(parameter));
    url[..Position::AfterPath].split(';').take(1).chain(parameters).collect::<Vec<_>>().join("&")
}
