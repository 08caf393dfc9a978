//! URLs in CSS, found by a browser's tokenizer, so that comments, strings and escapes mean what they do there.

use cssparser::{ParseError, Parser, ParserInput, Token};

use super::{Base, Role, Splice, Visitor};

/// Blocks that lie deeper are passed over.
const MAX_NESTING: usize = 64;

/// Walks a style sheet or the value of a `style` attribute, and gives the new text if any URL was replaced.
pub fn walk_css(css: &str, base: &Base, visitor: &mut dyn Visitor) -> Option<String> {
    let mut walk = Walk { base, visitor, splice: Splice::new(css) };
    walk.block(&mut Parser::new(&mut ParserInput::new(css)), None, 0);
    walk.splice.finish()
}

struct Walk<'a> {
    base: &'a Base,
    visitor: &'a mut dyn Visitor,
    splice: Splice<'a>,
}

impl Walk<'_> {
    /// `strings` is the role of the bare strings in this block, if they are URLs.
    fn block(&mut self, parser: &mut Parser<'_, '_>, strings: Option<Role>, depth: usize) {
        let mut rule = String::new();
        let mut follows_import = false;
        loop {
            parser.skip_whitespace();
            let start = parser.position().byte_index();
            let Ok(token) = parser.next().cloned() else { return };
            let part = start..parser.position().byte_index();
            let imported = std::mem::take(&mut follows_import).then_some(Role::Style);
            // A namespace is a name, though it is written as a URL.
            let loaded = imported.or((rule != "namespace").then_some(Role::Resource));
            let inner = match &token {
                Token::AtKeyword(name) => {
                    rule = name.to_ascii_lowercase();
                    follows_import = rule == "import";
                    continue;
                }
                Token::Semicolon => {
                    rule.clear();
                    continue;
                }
                Token::UnquotedUrl(url) => {
                    if let Some(new) = self.quoted(url, loaded) {
                        self.splice.replace(part, &format!("url({new})"));
                    }
                    continue;
                }
                Token::QuotedString(url) => {
                    if let Some(new) = self.quoted(url, imported.or(strings)) {
                        self.splice.replace(part, &new);
                    }
                    continue;
                }
                Token::Function(name) => match name.to_ascii_lowercase().as_str() {
                    "url" | "src" => loaded,
                    "image-set" | "-webkit-image-set" => Some(Role::Image),
                    _ => None,
                },
                Token::SquareBracketBlock => {
                    self.attribute_selector(parser, start);
                    continue;
                }
                Token::CurlyBracketBlock | Token::ParenthesisBlock => None,
                _ => continue,
            };
            if depth < MAX_NESTING {
                let _: Result<(), ParseError<'_, ()>> = parser.parse_nested_block(|nested| {
                    self.block(nested, inner, depth + 1);
                    Ok(())
                });
            }
        }
    }

    /// For when the parser has just read the `[` at `start`.
    fn attribute_selector(&mut self, parser: &mut Parser<'_, '_>, start: usize) {
        // The block is passed whatever this gives.
        let _: Result<(), ParseError<'_, ()>> = parser.parse_nested_block(|_| Ok(()));
        let part = start..parser.position().byte_index();
        let Some(inside) =
            self.splice.source[part.start + 1..part.end].strip_suffix(']').filter(|inside| inside.contains('='))
        else {
            return;
        };
        let (name, test) = inside.split_at(inside.find(['=', '~', '|', '^', '$', '*']).unwrap_or(0));
        if let Some(new) = self.visitor.attribute_test(&name.trim().to_ascii_lowercase(), test) {
            self.splice.replace(part, &new);
        }
    }

    fn quoted(&mut self, url: &str, role: Option<Role>) -> Option<String> {
        let new = self.base.visit_url(url, role?, self.visitor)?;
        let mut quoted = String::new();
        cssparser::serialize_string(&new, &mut quoted).ok()?;
        // In SVG and XHTML, a style sheet is XML text too.
        Some(quoted.replace('&', "\\26 "))
    }
}

#[cfg(test)]
mod tests {
    use url::Url;

    use super::*;

    fn marked(css: &str) -> Option<String> {
        let base = Base::new(&"http://campus.test/".parse().unwrap());
        walk_css(css, &base, &mut |url: &Url, role| Some(format!("{role:?}:{}", url.path())))
    }

    #[test]
    fn urls_are_found_in_each_form() {
        for (css, expected) in [
            ("@import /* c */ 'a.css' screen;", "@import /* c */ \"Style:/a.css\" screen;"),
            ("@IMPORT url(a.css);", "@IMPORT url(\"Style:/a.css\");"),
            (
                r"@media print{p{b:URL( 'x' ) url(a\(1\).png)}}",
                r#"@media print{p{b:URL( "Resource:/x" ) url("Resource:/a(1).png")}}"#,
            ),
            ("b:image-set('a' 1x type('image/png'))", "b:image-set(\"Image:/a\" 1x type('image/png'))"),
        ] {
            assert_eq!(marked(css).unwrap(), expected);
        }
    }

    #[test]
    fn what_only_looks_like_a_url_is_left() {
        assert_eq!(
            marked(
                "@namespace url(http://www.w3.org/1999/xhtml); /* url(a) */ p{content:'url(b)';fill:url(#c);d:url(data:,)}"
            ),
            None
        );
        assert_eq!(marked(&"(".repeat(200_000)), None);
    }
}
