//! The research tools. Each has a page, whose drawing is made here and repeated by a table, and a CSV.

mod charts;
mod form;
pub mod graph;
mod graph_layout;
pub mod linked;
pub mod statistics;
pub mod trends;
pub mod words;

use std::io::{self, Write};

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::Response;
use yearbook_archive::error::Error;
use yearbook_archive::transfer::export::{ExportError, Sheet};

use crate::http::error::HttpError;
use crate::server::limits::RESEARCH;
use crate::server::peer::Client;
use crate::server::queue::Queue;
use crate::server::stream;
use form::ResearchForm;

const CSV: &str = "text/csv; charset=utf-8";

/// Runs the query if the form is valid. One that is too broad becomes an error in the form.
fn run_query<T>(
    form: &mut ResearchForm,
    query_archive: impl FnOnce(&ResearchForm) -> Option<Result<T, Error>>,
) -> Result<Option<T>, HttpError> {
    match form.is_valid().then(|| query_archive(form)).flatten().transpose() {
        Err(error @ Error::TooBroad) => {
            form.error = Some(error.to_string());
            Ok(None)
        }
        response => Ok(response?),
    }
}

async fn download_csv(
    client: Client,
    name: &'static str,
    write: impl FnOnce(&mut dyn Write) -> Result<(), ExportError> + Send + 'static,
) -> Result<Response, HttpError> {
    download(&RESEARCH, client, name, CSV, write).await
}

/// Streams a file. What fails before its first byte gives a page, and what fails later breaks the connection.
async fn download(
    queue: &'static Queue,
    client: Client,
    name: &'static str,
    media_type: &'static str,
    write: impl FnOnce(&mut dyn Write) -> Result<(), ExportError> + Send + 'static,
) -> Result<Response, HttpError> {
    stream::respond(queue, client, move |responder| {
        let headers = HeaderMap::from_iter([
            (header::CONTENT_TYPE, HeaderValue::from_static(media_type)),
            (
                header::CONTENT_DISPOSITION,
                format!("attachment; filename=\"{name}\"").parse().map_err(HttpError::internal)?,
            ),
        ]);
        match write(&mut responder.stream(StatusCode::OK, headers)) {
            Err(ExportError::Reading(error)) => Err(error.into()),
            Err(ExportError::Writing(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(HttpError::internal(error))
            }
            _ => Ok(()),
        }
    })
    .await
}

fn write_sheet(
    out: &mut dyn Write,
    columns: impl IntoIterator<Item = impl AsRef<str>>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> Result<(), ExportError> {
    let mut sheet = Sheet::new(out, columns)?;
    rows.into_iter().try_for_each(|row| sheet.row(row))?;
    Ok(sheet.finish()?)
}
