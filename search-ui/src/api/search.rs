//! `/api/search`: the results of a search as JSON. It takes the parameters of the search page.

use axum::Json;
use axum::http::Uri;
use axum::response::{IntoResponse, Response};

use crate::context::reader::Visit;
use crate::http::search_form::Form;
use crate::server::limits::SEARCHES;

/// One page of results, or `{"error": …}`.
pub async fn search(visit: Visit, uri: Uri) -> Response {
    match visit.read(&SEARCHES, move |visit| Ok(visit.view.search(&Form::of(&uri).search()?)?)).await {
        Ok(results) => Json(results).into_response(),
        Err(problem) => problem.as_json(),
    }
}
