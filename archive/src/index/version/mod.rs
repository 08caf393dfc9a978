//! A version: which of a page's words are its own, and the id that follows from them.

mod document;
mod hashes;
mod stored;

use std::collections::BTreeSet;

use url::Url;
use yearbook_extract::text::{Link, Prominence, Text};
use yearbook_formats::digest::{Sha1, fingerprint};
use yearbook_formats::media::FileType;

use super::templates::BlockRole;
use super::terms::{link_key, node_name};
use crate::store::capture::Template;
pub use document::words_by_field;
use hashes::{main_hash, unshown_hashes, without_tokens};
pub use stored::StoredVersion;

/// One of the distinct texts that a URL has had, without the blocks that it shares with its site.
///
/// The high half of its id stands for the text. The low half also stands for where the page's links lead, tokens
/// aside, for its canonical URL and for the shared blocks that it carries, so that searches are true of each capture: a text whose links
/// have moved is indexed again, and is still counted as one.
pub struct Version {
    pub id: u64,
    text_hash: u64,
    whole_hash: u64,
    core_hash: Option<u64>,
    /// Those by which a rule may know its plain markup.
    unshown_hashes: Vec<u64>,
    /// `None` for a card.
    main_hash: Option<u64>,
    canonical: Option<u64>,
    pub text: Text,
    /// The id and the role of each of the text's blocks.
    pub blocks: Vec<(u64, BlockRole)>,
    /// The words of those that it carries, and of its breadcrumbs, and the addresses behind its links.
    carried: String,
}

impl Version {
    pub fn new(url: &Url, mut text: Text, payload: &Sha1, blocks: Vec<(u64, BlockRole)>) -> Self {
        let (whole_hash, core_hash) = (text.former_hash.unwrap_or_else(|| text.hash(payload)), text.core_hash());
        let unshown_hashes = unshown_hashes(&text, payload, &blocks);
        text.unshown = None;
        let carried = text.words_of(|block| matches!(blocks[block].1, BlockRole::Carried | BlockRole::Breadcrumbs));
        let repeated = text.words_of(|block| blocks[block].1 == BlockRole::Repeated);
        text.remove_blocks(|block| blocks[block].1 != BlockRole::Own);
        text.links.truncate(if text.is_a_card { 0 } else { usize::MAX });
        text.links.retain(|link| role_of(link, &blocks) != BlockRole::Shared || !is_navigation(url, link));

        let text_hash = text.hash(payload);
        let main_hash = (!text.is_a_card).then(|| main_hash(&text, text_hash));
        let canonical = text.canonical.as_ref().filter(|own| *own != url && !text.is_a_card).map(link_key);
        text.asides = [text.asides, repeated].join("\n").trim().into();
        let carried = [&*carried, &text.addresses].join("\n").trim().into();
        let own = fingerprint(&[url.as_str().as_bytes(), &text_hash.to_le_bytes()]);
        let lasting = text.links.iter().filter(|link| link.is_followed || link.picture == Some(Prominence::Content));
        let targets: BTreeSet<String> = lasting.map(|link| without_tokens(&link.target)).collect();
        let ids = blocks.iter().filter(|(_, role)| *role != BlockRole::Shared).map(|&(id, role)| id ^ role as u64);
        let outline: Vec<u8> =
            ids.chain([core_hash, main_hash, canonical].into_iter().flatten()).flat_map(u64::to_le_bytes).collect();
        let rest = fingerprint(
            &targets.iter().map(String::as_bytes).chain([&outline[..], text.addresses.as_bytes()]).collect::<Vec<_>>(),
        );
        Self {
            id: own ^ (rest >> 32),
            text_hash,
            whole_hash,
            core_hash,
            unshown_hashes,
            main_hash,
            canonical,
            text,
            blocks,
            carried,
        }
    }

    /// About how much memory it takes. It is never 0.
    pub fn bytes(&self) -> u64 {
        const LINK_BYTES: usize = 300;
        let words = self.text.body.len() + self.text.asides.len() + self.carried.len();
        (size_of::<Self>() + words + self.text.links.len() * LINK_BYTES) as u64
    }

    /// The ids of the blocks that other pages have too, in order.
    pub fn shared_blocks(&self) -> Vec<u64> {
        let shared = self.blocks.iter().filter(|(_, role)| !matches!(role, BlockRole::Own | BlockRole::Breadcrumbs));
        shared.map(|(id, _)| *id).collect()
    }

    /// That of the capture that it was made from.
    pub fn template(&self) -> Option<Template> {
        let blocks = Some(self.shared_blocks()).filter(|blocks| !blocks.is_empty())?;
        let mut id = fingerprint(&[&Vec::from_iter(blocks.iter().flat_map(|id| id.to_le_bytes()))]).to_be_bytes();
        id[0] = blocks.len().try_into().unwrap_or(u8::MAX);
        Some(Template { id: u64::from_be_bytes(id), whole_hash: self.whole_hash })
    }
}

/// A link is the page's own if it is so in any place.
fn role_of(link: &Link, blocks: &[(u64, BlockRole)]) -> BlockRole {
    let roles = link.blocks.iter().map(|block| block.map_or(BlockRole::Own, |block| blocks[block].1));
    roles.min().unwrap_or(BlockRole::Own)
}

/// Whether it leads to another page of the same site. Links to documents and to other hosts stay with every page: those
/// seldom change, and people ask who links to them.
fn is_navigation(url: &Url, link: &Link) -> bool {
    let [own, other] = [url, &link.target].map(|end| node_name(end.host_str().unwrap_or_default()));
    own == other && link.picture.is_none() && !FileType::claimed("", link.target.path()).is_document()
}
