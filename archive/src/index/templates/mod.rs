//! Site templates: the menus, sidebars and footers that many pages of a host share.
//!
//! A [block](yearbook_extract::text::blocks) is its page's own until enough pages have it (`learning`). From then on
//! it is the template's, on the earlier pages too: it is no part of their versions, and one page carries its words in
//! the index. A capture keeps only a [`Template`](crate::store::capture::Template), which names its shared blocks.
//! A page that gains or loses one has still changed, unless the pages around it did the same (`site_wide`).

mod learning;
mod site_wide;

use tantivy::{TantivyDocument, Term};
use url::Url;
use yearbook_extract::text::blocks::Block;
use yearbook_formats::digest::fingerprint;

use super::{FIELDS, Snapshot, node_name};
use crate::error::Result;
pub(super) use learning::{BlockRole, Learner};
pub use site_wide::BlockChange;
pub(super) use site_wide::Neighbours;

/// Identifies a block within its host. The lowest bit is left for [`HOME`].
pub fn block_id(url: &Url, block: &Block) -> u64 {
    let (host, port) = (node_name(url.host_str().unwrap_or_default()), url.port().unwrap_or_default());
    let own = fingerprint(&[
        host.as_bytes(),
        &port.to_le_bytes(),
        &block.fingerprint.to_le_bytes(),
        &[block.likelihood as u8],
    ]);
    own & !HOME
}

/// Set in the term of a block that a home page has as its own.
pub(super) const HOME: u64 = 1;

/// Whether it is the front page of its host.
pub(super) fn is_a_home_page(url: &Url) -> bool {
    let name = url.path().trim_start_matches('/');
    let stem = name.split_once('.').filter(|_| !name.contains('/')).map_or(name, |(stem, _)| stem);
    url.query().is_none() && ["", "index", "default", "home"].iter().any(|own| stem.eq_ignore_ascii_case(own))
}

/// The document that lists a template's blocks. It holds no words, and is what marks those blocks as shared.
pub(super) fn document(id: u64, blocks: &[u64]) -> TantivyDocument {
    let mut document = tantivy::doc!(FIELDS.template_id => id);
    blocks.iter().for_each(|&block| document.add_u64(FIELDS.shared_blocks, block));
    document
}

impl Snapshot {
    /// The ids of a template's blocks, or `None` if there is no such template.
    pub fn blocks_of(&self, template: u64) -> Result<Option<Vec<u64>>> {
        let found = self.first_with(&Term::from_field_u64(FIELDS.template_id, template))?;
        Ok(found.map(|(segment, document)| segment.shared_blocks.values_for_doc(document).collect()))
    }
}
