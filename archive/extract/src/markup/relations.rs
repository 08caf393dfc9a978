//! What a `<link>` or a `Link` header is for.

use std::borrow::Cow;

use super::Role;

/// Relations that name an endpoint of a protocol, or another address for the same page.
const FOR_MACHINES: &str = "shortlink shorturl pingback trackback webmention edituri wlwmanifest hub edit edit-media \
    edit-form delete-form service service-desc service-meta api-catalog micropub microsub authorization_endpoint \
    token_endpoint indieauth-metadata profile linkset unapi-server p3pv1 timegate timemap";
/// Parts of the media types that only programs read. Plain XML is not among them, since feeds and sitemaps use it.
const MACHINE_TYPES: &str = "json oembed rdf turtle /n3 n-triples rsd+ wlwmanifest opensearchdescription xrds atomsvc";

/// The role of a `<link>` or of a `Link` header, whose attributes `value` gives. `None` if it names a server, not a file.
pub fn role_of_relation<'a>(value: impl Fn(&str) -> Cow<'a, str>) -> Option<Role> {
    let (relations, destination) = (value("rel").to_ascii_lowercase(), value("as"));
    let destination = destination.as_ref();
    let has = |wanted: &[&str]| relations.split_whitespace().any(|relation| wanted.contains(&relation));
    Some(if has(&["stylesheet"]) {
        Role::Style
    } else if relations.contains("icon") || has(&["apple-touch-startup-image", "image_src"]) {
        Role::Image
    } else if has(&["modulepreload"]) {
        Role::Script
    } else if has(&["preload", "manifest"]) || (has(&["prefetch"]) && !matches!(destination, "" | "document")) {
        match destination {
            "style" => Role::Style,
            "script" => Role::Script,
            "image" => Role::Image,
            _ => Role::Resource,
        }
    } else if has(&["dns-prefetch", "preconnect"]) {
        return None;
    } else if is_for_machines(&relations, &value) {
        Role::ForMachines
    } else {
        Role::Link
    })
}

fn is_for_machines<'a>(relations: &str, value: &impl Fn(&str) -> Cow<'a, str>) -> bool {
    let media_type = value("type").to_ascii_lowercase();
    // A relation that is a URL belongs to one program's own protocol.
    let is_protocol = |relation: &str| {
        FOR_MACHINES.split_whitespace().any(|own| own == relation)
            || relation.contains("://")
            || ["openid", "service.", "vcs-"].iter().any(|start| relation.starts_with(start))
    };
    let has_word = |text: &str, wanted: &[&str]| {
        text.to_ascii_lowercase().split(|c: char| !c.is_ascii_alphabetic()).any(|word| wanted.contains(&word))
    };
    // JSON Feed is often given the general type of JSON.
    let is_named_a_feed = || {
        let names = [value("title"), value("href"), value("type")].join(" ");
        !media_type.contains("oembed") && has_word(&names, &["feed", "rss", "jsonfeed"])
    };
    // RSS 1.0 has no other type than that of RDF. A page's metadata is titled by its format, and a feed by its subject.
    let may_be_rss = || {
        media_type.contains("rdf+xml")
            && has_word(relations, &["alternate"])
            && !has_word(&value("title"), &["rdf", "xml", "metadata", "foaf", "sioc", "ore"])
    };
    let is_a_feed = || is_named_a_feed() || may_be_rss();
    match MACHINE_TYPES.split(' ').any(|part| media_type.contains(part)) {
        true => {
            !is_a_feed() && !relations.split_whitespace().any(|own| matches!(own, "enclosure" | "item" | "prefetch"))
        }
        false => {
            let is_readable = ["pdf", "rss", "atom"].iter().any(|part| media_type.contains(part));
            let mut specific = relations.split_whitespace().filter(|&own| own != "alternate").peekable();
            !is_readable && specific.peek().is_some() && specific.all(is_protocol)
        }
    }
}
