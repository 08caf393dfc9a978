//! The small syntaxes that hold URLs: `srcset`, `Refresh` and `Link`. Each walk gives the new value, if it changed.

use std::ops::Range;

use url::Url;

use super::relations::role_of_relation;
use super::{Base, Role, Splice, Visitor};

/// The first place at or after `from` where `stop` holds, or the end.
fn scan(text: &str, from: usize, stop: impl Fn(char) -> bool) -> usize {
    text[from..].find(stop).map_or(text.len(), |found| from + found)
}

fn visit_url(splice: &mut Splice<'_>, part: Range<usize>, role: Role, base: &Base, visitor: &mut dyn Visitor) {
    if let Some(new) = base.visit_url(&splice.source[part.clone()], role, visitor) {
        splice.replace(part, &new);
    }
}

/// A URL runs to the next space, so it may hold commas; only those at its end separate it from the next.
pub fn walk_srcset(srcset: &str, base: &Base, visitor: &mut dyn Visitor) -> Option<String> {
    let mut splice = Splice::new(srcset);
    let mut at = 0;
    while at < srcset.len() {
        let start = scan(srcset, at, |c| !c.is_ascii_whitespace() && c != ',');
        let space = scan(srcset, start, |c| c.is_ascii_whitespace());
        let end = start + srcset[start..space].trim_end_matches(',').len();
        visit_url(&mut splice, start..end, Role::Image, base, visitor);
        at = scan(srcset, end, |c| c == ',');
    }
    splice.finish()
}

/// `5; url='next.html'`, where all but the number and the URL is optional.
pub fn walk_refresh(refresh: &str, base: &Base, visitor: &mut dyn Visitor) -> Option<String> {
    let after_delay = scan(refresh, 0, |c| !c.is_ascii_digit() && !matches!(c, '.' | ' '));
    let mut rest = refresh[after_delay..].trim_start_matches([';', ',']).trim_start();
    let named = rest.split_at_checked(3).filter(|(name, _)| name.eq_ignore_ascii_case("url"));
    if let Some(value) = named.and_then(|(_, value)| value.trim_start().strip_prefix('=')) {
        rest = value.trim_start();
    }
    let start = refresh.len() - rest.len();
    let part = match rest.chars().next()? {
        quote @ ('\'' | '"') => start + 1..scan(refresh, start + 1, |c| c == quote),
        _ => start..refresh.len(),
    };
    let mut splice = Splice::new(refresh);
    visit_url(&mut splice, part, Role::Link, base, visitor);
    splice.finish()
}

/// `<a.css>; rel=preload; as=style, <b>; rel=next`
pub fn walk_link_header(links: &str, base: &Base, visitor: &mut dyn Visitor) -> Option<String> {
    let mut splice = Splice::new(links);
    for (place, parameters) in each_link(links) {
        let target = &links[place.clone()];
        let value = |name: &str| if name == "href" { target } else { parameter(parameters, name) }.into();
        if let Some(role) = role_of_relation(value) {
            visit_url(&mut splice, place, role, base, visitor);
        }
    }
    splice.finish()
}

/// The canonical URL that a `Link` header names.
pub fn canonical_in(links: &str, base: &Base) -> Option<Url> {
    let is_canonical = |own: &str| parameter(own, "rel").split(' ').any(|rel| rel.eq_ignore_ascii_case("canonical"));
    each_link(links).find(|(_, parameters)| is_canonical(parameters)).and_then(|(place, _)| base.resolve(&links[place]))
}

/// The place of each URL in a `Link` header, with its parameters.
fn each_link(links: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut open = scan(links, 0, |c| c == '<');
    std::iter::from_fn(move || {
        let (start, close) = (open + 1, scan(links, open, |c| c == '>'));
        open = scan(links, close, |c| c == '<');
        (start <= links.len()).then(|| (start..close, &links[close..open]))
    })
}

fn parameter<'a>(parameters: &'a str, wanted: &str) -> &'a str {
    let mut parameters = parameters.split(';').filter_map(|parameter| parameter.split_once('='));
    let found = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted));
    found.map_or("", |(_, value)| value.trim_matches([' ', '"', ',']))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    type Walk = fn(&str, &Base, &mut dyn Visitor) -> Option<String>;

    fn marked(walk: Walk, value: &str) -> Option<String> {
        let base = Base::new(&"http://campus.test/d/".parse().unwrap());
        walk(value, &base, &mut |url: &Url, role| Some(format!("{role:?}:{}", url.path())))
    }

    #[test]
    fn each_url_is_found_and_the_rest_is_kept() {
        assert_eq!(
            marked(walk_srcset, "w_2,h_2.png 2x,b.png, data:x 3x").unwrap(),
            "Image:/d/w_2,h_2.png 2x,Image:/d/b.png, data:x 3x"
        );
        assert_eq!(marked(walk_refresh, "5; URL = 'a.html' ").unwrap(), "5; URL = 'Link:/d/a.html' ");
        assert_eq!(marked(walk_refresh, "0,urls.html").unwrap(), "0,Link:/d/urls.html");
        assert_eq!(marked(walk_refresh, "30"), None);
        assert_eq!(
            marked(walk_link_header, "<a>; rel=\"preload\"; as=style, <//cdn.test>; rel=preconnect, <b>;rel=next")
                .unwrap(),
            "<Style:/d/a>; rel=\"preload\"; as=style, <//cdn.test>; rel=preconnect, <Link:/d/b>;rel=next"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn any_value_is_left_alone_unless_the_visitor_changes_it(value in "([<>;,='\" é0.]|url|rel|a){0,16}") {
            let base = Base::new(&"http://campus.test/".parse().unwrap());
            for walk in [walk_srcset, walk_refresh, walk_link_header] as [Walk; 3] {
                marked(walk, &value);
                prop_assert_eq!(walk(&value, &base, &mut |_: &Url, _| None), None);
            }
        }
    }
}
