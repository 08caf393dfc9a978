//! `/`: the search box, and the sites to start from.

use askama::Template;
use axum::http::StatusCode;
use axum::response::Response;
use yearbook_archive::Capture;

use super::{Form, render};
use crate::problem::Problem;
use crate::visit::Visit;

const MAX_SITES: usize = 60;

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage<'a> {
    engine: &'a str,
    form: Form,
    sites: Vec<Capture>,
    is_empty: bool,
}

pub async fn home(visit: Visit) -> Result<Response, Problem> {
    visit
        .read(|visit| {
            let page = HomePage {
                engine: &visit.engine,
                form: Form::default(),
                sites: visit.view.home_pages(MAX_SITES)?,
                is_empty: visit.view.is_empty(),
            };
            render(StatusCode::OK, &page)
        })
        .await
}
