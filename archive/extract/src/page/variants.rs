//! What a page says about its own standing: the URL that stands for it, and whether it is only a card for another.

use url::Url;

use crate::markup::Element;

/// A card has a title, an excerpt and a few controls.
pub const MAX_CARD_WORDS: usize = 150;
/// The classes and ids of what a print view, a reply form or a redirect adds to the main content, or takes from it.
const TRAPPINGS: [&str; 12] = [
    "noprint",
    "no-print",
    "d-print-none",
    "hidden-print",
    "print-only",
    "printonly",
    "printfooter",
    "print-footer",
    "respond",
    "comment-respond",
    "mw-message-box",
    "contentSub",
];
/// Parts of the names of pictures that a theme adds.
const ORNAMENTS: [&str; 10] =
    ["logo", "icon", "print", "banner", "header", "arrow", "sort", "spacer", "button", "pixel"];
/// The usual icons are no wider.
const MAX_ICON_PIXELS: u32 = 48;

fn names(element: &Element<'_>, attribute: &str, wanted: &[&str]) -> bool {
    let is_wanted = |name: &str| wanted.iter().any(|own| own.eq_ignore_ascii_case(name));
    element.get(attribute).is_some_and(|value| value.split_whitespace().any(is_wanted))
}

pub fn is_canonical(link: &Element<'_>) -> bool {
    names(link, "rel", &["canonical"])
}

/// Whether its lines may differ between the variants of one page.
pub fn is_a_trapping(element: &Element<'_>) -> bool {
    matches!(element.name(), "button" | "textarea") || ["class", "id"].iter().any(|own| names(element, own, &TRAPPINGS))
}

/// Whether a link leads to a print view, or from one back to its page.
pub fn switches_the_view(link: &Element<'_>, target: Option<&Url>, canonical: Option<&Url>) -> bool {
    let is_print = |word: &str| ["print", "printable"].iter().any(|own| own.eq_ignore_ascii_case(word));
    // In `/art/print/etching`, it is a subject.
    let is_a_subject = |to: &Url| {
        let folders = Vec::from_iter(to.path().split('/').filter(|name| !name.is_empty()));
        matches!(&folders[..], [_, between @ .., _] if between.iter().any(|name| is_print(name)))
    };
    let asks_for_print = |to: &str| to.split(['/', '?', '&', '=', '.', '(']).any(is_print);
    (target.is_some() && target == canonical)
        || (link.get("href").is_some_and(|to| asks_for_print(&to)) && !target.is_some_and(is_a_subject))
}

/// Whether a picture may differ between the variants of one page.
pub fn is_an_ornament(picture: &Element<'_>, source: &Url) -> bool {
    let name = source.path().rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    ORNAMENTS.iter().any(|own| name.contains(own))
        || picture.get("width").is_some_and(|width| width.parse().is_ok_and(|width: u32| width <= MAX_ICON_PIXELS))
}

/// Whether it is the box that WordPress puts round the card of a post.
pub fn is_a_card(element: &Element<'_>) -> bool {
    names(element, "class", &["wp-embed"])
}

/// Whether it is the kind of URL at which a site serves cards for others to embed.
pub fn asks_for_a_card(url: &Url) -> bool {
    url.path().trim_end_matches('/').ends_with("/embed")
        || url.query_pairs().any(|(name, value)| name == "embed" && !matches!(&*value, "0" | "false" | "no"))
}
