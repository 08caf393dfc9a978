//! Knows what only programs read by its content, since servers often send it as a page or as plain text.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

/// A stream of data shows what it is within so many rows, and prose that starts like one shows that it is not.
const EXAMINED_ROWS: usize = 8;
/// The root elements of feeds and protocols, which need no XML declaration.
const XML_ROOTS: &str = "rss feed rdf oembed urlset sitemapindex opml rsd opensearchdescription methodresponse \
    oai-pmh envelope turbo-stream partial-response";
/// A page may have an XML declaration and then omit `html`.
const HTML_ROOTS: &str = "html head body title meta link style script div p h1 h2 h3 table center a b br font span \
    ul pre form main header nav section article frameset";

/// How the files of some generators and frameworks begin.
static SIGNATURES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^(# Sphinx (inventory|build info) version|CACHE MANIFEST\r?\n|#EXTM3U|\x00asm|a:\d+:\{[is]:\d|Search\.setIndex\(|__NUXT_JSONP__\(|(window|self)\.__\w+ ?=|\(?(window|self)(\.|\[")(webpack(Chunk|Jsonp)|__next_f))"#,
    )
});
/// What keeps JSON from being run as a script, or makes it one.
static WRAPPER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(\)\]\}',?|while ?\(1\);|for ?\(;;\);|(/\*\*/ ?)?[\w$.]*(?i:callback|jsonp|jquery)[\w$.]*\()")
});
/// What stands before a row's JSON: an id and a tag in React's and Remix's streams, or the field of a server's event.
static LABEL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(data: ?|[A-Z]?[0-9a-f]{0,6}:[A-Z]{0,2})"));
/// A row of React's that is text, with its length in bytes.
static TEXT_ROW: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[0-9a-f]{1,6}:T([0-9a-f]{1,8}),"));
/// The first element, after any instructions, comments and document type.
static ROOT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:\s|<\?[^>]*>|<!--(?:[^-]|-[^-])*-->|<![A-Za-z][^>\[]*(?:\[[^\]]*\])?\s*>)*<(?:[\w.-]+:)?([\w.-]+)[\s/>]",
    )
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// In lower case, without its prefix.
pub fn root_element(start: &str) -> Option<String> {
    Some(ROOT.captures(start.starts_with('<').then_some(start)?)?[1].to_ascii_lowercase())
}

/// Whether it is a feed or the answer of a protocol.
pub fn is_a_protocol(root: &str) -> bool {
    XML_ROOTS.split(' ').any(|own| own == root)
}

/// Whether it is XML that is neither a page nor a picture.
pub fn is_other_xml(start: &str, root: &str) -> bool {
    start.starts_with("<?xml") && root != "svg" && !HTML_ROOTS.split(' ').any(|own| own == root)
}

/// Whether XML has the elements of a page, whatever it starts with. Those that it only quotes do not count.
pub fn has_html(start: &str) -> bool {
    static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)<(html|body|p|div|h[1-6]|br|img|table|li)[\s/>]"));
    let root = ROOT.captures(start).and_then(|parts| parts.get(1)).map_or(0, |name| name.start());
    let markup = &start[start[..root].rfind('<').unwrap_or_default()..];
    TAG.is_match(markup.split("<![CDATA[").next().unwrap_or_default())
}

/// Whether it is JSON in any wrapping, or a framework's payload. A notebook is JSON too, but people search its prose.
pub fn is_data(start: &str) -> bool {
    SIGNATURES.is_match(start) || (is_json(start) && !start.contains("\"cell_type\""))
}

/// Whether its first rows are JSON, and not all of them plain numbers or strings. `start` may end anywhere.
fn is_json(start: &str) -> bool {
    let (mut rest, mut has_structure) = (&start[WRAPPER.find(start).map_or(0, |wrapper| wrapper.end())..], false);
    for _ in 0..EXAMINED_ROWS {
        rest = rest.trim_start();
        if let Some(row) = TEXT_ROW.captures(rest) {
            let end = row[0].len() + usize::from_str_radix(&row[1], 16).unwrap_or_default();
            (rest, has_structure) = (rest.get(end..).unwrap_or_default(), true);
            continue;
        }
        let label = LABEL.find(rest).map_or(0, |label| label.end());
        let row = &rest[label..];
        if row.is_empty() || (label > 0 && row.starts_with('\n')) {
            rest = row;
            continue;
        }
        has_structure |= row.starts_with(['{', '[']) || (label > 0 && row.starts_with("\"$"));
        let mut values = serde_json::Deserializer::from_str(row).into_iter::<IgnoredAny>();
        match values.next() {
            Some(Ok(_)) => rest = row[values.byte_offset()..].trim_start_matches([')', ';', ' ', '\r']),
            Some(Err(error)) => return has_structure && error.is_eof(),
            None => break,
        }
        if !rest.is_empty() && !rest.starts_with('\n') {
            return false;
        }
    }
    has_structure
}
