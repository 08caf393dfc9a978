//! The fields of the search form, which are the query parameters of `/search` and `/api/search`.

use axum::http::Uri;
use url::form_urlencoded;
use yearbook_archive::query::search::{Edit, Query, Search, Sort};
use yearbook_formats::time::{BadDate, Period};

use crate::http::error::HttpError;

/// Results on a page.
pub const PAGE_SIZE: usize = 20;

/// The values of `change`, the default first, each with its meaning and its label.
pub const CHANGES: [(Option<Edit>, &str, &str); 3] = [
    (None, "", "were there"),
    (Some(Edit::Added), "added", "were added"),
    (Some(Edit::Removed), "removed", "were removed"),
];
/// The values of `sort`, in the same form.
pub const SORTS: [(Sort, &str, &str); 3] = [
    (Sort::Relevance, "relevance", "Best first"),
    (Sort::Newest, "newest", "Newest first"),
    (Sort::Oldest, "oldest", "Oldest first"),
];

/// The fields as they were entered, so that an invalid form can be shown again.
#[derive(Clone, Debug, Default)]
pub struct SearchForm {
    pub q: String,
    /// The date on which a page must have had the words. It replaces a period.
    pub on: String,
    pub from: String,
    pub to: String,
    pub change: String,
    pub sort: String,
    pub page: String,
    /// Whether the form shows fields for a period, which may be empty, instead of one for a date.
    pub has_a_period: bool,
}

impl SearchForm {
    fn fields(&mut self) -> [(&'static str, &mut String); 7] {
        let Self { q, on, from, to, change, sort, page, .. } = self;
        [("q", q), ("on", on), ("from", from), ("to", to), ("change", change), ("sort", sort), ("page", page)]
    }

    /// Of a parameter that is repeated, the last counts.
    pub fn of(uri: &Uri) -> Self {
        let mut form = Self::default();
        for (name, value) in form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
            form.has_a_period |= name == "from" || name == "to";
            if let Some((_, field)) = form.fields().into_iter().find(|(other, _)| *other == name) {
                *field = value.into();
            }
        }
        for date in [&mut form.on, &mut form.from, &mut form.to] {
            *date = super::date_field::completed(date);
        }
        form
    }

    /// The period between `from` and `to`. An empty field leaves that end open.
    pub fn period(&self) -> Result<Period, BadDate> {
        Period::between(Some(&self.from), Some(&self.to))
    }

    /// From 1.
    pub fn page_number(&self) -> usize {
        self.page.parse().unwrap_or(1).max(1)
    }

    /// Validates the fields. It fails with 400.
    pub fn search(&self) -> Result<Search, HttpError> {
        let is_as_of = !self.on.trim().is_empty();
        if is_as_of && self.period()? != Period::ALWAYS {
            return Err(HttpError::bad_request("give one date with on, or a period with from and to, and not both"));
        }
        Ok(Search {
            query: self.q.clone(),
            period: if is_as_of { Period::named(&self.on)? } else { self.period()? },
            is_as_of,
            edit: chosen("change", &self.change, &CHANGES)?,
            sort: chosen("sort", &self.sort, &SORTS)?,
            offset: (self.page_number() - 1).saturating_mul(PAGE_SIZE),
            limit: PAGE_SIZE,
        })
    }

    /// The link to another page of the same results.
    pub fn link_to_page(&self, number: usize) -> String {
        Self { page: number.to_string(), ..self.clone() }.link()
    }

    /// The link to another query, with the same dates and order.
    pub fn link_to_query(&self, query: &str) -> String {
        Self { q: query.into(), page: String::new(), ..self.clone() }.link()
    }

    /// The link to the same search with fields for a period if it has one for a date, and the reverse.
    pub fn link_switching_dates(&self) -> String {
        let (none, first_page) = (String::new, Self { page: String::new(), ..self.clone() });
        match self.has_a_period {
            true => Self { on: self.to.clone(), from: none(), to: none(), ..first_page }.link(),
            false if self.on.is_empty() => first_page.link() + "&from=",
            false => Self { on: none(), from: self.on.clone(), to: self.on.clone(), ..first_page }.link(),
        }
    }

    /// Whether the query has a filter such as `type:pdf`.
    pub fn has(&self, filter: &str) -> bool {
        self.q.split_whitespace().any(|other| other.eq_ignore_ascii_case(filter))
    }

    /// To the same search with a filter, or without it if it has it.
    pub fn link_toggling(&self, filter: &str) -> String {
        let others = self.q.split_whitespace().filter(|other| !other.eq_ignore_ascii_case(filter));
        let others = others.collect::<Vec<_>>().join(" ");
        // At the end, an open parenthesis or an `OR` could take it in.
        let appended = format!("{others} {filter}");
        let is_top_level = Query::parse(&appended).conditions().contains(&&Query::parse(filter));
        self.link_to_query(&if self.has(filter) {
            others
        } else if is_top_level {
            appended
        } else {
            format!("{filter} {others}")
        })
    }

    fn link(mut self) -> String {
        let filled = self.fields().into_iter().filter(|(_, value)| !value.is_empty());
        format!("/search?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(filled).finish())
    }
}

fn chosen<T: Copy>(name: &str, value: &str, choices: &[(T, &str, &str)]) -> Result<T, HttpError> {
    let choice = choices.iter().find(|(_, other, _)| value.is_empty() || *other == value);
    choice.map(|(meaning, ..)| *meaning).ok_or_else(|| {
        let values: Vec<&str> = choices.iter().map(|(_, other, _)| *other).filter(|other| !other.is_empty()).collect();
        HttpError::bad_request(format!("{name} cannot be {value:?}; write {}", values.join(" or ")))
    })
}
