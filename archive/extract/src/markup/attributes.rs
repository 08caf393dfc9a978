//! Which attributes of which elements hold URLs, and in what syntax.

use super::relations::role_of_relation;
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
        ("link", "href") => Syntax::Url(role_of_relation(|name| element.get(name).unwrap_or_default())?),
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
        (tag, _) if tag.contains('-') => custom_syntax(name, element)?,
        _ => return None,
    })
}

/// A custom element gives its attributes their meaning, so `src` may also hold a name, or a template for a framework.
fn custom_syntax(name: &str, element: &Element<'_>) -> Option<Syntax> {
    let syntax = match name {
        "src" => Syntax::Url(Role::Resource),
        "poster" => Syntax::Url(Role::Image),
        "href" => Syntax::Url(Role::Link),
        "srcset" => Syntax::Srcset,
        _ => return None,
    };
    let value = element.get(name)?;
    (value.contains(['/', '.', '?']) && !value.contains(['{', '[', '<', '$'])).then_some(syntax)
}
