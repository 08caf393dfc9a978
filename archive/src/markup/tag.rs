//! The names in a start tag. lol_html decodes and copies one each time that it is asked, so they are read once.

use super::{Element, attribute};

/// All in lower case, and as they stood before any change.
#[derive(Default)]
pub struct Tag {
    pub name: String,
    pub attributes: Vec<String>,
}

impl Tag {
    pub(crate) fn read(&mut self, element: &Element<'_, '_>) {
        self.name = element.tag_name();
        self.attributes.clear();
        self.attributes.extend(element.attributes().iter().map(|attribute| attribute.name()));
    }

    pub fn has(&self, name: &str) -> bool {
        self.attributes.iter().any(|own| own == name)
    }

    /// The same as [`attribute`], and quick if there is none.
    pub fn value(&self, element: &Element<'_, '_>, name: &str) -> Option<String> {
        self.has(name).then(|| attribute(element, name))?
    }
}
