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
use yearbook_archive::Error;
use yearbook_archive::export::{ExportError, Sheet};

use crate::http::error::Problem;
use crate::server::limits::RESEARCH;
use crate::server::peer::Client;
use crate::server::queue::Queue;
use crate::server::stream;
use form::Question;

const CSV: &str = "text/csv; charset=utf-8";

/// What is too broad comes back with its form, to be narrowed.
fn answered<T>(
    question: &mut Question,
    ask: impl FnOnce(&Question) -> Option<Result<T, Error>>,
) -> Result<Option<T>, Problem> {
    match question.is_sound().then(|| ask(question)).flatten().transpose() {
        Err(fault @ Error::TooBroad) => {
            question.problem = Some(fault.to_string());
            Ok(None)
        }
        answer => Ok(answer?),
    }
}

async fn download_csv(
    client: Client,
    name: &'static str,
    write: impl FnOnce(&mut dyn Write) -> Result<(), ExportError> + Send + 'static,
) -> Result<Response, Problem> {
    download(&RESEARCH, client, name, CSV, write).await
}

/// Streams a file. What fails before its first byte gives a page, and what fails later breaks the connection.
async fn download(
    queue: &'static Queue,
    client: Client,
    name: &'static str,
    media_type: &'static str,
    write: impl FnOnce(&mut dyn Write) -> Result<(), ExportError> + Send + 'static,
) -> Result<Response, Problem> {
    stream::respond(queue, client, move |responder| {
        let headers = HeaderMap::from_iter([
            (header::CONTENT_TYPE, HeaderValue::from_static(media_type)),
            (
                header::CONTENT_DISPOSITION,
                format!("attachment; filename=\"{name}\"").parse().map_err(Problem::internal)?,
            ),
        ]);
        match write(&mut responder.stream(StatusCode::OK, headers)) {
            Err(ExportError::Reading(fault)) => Err(fault.into()),
            Err(ExportError::Writing(fault)) if fault.kind() != io::ErrorKind::BrokenPipe => {
                Err(Problem::internal(fault))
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
