//! Site templates: the menus, sidebars and footers that many pages of a host share.
//!
//! A [block](yearbook_extract::text::blocks) is its page's own until enough pages have it (`learning`). From then on
//! it is the template's, on the earlier pages too: it is no part of their versions, and a home page holds its words in
//! the index (`carriers`). A capture keeps only a [`Template`](crate::store::capture::Template), which names its shared blocks.
//! A page that gains or loses one has still changed, unless the pages around it did the same (`site_wide`).

mod carriers;
mod learning;
mod site_wide;

use tantivy::{TantivyDocument, Term};
use url::Url;
use yearbook_extract::text::blocks::Block;
use yearbook_formats::digest::fingerprint;

use super::{FIELDS, Snapshot, node_name};
use crate::error::Result;
pub(super) use learning::{BlockRole, Learner, Sighting};
pub use site_wide::BlockChange;
pub(super) use site_wide::Neighbours;

/// Identifies a block within its host.
pub fn block_id(url: &Url, block: &Block) -> u64 {
    let (host, port) = (node_name(url.host_str().unwrap_or_default()), url.port().unwrap_or_default());
    fingerprint(&[host.as_bytes(), &port.to_le_bytes(), &block.fingerprint.to_le_bytes(), &[block.likelihood as u8]])
}

/// The folder whose front page a URL would be, without its last slash.
fn folder_of(url: &Url) -> Option<&str> {
    let (folder, name) = url.path().rsplit_once('/').filter(|_| url.query().is_none())?;
    let stem = name.split('.').next().unwrap_or_default();
    let is_an_index = ["", "index", "default", "home"].iter().any(|own| stem.eq_ignore_ascii_case(own));
    Some(if is_an_index { folder } else { url.path() })
}

/// Whether it is the front page of its host.
fn is_a_home_page(url: &Url) -> bool {
    folder_of(url) == Some("")
}

/// Whether it is the front page of a folder that holds another page.
fn is_above(url: &Url, other: &Url) -> bool {
    let rest = folder_of(url).and_then(|folder| other.path().strip_prefix(folder));
    rest.is_some_and(|rest| rest.starts_with('/') || rest.is_empty()) && folder_of(other) != folder_of(url)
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
