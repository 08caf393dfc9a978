//! The alternates for machines that a page's own scripts use, as in `fetch(document.querySelector("link[type*=json]").href)`.

use url::Url;
use yearbook_extract::markup::Element;

use super::Discovery;
use crate::model::candidate::Hop;

/// Bounds the work of matching each selector against each element.
const MAX_KEPT: usize = 64;

/// Pairs of a name and a value: an element's attributes, or what a selector asks of them.
type Attributes = Vec<(String, String)>;

/// Follows a walk, and notes the `<link>` elements that scripts can select.
#[derive(Default)]
pub struct Alternates {
    /// Those of the start tag under way, if it is a `<link>`.
    current: Attributes,
    elements: Vec<(Url, Attributes)>,
    selectors: Vec<Attributes>,
}

impl Alternates {
    /// For every start tag.
    pub fn element(&mut self, element: &Element<'_>) {
        self.current.clear();
        if element.name() == "link" {
            self.current.extend(element.attributes().map(|(name, value)| (name.into(), value().into())));
        }
    }

    /// The start tag under way names this URL for machines.
    pub fn link(&mut self, url: &Url) {
        if self.elements.len() < MAX_KEPT {
            self.elements.push((url.clone(), std::mem::take(&mut self.current)));
        }
    }

    /// Notes the selectors of the form `link[name=value][…]` in a script.
    pub fn script(&mut self, source: &str) {
        let room = MAX_KEPT - self.selectors.len();
        let selectors = source.split("link[").skip(1).map(conditions).filter(|own| !own.is_empty());
        self.selectors.extend(selectors.take(room));
    }

    /// Makes ordinary links of those that are selected. An id has no other use on such an element, so it counts even
    /// when the script is in another file.
    pub fn finish(self, found: &mut Discovery) {
        for (url, attributes) in &self.elements {
            let meets = |(name, part): &(String, String)| {
                attributes.iter().any(|(own, value)| own == name && value.contains(part))
            };
            if attributes.iter().any(|(name, _)| name == "id") || self.selectors.iter().any(|own| own.iter().all(meets))
            {
                found.add(url, Hop::Link);
            }
        }
    }
}

/// `source` starts within the first bracket. Every operator is taken for "contains".
fn conditions(source: &str) -> Attributes {
    let pieces: Vec<&str> = source.split(']').take(4).collect();
    let inner = pieces.iter().take(1).copied().chain(pieces.iter().skip(1).map_while(|piece| piece.strip_prefix('[')));
    let trimmed = |text: &str| text.trim_matches([' ', '"', '\'', '\\', '*', '^', '$', '~', '|']).to_owned();
    inner.filter_map(|own| own.split_once('=')).map(|(name, value)| (trimmed(name), trimmed(value))).collect()
}
