//! `/takedowns`: hiding and unhiding, with a preview, the rules and the end of the audit trail.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use yearbook_archive::{Act, Period, Preview, Rules};

use super::render;
use crate::Site;
use crate::access::caller::Caller;
use crate::problem::Problem;
use crate::takedown::{Action, Request};

/// Of each list.
const MAX_ROWS: usize = 200;

#[derive(Template)]
#[template(path = "takedowns.html")]
struct TakedownsPage<'a> {
    who: &'a Caller,
    request: &'a Request,
    preview: Option<Preview>,
    problem: Option<String>,
    rules: &'a Rules,
    trail: Vec<Act>,
}

pub async fn list(State(site): State<Arc<Site>>, Extension(caller): Extension<Caller>) -> Result<Response, Problem> {
    tokio::task::spawn_blocking(move || page(&site, &caller, &Request::default(), Ok(None)))
        .await
        .map_err(Problem::internal)?
}

pub async fn change(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    Form(request): Form<Request>,
) -> Result<Response, Problem> {
    let work = move || match request.carry_out(&site.archive, caller.name()) {
        Ok(_) if request.action != Action::Preview => Ok(Redirect::to("/takedowns").into_response()),
        outcome => page(&site, &caller, &request, outcome),
    };
    tokio::task::spawn_blocking(work).await.map_err(Problem::internal)?
}

fn page(
    site: &Site,
    caller: &Caller,
    request: &Request,
    outcome: Result<Option<Preview>, Problem>,
) -> Result<Response, Problem> {
    let (status, preview, problem) = match outcome {
        Ok(preview) => (StatusCode::OK, preview, None),
        Err(problem) => (problem.status, None, Some(problem.detail)),
    };
    let trail = site.archive.audit_trail()?.into_iter().rev().take(MAX_ROWS).collect();
    render(status, &TakedownsPage { who: caller, request, preview, problem, rules: &site.archive.rules().rules, trail })
}
