//! URLs in sitemaps, feeds and other XML.

use yearbook_extract::markup::Base;

use super::xml_elements::walk;
use super::{Discovery, anchor, dash};
use crate::model::candidate::Hop;

pub fn read(xml: &str, base: &Base, found: &mut Discovery) {
    if xml[..xml.floor_char_boundary(4096)].contains("<MPD") {
        return dash::read(xml, base, found);
    }
    walk(xml, |around, element| {
        let parent = around.last().map_or("", |parent| parent.name.as_str());
        let (text, attribute) = (element.text.trim(), |name| element.get(name).unwrap_or_default());
        let (reference, hop) = match (parent, element.name.as_str()) {
            ("sitemap", "loc") => (text, Hop::Sitemap),
            ("image", "loc" | "url") | (_, "thumbnail_loc" | "content_loc" | "icon" | "logo") => (text, Hop::Embed),
            (_, "loc" | "comments") if text.contains('/') => (text, Hop::Link),
            (_, "link") if matches!(attribute("rel"), "edit" | "edit-media" | "hub") => return,
            (_, "link") if attribute("rel") == "enclosure" => (attribute("href"), Hop::Embed),
            (_, "link") => (element.get("href").unwrap_or(text), Hop::Link),
            (_, "guid") if attribute("ispermalink") != "false" && text.starts_with("http") => (text, Hop::Guess),
            (_, "enclosure" | "content" | "thumbnail") if element.get("url").is_some() => {
                (attribute("url"), Hop::Embed)
            }
            (_, "xml-stylesheet" | "image" | "ref") => (attribute("href"), Hop::Embed),
            (_, "description" | "encoded" | "content" | "summary") if text.contains('<') => {
                return anchor::read_fragment(text, base, found, |_, hop| Some(hop));
            }
            _ => return,
        };
        found.resolve(base, reference, hop);
    });
}

/// A sitemap can also be a URL on each line.
pub fn read_plain_sitemap(text: &str, base: &Base, found: &mut Discovery) {
    text.lines()
        .map(str::trim)
        .filter(|line| line.starts_with("http"))
        .for_each(|line| found.resolve(base, line, Hop::Link));
}
