//! The form that all research tools share.

use std::fmt::Display;

use axum::http::{StatusCode, Uri};
use url::{Url, form_urlencoded};
use yearbook_archive::access::view::View;
use yearbook_archive::query::search::{MAX_QUERY_CHARS, Query};
use yearbook_archive::query::site_tree;
use yearbook_formats::surt::parse_typed_url;
use yearbook_formats::time::Period;

use crate::http::date_field::DateField;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::query::parameter;

/// The most lines that can be distinguished in a chart.
pub const MAX_QUERIES: usize = 6;
const SUGGESTED_HOSTS: usize = 12;

/// The fields as they were entered, so that an invalid form can be shown again.
pub struct ResearchForm {
    /// One from each line of each `q`.
    pub queries: Vec<String>,
    /// As it was entered. So is `url`.
    pub site: String,
    pub url: String,
    pub from: DateField,
    pub to: DateField,
    pub period: Period,
    /// Any error other than an invalid date, which its own field holds.
    pub error: Option<String>,
}

impl ResearchForm {
    /// Reads the query. An error is recorded in the form, and not returned.
    pub fn of(uri: &Uri) -> Self {
        let mut queries = Vec::new();
        for (_, lines) in
            form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).filter(|(name, _)| name == "q")
        {
            queries.extend(lines.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from));
        }
        let [from, to] = ["from", "to"].map(|name| DateField::of(uri, name));
        let [site, url] = ["host", "url"].map(|name| parameter(uri, name).trim().to_string());
        let period = Period::between(Some(&from.input), Some(&to.input));
        let reversed =
            period.as_ref().err().filter(|_| from.error.is_none() && to.error.is_none()).map(ToString::to_string);
        let form = Self { queries, site, url, from, to, period: period.unwrap_or(Period::ALWAYS), error: None };
        Self { error: reversed.or_else(|| form.find_error()), ..form }
    }

    /// Fails with 400 on any error. It is for downloads, which cannot show the form again.
    pub fn validated(uri: &Uri) -> Result<Self, HttpError> {
        let form = Self::of(uri);
        let error = [&form.error, &form.from.error, &form.to.error].into_iter().flatten().next().cloned();
        error.map_or(Ok(form), |error| Err(HttpError::bad_request(error)))
    }

    fn find_error(&self) -> Option<String> {
        Some(if self.queries.len() > MAX_QUERIES {
            format!("at most {MAX_QUERIES} queries can be compared at a time")
        } else if self.queries.iter().map(|query| query.chars().count()).sum::<usize>() > MAX_QUERY_CHARS {
            format!("the queries can have {MAX_QUERY_CHARS} characters in all")
        } else if self.queries.iter().any(|query| Query::parse(query).is_for_pictures()) {
            "only pages and documents are counted, so type:image would match nothing".into()
        } else if !self.site.is_empty() && self.host().is_none() {
            format!("{:?} is not a host; write one like www.example.edu, with no path", self.site)
        } else if !self.url.is_empty() && self.address().is_none() {
            format!("{:?} is not a web address; write one like www.example.edu/fees", self.url)
        } else {
            return None;
        })
    }

    /// Whether no field has an error.
    pub fn is_valid(&self) -> bool {
        self.error.is_none() && self.from.error.is_none() && self.to.error.is_none()
    }

    /// 400 if a field has an error, and 200 otherwise.
    pub fn status(&self) -> StatusCode {
        if self.is_valid() { StatusCode::OK } else { StatusCode::BAD_REQUEST }
    }

    /// `None` if the field is empty or invalid. The URL of a home page is accepted too.
    pub fn host(&self) -> Option<String> {
        let url = parse_typed_url(self.site.trim_start_matches("host:").trim_start_matches("*."))?;
        Some(url.host_str().filter(|_| url.path() == "/")?.trim_end_matches('.').into())
    }

    /// The field `url`. `None` if it is empty or invalid.
    pub fn address(&self) -> Option<Url> {
        parse_typed_url(&self.url)
    }

    /// The link to another path with the same fields.
    pub fn link(&self, path: &str) -> String {
        let (queries, Self { site, url, from, to, .. }) = (self.queries.join("\n"), self);
        links::with_query(
            path,
            &[("q", &queries), ("host", site), ("url", url), ("from", &from.input), ("to", &to.input)],
        )
    }

    /// To a tool for another host, or for none, in the same period.
    pub fn link_for(&self, path: &str, host: impl Display) -> String {
        links::with_query(path, &[("host", &host), ("from", &self.from.input), ("to", &self.to.input)])
    }

    /// To the results of a query on its host.
    pub fn link_to_results(&self, query: &str, from: impl Display, to: impl Display) -> String {
        // At the end, an open parenthesis or quotation mark would take the host in.
        let query = self.host().map_or(query.into(), |host| format!("host:{host} {query}"));
        links::with_query("/search", &[("q", &query.trim()), ("from", &from), ("to", &to)])
    }

    /// Hosts to start from, the seeds first.
    pub fn suggested_hosts(&self, view: &View) -> Result<Vec<String>, HttpError> {
        let mut sites = site_tree::sites(view, Period::ALWAYS.to, "", 1000)?.rows;
        sites.sort_by_key(|site| site.hops);
        let mut hosts: Vec<String> = sites.iter().filter_map(|site| Some(site.url.host_str()?.into())).collect();
        hosts.dedup();
        hosts.truncate(SUGGESTED_HOSTS);
        Ok(hosts)
    }
}
