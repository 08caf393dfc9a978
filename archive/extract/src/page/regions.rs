//! Which parts of a page are its menus and footers, by what its markup calls them.

use crate::markup::Element;

/// A class or id names a menu if a part of it ends in one of these, and none is among `QUALIFIERS`.
const MENUS: [&str; 4] = ["nav", "navbar", "navigation", "menu"];
/// Any other header is that of an article or a box.
const HEADERS: [&str; 5] = ["header", "page-header", "site-header", "masthead", "logo"];
/// `has-sidebar` is what stands beside one.
const QUALIFIERS: [&str; 10] = ["has", "with", "without", "no", "for", "content", "layout", "open", "one", "two"];
/// What themes without landmarks call their main content.
const CONTENTS: [&str; 7] = ["content", "main", "main-content", "maincontent", "page-content", "entry-content", "post"];

/// What an element says that it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Landmark {
    pub kind: LandmarkKind,
    /// Only its class or id says so, and it could be a wrapper round everything.
    pub is_only_named: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LandmarkKind {
    Main,
    Article,
    /// Of the site, or of an article.
    Header,
    Footer,
    Menu,
    Breadcrumbs,
    Sidebar,
}

impl Landmark {
    pub fn of(element: &Element<'_>) -> Option<Self> {
        use LandmarkKind::{Article, Breadcrumbs, Footer, Header, Main, Menu, Sidebar};
        let value = |name| element.get(name).unwrap_or_default().to_ascii_lowercase();
        let kind = match element.name() {
            "main" => Main,
            "article" => Article,
            "header" => Header,
            "footer" => Footer,
            "nav" if ["aria-label", "class", "id"].iter().any(|name| value(name).contains("breadcrumb")) => Breadcrumbs,
            "nav" | "select" => Menu,
            "aside" => Sidebar,
            "div" | "section" | "ul" | "ol" | "table" | "td" | "form" if element.attributes().next().is_some() => {
                match value("role").trim() {
                    "main" => Main,
                    "contentinfo" => Footer,
                    "navigation" | "banner" | "search" | "menu" | "menubar" => Menu,
                    "complementary" => Sidebar,
                    _ => return Self::named(&["id", "class"].map(value)),
                }
            }
            _ => return None,
        };
        Some(Self { kind, is_only_named: false })
    }

    fn named(values: &[String]) -> Option<Self> {
        let names = || values.iter().flat_map(|names| names.split_whitespace());
        let has = |endings: &[&str]| {
            names().any(|name| {
                let mut parts = name.split(['-', '_']);
                parts.clone().any(|part| endings.iter().any(|own| part.ends_with(own)))
                    && !parts.any(|part| QUALIFIERS.contains(&part))
            })
        };
        let kind = match () {
            () if has(&["sidebar"]) => LandmarkKind::Sidebar,
            () if has(&["breadcrumb", "breadcrumbs"]) => LandmarkKind::Breadcrumbs,
            () if has(&MENUS) => LandmarkKind::Menu,
            () if has(&["footer"]) => LandmarkKind::Footer,
            () if names().any(|name| HEADERS.contains(&name)) => LandmarkKind::Header,
            () if names().any(|name| CONTENTS.contains(&name)) => LandmarkKind::Main,
            () => return None,
        };
        Some(Self { kind, is_only_named: true })
    }
}

/// Decides how much a line's words count in a search.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Region {
    #[default]
    Unmarked,
    Content,
    Aside,
    /// An aside by its class or id alone.
    Named,
}

impl Region {
    /// The region that a landmark starts within this one, if it starts any.
    pub fn started_by(self, Landmark { kind, is_only_named }: Landmark) -> Option<Self> {
        match kind {
            LandmarkKind::Main => (!is_only_named).then_some(Self::Content),
            LandmarkKind::Article => (self == Self::Unmarked).then_some(Self::Content),
            LandmarkKind::Header if self == Self::Content => None,
            _ if is_only_named => (self != Self::Aside).then_some(Self::Named),
            _ => Some(Self::Aside),
        }
    }

    pub fn is_aside(self) -> bool {
        matches!(self, Self::Aside | Self::Named)
    }
}
