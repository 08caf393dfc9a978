//! What an element means for the text within it.

use crate::markup::Element;

/// Whether an element can stand inside a block. All others start a new line.
#[rustfmt::skip]
pub fn is_inline(tag: &str) -> bool {
    matches!(tag, "br" | "a" | "span" | "code" | "em" | "strong" | "b" | "i" | "abbr" | "acronym" | "bdi" | "bdo" | "big"
        | "cite" | "data" | "del" | "dfn" | "font" | "ins" | "kbd" | "mark" | "s" | "samp" | "small" | "time" | "tt" | "u"
        | "var" | "wbr" | "sub" | "ruby" | "rb" | "rt" | "rp" | "sup" | "strike")
}

/// What a reader does not see, and the readings that stand above Chinese characters.
pub fn is_unseen(tag: &str) -> bool {
    matches!(tag, "template" | "script" | "style" | "rt" | "rp")
}

/// Whether it is an element in which the common frameworks draw an application.
pub fn is_a_mount(element: &Element<'_>) -> bool {
    let is_usual =
        |id: &str| matches!(id.trim_start_matches('_'), "root" | "app" | "next" | "nuxt" | "gatsby" | "svelte");
    element.name().ends_with("-root") || (element.name() == "div" && element.get("id").is_some_and(|id| is_usual(&id)))
}

/// As far as the element itself says. A style sheet can hide more.
pub fn is_hidden(element: &Element<'_>) -> bool {
    let hides = |style: &str| {
        style.to_ascii_lowercase().replace(' ', "").split(';').any(|rule| rule.starts_with("display:none"))
    };
    element.attributes().any(|(name, value)| name == "hidden" || (name == "style" && hides(&value())))
}
