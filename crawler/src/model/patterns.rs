//! Sets of URLs that the settings name, by prefix or by regular expression.

use regex::{Regex, RegexBuilder};
use url::Url;

use super::area::{Area, Areas};
use super::seeds::{web_address, with_no_star_inside};

/// One validated entry of `exclude`, `not_traps` or `not_actions`.
#[derive(Clone, Debug)]
pub struct Pattern {
    written: String,
    kind: Kind,
}

#[derive(Clone, Debug)]
enum Kind {
    Below(Area),
    Regex(Regex),
}

impl Pattern {
    /// A URL, for it and all below it, or `regex:` and an expression to be found anywhere in a URL.
    pub fn parse(written: &str) -> Result<Self, String> {
        let kind = match written.strip_prefix("regex:") {
            Some(expression) => Kind::Regex(
                RegexBuilder::new(expression).size_limit(1 << 20).build().map_err(|error| error.to_string())?,
            ),
            None => Kind::Below(Area::below(
                &with_no_star_inside(written)
                    .and_then(|()| web_address(written.trim()))
                    .map_err(|problem| format!("{written:?} {problem}, or start a pattern with regex:"))?,
            )),
        };
        Ok(Self { written: written.into(), kind })
    }
}

/// A set of patterns. Two sets are equal if they were written the same.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    written: Vec<String>,
    areas: Areas,
    expressions: Vec<(Regex, String)>,
}

impl Patterns {
    pub(crate) fn add_all(&mut self, other: &Self) {
        self.extend(other.written.iter().filter_map(|written| Pattern::parse(written).ok()));
    }

    /// The pattern that a URL matches, as it was written.
    pub(crate) fn find(&self, url: &Url) -> Option<&str> {
        let by_expression = || {
            self.expressions
                .iter()
                .find(|(expression, _)| expression.is_match(url.as_str()))
                .map(|(_, written)| written.as_str())
        };
        self.areas.find(url).or_else(by_expression)
    }
}

impl Extend<Pattern> for Patterns {
    fn extend<I: IntoIterator<Item = Pattern>>(&mut self, patterns: I) {
        for Pattern { written, kind } in patterns {
            match kind {
                Kind::Below(area) => self.areas.add(area, &written),
                Kind::Regex(expression) => self.expressions.push((expression, written.clone())),
            }
            self.written.push(written);
        }
    }
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}
