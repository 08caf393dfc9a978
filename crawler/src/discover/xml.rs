//! URLs in sitemaps, feeds and other XML.

use quick_xml::events::{BytesStart, Event};
use url::Url;
use yearbook_archive::markup::{self, Base, Role};

use super::{Discovery, dash, hop_for};
use crate::model::candidate::Hop;

/// Elements that lie deeper end the reading.
const MAX_DEPTH: usize = 256;

/// An element whose end has not been read yet.
#[derive(Clone, Default)]
pub struct Open {
    /// In lower case, without its prefix. So are the names of the attributes.
    pub name: String,
    attributes: Vec<(String, String)>,
    pub text: String,
}

impl Open {
    fn new(tag: &BytesStart<'_>) -> Self {
        let local = |name: &str| name.rsplit(':').next().unwrap_or_default().to_ascii_lowercase();
        let mut attributes = tag.attributes();
        let attributes = attributes
            .with_checks(false)
            .flatten()
            .map(|attribute| (local(attribute.key.as_ref()), unescaped(&attribute.value)));
        Self { name: local(tag.name().as_ref()), attributes: attributes.collect(), text: String::new() }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }
}

fn unescaped(text: &str) -> String {
    quick_xml::escape::unescape(text).map_or_else(|_| text.into(), String::from)
}

/// Calls `closed` at the end of each element, with those that it lies in. Reading stops quietly at a syntax error.
pub fn walk(xml: &str, mut closed: impl FnMut(&[Open], &Open)) {
    let mut reader = quick_xml::Reader::from_str(xml);
    (
        reader.config_mut().expand_empty_elements,
        reader.config_mut().check_end_names,
        reader.config_mut().allow_dangling_amp,
    ) = (true, false, true);
    let mut open: Vec<Open> = Vec::new();
    while open.len() < MAX_DEPTH {
        let text = match reader.read_event() {
            Ok(Event::Text(text)) => text.to_string(),
            Ok(Event::CData(text)) => text.to_string(),
            Ok(Event::GeneralRef(name)) => unescaped(&format!("&{};", &*name)),
            Ok(Event::Start(tag)) => {
                open.push(Open::new(&tag));
                continue;
            }
            Ok(Event::End(_)) => {
                open.pop().inspect(|element| closed(&open, element));
                continue;
            }
            Ok(Event::PI(instruction)) => {
                closed(&open, &Open::new(&BytesStart::from_content(&*instruction, instruction.target().len())));
                continue;
            }
            Ok(Event::Eof) | Err(_) => return,
            Ok(_) => continue,
        };
        if let Some(element) = open.last_mut() {
            element.text += &text;
        }
    }
}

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
                let mut note = |url: &Url, role: Role| hop_for(role).and_then(|hop| found.add(url, hop)).and(None);
                return drop(markup::walk_fragment(text, base, &mut note));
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
