//! What replay changes in a page: each URL, and whatever would keep the page from showing in the archive.

use askama::Template;
use url::Url;
use yearbook_archive::Capture;
use yearbook_archive::markup::{Base, ContentType, Element, Role, Visitor, attribute};

use crate::address::{Modifier, Wanted};

/// The script that tells the banner which capture is showing.
#[derive(Template)]
#[template(path = "replayed_script.html")]
struct Script<'a> {
    capture: &'a Capture,
}

pub struct Rewriter<'a> {
    date: &'a str,
    script: Option<Script<'a>>,
}

impl<'a> Rewriter<'a> {
    pub fn new(wanted: &'a Wanted, capture: &'a Capture) -> Self {
        Self { date: &wanted.date, script: Some(Script { capture }) }
    }
}

impl Visitor for Rewriter<'_> {
    fn url(&mut self, url: &Url, role: Role) -> Option<String> {
        Some(Modifier::for_role(role).path(self.date, url))
    }

    fn element(&mut self, element: &mut Element<'_, '_>, _: &Base) {
        let tag = element.tag_name();
        if let Some(script) = self.script.take_if(|_| !matches!(tag.as_str(), "html" | "head")) {
            element.before(&script.to_string(), ContentType::Html);
        }
        let has = |element: &Element<'_, '_>, name: &str, wanted: &[&str]| {
            attribute(element, name)
                .is_some_and(|value| value.to_ascii_lowercase().split_whitespace().any(|word| wanted.contains(&word)))
        };
        match tag.as_str() {
            // The page's own policies name live hosts, and could hide from the archive which page is asking.
            "meta" if has(element, "http-equiv", &["content-security-policy", "x-dns-prefetch-control"]) => {
                element.remove()
            }
            "meta" if has(element, "name", &["referrer"]) => element.remove(),
            // No Content-Security-Policy stops these from contacting a live server.
            "link" if has(element, "rel", &["preconnect", "dns-prefetch"]) && !has(element, "rel", &["stylesheet"]) => {
                element.remove()
            }
            // A rewritten style sheet no longer has its hash.
            "link" | "script" => element.remove_attribute("integrity"),
            _ => {}
        }
    }
}
