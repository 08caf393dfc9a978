//! `/web/*/URL`, the captures of a URL, and `/web/*/PREFIX*`, the URLs under a prefix.

use askama::Template;
use axum::http::StatusCode;
use axum::response::Response;
use url::Url;
use yearbook_archive::{Capture, Change, Period, Statement, UrlSummary, changes};

use super::{Form, render};
use crate::problem::Problem;
use crate::visit::Visit;

const MAX_URLS: usize = 1000;

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage<'a> {
    engine: &'a str,
    form: Form,
    url: &'a Url,
    /// What it said at the end of the period, if that has an end.
    statement: Option<Statement>,
    /// Those of the period, newest first.
    rows: Vec<(&'a Capture, Change)>,
    total: usize,
    /// For a URL that is not archived.
    near: Vec<UrlSummary>,
}

#[derive(Template)]
#[template(path = "prefix.html")]
struct PrefixPage<'a> {
    form: Form,
    prefix: &'a Url,
    urls: Vec<UrlSummary>,
    more: bool,
}

pub fn of_url(visit: &Visit, url: &Url, period: Period, form: Form) -> Result<Response, Problem> {
    let captures = visit.view.captures(url)?;
    let statement = if period.to < Period::ALWAYS.to { visit.view.as_of(url, period.to)? } else { None };
    let rows =
        captures.iter().zip(changes(&captures)).rev().filter(|(capture, _)| period.contains(capture.time)).collect();
    let near = if captures.is_empty() { visit.view.near(url)? } else { Vec::new() };
    let status = if captures.is_empty() { StatusCode::NOT_FOUND } else { StatusCode::OK };
    render(status, &HistoryPage { engine: &visit.engine, form, url, statement, rows, total: captures.len(), near })
}

pub fn under_prefix(visit: &Visit, prefix: &Url) -> Result<Response, Problem> {
    let mut urls = visit.view.urls_under(prefix, MAX_URLS + 1)?;
    let more = urls.len() > MAX_URLS;
    urls.truncate(MAX_URLS);
    let status = if urls.is_empty() { StatusCode::NOT_FOUND } else { StatusCode::OK };
    render(status, &PrefixPage { form: Form { q: format!("{prefix}*"), ..Form::default() }, prefix, urls, more })
}
