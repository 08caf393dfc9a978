//! Which parts of a page are its menus and footers, by what its markup calls them.

use crate::markup::Element;

const ROLES: [&str; 7] = ["navigation", "contentinfo", "banner", "complementary", "search", "menu", "menubar"];
/// A class or id names an aside if a part of it ends in one of these, and none is among `QUALIFIERS`.
const NAMES: [&str; 8] = ["nav", "navbar", "navigation", "menu", "footer", "sidebar", "breadcrumb", "breadcrumbs"];
/// Any other header is that of an article or a box.
const HEADERS: [&str; 5] = ["header", "page-header", "site-header", "masthead", "logo"];
/// `has-sidebar` is what stands beside one.
const QUALIFIERS: [&str; 10] = ["has", "with", "without", "no", "for", "content", "layout", "open", "one", "two"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Region {
    #[default]
    Unmarked,
    Content,
    Aside,
    /// An aside by its class or id alone, which could be a wrapper round everything.
    Named,
}

impl Region {
    /// The region that an element starts within this one, if it starts any.
    pub fn started_by(self, element: &Element<'_>) -> Option<Self> {
        match element.name() {
            "main" => return Some(Self::Content),
            "article" if self == Self::Unmarked => return Some(Self::Content),
            "nav" | "footer" | "aside" | "select" => return Some(Self::Aside),
            "header" if self != Self::Content => return Some(Self::Aside),
            "div" | "section" | "ul" | "ol" | "table" | "td" | "form" if element.attributes().next().is_some() => {}
            _ => return None,
        }
        let value = |name| element.get(name).unwrap_or_default().to_ascii_lowercase();
        match value("role").trim() {
            "main" => Some(Self::Content),
            role if ROLES.contains(&role) => Some(Self::Aside),
            _ if self == Self::Aside => None,
            _ => ["id", "class"]
                .map(value)
                .iter()
                .flat_map(|names| names.split_whitespace())
                .any(|name| names_an_aside(name) || (self != Self::Content && HEADERS.contains(&name)))
                .then_some(Self::Named),
        }
    }

    pub fn is_aside(self) -> bool {
        matches!(self, Self::Aside | Self::Named)
    }
}

fn names_an_aside(name: &str) -> bool {
    let mut parts = name.split(['-', '_']);
    parts.clone().any(|part| NAMES.iter().any(|own| part.ends_with(own)))
        && !parts.any(|part| QUALIFIERS.contains(&part))
}
