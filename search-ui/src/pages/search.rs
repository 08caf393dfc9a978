//! `/search` and `/api/search`.

use askama::Template;
use axum::Json;
use axum::extract::Query as Parameters;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::parse_typed_url;
use yearbook_archive::search::{Query, Results, Search};

use super::{Form, history, render};
use crate::problem::Problem;
use crate::visit::Visit;

const PAGE_SIZE: usize = 20;

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage<'a> {
    engine: &'a str,
    form: Form,
    found: Result<Results, String>,
    previous: Option<String>,
    next: Option<String>,
}

impl Form {
    fn page_number(&self) -> usize {
        self.page.parse().unwrap_or(1).max(1)
    }

    fn search(&self) -> Result<Search, Problem> {
        let offset = (self.page_number() - 1).saturating_mul(PAGE_SIZE);
        Ok(Search { query: Query::parse(&self.q)?, period: self.period()?, offset, limit: PAGE_SIZE })
    }

    fn link_to_page(&self, number: usize) -> String {
        let pairs = [("q", &self.q), ("from", &self.from), ("to", &self.to), ("page", &number.to_string())];
        format!("/search?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
    }
}

pub async fn search(visit: Visit, Parameters(form): Parameters<Form>) -> Result<Response, Problem> {
    if form.q.trim().is_empty() {
        return Ok(Redirect::to("/").into_response());
    }
    visit.read(|visit| results_page(&visit, form)).await
}

fn results_page(visit: &Visit, form: Form) -> Result<Response, Problem> {
    let search = match form.search() {
        Ok(search) => search,
        // The form comes back as it was typed, to be corrected.
        Err(problem) => {
            return render(
                problem.status,
                &SearchPage { engine: &visit.engine, form, found: Err(problem.detail), previous: None, next: None },
            );
        }
    };
    let typed = form.q.trim();
    if let Some(url) = parse_typed_url(typed.trim_end_matches('*')) {
        // `os.path` could be a host too, so what has no scheme is an address only if the archive knows it.
        let says_so = typed.contains("://") && !typed.contains(' ');
        if says_so || !visit.view.urls_under(&url, 1)?.is_empty() {
            return match typed.ends_with('*') {
                true => history::under_prefix(visit, &url),
                false => history::of_url(visit, &url, search.period, form),
            };
        }
    }
    let found = visit.view.search(&search)?;
    let number = form.page_number();
    let previous = (number > 1).then(|| form.link_to_page((number - 1).min(found.total.div_ceil(PAGE_SIZE))));
    let next = (search.offset.saturating_add(PAGE_SIZE) < found.total).then(|| form.link_to_page(number + 1));
    render(StatusCode::OK, &SearchPage { engine: &visit.engine, form, found: Ok(found), previous, next })
}

pub async fn search_api(visit: Visit, Parameters(form): Parameters<Form>) -> Response {
    match visit.read(move |visit| Ok(visit.view.search(&form.search()?)?)).await {
        Ok(results) => Json(results).into_response(),
        Err(problem) => (problem.status, Json(serde_json::json!({ "error": problem.detail }))).into_response(),
    }
}
