//! Which URLs each rendering's page loaded, so that a page and its data can be taken down together.

use url::Url;
use yearbook_formats::media::{FileType, Purpose};
use yearbook_formats::surt::surt;
use yearbook_formats::time::Timestamp;

use super::{FIELDS, Snapshot, capture_key};
use crate::error::Result;

/// What a term starts with that leads from a page to what it loaded, and one that leads back.
const FORWARD: char = '>';
const BACK: char = '<';

/// One URL that a page loaded when it was rendered.
#[derive(Clone, Debug)]
pub struct Need {
    /// The page's [`capture_key`].
    pub page: String,
    /// Of the page's capture.
    pub time: Timestamp,
    /// The SURT of what it loaded.
    pub loaded: String,
}

/// Whether a file of this type only dresses a page, and gives it no words.
pub fn is_decoration(media_type: &str, path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    matches!(FileType::claimed(media_type, path), FileType::Image | FileType::Audio | FileType::Video)
        || Purpose::of_media_type(media_type).any(|purpose| purpose == Purpose::Style)
        || (media_type.is_empty() && Purpose::of_extension(extension) == Some(Purpose::Style))
}

pub(super) fn terms<'a>(page: &Url, loaded: &'a [Url]) -> impl Iterator<Item = String> + use<'a> {
    let page = capture_key(page);
    let data = loaded.iter().filter(|url| !is_decoration("", url.path())).map(surt);
    data.flat_map(move |loaded| [format!("{FORWARD}{page} {loaded}"), format!("{BACK}{loaded} {page}")])
}

/// What the terms start with that [`Snapshot::needs_of`] and [`Snapshot::needs_for`] read for a prefix.
pub fn prefixes(prefix: &str) -> [String; 2] {
    [FORWARD, BACK].map(|direction| format!("{direction}{prefix}"))
}

impl Snapshot {
    /// What the pages loaded whose keys start with `prefix`.
    pub fn needs_of(&self, prefix: &str) -> Result<Vec<Need>> {
        self.needs(format!("{FORWARD}{prefix}"), |term| term.rsplit_once(' '))
    }

    /// The pages that loaded a URL whose key starts with `prefix`.
    pub fn needs_for(&self, prefix: &str) -> Result<Vec<Need>> {
        self.needs(format!("{BACK}{prefix}"), |term| term.split_once(' ').map(|(loaded, page)| (page, loaded)))
    }

    fn needs(&self, prefix: String, split: fn(&str) -> Option<(&str, &str)>) -> Result<Vec<Need>> {
        let mut needs = Vec::new();
        for segment in self.segments() {
            segment.each_under(FIELDS.needs, &prefix, |term, documents| {
                let term = String::from_utf8_lossy(&term[1..]);
                let Some((page, loaded)) = split(&term) else { return };
                let need = |document| Need { page: page.into(), time: segment.time(document), loaded: loaded.into() };
                needs.extend(documents.into_iter().map(need));
            })?;
        }
        Ok(needs)
    }
}
