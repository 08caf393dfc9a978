//! `/api/search`: the results of a search as JSON. It takes the parameters of the search page.

use axum::Json;
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use yearbook_archive::query::search;

use crate::context::reader::ReaderContext;
use crate::http::search_form::SearchForm;
use crate::server::limits::SEARCHES;

/// One page of results, or `{"error": …}`.
pub async fn search(reader: ReaderContext, uri: Uri) -> Response {
    match reader.run(&SEARCHES, move |reader| Ok(search::run(&reader.view, &SearchForm::of(&uri).search()?)?)).await {
        Ok(results) => Json(results).into_response(),
        Err(error) => error.as_json(),
    }
}
