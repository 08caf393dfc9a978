//! Which attributes of which elements hold URLs, and in what syntax.

use super::{Element, Role};

#[derive(Clone, Copy, Debug)]
pub enum Syntax {
    Url(Role),
    Srcset,
    Css,
    Refresh,
    Html,
}

pub fn syntax(name: &str, element: &Element<'_>) -> Option<Syntax> {
    let says = |name: &str, value: &str| element.get(name).is_some_and(|own| own.trim().eq_ignore_ascii_case(value));
    Some(match (element.name(), name) {
        (_, "style" | "fill" | "stroke" | "filter" | "mask" | "clip-path" | "cursor") => Syntax::Css,
        ("base", "href") => Syntax::Url(Role::Base),
        ("a" | "area", "href" | "xlink:href") | ("blockquote" | "q" | "ins" | "del", "cite") => Syntax::Url(Role::Link),
        ("img" | "frame" | "iframe", "longdesc") => Syntax::Url(Role::Link),
        ("link", "href") => {
            let value = |name| element.get(name).unwrap_or_default();
            Syntax::Url(role_of_relation(&value("rel"), &value("as"))?)
        }
        ("form", "action") | ("button" | "input", "formaction") => Syntax::Url(Role::Form),
        ("frame" | "iframe" | "layer" | "ilayer", "src") => Syntax::Url(Role::Frame),
        ("iframe", "srcdoc") => Syntax::Html,
        ("script", "src" | "href" | "xlink:href") => Syntax::Url(Role::Script),
        ("img" | "image" | "input", "src") | ("img", "lowsrc" | "dynsrc") | ("video", "poster") => {
            Syntax::Url(Role::Image)
        }
        ("image" | "feimage" | "use", "href" | "xlink:href") => Syntax::Url(Role::Image),
        ("body" | "table" | "thead" | "tbody" | "tfoot" | "tr" | "td" | "th", "background") => Syntax::Url(Role::Image),
        ("img" | "source", "srcset") | ("link", "imagesrcset") => Syntax::Srcset,
        ("audio" | "video" | "source" | "track" | "embed" | "bgsound", "src") | ("object", "data") => {
            Syntax::Url(Role::Resource)
        }
        ("meta", "content") if says("http-equiv", "refresh") => Syntax::Refresh,
        _ => return None,
    })
}

/// The role of a `<link>` or of a `Link` header, from its `rel` and `as`. `None` if it names a server, not a file.
pub fn role_of_relation(relations: &str, destination: &str) -> Option<Role> {
    let relations = relations.to_ascii_lowercase();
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
    } else if has(&["dns-prefetch", "preconnect", "pingback", "webmention", "edituri"]) {
        return None;
    } else {
        Role::Link
    })
}
