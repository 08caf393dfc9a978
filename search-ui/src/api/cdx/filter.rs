//! What drops lines from a CDX listing: `filter`, `collapse` and `collapseTime`.

use regex::{Regex, RegexBuilder};

use super::row::{KEY, Row, STATUS, TIMESTAMP, field_named};
use crate::http::error::HttpError;

/// Of a compiled expression.
const MAX_EXPRESSION_BYTES: usize = 1 << 20;

enum Condition {
    Contains(String),
    Equals(String),
    Matches(Regex),
}

/// A condition that a line must meet.
pub struct Filter {
    /// `None` for the whole line.
    field: Option<usize>,
    condition: Condition,
    wanted: bool,
}

impl Filter {
    /// `[!][=|~]field:text`: the field contains the text, is it, or starts with a match of it.
    pub fn read(filter: &str) -> Result<Self, HttpError> {
        let (wanted, filter) = filter.strip_prefix('!').map_or((true, filter), |rest| (false, rest));
        let rest = filter.trim_start_matches(['=', '~']);
        let (field, text) = match rest.split_once(':') {
            Some((name, text)) => (Some(field_named(name)?), text),
            None => (None, rest),
        };
        let condition = match filter.chars().next() {
            Some('=') => Condition::Equals(text.into()),
            Some('~') => Condition::Matches(
                RegexBuilder::new(&format!("^(?:{text})"))
                    .size_limit(MAX_EXPRESSION_BYTES)
                    .build()
                    .map_err(HttpError::bad_request)?,
            ),
            _ => Condition::Contains(text.into()),
        };
        Ok(Self { field, condition, wanted })
    }

    /// A field that the row lacks is empty.
    pub fn passes(&self, row: &Row) -> bool {
        let value = self.field.map_or_else(|| row.join(" "), |field| row.get(field).cloned().unwrap_or_default());
        self.wanted
            == match &self.condition {
                Condition::Contains(text) => value.contains(text),
                Condition::Equals(text) => value == *text,
                Condition::Matches(expression) => expression.is_match(&value),
            }
    }
}

/// Keeps the first of the adjacent lines that agree in some fields.
#[derive(Clone)]
pub struct Collapse {
    /// Each with how many of its characters count.
    fields: Vec<(usize, usize)>,
    last: Option<Vec<String>>,
}

impl Collapse {
    /// The Wayback Machine's `field` or `field:length`.
    pub fn by_field(text: &str) -> Result<Self, HttpError> {
        let (name, length) =
            text.split_once(':').map_or((text, Ok(usize::MAX)), |(name, length)| (name, length.parse()));
        let length = length.ok().filter(|&length| length > 0).ok_or_else(|| {
            HttpError::bad_request(format!("collapse cannot be {text:?}; write it like digest or timestamp:8"))
        })?;
        Ok(Self { fields: vec![(field_named(name)?, length)], last: None })
    }

    /// pywb's `collapseTime`. The key counts too, so that no URL is lost from a listing of many.
    pub fn by_time(digits: usize) -> Self {
        Self { fields: vec![(KEY, usize::MAX), (TIMESTAMP, digits), (STATUS, usize::MAX)], last: None }
    }

    /// Whether a row differs from the one that it was last given.
    pub fn passes(&mut self, row: &Row) -> bool {
        let start = |&(field, length): &(usize, usize)| {
            row.get(field).map_or_else(String::new, |value| value.chars().take(length).collect())
        };
        let values = Some(self.fields.iter().map(start).collect());
        std::mem::replace(&mut self.last, values) != self.last
    }
}
